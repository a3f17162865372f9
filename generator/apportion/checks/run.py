"""Every check, in the order in which it runs."""

from collections.abc import Callable, Iterable

from apportion.checks import (
    armada,
    capacity,
    cohorts,
    device_settings,
    devices,
    flavors,
    jobs,
    kaiwo,
    node_pools,
    policies,
    queues,
    references,
    spreads,
    sync,
)
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding

Check = Callable[[Cluster], Iterable[Finding]]

CHECKS: tuple[Check, ...] = (
    references.duplicates,
    references.unreadable_configuration,
    references.queue_references,
    references.admission_check_parameters,
    references.pod_references,
    references.cohort_cycles,
    capacity.quota_over_capacity,
    flavors.without_nodes,
    flavors.overlapping,
    flavors.topology_levels,
    flavors.not_advertised,
    queues.unreachable,
    queues.gpus_without_cpu,
    queues.uncovered_defaults,
    queues.conflicting_checks,
    queues.conflicting_flavors,
    queues.flavor_caveats,
    cohorts.shares_nothing,
    cohorts.lone_members,
    cohorts.unreclaimable,
    jobs.jobs_among_inputs,
    jobs.expectations,
    node_pools.coreweave,
    node_pools.karpenter,
    devices.cannot_run,
    devices.overlapping,
    device_settings.nvidia,
    device_settings.intel,
    spreads.targets,
    spreads.nodes,
    spreads.counts,
    spreads.settings,
    spreads.patches,
    kaiwo.rejected,
    kaiwo.deleted,
    kaiwo.settings,
    armada.classes,
    armada.queue_limits,
    armada.executors,
    armada.pools,
    armada.away_types,
    sync.spellings,
    sync.annotations,
    sync.waves,
    sync.autoscaled_targets,
    sync.substitutions,
    policies.breaches,
)


def run_checks(cluster: Cluster) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(cluster)]

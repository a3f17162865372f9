"""The checks: faults that only show when several objects are read together.

The API server accepts a ClusterQueue whose flavor does not exist, or whose quota is more than the nodes have.
A check is a function that takes the Cluster and yields a finding for each such fault. This table lists the
generic checks; `parts.py` says how an optional system adds its own.
"""

from apportion.checks import loans, policies, references, sync
from apportion.checks.kueue import (
    borrowing,
    cohorts,
    configuration,
    flavors,
    idle_settings,
    multikueue,
    queues,
    quota_units,
    reachability,
)
from apportion.checks.nodes import capacity, devices, node_pools, plugin_admission, real_nodes, stranded
from apportion.checks.parts import Check, system_checks
from apportion.cluster.jobs import has_pods
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding

CHECKS: tuple[Check, ...] = (
    references.duplicates,
    configuration.start_up,
    configuration.rivals,
    idle_settings.idle_settings,
    references.flavor_references,
    references.admission_check_references,
    references.topology_references,
    references.cluster_queue_references,
    references.admission_check_parameters,
    multikueue.cluster_references,
    multikueue.secrets,
    multikueue.against_workers,
    references.pod_references,
    references.cohort_cycles,
    capacity.quota_over_capacity,
    quota_units.wrong_units,
    stranded.starved_gpus,
    real_nodes.lacking_labels,
    real_nodes.smaller_nodes,
    flavors.without_nodes,
    flavors.overlapping,
    flavors.topology_levels,
    flavors.not_advertised,
    reachability.unreachable,
    reachability.overlong_names,
    queues.gpus_without_cpu,
    queues.uncovered_defaults,
    queues.conflicting_checks,
    queues.conflicting_flavors,
    queues.self_tolerating_flavors,
    queues.mixed_topology_flavors,
    cohorts.shares_nothing,
    cohorts.lone_members,
    borrowing.nobody_lends,
    cohorts.doubled_quota,
    cohorts.unreclaimable,
    loans.expired,
    node_pools.overlong_names,
    devices.cannot_run,
    devices.overlapping,
    plugin_admission.critical_pods_on_gke,
    sync.noncanonical_quantities,
)


def run_checks(cluster: Cluster) -> list[Finding]:
    """Run the generic checks, then those of the systems in use, then the organisation's own policies."""
    checks = (*CHECKS, *_job_checks(cluster), *system_checks(cluster), policies.breaches)
    return [finding for check in checks for finding in check(cluster)]


def _job_checks(cluster: Cluster) -> tuple[Check, ...]:
    """The checks of jobs, which are not even imported for manifests that have none."""
    if not cluster.context.expect and not any(map(has_pods, cluster.objects.by_kind)):
        return ()
    from apportion.checks import jobs
    from apportion.checks.kueue import misplaced

    return misplaced.misplaced_keys, misplaced.late_variables, jobs.jobs_among_inputs, jobs.expectations

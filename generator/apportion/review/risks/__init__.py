"""Every rule about a change, in the order in which it runs."""

from collections.abc import Callable, Iterable

from apportion.kube.findings import Finding
from apportion.review.comparison import Comparison
from apportion.review.risks import armada, bootstrap, deletions, guards, karpenter, nodes, queues, workloads

Risk = Callable[[Comparison], Iterable[Finding]]

RISKS: tuple[Risk, ...] = (
    queues.scheduler_changed,
    queues.refused_under_kaiwo,
    bootstrap.source_changed,
    bootstrap.not_allowed_yet,
    bootstrap.autoscaler_not_covered,
    deletions.pruned_or_kept,
    nodes.fewer_nodes,
    nodes.coreweave_replacements,
    nodes.evicting_taints,
    karpenter.drift,
    karpenter.disruption,
    workloads.daemons_restart,
    workloads.plugin_not_restarted,
    workloads.spread_renamed,
    workloads.spread_removed,
    queues.stopped,
    queues.queues_deleted,
    queues.flavors_taken_over,
    queues.flavors_moved,
    queues.flavors_closed,
    queues.quota_lost,
    queues.flavor_order,
    queues.preemption,
    queues.priorities,
    armada.classes,
    armada.pools,
    armada.cordons,
    guards.waivers,
    guards.policies_and_expectations,
    guards.capacity_unchecked,
    guards.cluster_guards,
    guards.protection_gained,
)


def find_risks(comparison: Comparison) -> list[Finding]:
    return [finding for risk in RISKS for finding in risk(comparison)]

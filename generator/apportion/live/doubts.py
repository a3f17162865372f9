"""What the model of Kueue leaves out, said wherever it bears on an answer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from apportion.cluster.loop.outcome import Evicted, Outcome
from apportion.cluster.queues import MULTIKUEUE_CONTROLLER, Queue
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import dig
from apportion.kube.findings import Finding, Location
from apportion.kube.manifest import of_kind
from apportion.kube.words import listing
from apportion.live import rules
from apportion.live.dump import Dump
from apportion.live.workloads import LiveWorkload

# The feature gates that change the loop, with the defaults that the model assumes.
# From pkg/features/kube_features.go of Kueue 0.19.2.
_ASSUMED_GATES = {
    "ConcurrentAdmission": False,
    "FairSharingPreemptWithinNominal": True,
    "FairSharingPrioritizeNonBorrowing": True,
    "FlavorFungibility": True,
    "FlavorFungibilityPreserveScanProgress": True,
    "PartialAdmission": True,
    "PrioritizePreemptorWorkloads": False,
    "PriorityBoost": False,
    "PrioritySortingWithinCohort": True,
    "RecomputeAssignmentUponPreemptionTargetsOverlap": False,
}


def doubts(cluster: Cluster, queues: Iterable[str], workloads: Iterable[LiveWorkload] = ()) -> list[Finding]:
    """A note for each reason why Kueue may decide otherwise in these ClusterQueues."""
    concerned = [cluster.queues[name] for name in sorted(set(queues)) if name in cluster.queues]
    if not concerned:
        return []
    names = {queue.name for queue in concerned}
    present = [record for record in workloads if _is_in(cluster, record, names)]
    found = (
        *_about_queues(cluster, concerned),
        *_about_workloads(cluster, present),
        *_about_settings(cluster),
    )
    return [rules.UNCERTAIN.at(None, message, hint, about=[topic]) for topic, message, hint in found]


def slow_victims(evicted: Sequence[Evicted]) -> list[Finding]:
    """A note for an answer that evicts, since the model gives a victim's pods no time to stop."""
    if not evicted:
        return []
    message = (
        "evicted jobs are taken to stop at once: while their pods stop, another job may take the freed quota"
    )
    return [rules.UNCERTAIN.at(None, message, about=["victims"])]


def missing_workloads(dump: Dump) -> list[Finding]:
    """A warning if the dump's ClusterQueues count more Workloads than it holds, or it holds none."""
    held = Counter(found.status.admission.cluster_queue for found in dump.workloads if found.status.admission)
    counted = {
        queue.name: dig(queue.data, "status", "reservingWorkloads")
        for queue in of_kind(dump.manifests, kinds.CLUSTER_QUEUE)
    }
    short = [name for name, count in counted.items() if isinstance(count, int) and count > held[name]]
    hint = "dump the Workloads of all namespaces, as `apportion snapshot` does"
    if short:
        message = (
            f"more Workloads hold quota in queue {listing(short)} than the dump has, so less may be free"
        )
        return [rules.UNCERTAIN.at(Location(dump.name), message, hint, severity="warning")]
    if not dump.workloads and set(counted.values()) != {0}:
        return [rules.UNCERTAIN.at(Location(dump.name), "the dump holds no Workload, so nothing runs", hint)]
    return []


def endless_preemption(outcome: Outcome) -> list[Finding]:
    """A warning that names the workloads which would evict one another without end."""
    if not outcome.endless:
        return []
    queues = sorted({workload.shape.queue.name for workload in outcome.endless if workload.shape})
    names = listing(sorted(workload.name for workload in outcome.endless), most=5)
    message = f"Kueue never settles: {names} would evict or be evicted again and again"
    return [rules.NEVER_SETTLES.at(None, message, how_to_settle(queues), about=queues)]


def how_to_settle(queues: list[str]) -> str:
    return (
        f"in queue {listing(queues, most=5)}, or one that shares its cohort, preempt less: try "
        "`reclaimWithinCohort: LowerPriority`, or `borrowingLimit: 0`"
    )


def _about_queues(cluster: Cluster, queues: list[Queue]) -> Iterator[tuple[str, str, str]]:
    flavors = {name for queue in queues for name in queue.quotas if name in cluster.flavors}
    if with_topology := sorted(name for name in flavors if cluster.flavors[name].topology):
        message = (
            f"pool {listing(with_topology)} has a topology, and which of its nodes are free is not modelled: "
            "a job that has quota there may still wait, or evict others"
        )
        yield "topology", message, ""
    if managing := [queue.name for queue in queues if queue.name in cluster.manager_queues]:
        message = (
            f"queue {listing(managing)} sends its jobs to workers, and what runs there is left out: "
            "a job that has quota here may still wait there, or evict others"
        )
        yield "workers", message, "ask about each worker too, with a snapshot or a trace of its own"
    names = {check["name"] for queue in queues for check in queue.checks}
    if checks := sorted(name for name in names if cluster.controller_of(name) != MULTIKUEUE_CONTROLLER):
        message = f"admission check {listing(checks)} is taken to pass: a job that has quota may wait for it"
        yield "checks", message, ""
    by_usage = [
        queue.name
        for queue in queues
        if dig(queue.spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing"
    ]
    settings = cluster.configuration
    if by_usage and (settings.admission_fair_sharing or not settings.is_known):
        message = (
            f"queue {listing(by_usage)} orders its jobs by their LocalQueues' past usage, which is not "
            "modelled: other jobs may start first, or be evicted"
        )
        yield "order", message, ""


def _is_in(cluster: Cluster, record: LiveWorkload, queues: set[str]) -> bool:
    """Whether a Workload holds quota in one of these ClusterQueues, or waits for it."""
    if record.phase == "finished":
        return False
    if record.status.admission:
        return record.status.admission.cluster_queue in queues
    local = cluster.local_queues.get((record.namespace, record.local_queue))
    return bool(local and local.queue in queues)


def _about_workloads(cluster: Cluster, workloads: list[LiveWorkload]) -> Iterator[tuple[str, str, str]]:
    if elastic := sorted(record.ref for record in workloads if record.is_elastic):
        message = (
            f"the growth of elastic jobs is not modelled ({listing(elastic, most=3)}): "
            "a job that grows needs only the quota that it adds, so it may start sooner"
        )
        yield "elastic", message, ""
    if not cluster.configuration.requeues_by_creation:
        return
    if late := sorted(record.ref for record in workloads if record.had_late_pods):
        message = (
            "waitForPodsReady.requeuingStrategy.timestamp: Creation is not modelled, so "
            f"{listing(late, most=3)} may stand further ahead in the queue"
        )
        yield "requeuing", message, ""


def _about_settings(cluster: Cluster) -> Iterator[tuple[str, str, str]]:
    settings = cluster.configuration
    if not settings.is_known:
        message = "Kueue's Configuration is not among the inputs, so fair sharing is taken to be off"
        yield "configuration", message, "add Kueue's ConfigMap, kueue-manager-config, to the input"
    if settings.pods_ready.blocks_admission:
        yield (
            "pods",
            "waitForPodsReady.blockAdmission holds each job until the pods of all others are ready",
            "",
        )
    if changed := [name for name, assumed in _ASSUMED_GATES.items() if settings.gate(name) != assumed]:
        yield "gates", f"feature gate {listing(changed)} is not as in Kueue 0.19, which the model follows", ""

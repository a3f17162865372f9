"""Putting a dump's Workloads into the model of Kueue, under the dump's own configuration or another."""

from collections.abc import Iterable

from msgspec import structs

from apportion.cluster.decision import Placement, TurnedDown
from apportion.cluster.jobs import PodSet
from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Workload
from apportion.cluster.placement_kueue import place_alone
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.findings import Location, Refusal
from apportion.kube.quantity import parse_resources, spell
from apportion.live import rules
from apportion.live.workloads import LiveWorkload

_STEERING = ("nodeSelector", "affinity", "tolerations")


def require_kueue(cluster: Cluster, option: str = "--live", location: Location | None = None) -> None:
    """Raise Refusal where another scheduler admits the jobs."""
    if not cluster.scheduler.uses_kueue:
        message = f"{option} does not apply: {cluster.scheduler.title} admits this cluster's jobs, not Kueue"
        raise Refusal(rules.NOT_UNDER_KUEUE.at(location, message, f"leave out {option}"))


def restore(cluster: Cluster, records: Iterable[LiveWorkload]) -> tuple[State, dict[str, Workload]]:
    """A state that holds the running and waiting Workloads, and those by `Workload/namespace/name`.

    The next `settle` tries all that wait, as Kueue does after a change to the configuration. Each
    workload's `source` is its record.
    """
    state, workloads = State(cluster), {}
    for record in records:
        phase = record.phase
        if phase in ("finished", "paused"):
            continue
        workload = workloads[record.ref] = workload_of(cluster, record)
        if phase == "running" and (admission := record.admission()):
            state.restore(workload, admission)
        else:
            state.submit(workload)
    return state, workloads


def workload_of(cluster: Cluster, record: LiveWorkload) -> Workload:
    """A Workload of a dump as the model takes it, not yet admitted."""
    local = cluster.local_queues.get((record.namespace, record.local_queue))
    workload = Workload(
        record.ref,
        _pod_sets(cluster, record),
        record.namespace,
        local,
        priority=record.priority,
        created=record.queued,
        uid=record.metadata.uid,
        returns=not record.owner or record.owner.kind != "Pod",
        source=record,
    )
    if not local:
        known = cluster.objects.names(kinds.LOCAL_QUEUE, record.namespace)
        where = f" in namespace {record.namespace}"
        workload.refusal = TurnedDown.no_such("LocalQueue", record.local_queue, known, where=where)
    return workload


def never_starts(cluster: Cluster, workload: Workload) -> Placement | None:
    """Why a waiting workload would not start even if nothing else ran; None if it would."""
    placement = Placement(workload.name, admitted=True, reason="")
    try:
        place_alone(cluster, structs.replace(workload, admission=None), placement)
    except TurnedDown as refusal:
        placement.turn_down(refusal)
        return placement
    return None


def _pod_sets(cluster: Cluster, record: LiveWorkload) -> list[PodSet]:
    """Without Kueue's Configuration, or for DRA claims, only Kueue's record gives a Workload's charge."""
    pod_sets = record.pod_sets()
    charges = record.status.resource_requests or ()
    claims_devices = any("resourceClaims" in pod_set.spec for pod_set in pod_sets)
    if (cluster.configuration.is_known and not claims_devices) or len(charges) != len(pod_sets):
        return pod_sets
    for pod_set, charged in zip(pod_sets, charges, strict=True):
        if pod_set.count:
            totals = parse_resources(charged.resources).items()
            requests = {name: spell(name, total // pod_set.count) for name, total in totals}
            steering = {key: value for key, value in pod_set.spec.items() if key in _STEERING}
            pod_set.spec = steering | {"containers": [{"name": "all", "resources": {"requests": requests}}]}
    return pod_sets

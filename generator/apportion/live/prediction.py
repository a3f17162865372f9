"""What Kueue would do now with one job, or with one Workload that waits."""

from typing import Literal

from msgspec import Struct

from apportion.cluster.decision import Placement, TurnedDown
from apportion.cluster.jobs import Job
from apportion.cluster.loop.outcome import Evicted, Outcome
from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Workload
from apportion.cluster.placement import place
from apportion.cluster.placement_kueue import describe_admission, place_alone, workload_for
from apportion.cluster.view import Cluster
from apportion.kube.findings import Location, Refusal, suggest
from apportion.kube.words import listing, plural
from apportion.live import rules
from apportion.live.dump import Dump
from apportion.live.restore import restore, workload_of
from apportion.live.waiting import Wait, explain_wait
from apportion.live.workloads import LiveWorkload


class Prediction(Struct):
    """What becomes of one job once Kueue has settled."""

    outcome: Literal["starts", "preempts", "waits", "never-settles"]
    reason: str  # a sentence with the job as its subject left out: "would start now on h100, ..."
    pools: dict[str, str] = {}  # by resource
    evicted: list[Evicted] = []  # the first eviction of each Workload that ran
    wait: Wait | None = None
    settled: Outcome | None = None
    queues: list[str] = []  # the ClusterQueues whose workloads bear on it


class Predictor:
    """Answers for one dump under one configuration. Each job is judged alone, as if it were the next."""

    def __init__(self, cluster: Cluster, dump: Dump, is_at_rest: bool) -> None:
        """`is_at_rest` is false where the configuration is not the dump's: applying it wakes every queue."""
        self._cluster, self._dump, self._is_at_rest = cluster, dump, is_at_rest
        self._by_tree: dict[tuple[str, str], list[LiveWorkload]] = {}
        for record in dump.workloads:
            local = cluster.local_queues.get((record.namespace, record.local_queue))
            names = [local and local.queue, record.status.admission and record.status.admission.cluster_queue]
            for tree in {self._tree_of(name) for name in names if name}:
                self._by_tree.setdefault(tree, []).append(record)

    def submit(self, job: Job) -> tuple[Placement, Prediction]:
        """Where a new job could run at all, and what becomes of it now."""
        placement = place(self._cluster, job)
        if not placement.admitted:
            return placement, _never_admitted(placement)
        workload = workload_for(self._cluster, job, placement)
        state, _ = self._restore(placement)
        if self._is_at_rest:
            state.rest()
        state.settle(self._dump.time)  # what Kueue is about to do is not this job's doing
        workload.created = self._dump.time + 1
        state.submit(workload)
        return placement, _predict(state, workload, state.settle(workload.created + 1), "now")

    def retry(self, record: LiveWorkload) -> tuple[Placement, Prediction]:
        """Where a Workload of the dump could run at all, and what becomes of it when Kueue next tries it."""
        placement = Placement(record.ref, admitted=True, reason="")
        alone = workload_of(self._cluster, record)
        placement.queue = alone.local_queue.queue if alone.local_queue else None
        try:
            place_alone(self._cluster, alone, placement)
        except TurnedDown as refusal:
            placement.turn_down(refusal)
        if record.phase == "running":
            return _running(record, placement)
        if record.phase == "paused":
            return placement, Prediction("waits", f"waits: {_why_paused(record)}")
        if not placement.admitted:
            return placement, _never_admitted(placement)
        state, workloads = self._restore(placement)
        outcome = state.settle(self._dump.time + 1)
        return placement, _predict(state, workloads[record.ref], outcome, "when Kueue next tries it")

    def _restore(self, placement: Placement) -> tuple[State, dict[str, Workload]]:
        """Only the Workloads of the queue's own cohort tree can bear on a job."""
        return restore(self._cluster, self._by_tree.get(self._tree_of(placement.queue or ""), ()))

    def _tree_of(self, name: str) -> tuple[str, str]:
        queue = self._cluster.queues.get(name)
        root = self._cluster.quota.roots.get(queue.parent or "") if queue else None
        return ("cohort", root) if root else ("queue", name)


def find_workload(dump: Dump, wanted: str) -> LiveWorkload:
    """The unfinished Workload that `NAMESPACE/NAME` stands for: by its own name, or else by its job's."""
    namespace, name = wanted.split("/")[-2:]
    near = [record for record in dump.workloads if record.namespace == namespace]
    named = [record for record in near if record.name == name]
    named = named or [record for record in near if record.owner and record.owner.name == name]
    unfinished = [record for record in named if record.phase != "finished"]
    if len(unfinished) == 1:
        return unfinished[0]
    if unfinished:
        message = f"{wanted} has {plural(len(unfinished), 'Workload')}"
        hint = f"name one: {listing((record.name for record in unfinished), 'or')}"
    elif named:
        message, hint = f"{named[0].ref} has finished", "name one that waits"
    else:
        message = f"the dump has no Workload or job {name} in namespace {namespace}"
        known = [*(record.name for record in near), *(record.owner.name for record in near if record.owner)]
        hint = suggest(name, known, f"list them with `kubectl get workloads -n {namespace}`")
    raise Refusal(rules.NO_SUCH_WORKLOAD.at(Location(dump.name), message, hint))


def _predict(state: State, workload: Workload, outcome: Outcome, when: str) -> Prediction:
    first_evictions = {
        event.workload: event for event in reversed(outcome.events) if isinstance(event, Evicted)
    }
    evicted = [first_evictions[victim] for victim in outcome.evicted]
    assert workload.shape
    own = workload.shape.queue
    queues = [queue.name for queue in state.neighbours(own)]
    prediction = Prediction("waits", "", evicted=evicted, settled=outcome, queues=queues)
    if outcome.endless:
        prediction.outcome = "never-settles"
        prediction.reason = "has no lasting answer, as jobs of its cohort would evict one another without end"
    elif workload.admission:
        prediction.outcome, prediction.pools = "preempts" if evicted else "starts", workload.admission.flavors
        prediction.reason = f"would start {when}, in queue {own.name} {describe_admission(workload)}"
        if evicted:
            prediction.reason += f", and evict {plural(len(evicted), 'job')}"
    elif not workload.home:
        prediction.reason = "would start, and then be evicted, which deletes a bare Pod"
    else:
        prediction.wait = explain_wait(state, workload)
        prediction.reason = f"waits: {prediction.wait.reason}"
    return prediction


def _never_admitted(placement: Placement) -> Prediction:
    return Prediction("waits", f"would wait even if nothing else ran: {placement.reason}")


def _running(record: LiveWorkload, placement: Placement) -> tuple[Placement, Prediction]:
    """A Workload that has its quota, whatever the configuration would say of it today."""
    admission = record.admission()
    assert admission
    pools = listing(admission.pools) or "no pool"
    reason = f"already has its quota, in queue {admission.queue} on {pools}"
    if checks := [check for check in record.status.admission_checks or () if check.state != "Ready"]:
        states = (
            f"{check.name} ({': '.join(filter(None, (check.state, check.message)))})" for check in checks
        )
        prediction = Prediction("waits", f"{reason}, and waits for admission check {listing(states)}")
    else:
        prediction = Prediction("starts", f"{reason}; if its pods are Pending, look at their events")
    prediction.pools = admission.flavors
    return Placement(record.ref, True, f"it {reason}", admission.flavors, admission.queue), prediction


def _why_paused(record: LiveWorkload) -> str:
    if record.spec.active is False:
        return "it is deactivated; set the Workload's `spec.active` to true"
    assert record.status.requeue_state
    return (
        f"it was evicted, and backs off until {record.status.requeue_state.requeue_at:%Y-%m-%d %H:%M:%S %Z}"
    )

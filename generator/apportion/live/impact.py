"""What a change of configuration does to the Workloads of a dump.

Kueue settles under the old configuration and under the new one. What happens under both is not the change's
doing, with one exception: Kueue leaves a parked Workload alone even once it could preempt, and any change to
its cohort tree wakes it.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from apportion.cluster.decision import TurnedDown
from apportion.cluster.loop.outcome import Evicted, Outcome
from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Admission, Workload
from apportion.cluster.view import Cluster
from apportion.live.affected import affected_workloads, changed_trees, spans_queues
from apportion.live.dump import Dump
from apportion.live.restore import never_starts, restore, workload_of
from apportion.live.usage import root_of
from apportion.live.waiting import title
from apportion.live.workloads import LiveWorkload
from apportion.pipeline import workers

FEWEST_TO_SHARE = 3_000  # Workloads; with fewer, starting a second process takes longer than it saves

Effect = Literal["evicted", "stranded", "starts"]


class Fate(NamedTuple):
    """What becomes of one Workload."""

    workload: Workload
    effect: Effect
    reason: str
    queue: str  # the ClusterQueue that it runs or waits in
    admission: Admission | None  # what it loses or gets; None for one that waits on


class _Anyway(NamedTuple):
    """The names of the Workloads that are evicted, and that start, without the change."""

    evicted: set[str]
    started: set[str]


class Impact:
    """The fates of the Workloads that a change evicts, strands or starts, by `Workload/namespace/name`."""

    def __init__(self, old: Cluster, new: Cluster, dump: Dump) -> None:
        self._old, self._new, self._dump = old, new, dump
        records = affected_workloads(old, new, dump.workloads)
        after, self._anyway = workers.both(
            lambda: _settled(new, _with_priorities(records, _revalued(old, new)), dump.time),
            lambda: self._events_anyway(records),
            is_worth_it=len(records) >= FEWEST_TO_SHARE,
        )
        self._workloads, self.outcome = after
        self.fates = {fate.workload.name: fate for fate in (*self._starts(), *self._stranded())}
        self.fates |= {fate.workload.name: fate for fate in self._evictions()}

    def starts_a_loop(self) -> bool:
        """Whether Workloads evict one another without end after the change, and did not before it."""
        if not self.outcome.endless:
            return False
        _, before = _settled(self._old, self._dump.workloads, self._dump.time)
        return not before.endless

    def blocked(self) -> Iterator[tuple[Workload, str]]:
        """The waiting Workloads that could start one day before the change, and cannot after it."""
        old = State(self._old)
        reasons: dict[object, str | None] = {}  # alike Workloads share a shape, or a refusal
        for name, workload in self._workloads.items():
            if workload.admission or name in self.fates or self._fits_quota(workload):
                continue
            before = workload_of(self._old, workload.source)
            old_shape = old.shape_of(before)
            if isinstance(old_shape, TurnedDown):
                continue
            key = old_shape, workload.shape, workload.refusal
            if key not in reasons:
                now = never_starts(self._new, workload)
                reasons[key] = now.full_reason if now and not never_starts(self._old, before) else None
            if reason := reasons[key]:
                yield workload, reason

    @staticmethod
    def _fits_quota(workload: Workload) -> bool:
        """A quick way to tell that most Workloads could start on an empty cluster."""
        shape = workload.shape
        if not shape or workload.refusal or shape.has_topology or len(shape.parts) > 1:
            return False
        return all(
            any(
                not option.objection and all(amount <= account.maximum for account, amount in option.usage)
                for option in demand.options
            )
            for demand in shape.demands
        )

    def _events_anyway(self, records: Sequence[LiveWorkload]) -> _Anyway:
        """What would happen without the change. Preemptions in a tree that it wakes would not."""
        old, changed = self._old, changed_trees(self._old, self._new)
        # One preemption shows that the change wakes a tree, and then none of its old events count.
        cut_short = () if spans_queues(old, self._dump.workloads) else changed
        _, outcome = _settled(old, records, self._dump.time, until_preemption=cut_short)
        events = [(event, root_of(old, old.queues[event.admission.queue])) for event in outcome.events]
        woken = changed & {tree for event, tree in events if isinstance(event, Evicted) and event.by}
        anyway = Outcome([event for event, tree in events if tree not in woken])
        return _Anyway({each.name for each in anyway.evicted}, {each.name for each in anyway.started})

    def _evictions(self) -> Iterator[Fate]:
        evicted = {workload.name for workload in self.outcome.evicted} - self._anyway.evicted
        for event in self.outcome.events:
            if isinstance(event, Evicted) and event.workload.name in evicted:
                evicted.remove(event.workload.name)
                reason = f"preempted by {title(event.by)}" if event.by else "drained by HoldAndDrain"
                if event.workload.admission:
                    reason += ", and starts again"
                yield Fate(event.workload, "evicted", reason, event.admission.queue, event.admission)

    def _starts(self) -> Iterator[Fate]:
        for workload in self.outcome.started:
            if workload.admission and workload.name not in self._anyway.started:
                yield Fate(workload, "starts", "", workload.admission.queue, workload.admission)

    def _stranded(self) -> Iterator[Fate]:
        for workload in self._workloads.values():
            record = workload.source
            admission = workload.admission if workload.admission and record.phase == "running" else None
            local = self._old.local_queues.get((record.namespace, record.local_queue))
            queue = admission.queue if admission else local and local.queue
            if not queue or not (lost := _lacking(self._new, record, queue, admission)):
                continue
            if not _lacking(self._old, record, queue, admission):
                yield Fate(workload, "stranded", f"{lost} is gone", queue, admission)


def _settled(
    cluster: Cluster, records: Iterable[LiveWorkload], now: float, until_preemption: Container[str] = ()
) -> tuple[dict[str, Workload], Outcome]:
    state, workloads = restore(cluster, records)
    return workloads, state.settle(now, until_preemption)


def _with_priorities(records: Iterable[LiveWorkload], priorities: dict[str, int]) -> Iterator[LiveWorkload]:
    for record in records:
        if record.priority_class in priorities:
            yield replace(record, spec=replace(record.spec, priority=priorities[record.priority_class]))
        else:
            yield record


def _revalued(old: Cluster, new: Cluster) -> dict[str, int]:
    """The WorkloadPriorityClasses whose value changes. Kueue gives their Workloads the new value.

    Follows pkg/controller/core/workloadpriorityclass_controller.go of Kueue 0.19.2.
    """
    return {
        name: priority.value
        for name, priority in new.priorities.items()
        if name in old.priorities and old.priorities[name].value != priority.value
    }


def _lacking(cluster: Cluster, record: LiveWorkload, queue: str, admission: Admission | None) -> str:
    """What a Workload waits in or is charged to, and the cluster does not have. Empty if nothing."""
    if queue not in cluster.queues:
        return f"queue {queue}"
    if (record.namespace, record.local_queue) not in cluster.local_queues:
        return f"LocalQueue {record.local_queue}"
    for (flavor, resource), amount in admission.usage.items() if admission else ():
        if flavor not in cluster.flavors:
            return f"pool {flavor}"
        if amount and resource not in cluster.queues[queue].quotas.get(flavor, ()):
            return f"its queue's quota of {resource} on {flavor}"
    return ""

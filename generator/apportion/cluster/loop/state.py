"""A cluster's queues with their workloads, and what Kueue does with them next.

    state = State(cluster)
    state.submit(Workload("train", pod_sets, queue="research", priority=100, created=now))
    for event in state.settle(now).events: ...

Follows pkg/scheduler/scheduler.go and pkg/cache/queue/manager.go of Kueue 0.19.2. An evicted workload gives
up its quota at the end of the cycle, as if its pods stopped at once.
"""

from collections import Counter
from collections.abc import Callable, Container
from functools import partial
from itertools import count

from msgspec import json

from apportion.cluster.activity import check_open, defects
from apportion.cluster.decision import TurnedDown
from apportion.cluster.loop.accounts import Node
from apportion.cluster.loop.backlog import NEVER, Scan
from apportion.cluster.loop.cycle import winners
from apportion.cluster.loop.nomination import Nomination, Nominator
from apportion.cluster.loop.outcome import Evicted, Outcome, Started
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.shapes import Shape
from apportion.cluster.loop.skipping import nominate_heads, skip_vain_tries
from apportion.cluster.loop.workloads import Admission, Workload
from apportion.cluster.requests import LimitRanges
from apportion.cluster.view import Cluster

# A workload that evicts one and the same other more often than this, with no outside event, is in a loop.
_MOST_EVICTIONS = 5


class State:
    """Takes workloads with `submit`, `restore` and `finish`. Nothing is decided until `settle`."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.queues: dict[str, QueueState] = {}  # those that have had a workload
        self._strategies = cluster.configuration.preemption_strategies
        self.nominator = Nominator(self._strategies)
        self._cohorts: dict[str, Node] = {}
        self._trees: dict[Node, list[QueueState]] = {}  # by root
        self._shapes: dict[object, Shape | TurnedDown] = {}
        self._closed: dict[object, TurnedDown | None] = {}  # by queue, namespace and LocalQueue
        self._stirred: dict[Node, None] = {}  # the roots of the trees in which something has happened
        self._to_wake: set[Node] = set()  # the roots of the trees in which quota has been freed
        self._to_drain: list[Workload] = []
        self._evictions: Counter[tuple[Workload, Workload]] = Counter()  # by preemptor and victim
        self._serials = count()
        self._rounds: Counter[Node] = Counter()  # the wake-ups so far, by root
        self._cycle = 0
        self._now = 0.0

    def queue(self, name: str) -> QueueState:
        """A ClusterQueue of the cluster, with its accounts, backlog and running workloads."""
        if name not in self.queues:
            queue, tree = self.cluster.queues[name], self.cluster.quota
            parent = None
            for cohort in reversed(list(tree.ancestors(queue))):
                if cohort.name not in self._cohorts:
                    self._cohorts[cohort.name] = Node(cohort, parent, tree)
                parent = self._cohorts[cohort.name]
            is_active = not queue.stopped and not any(defects(self.cluster, queue))
            self.queues[name] = QueueState(queue, parent, tree, is_active, bool(self._strategies))
            self._trees.setdefault(self.queues[name].root, []).append(self.queues[name])
        return self.queues[name]

    def neighbours(self, queue: QueueState) -> list[QueueState]:
        """The queues of a queue's cohort tree that have had a workload, itself among them."""
        return self._trees[queue.root]

    def submit(self, workload: Workload) -> None:
        """Queue a workload. If it could never start, its `refusal` says why, and it is left out."""
        workload.serial, workload.shape = next(self._serials), None
        self._enqueue(workload)

    def restore(self, workload: Workload, admission: Admission) -> None:
        """Add a workload that already holds quota. If its ClusterQueue is gone, it just runs on."""
        workload.serial, workload.admission = next(self._serials), admission
        if admission.queue not in self.cluster.queues:
            return
        queue = self.queue(admission.queue)
        queue.spans_flavors |= len(admission.pools) > 1
        self._hold(workload, queue, admission)
        if queue.holder.drains or (workload.local_queue and workload.local_queue.drains):
            self._to_drain.append(workload)

    def finish(self, workload: Workload) -> None:
        """Take out a workload, whether it runs or waits."""
        if workload.home and workload.admission:
            self._release(workload)
        elif workload.home:
            workload.home.backlog.remove(workload)
            self._stirred[workload.home.root] = None
        workload.home = workload.admission = None

    def stop_preempting(self, workload: Workload) -> None:
        """Let a workload take only quota that is free, from now on."""
        if workload.home and not workload.admission:
            workload.home.backlog.stop_preempting(workload)
        workload.may_preempt = False

    def wake(self, queue: QueueState) -> None:
        """Have the next `settle` try the parked workloads of a queue's cohort tree again."""
        self._stirred[queue.root] = None
        self._to_wake.add(queue.root)

    def rest(self) -> None:
        """Park the waiting workloads that do not fit, as Kueue has done in a cluster that is at rest.

        Such a workload may have come to be able to preempt. Kueue finds that out only at the next wake-up.
        """
        for queue in self.queues.values():
            if not queue.is_strict:
                queue.backlog.park_unless(self.nominator.would_fit)

    def settle(self, now: float = 0.0, until_preemption: Container[str] = ()) -> Outcome:
        """Run Kueue's cycles until nothing more happens. `now` is the time of any admission.

        A tree whose root's title is in `until_preemption` is left unsettled after its first preemption.
        """
        outcome, self._now = Outcome(), now
        self._evictions.clear()
        while self._to_drain:
            if (workload := self._to_drain.pop()).admission:
                self._evict(workload, None, outcome)
        while self._stirred:
            root = next(iter(self._stirred))
            self._settle_tree(root, outcome, root.holder.title in until_preemption)
            del self._stirred[root]
        return outcome

    def _settle_tree(self, root: Node, outcome: Outcome, until_preemption: bool) -> None:
        """Kueue wakes parked workloads a second after quota is freed, so all others have their turn first."""
        queues = self._trees[root]
        preemptions = len(self._evictions)

        def is_cut_short() -> bool:
            return until_preemption and len(self._evictions) > preemptions

        self._run_cycles(queues, outcome, is_cut_short)
        while root in self._to_wake:
            self._to_wake.remove(root)
            self._rounds[root] += 1
            for queue in queues:
                queue.backlog.wake()
            self._run_cycles(queues, outcome, is_cut_short)

    def _run_cycles(
        self, queues: list[QueueState], outcome: Outcome, is_cut_short: Callable[[], bool]
    ) -> None:
        """Run cycles until all is parked, or they repeat themselves with no effect."""
        seen: set[object] = set()
        outrun: set[QueueState] = set()
        nominate = partial(self._nominate, outcome)
        self._cycle += 1
        while not is_cut_short() and (awake := [queue for queue in queues if queue.backlog.awake]):
            tries = skip_vain_tries(awake, self.nominator.prospects, outrun)
            if tries.idle == NEVER:
                return
            self._cycle += tries.idle + 1
            nominations = nominate_heads(tries, nominate)
            won = winners(nominations, bool(self._strategies))
            outrun, failed = set(), False
            for each in nominations:
                if each.can_act:
                    outrun.add(each.queue)
                elif not (each.queue.is_strict or any(each.resume)):
                    each.queue.backlog.park(1)
                    failed = True
            for nomination in won:
                outrun.remove(nomination.queue)
                self._carry_out(nomination, outcome)
            if won or failed or tries.idle or len(nominations) < len(awake):
                seen.clear()
            elif (scans := tuple(nomination.resume for nomination in nominations)) in seen:
                return
            else:
                seen.add(scans)

    def _nominate(self, outcome: Outcome, queue: QueueState) -> Nomination:
        workload = queue.backlog.head()
        scan = queue.backlog.scans.pop(workload, None)
        if scan and queue.generation > scan.generation and self._cycle - scan.cycle > 1:
            scan = None
        assert workload.shape
        nomination = self.nominator.nominate(workload, workload.shape, scan.resume if scan else ())
        if any(nomination.resume):
            queue.backlog.scans[workload] = Scan(nomination.resume, self._cycle, queue.generation)
        if nomination.victims:
            self._stop_loop(nomination, outcome)
        return nomination

    def _stop_loop(self, nomination: Nomination, outcome: Outcome) -> None:
        """Take the victims from a nomination that would repeat an eviction yet again, so that the model ends.

        Once two workloads are known to loop, a later `settle` gives the preemptor only one more try.
        """
        preemptor = nomination.workload
        for victim in nomination.victims:
            most = 1 if victim in preemptor.loops_with else _MOST_EVICTIONS
            if self._evictions.get((preemptor, victim), 0) >= most:
                preemptor.loops_with |= {victim}
                outcome.endless += (each for each in (preemptor, victim) if each not in outcome.endless)
                nomination.victims = ()

    def _carry_out(self, nomination: Nomination, outcome: Outcome) -> None:
        """Start a workload, or evict its victims. A preemptor competes for their quota in the next cycle."""
        workload, queue = nomination.workload, nomination.queue
        if nomination.victims:
            queue.backlog.scans.pop(workload, None)
            if not queue.is_strict:
                queue.backlog.stick(workload)
            for victim in nomination.victims:
                self._evictions[workload, victim] += 1
                self._evict(victim, workload, outcome)
            return
        queue.backlog.remove(workload)
        usage = {account.pair: amount for account, amount in nomination.usage}
        admission = Admission(queue.name, usage, nomination.shape.counts, self._now)
        self._hold(workload, queue, admission)
        outcome.events.append(Started(workload, admission, nomination))

    def _hold(self, workload: Workload, queue: QueueState, admission: Admission) -> None:
        workload.home, workload.admission = queue, admission
        workload.charges = queue.charges(admission.usage)
        latest_first = -admission.time, -self._rounds[queue.root]
        workload.victim_rank = workload.priority, *latest_first, workload.uid, -workload.serial
        queue.hold(workload)
        self.nominator.prospects.usage_changed(workload)

    def _release(self, workload: Workload) -> None:
        queue = workload.home
        assert queue
        queue.release(workload)
        self.nominator.prospects.usage_changed(workload)
        workload.home = workload.admission = None
        self.wake(queue)

    def _evict(self, workload: Workload, by: Workload | None, outcome: Outcome) -> None:
        assert workload.admission
        outcome.events.append(Evicted(workload, workload.admission, by))
        self._release(workload)
        if workload.returns:
            self._enqueue(workload)

    def _enqueue(self, workload: Workload) -> None:
        shape = workload.shape or self.shape_of(workload)
        if isinstance(shape, TurnedDown):
            workload.refusal = shape
            return
        workload.shape, workload.home = shape, shape.queue
        shape.queue.spans_flavors |= len(shape.demands) > 1
        shape.queue.backlog.add(workload)
        self._stirred[shape.queue.root] = None

    def shape_of(self, workload: Workload) -> Shape | TurnedDown:
        """What a workload asks of its queue, or why it cannot even wait there."""
        local, namespace = workload.local_queue, workload.namespace
        name = local.queue if local else workload.queue
        if name not in self.cluster.queues:
            return workload.refusal or TurnedDown.no_such("queue", name or "", self.cluster.queues)
        key = name, namespace, local.name if local else None
        if key not in self._closed:
            self._closed[key] = None
            try:
                check_open(self.cluster, self.cluster.queues[name], local, namespace)
            except TurnedDown as refusal:
                self._closed[key] = refusal
        if closed := self._closed[key]:
            return closed
        # Kueue groups alike workloads across namespaces, unless a LimitRange sets them apart.
        ranges = self.cluster.limit_ranges.get(namespace or "")
        alike = name, id(ranges), json.encode(workload.pod_sets, order="deterministic")
        if alike not in self._shapes:
            try:
                self._shapes[alike] = Shape(
                    self.cluster, self.queue(name), ranges or LimitRanges(), workload.pod_sets
                )
            except TurnedDown as refusal:
                self._shapes[alike] = refusal
        return self._shapes[alike]

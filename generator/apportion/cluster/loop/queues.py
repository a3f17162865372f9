"""A ClusterQueue in the admission loop: its policies, what runs in it, and what waits.

Follows pkg/cache/scheduler/clusterqueue.go and pkg/scheduler/preemption/common/ of Kueue 0.19.2.
"""

import math
from bisect import bisect_left, insort
from operator import attrgetter
from sys import intern

from apportion.cluster.loop.accounts import Account, Node, Pair, Usage, charge, refund, shared
from apportion.cluster.loop.backlog import Backlog
from apportion.cluster.loop.workloads import Workload
from apportion.cluster.queues import Queue
from apportion.cluster.quota import QuotaTree
from apportion.kube.fields import dig
from apportion.kube.quantity import Quantity

by_victim_rank = attrgetter("victim_rank")
_PRIORITIES_HEEDED = 4  # under borrowWithinCohort; more would tighten the bounds, but few would be reused


class QueueState(Node):
    """A ClusterQueue with its workloads."""

    __slots__ = (
        "_borrows_flavor", "_charges", "_final_shares", "_holding", "_yields_to", "backlog",
        "blocks_capacity", "borrow_threshold", "borrows_within_cohort", "covered", "fails_unnoticed",
        "fair_sharing", "generation", "heeds_others_priorities", "is_active", "is_strict",
        "prefers_preemption", "reclaim", "running", "spans_flavors", "standings", "stops_to_borrow",
        "stops_to_preempt", "within_queue",
    )  # fmt: skip

    holder: Queue

    def __init__(
        self, queue: Queue, parent: Node | None, tree: QuotaTree, is_active: bool, fair_sharing: bool
    ) -> None:
        super().__init__(queue, parent, tree)
        self.is_active = is_active  # an inactive queue admits nothing, and nothing of it is preempted
        self.fair_sharing = fair_sharing
        self.covered = {resource for group in queue.groups for resource in group.resources}
        self.backlog = Backlog()
        self.running: list[Workload] = []  # in the order in which they would be evicted
        self.generation = 0  # rises when a workload gives up its quota
        self.spans_flavors = False  # whether any of its workloads has held or asked for several at once
        self.standings: dict[int, tuple[bool, float]] = {}  # by the id of some `charges`; see `cycle.py`
        self._charges: dict[object, Usage] = {}
        self._holding: dict[frozenset[Pair], list[Workload]] = {}
        self._borrows_flavor: dict[str, bool] = {}
        self._yields_to: dict[str, float] = {}
        self._final_shares: dict[frozenset[Pair], float] = {}

        self.is_strict = queue.spec.get("queueingStrategy") == "StrictFIFO"
        preemption = queue.spec.get("preemption") or {}
        self.within_queue: str = intern(preemption.get("withinClusterQueue") or "Never")
        self.reclaim: str = intern(preemption.get("reclaimWithinCohort") or "Never")
        self.borrows_within_cohort = dig(preemption, "borrowWithinCohort", "policy") not in (None, "Never")
        self.borrow_threshold: int | None = dig(preemption, "borrowWithinCohort", "maxPriorityThreshold")
        fungibility = queue.spec.get("flavorFungibility") or {}
        self.stops_to_borrow = fungibility.get("whenCanBorrow") != "TryNextFlavor"
        self.stops_to_preempt = fungibility.get("whenCanPreempt") not in (None, "TryNextFlavor")
        self.prefers_preemption = fungibility.get("preference") == "PreemptionOverBorrowing"
        self.blocks_capacity = self.reclaim != "Any"  # with a head that finds no victims, see `cycle.py`
        # Whether such a head has no effect on the others of its cycle. A cohort's fair-sharing nominee has.
        self.fails_unnoticed = not (self.blocks_capacity or (fair_sharing and parent is not self.root))
        self.heeds_others_priorities = self.reclaim == "LowerPriority" or self.borrows_within_cohort
        if self.heeds_others_priorities:
            heeded = _PRIORITIES_HEEDED if self.borrows_within_cohort else 1
            self.root.priorities_heeded = max(self.root.priorities_heeded, heeded)

    def preempts_to_borrow(self) -> bool:
        """Whether it may evict others for a workload that will borrow."""
        return self.borrows_within_cohort or (self.fair_sharing and self.reclaim != "Never")

    def preempts_only_within_quota(self) -> bool:
        """Whether Kueue looks for no victims for an amount above its whole nominal quota."""
        return self.parent is self.root and not self.preempts_to_borrow()

    def charges(self, usage: dict[Pair, Quantity]) -> Usage:
        """Amounts in this queue's accounts. Workloads that hold the same get the same list."""
        key = tuple(usage.items())
        if key not in self._charges:
            self._charges[key] = [(self.account(pair), shared(amount)) for pair, amount in key]
        return self._charges[key]

    def share_with(self, usage: Usage) -> float:
        """The cohorts above have no say in a queue's share, so their accounts are left alone."""
        for account, amount in usage:
            account.unused -= amount
        share = self.share()
        for account, amount in usage:
            account.unused += amount
        return share

    def share_without(self, usage: Usage) -> float:
        for account, amount in usage:
            account.unused += amount
        share = self.share()
        for account, amount in usage:
            account.unused -= amount
        return share

    def hold(self, workload: Workload) -> None:
        """Count a workload among those that run. Its `charges` and `victim_rank` are set."""
        insort(self.running, workload, key=by_victim_rank)
        for contested, holding in self._holding.items():
            if self._holds(workload, contested):
                insort(holding, workload, key=by_victim_rank)
        charge(workload.charges)
        self._book(workload, 1)

    def release(self, workload: Workload) -> None:
        del self.running[bisect_left(self.running, workload.victim_rank, key=by_victim_rank)]
        for contested, holding in self._holding.items():
            if self._holds(workload, contested):
                del holding[bisect_left(holding, workload.victim_rank, key=by_victim_rank)]
        refund(workload.charges)
        self._book(workload, -1)
        self.generation += 1

    def _book(self, workload: Workload, sign: int) -> None:
        for account, amount in workload.charges:
            if held := account.by_priority.pop(workload.priority, 0) + sign * amount:
                account.by_priority[workload.priority] = held
        self.standings.clear()
        self._final_shares.clear()
        self._borrows_flavor.clear()
        self._yields_to.clear()
        self.backlog.asks.forget(workload.charges)
        self.usage_changed()

    def priorities_to_exceed(self, account: Account) -> tuple[float, ...]:
        """The priorities above which `evictable` grows, in rising order."""
        if self.within_queue == "Never":
            return ()
        if self.within_queue == "LowerPriority":
            return tuple(sorted(account.by_priority))
        return tuple(sorted(priority - 1 for priority in account.by_priority))

    def evictable(self, account: Account, priority: float) -> Quantity:
        """The most of an account that a workload could free by evicting others of this queue."""
        if self.within_queue == "Never":
            return 0
        above = priority if self.within_queue == "LowerPriority" else priority + 1
        total = 0
        for other, amount in account.by_priority.items():
            if other < above:
                total += amount
        return total

    def must_borrow(self, usage: Usage, priority: int) -> bool:
        """Whether a workload borrows for these amounts, whatever it evicts in this queue."""
        for account, amount in usage:
            if amount > account.unused and amount > account.unused + self.evictable(account, priority):
                return True
        return False

    def reach(self, account: Account, room: Quantity, evictable: Quantity) -> Quantity:
        """The largest amount that a workload can get from some room, and by evicting others of this queue."""
        reach = room + evictable
        if reach > account.quota and self.preempts_only_within_quota():
            reach = room if room > account.quota else account.quota
        return min(reach, account.maximum, account.unused + account.borrow_limit + evictable)

    def room_needed(self, account: Account, amount: float, evictable: Quantity) -> float:
        """The least room with which an amount may be within `reach`."""
        if amount > account.quota and self.preempts_only_within_quota():
            return amount
        return amount - evictable

    def holding(self, contested: frozenset[Pair]) -> list[Workload]:
        """The running workloads that hold something contested, in the order of eviction."""
        if contested not in self._holding:
            self._holding[contested] = [each for each in self.running if self._holds(each, contested)]
        return self._holding[contested]

    def _holds(self, workload: Workload, contested: frozenset[Pair]) -> bool:
        assert workload.admission
        return self.is_active and not contested.isdisjoint(workload.admission.usage)

    def highest_final_share(self, contested: frozenset[Pair]) -> float:
        """The highest settled share that it has without one of those that hold something contested."""
        if contested not in self._final_shares:
            self._final_shares[contested] = max(map(self.settled_share_without, self.holding(contested)))
        return self._final_shares[contested]

    def borrows_flavor(self, flavor: str) -> bool:
        """Whether it borrows any of a flavor, so that other queues could evict its work on that."""
        if flavor not in self._borrows_flavor:
            self._borrows_flavor[flavor] = self.borrows(self._pairs_of(flavor))
        return self._borrows_flavor[flavor]

    def yields_to(self, flavor: str) -> float:
        """The highest share with which a queue beside it could evict its work on a flavor; 0 if none could.

        An equal share is enough only for a victim without which this queue's share is no lower.
        """
        if flavor not in self._yields_to:
            highest = 0.0
            if self.borrows_flavor(flavor) and (lent := self.holding(self._pairs_of(flavor))):
                highest = math.nextafter(self.settled_share, 0)
                if any(self.settled_share_without(each) > highest for each in lent):
                    highest = self.settled_share
            self._yields_to[flavor] = highest
        return self._yields_to[flavor]

    def _pairs_of(self, flavor: str) -> frozenset[Pair]:
        return frozenset(pair for pair in self.accounts if pair[0] == flavor)

"""An index of what a queue's waiting workloads ask for, to tell at once which are worth a try.

Each demand of each kind of workload has one bit, so a set of demands is an integer.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from apportion.cluster.loop.accounts import Account, Usage
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import Quantity

if TYPE_CHECKING:
    from apportion.cluster.loop.prospects import Prospects
    from apportion.cluster.loop.queues import QueueState
    from apportion.cluster.loop.shapes import Demand

Demands = int  # a set of bits
_Bands = list[tuple[float, Demands]]  # each band's lowest priority, and its demands
Key = TypeVar("Key")

_ALWAYS: Demands = 1  # stands for the demands that are not indexed, and so always worth a try
_MOST_INDEXED = 8192  # demands, since their bits take memory by the square


class _Kind(Struct):
    """The waiting workloads with one shape, one priority, and the same right to preempt."""

    priority: float  # minus infinity if they may not preempt
    demands: dict[Demands, "Demand"]  # by bit; empty if they are not indexed
    workloads: int = 0


class _Ladder:
    """Demands in the order of a number: their priority, or what they need of one account."""

    def __init__(self, rungs: Iterable[tuple[float, Demands]]) -> None:
        self.numbers: list[float] = []  # rising
        self.below = [0]  # for each number, the demands with a lower one; and last, all
        for number, demands in sorted(rungs):
            self.numbers.append(number)
            self.below.append(self.below[-1] | demands)

    def above(self, number: float) -> Demands:
        return self.below[-1] ^ self.below[bisect_right(self.numbers, number)]

    def cut_above(self, cuts: Iterable[float]) -> _Bands:
        """The demands in bands, of which a new one starts above each of these rising numbers."""
        bands, start = [], 0
        for cut in (*cuts, math.inf):
            if (end := bisect_right(self.numbers, cut)) > start:
                bands.append((self.numbers[start], self.below[end] ^ self.below[start]))
                start = end
        return bands


class Asks:
    """The demands that wait in one queue. Only the accounts that have been found scarce are indexed."""

    def __init__(self) -> None:
        self.slow: Demands = 0  # of the workloads that Kueue may try in several cycles before it parks them
        self.known: dict[int, Demands] = {}  # answers of `within_reach`, by what the cohort offered
        self._kinds: dict[object, _Kind] = {}
        self._all = _ALWAYS  # the bits that are taken
        self._unindexed = 0  # workloads
        self._by_flavor: dict[str, Demands] = {}
        self._by_priority: dict[float, Demands] = {}
        self._by_amount: dict[Account, dict[Quantity, Demands]] = {}
        self._priorities: _Ladder | None = None
        self._bands_at: dict[float, _Bands] = {}  # by their one cut
        self._needs: dict[Account, _Ladder] = {}

    def add(self, workload: Workload) -> None:
        """Count a workload in, and set its `demands`."""
        key = workload.shape, workload.priority, workload.may_preempt
        kind = self._kinds.get(key)
        if kind is None:
            kind = self._kinds[key] = self._new_kind(workload)
            self._toggle(kind)
            self._forget_all()
        kind.workloads += 1
        self._unindexed += not kind.demands
        workload.demands = sum(kind.demands) or _ALWAYS

    def remove(self, workload: Workload) -> None:
        key = workload.shape, workload.priority, workload.may_preempt
        kind = self._kinds[key]
        kind.workloads -= 1
        self._unindexed -= not kind.demands
        if not kind.workloads:
            self._toggle(self._kinds.pop(key))
            self._all ^= sum(kind.demands)
            self.slow &= ~workload.demands

    def watch(self, account: Account) -> None:
        """Index an account from now on, as it has been too short for some workload."""
        if account in self._by_amount:
            return
        self._by_flavor, self._by_priority = {}, {}
        self._by_amount = {watched: {} for watched in (*self._by_amount, account)}
        for kind in self._kinds.values():
            self._toggle(kind)
        if account.parent and account.parent not in account.parent.node.scarce:
            account.parent.node.scarce.append(account.parent)
        self._forget_all()

    def forget(self, usage: Usage) -> None:
        """Drop what was worked out for these accounts, as a workload has taken from them or given back."""
        self.known.clear()
        for account, _ in usage:
            self._needs.pop(account, None)

    def within_reach(self, queue: "QueueState", prospects: "Prospects") -> Demands:
        """The demands for which some flavor has the room that they need, in each of its accounts."""
        by_flavor = self._by_flavor.copy()
        for account in self._by_amount:
            needs = self._needs.get(account) or self._rank_needs(queue, account)
            cut = prospects.priority_to_exceed(account) if queue.heeds_others_priorities else math.inf
            if cut not in self._bands_at:
                self._bands_at[cut] = self._bands([cut])
            for priority, demands in self._bands_at[cut]:
                out_of_reach = demands & needs.above(prospects.room(queue, account, priority))
                by_flavor[account.pair[0]] &= ~out_of_reach
        found = _ALWAYS if self._unindexed else 0
        for demands in by_flavor.values():
            found |= demands
        return found

    def _forget_all(self) -> None:
        self.known.clear()
        self._priorities = None
        self._bands_at.clear()
        self._needs.clear()

    def _bands(self, cuts: list[float]) -> _Bands:
        """The demands that may not preempt, and the others cut above some priorities."""
        self._priorities = self._priorities or _Ladder(self._by_priority.items())
        return self._priorities.cut_above([-math.inf, *cuts])

    def _rank_needs(self, queue: "QueueState", account: Account) -> _Ladder:
        """Demands of one amount need the same, unless their priorities let them evict different workloads."""
        asked, rungs = self._by_amount[account], []
        for priority, band in self._bands(queue.priorities_to_exceed(account)):
            for need, demands in zip(queue.needs(account, asked, priority), asked.values(), strict=True):
                if in_band := demands & band:
                    rungs.append((need, in_band))
        self._needs[account] = _Ladder(rungs)
        return self._needs[account]

    def _new_kind(self, workload: Workload) -> _Kind:
        assert workload.shape
        demands = workload.shape.smallest.demands
        kind = _Kind(workload.priority if workload.may_preempt else -math.inf, {})
        if workload.refusals or self._all.bit_count() > _MOST_INDEXED:
            return kind  # someone wants the reasons, or the index is full
        for demand in demands:
            bit = ~self._all & (self._all + 1)  # the lowest that is free
            self._all |= bit
            kind.demands[bit] = demand
        if len(demands) > 1 and any(len(demand.options) > 1 for demand in demands):
            self.slow |= sum(kind.demands)
        return kind

    def _toggle(self, kind: _Kind) -> None:
        """Put the demands of a kind into the index, or take them out."""
        for bit, demand in kind.demands.items():
            _toggle_bit(self._by_priority, kind.priority, bit)
            for option in demand.options:
                if option.objection:
                    continue
                self._by_flavor[option.flavor] = self._by_flavor.get(option.flavor, 0) ^ bit
                for account, amount in option.usage:
                    if amount and account in self._by_amount:
                        _toggle_bit(self._by_amount[account], amount, bit)


def _toggle_bit(index: dict[Key, Demands], key: Key, bit: Demands) -> None:
    """Empty entries go, as they would be read at every change of the queue."""
    if demands := index.pop(key, 0) ^ bit:
        index[key] = demands

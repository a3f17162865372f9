"""An index of what a queue's waiting workloads ask for, to tell at once which are worth a try.

Each demand of each kind of workload has one bit, so a set of demands is an integer.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from apportion.cluster.loop.accounts import Account, Usage
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import Quantity

if TYPE_CHECKING:
    from apportion.cluster.loop.queues import QueueState
    from apportion.cluster.loop.shapes import Demand

Demands = int  # a set of bits
_Amounts = dict[int | None, dict[Quantity, Demands]]  # by priority and amount
Room = Callable[["QueueState", Account, float], Quantity]  # see `Prospects._room`

_ALWAYS: Demands = 1  # stands for the demands that are not indexed, and so always worth a try
_MOST_INDEXED = 8192  # demands, since their bits take memory by the square


class _Kind(Struct):
    """The waiting workloads with one shape, one priority, and the same right to preempt."""

    priority: int | None  # None if they may not preempt
    demands: dict[Demands, "Demand"]  # by bit; empty if they are not indexed
    workloads: int = 0


class _Ladder:
    """The demands on one account in the order of their needs."""

    def __init__(self, needs: list[tuple[float, Demands]]) -> None:
        self.needs: list[float] = []  # rising
        self.below = [0]  # for each need, the demands that need less; and last, all
        for need, demands in sorted(needs):
            self.needs.append(need)
            self.below.append(self.below[-1] | demands)

    def above(self, room: Quantity) -> Demands:
        return self.below[-1] ^ self.below[bisect_right(self.needs, room)]


class Asks:
    """The demands that wait in one queue. Only the accounts that have been found scarce are indexed."""

    def __init__(self) -> None:
        self.slow: Demands = 0  # of the workloads that Kueue may try in several cycles before it parks them
        self.known: dict[int, Demands] = {}  # answers of `within_reach`, by what the cohort offered
        self._kinds: dict[object, _Kind] = {}
        self._all = _ALWAYS  # the bits that are taken
        self._unindexed = 0  # workloads
        self._by_flavor: dict[str, Demands] = {}
        self._by_amount: dict[Account, _Amounts] = {}
        self._ladders: dict[Account, list[tuple[float, _Ladder]]] = {}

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
        self._by_flavor = {}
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
            self._ladders.pop(account, None)

    def within_reach(self, queue: "QueueState", room: Room) -> Demands:
        """The demands for which some flavor has the room that they need, in each of its accounts."""
        by_flavor = self._by_flavor.copy()
        for account in self._by_amount:
            for standing, ladder in self._ladders.get(account) or self._build_ladders(queue, account):
                by_flavor[account.pair[0]] &= ~ladder.above(room(queue, account, standing))
        found = _ALWAYS if self._unindexed else 0
        for demands in by_flavor.values():
            found |= demands
        return found

    def _forget_all(self) -> None:
        self.known.clear()
        self._ladders.clear()

    def _build_ladders(self, queue: "QueueState", account: Account) -> list[tuple[float, _Ladder]]:
        """A ladder for each standing, as the room depends on that."""
        needs: dict[float, list[tuple[float, Demands]]] = defaultdict(list)
        for priority, asked in self._by_amount[account].items():
            needed = queue.needs(account, asked, priority)
            needs[queue.standing(priority)] += zip(needed, asked.values(), strict=True)
        self._ladders[account] = [(standing, _Ladder(each)) for standing, each in needs.items()]
        return self._ladders[account]

    def _new_kind(self, workload: Workload) -> _Kind:
        assert workload.shape
        demands = workload.shape.smallest.demands
        kind = _Kind(workload.priority if workload.may_preempt else None, {})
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
            for option in demand.options:
                if option.objection:
                    continue
                self._by_flavor[option.flavor] = self._by_flavor.get(option.flavor, 0) ^ bit
                for account, amount in option.usage:
                    if amount and account in self._by_amount:
                        _toggle_amount(self._by_amount[account], kind.priority, amount, bit)


def _toggle_amount(asked: _Amounts, priority: int | None, amount: Quantity, bit: Demands) -> None:
    """Empty entries go, as they would be read at every change of the queue."""
    by_amount = asked.pop(priority, {})
    if demands := by_amount.pop(amount, 0) ^ bit:
        by_amount[amount] = demands
    if by_amount:
        asked[priority] = by_amount

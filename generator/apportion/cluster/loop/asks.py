"""An index of what a queue's waiting workloads ask for, to tell at once which are worth a try.

Workloads are of one kind if they have the same priority and ask for the same of all that is scarce. Each
demand of each kind has one bit, so a set of demands is an integer.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from apportion.cluster.loop.accounts import Account, Usage
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import Quantity

if TYPE_CHECKING:
    from apportion.cluster.loop.prospects import Prospects
    from apportion.cluster.loop.queues import QueueState
    from apportion.cluster.loop.shapes import Demand, Shape

Demands = int  # a set of bits
_Bands = list[tuple[float, Demands]]  # each band's lowest priority, and its demands
_Options = tuple[tuple[str, tuple[tuple[Account, Quantity], ...]], ...]  # scarce usage, by flavor

_ALWAYS: Demands = 1  # stands for the demands that are not indexed, and so always worth a try
_MOST_INDEXED = 8192  # demands, since their bits take memory by the square
_MOST_CUTS = 100  # ways to cut the demands into bands; where jobs have many priorities, few recur
_SPARE_KINDS = 32  # so many stay in the index in any case, though no workload of theirs waits


class _Ladder:
    """Demands in the order of a number: their priority, or their amount of one account."""

    def __init__(self) -> None:
        self._numbers: list[float] = []  # rising
        self._from = [0]  # for each number, the demands with it or a higher one; and last, none

    def add(self, number: float, demands: Demands) -> None:
        end = bisect_right(self._numbers, number)
        if not end or self._numbers[end - 1] != number:
            self._numbers.insert(end, number)
            self._from.insert(end, self._from[end])
            end += 1
        self._from[:end] = [each | demands for each in self._from[:end]]

    def above(self, number: float) -> Demands:
        return self._from[bisect_right(self._numbers, number)]

    def lowest_of(self, demands: Demands) -> float:
        """Minus infinity if one of these demands has no number."""
        end = bisect_left(self._from, True, key=lambda higher: bool(demands & ~higher))
        return self._numbers[end - 1] if end else -math.inf

    def cut_above(self, cuts: Iterable[float]) -> _Bands:
        """The demands in bands, of which a new one starts above each of these rising numbers."""
        bands, start = [], 0
        for cut in (*cuts, math.inf):
            if (end := bisect_right(self._numbers, cut)) > start:
                bands.append((self._numbers[start], self._from[start] ^ self._from[end]))
                start = end
        return bands


class Asks:
    """The demands that wait in one queue. A kind stays indexed once it is gone, as it tends to come back."""

    def __init__(self, scarce: Iterable[Account] = ()) -> None:
        self.scarce = {account: _Ladder() for account in scarce}
        self.waiting: Demands = 0
        self.slow: Demands = 0  # of the workloads that Kueue may try in several cycles before it parks them
        self.known: dict[int, Demands] = {}  # answers of `within_reach`, by what the cohort offered
        self.least_rooms: list[list[tuple[Account, float]]] | None = None  # see `find_least_rooms`
        self._next_bit = _ALWAYS << 1
        self._kinds: dict[object, Demands] = {}
        self._kind_of: dict[tuple[Shape, float], Demands] = {}
        self._workloads: dict[Demands, int] = {}  # that wait, by kind
        self._slow_kinds: Demands = 0
        self._by_flavor: dict[str, Demands] = defaultdict(int)
        self._by_priority = _Ladder()  # at minus infinity if they may not preempt
        self._bands: dict[tuple[float, ...], _Bands] = {}  # by their cuts
        self._own_help: dict[Account, list[tuple[Demands, Quantity]]] = {}
        self._too_large: dict[Account, dict[Quantity, Demands]] = defaultdict(dict)  # by room

    def add(self, workload: Workload) -> None:
        """Count a workload in, and set its `demands`."""
        assert workload.shape
        key = workload.shape, workload.priority if workload.may_preempt else -math.inf
        if workload.refusals:  # someone wants the reasons
            kind = _ALWAYS
        else:
            kind = self._kind_of.get(key) or self._kind_of.setdefault(key, self._kind(*key))
        workload.demands = kind
        if kind not in self._workloads:
            self._workloads[kind], self.least_rooms = 0, None
        self._workloads[kind] += 1
        self.waiting |= kind
        self.slow = self.waiting & self._slow_kinds

    def remove(self, workload: Workload) -> None:
        kind = workload.demands
        self._workloads[kind] -= 1
        if not self._workloads[kind]:
            del self._workloads[kind]
            self.waiting ^= kind
            self.slow = self.waiting & self._slow_kinds

    def kinds_waiting(self) -> int:
        return len(self._workloads)

    def is_stale(self) -> bool:
        """Whether so many kinds are gone that a new index would pay."""
        gone = len(self._kinds) - len(self._workloads)
        return gone > _SPARE_KINDS + len(self._workloads) and gone > sum(self._workloads.values()) // 8

    def forget(self, usage: Usage) -> None:
        """Drop what was worked out for these accounts, as a workload has taken from them or given back."""
        self.known.clear()
        self.least_rooms = None
        for account, _ in usage:
            if account in self._own_help:
                del self._own_help[account]
                self._too_large[account].clear()

    def within_reach(self, queue: "QueueState", prospects: "Prospects") -> Demands:
        """The demands for which some flavor has the room that they need, in each of its accounts."""
        by_flavor = self._by_flavor.copy()
        for account in self.scarce:
            too_large = self._too_large[account]
            cuts = prospects.priorities_to_exceed(account) if queue.heeds_others_priorities else ()
            for priority, demands in self._bands.get(cuts) or self._cut_above(cuts):
                room = prospects.room(queue, account, priority)
                if room not in too_large:
                    too_large[room] = self._out_of_reach(queue, account, room)
                by_flavor[account.pair[0]] &= ~(demands & too_large[room])
        found = _ALWAYS
        for demands in by_flavor.values():
            found |= demands
        return found

    def find_least_rooms(self, queue: "QueueState") -> None:
        """For each flavor, note the room in each account below which all that waits is out of reach."""
        self.least_rooms = [
            [
                (account, self._least_room(queue, account, demands & self.waiting))
                for account in self.scarce
                if account.pair[0] == flavor
            ]
            for flavor, demands in self._by_flavor.items()
            if demands & self.waiting
        ]

    def _least_room(self, queue: "QueueState", account: Account, demands: Demands) -> float:
        return min(
            queue.room_needed(account, self.scarce[account].lowest_of(band & demands), evictable)
            for band, evictable in self._help_from_own(queue, account)
            if band & demands
        )

    def _out_of_reach(self, queue: "QueueState", account: Account, room: Quantity) -> Demands:
        """The demands that need more of an account than this room and their own queue's victims give."""
        amounts, found = self.scarce[account], 0
        for band, evictable in self._help_from_own(queue, account):
            found |= band & amounts.above(queue.reach(account, room, evictable))
        return found

    def _help_from_own(self, queue: "QueueState", account: Account) -> list[tuple[Demands, Quantity]]:
        """The demands in bands, each with what it could free of an account in its own queue."""
        if account not in self._own_help:
            bands = self._cut_above(queue.priorities_to_exceed(account))
            self._own_help[account] = [(band, queue.evictable(account, priority)) for priority, band in bands]
        return self._own_help[account]

    def _cut_above(self, priorities: tuple[float, ...]) -> _Bands:
        """The demands that may not preempt, and the others cut above some priorities."""
        if priorities not in self._bands:
            if len(self._bands) > _MOST_CUTS:
                self._bands.clear()
            self._bands[priorities] = self._by_priority.cut_above([-math.inf, *priorities])
        return self._bands[priorities]

    def _kind(self, shape: "Shape", priority: float) -> Demands:
        demands = shape.smallest.demands
        is_slow = len(demands) > 1 and any(len(demand.options) > 1 for demand in demands)
        asked = tuple(map(self._scarce_options, demands))
        key = priority, is_slow, asked
        if key not in self._kinds:
            if not demands or self._next_bit.bit_length() > _MOST_INDEXED:
                return _ALWAYS
            self._kinds[key] = sum(self._index(options, priority) for options in asked)
            if is_slow:
                self._slow_kinds |= self._kinds[key]
            for worked_out in (self.known, self._bands, self._own_help, self._too_large):
                worked_out.clear()
        return self._kinds[key]

    def _scarce_options(self, demand: "Demand") -> _Options:
        return tuple(
            (option.flavor, tuple(each for each in option.usage if each[1] and each[0] in self.scarce))
            for option in demand.options
            if not option.objection
        )

    def _index(self, options: _Options, priority: float) -> Demands:
        """Give a demand its bit."""
        bit = self._next_bit
        self._next_bit <<= 1
        self._by_priority.add(priority, bit)
        for flavor, usage in options:
            self._by_flavor[flavor] |= bit
            for account, amount in usage:
                self.scarce[account].add(amount, bit)
        return bit

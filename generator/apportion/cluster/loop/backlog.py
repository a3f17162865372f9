"""The order of the workloads that wait in one ClusterQueue, and which of them are parked.

Follows pkg/cache/queue/cluster_queue.go of Kueue 0.19.2.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from apportion.cluster.loop.accounts import Account
from apportion.cluster.loop.asks import Asks, Demands
from apportion.cluster.loop.workloads import Workload

Entry = tuple[bool, int, float, str, int, Workload]  # a waiting workload, behind the keys that order it


class Scan(Struct):
    """Where a workload's last scan of the flavors stopped, if short of their end."""

    resume: tuple[int, ...]  # for each demand, the flavor at which the next scan starts
    cycle: int
    generation: int  # of the queue


NEVER = 1 << 60  # more cycles than any backlog takes
_SHORT_SEARCH = 4  # so many groups, and one for each kind, are searched sooner one by one than by kind


class Backlog:
    """The waiting workloads of one queue.

    Kueue parks a workload that cannot start until something in its cohort tree changes, and with it all
    that have the same shape and priority. So only the first of each such group is ever looked at.
    """

    def __init__(self) -> None:
        self.asks = Asks()
        self.awake = 0  # the groups that are not parked
        self.scans: dict[Workload, Scan] = {}
        self._firsts: list[Entry] = []  # of each group, in order
        self._round: list[Entry] = []  # ends with those that are awake; until a change it is `_firsts`
        self._first_with: dict[Demands, int] = {}  # what `ahead_of` is when no group is parked
        self._by_kind: dict[Demands, list[Entry]] = {}  # `_firsts` again, once a search has been long
        self._groups: dict[tuple[object, int], list[Entry]] = {}
        self._sticky: Workload | None = None

    def __iter__(self) -> Iterator[Workload]:
        """All waiting workloads, in order."""
        return (entry[-1] for entry in sorted(entry for group in self._groups.values() for entry in group))

    def head(self) -> Workload:
        """The workload to try next. Some group must be awake."""
        return self._round[-self.awake][-1]

    def ahead_of(self, demands: Demands) -> int:
        """How many groups are tried before the first that has only these demands; NEVER if none has."""
        if demands not in self._first_with:
            self._first_with[demands] = self._find(self._firsts, demands, 0)
        head, first = len(self._round) - self.awake, self._first_with[demands]
        if first >= head and self._round is self._firsts:
            return first if first == NEVER else first - head
        found = self._find(self._round, demands, max(head, first - len(self._firsts) + len(self._round)))
        return found if found == NEVER else found - head

    def add(self, workload: Workload) -> None:
        if self.asks.is_stale():
            self._index_again(self.asks.scarce)
        self.asks.add(workload)
        self._insert(self._groups.setdefault((workload.shape, workload.priority), []), self._entry(workload))

    def remove(self, workload: Workload) -> None:
        self.asks.remove(workload)
        self.scans.pop(workload, None)
        group = self._groups[workload.shape, workload.priority]
        self._extract(group, self._entry(workload))
        if not group:
            del self._groups[workload.shape, workload.priority]
        if self._sticky is workload:
            self._sticky = None

    def stick(self, workload: Workload) -> None:
        """Put a workload that has evicted others first, until it starts or another one evicts."""
        if self._sticky is workload:
            return
        moved = [(each, self._entry(each)) for each in (self._sticky, workload) if each]
        self._sticky = workload
        for each, old in moved:
            group = self._groups[each.shape, each.priority]
            self._insert(group, self._entry(each))
            self._extract(group, old)

    def stop_preempting(self, workload: Workload) -> None:
        self.asks.remove(workload)
        workload.may_preempt = False
        self.asks.add(workload)
        self._first_with.clear()
        self._by_kind.clear()

    def park(self, groups: int) -> None:
        """Park the first groups, as Kueue does once it has tried them on every flavor in vain."""
        if self.scans and groups:
            head = len(self._round) - self.awake
            for workload in list(self.scans):
                if head <= _index_of(self._round, self._entry(workload)) < head + groups:
                    del self.scans[workload]
        self.awake = self.awake - groups if self.awake > groups else 0

    def park_unless(self, stays_awake: Callable[[Workload], bool]) -> None:
        self._round = [entry for entry in self._awake_entries() if stays_awake(entry[-1])]
        self.awake = len(self._round)

    def wake(self) -> None:
        self._round, self.awake = self._firsts, len(self._firsts)

    def watch(self, account: Account) -> None:
        """Index an account from now on, as it has been too short for some workload."""
        if account not in self.asks.scarce:
            self._index_again([*self.asks.scarce, account])
            if account.parent and account.parent not in account.parent.node.scarce:
                account.parent.node.scarce.append(account.parent)

    def _index_again(self, scarce: Iterable[Account]) -> None:
        self.asks = Asks(scarce)
        self._first_with.clear()
        self._by_kind.clear()
        for group in self._groups.values():
            for entry in group:
                self.asks.add(entry[-1])

    def _awake_entries(self) -> list[Entry]:
        return self._round[len(self._round) - self.awake :]

    def _entry(self, workload: Workload) -> Entry:
        is_behind = workload is not self._sticky
        return is_behind, -workload.priority, workload.created, workload.uid, workload.serial, workload

    def _insert(self, group: list[Entry], entry: Entry) -> None:
        if not group or entry < group[0]:
            self._replace_first(group[0] if group else None, entry)
        insort(group, entry)

    def _extract(self, group: list[Entry], entry: Entry) -> None:
        index = bisect_left(group, entry)
        entry = group.pop(index)
        if index == 0:
            self._replace_first(entry, group[0] if group else None)

    def _replace_first(self, old: Entry | None, new: Entry | None) -> None:
        """A new group is awake, and an old one stays as it was."""
        if self._round is self._firsts and self._keeps_sides(old, new):
            self.awake += bool(new) - bool(old)
            _replace(self._firsts, old, new)
        else:
            if self._round is self._firsts or self.awake < len(self._round):
                self._round = self._awake_entries()
            _replace(self._firsts, old, new)
            _replace(self._round, old, new)
            self.awake = len(self._round)
        self._first_with.clear()
        if self._by_kind and old:
            _replace(self._by_kind[old[-1].demands], old, None)
        if self._by_kind and new:
            insort(self._by_kind.setdefault(new[-1].demands, []), new)

    def _keeps_sides(self, old: Entry | None, new: Entry | None) -> bool:
        """Whether a change to `_firsts` is behind all the groups that are parked."""
        if self.awake == len(self._firsts):
            return True
        last_parked = self._firsts[-self.awake - 1]
        return (not old or old > last_parked) and (not new or new > last_parked)

    def _find(self, entries: list[Entry], demands: Demands, start: int) -> int:
        """The first index, from `start` on, of a workload that has only these demands; NEVER if none has."""
        end = min(len(entries), start + _SHORT_SEARCH + self.asks.kinds_waiting())
        for index in range(start, end):
            kind = entries[index][-1].demands
            if kind & demands == kind:
                return index
        return self._find_by_kind(entries, demands, end) if end < len(entries) else NEVER

    def _find_by_kind(self, entries: list[Entry], demands: Demands, start: int) -> int:
        """The same where many groups are of few kinds, as when jobs differ only in what is not scarce."""
        if not self._by_kind:
            for entry in self._firsts:
                self._by_kind.setdefault(entry[-1].demands, []).append(entry)
        lines = [line for kind, line in self._by_kind.items() if kind & demands == kind]
        while start < len(entries):
            later = [line[at] for line in lines if (at := bisect_left(line, entries[start])) < len(line)]
            if not later:
                break
            first = min(later)
            start = bisect_left(entries, first, start)
            if start < len(entries) and entries[start] is first:  # or else that group is parked
                return start
        return NEVER


def _index_of(entries: list[Entry], entry: Entry) -> int:
    """Where an entry is in a sorted list; -1 if nowhere."""
    index = bisect_left(entries, entry)
    return index if index < len(entries) and entries[index] == entry else -1


def _replace(entries: list[Entry], old: Entry | None, new: Entry | None) -> None:
    """Change a sorted list, unless it lacks the old entry."""
    if old:
        if (index := _index_of(entries, old)) < 0:
            return
        del entries[index]
    if new:
        insort(entries, new)

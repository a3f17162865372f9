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
            self._first_with[demands] = _find(self._firsts, demands, 0)
        head, first = len(self._round) - self.awake, self._first_with[demands]
        if first >= head and self._round is self._firsts:
            return first if first == NEVER else first - head
        found = _find(self._round, demands, max(head, first - len(self._firsts) + len(self._round)))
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

    def park(self, groups: int) -> None:
        """Park the first groups, as Kueue does once it has tried them on every flavor in vain."""
        if self.scans:
            head = len(self._round) - self.awake
            for entry in self._round[head : head + groups]:
                self.scans.pop(entry[-1], None)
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
        self._round = self._awake_entries()
        for entries in (self._firsts, self._round):
            if old:
                index = bisect_left(entries, old)
                if index == len(entries) or entries[index] is not old:
                    continue
                del entries[index]
            if new:
                insort(entries, new)
        self.awake = len(self._round)
        self._first_with.clear()


def _find(entries: list[Entry], demands: Demands, start: int) -> int:
    """The first index, from `start` on, of a workload that has only these demands; NEVER if none has."""
    for index in range(start, len(entries)):
        wanted = entries[index][-1].demands
        if wanted & demands == wanted:
            return index
    return NEVER

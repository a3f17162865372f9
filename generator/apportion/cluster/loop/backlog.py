"""The order of the workloads that wait in one ClusterQueue, and which of them are parked.

Follows pkg/cache/queue/cluster_queue.go of Kueue 0.19.2.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator

from msgspec import Struct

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
        self.awake: list[Entry] = []  # those of `_firsts` that are not parked
        self.scans: dict[Workload, Scan] = {}
        self._firsts: list[Entry] = []  # of each group, in order
        self._groups: dict[tuple[object, int], list[Entry]] = {}
        self._sticky: Workload | None = None

    def __iter__(self) -> Iterator[Workload]:
        """All waiting workloads, in order."""
        return (entry[-1] for entry in sorted(entry for group in self._groups.values() for entry in group))

    def head(self) -> Workload:
        """The workload to try next. Some group must be awake."""
        return self.awake[0][-1]

    def ahead_of(self, demands: Demands) -> int:
        """How many groups are tried before the first that has only these demands; NEVER if none has."""
        for index, entry in enumerate(self.awake):
            wanted = entry[-1].demands
            if wanted & demands == wanted:
                return index
        return NEVER

    def add(self, workload: Workload) -> None:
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

    def park(self, groups: int) -> None:
        """Park the first groups, as Kueue does once it has tried them on every flavor in vain."""
        if self.scans:
            for entry in self.awake[:groups]:
                self.scans.pop(entry[-1], None)
        del self.awake[:groups]

    def wake(self) -> None:
        self.awake = self._firsts.copy()

    def _entry(self, workload: Workload) -> Entry:
        is_behind = workload is not self._sticky
        return is_behind, -workload.priority, workload.created, workload.uid, workload.serial, workload

    def _insert(self, group: list[Entry], entry: Entry) -> None:
        if not group:
            insort(self._firsts, entry)
            insort(self.awake, entry)
        elif entry < group[0]:
            self._replace_first(group[0], entry)
        insort(group, entry)

    def _extract(self, group: list[Entry], entry: Entry) -> None:
        index = bisect_left(group, entry)
        entry = group.pop(index)
        if index == 0:
            self._replace_first(entry, group[0] if group else None)

    def _replace_first(self, old: Entry, new: Entry | None) -> None:
        for entries in (self._firsts, self.awake):
            index = bisect_left(entries, old)
            if index < len(entries) and entries[index] is old:
                del entries[index]
                if new:
                    insort(entries, new)

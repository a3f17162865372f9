"""Running jobs through the model of Kueue's admission loop, from an empty cohort tree until none is left."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from msgspec import Struct, structs

from apportion.cluster.loop.accounts import Pair
from apportion.cluster.loop.outcome import Evicted, Started
from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Admission, Workload
from apportion.cluster.view import Cluster
from apportion.kube.quantity import Quantity


class Arrival(NamedTuple):
    workload: Workload  # it is submitted when it is `created`
    duration: float


class Run(Struct, gc=False):
    """One stretch in which a job holds quota, until it finishes or is evicted."""

    start: float
    end: float
    usage: dict[Pair, Quantity]
    is_evicted: bool = False


class Course(Struct, gc=False):
    """What became of one job. It is plain data, so that another process can work it out."""

    runs: list[Run] = []
    first_loop: float | None = None  # when it first evicted, or was evicted, without end
    still_waits: bool = False  # once all else has ended
    behind: str | None = None  # the job that StrictFIFO then keeps it behind


class _Job(Struct):
    duration: float
    course: Course


def courses(cluster: Cluster, arrivals: Iterable[Arrival], tell: Callable[[int, int], None]) -> list[Course]:
    """The course of each job, in order. `tell` hears how many jobs have been submitted, and have finished."""
    workloads = [
        structs.replace(workload, source=_Job(duration, Course())) for workload, duration in arrivals
    ]
    _Clock(State(cluster)).run(deque(workloads), tell)
    for workload in workloads:
        if queue := workload.home:
            workload.source.course.still_waits = True
            if queue.is_strict and queue.backlog.head() is not workload:
                workload.source.course.behind = queue.backlog.head().name
    return [workload.source.course for workload in workloads]


class _Clock:
    def __init__(self, state: State) -> None:
        self._state = state
        self._ends: list[tuple[float, int, Workload, Admission]] = []  # a heap, with those of evicted runs
        self._serials = count()
        self._usages: dict[object, dict[Pair, Quantity]] = {}  # runs that are alike share theirs

    def run(self, arrivals: deque[Workload], tell: Callable[[int, int], None]) -> None:
        """Go from event to event. Jobs that end make room for those that wait before new ones come."""
        submitted = finished = 0
        while (next_end := self._next_end()) < math.inf or arrivals:
            if arrivals and arrivals[0].created < next_end:
                now = arrivals[0].created
                while arrivals and arrivals[0].created == now:
                    self._state.submit(arrivals.popleft())
                    submitted += 1
            else:
                now = next_end
                while self._next_end() == now:
                    self._state.finish(heappop(self._ends)[2])
                    finished += 1
            self._settle(now)
            tell(submitted, finished)

    def _next_end(self) -> float:
        """When the next running job finishes."""
        while self._ends:
            end, _, workload, admission = self._ends[0]
            if workload.admission is admission:
                return end
            heappop(self._ends)
        return math.inf

    def _settle(self, now: float) -> None:
        outcome = self._state.settle(now)
        for event in outcome.events:
            job: _Job = event.workload.source
            match event:
                case Started(workload, admission):
                    usage = self._usages.setdefault(tuple(admission.usage.items()), admission.usage)
                    job.course.runs.append(Run(now, now + job.duration, usage))
                    heappush(self._ends, (now + job.duration, next(self._serials), workload, admission))
                case Evicted():
                    job.course.runs[-1].end, job.course.runs[-1].is_evicted = now, True
        for workload in outcome.endless:
            self._state.stop_preempting(workload)  # or it would start the loop again at every later event
            if workload.source.course.first_loop is None:
                workload.source.course.first_loop = now

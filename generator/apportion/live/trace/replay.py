"""Running a trace through the model of Kueue's admission loop, from an empty cluster until no job is left."""

import math
from collections import deque
from heapq import heappop, heappush
from itertools import count

from msgspec import Struct

from apportion.cluster.loop.state import Evicted, Started, State
from apportion.cluster.loop.workloads import Admission, Workload
from apportion.cluster.view import Cluster
from apportion.live.trace.jobs import Trace, TraceJob
from apportion.live.trace.progress import Progress
from apportion.live.trace.submission import Submitter, queue_of


class Run(Struct, gc=False):
    """One stretch in which a job holds quota, until it finishes or is evicted."""

    queued: float  # since when it had waited
    admission: Admission
    end: float
    is_evicted: bool = False


class History(Struct):
    """What became of one job."""

    job: TraceJob
    workload: Workload
    queue: str
    runs: list[Run] = []
    first_loop: float | None = None  # when it first evicted, or was evicted, without end

    @property
    def has_finished(self) -> bool:
        return bool(self.runs) and not self.runs[-1].is_evicted

    @property
    def waiting_since(self) -> float:
        return self.runs[-1].end if self.runs else self.job.submitted


class Replay:
    """The history of each job of a trace under one configuration, in the order of submission."""

    def __init__(self, cluster: Cluster, trace: Trace, label: str) -> None:
        self.cluster, self.state = cluster, State(cluster)
        self.histories: list[History] = []
        self.start = self.end = trace.jobs[0].submitted
        self._submitter = Submitter(cluster)
        self._ends: list[tuple[float, int, Workload, Admission]] = []  # a heap, with those of evicted runs
        self._serials = count()
        self._finished = 0
        self._run(deque(trace.jobs), Progress(label, len(trace.jobs)))

    def _run(self, arrivals: deque[TraceJob], progress: Progress) -> None:
        """Go from event to event. Jobs that end make room for those that wait before new ones come."""
        while (next_end := self._next_end()) < math.inf or arrivals:
            if arrivals and arrivals[0].submitted < next_end:
                self.end = arrivals[0].submitted
                while arrivals and arrivals[0].submitted == self.end:
                    self._submit(arrivals.popleft())
            else:
                self.end = next_end
                while self._next_end() == next_end:
                    self.state.finish(heappop(self._ends)[2])
                    self._finished += 1
            self._settle(self.end)
            progress.update(len(self.histories), self._finished)
        progress.close()

    def _next_end(self) -> float:
        """When the next running job finishes."""
        while self._ends:
            end, _, workload, admission = self._ends[0]
            if workload.admission is admission:
                return end
            heappop(self._ends)
        return math.inf

    def _submit(self, job: TraceJob) -> None:
        workload = self._submitter.workload(job)
        workload.source = History(job, workload, queue_of(job, workload))
        self.histories.append(workload.source)
        if not workload.refusal:
            self.state.submit(workload)

    def _settle(self, now: float) -> None:
        outcome = self.state.settle(now)
        for event in outcome.events:
            history: History = event.workload.source
            match event:
                case Started(workload, admission):
                    run = Run(history.waiting_since, admission, now + history.job.duration)
                    history.runs.append(run)
                    heappush(self._ends, (run.end, next(self._serials), workload, admission))
                case Evicted():
                    history.runs[-1].end, history.runs[-1].is_evicted = now, True
        for workload in outcome.endless:
            self.state.stop_preempting(workload)  # or it would start the loop again at every later event
            if workload.source.first_loop is None:
                workload.source.first_loop = now

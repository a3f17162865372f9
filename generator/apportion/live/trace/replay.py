"""A trace under one configuration. Cohort trees share no quota, so each is replayed on its own."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import chain

from msgspec import Struct, field

from apportion.cluster.loop.state import State
from apportion.cluster.loop.workloads import Workload
from apportion.cluster.view import Cluster
from apportion.live.trace.course import Arrival, Course, courses
from apportion.live.trace.jobs import Trace, TraceJob
from apportion.live.trace.progress import Progress
from apportion.live.trace.submission import Submitter, queue_of
from apportion.live.usage import root_of
from apportion.pipeline import workers

FEWEST_TO_SHARE = 1_000  # jobs; with fewer, starting the workers takes longer than they save


class History(Struct):
    """One job of a trace, and what became of it."""

    job: TraceJob
    workload: Workload  # as it was submitted
    queue: str
    course: Course = field(default_factory=Course)


class Replay:
    """The history of each job of a trace, in the order of submission."""

    def __init__(self, cluster: Cluster, trace: Trace, label: str) -> None:
        self.cluster = cluster
        self.empty = State(cluster)  # to ask what a job needs, or why it cannot even wait
        submitter = Submitter(cluster)
        workloads = ((job, submitter.workload(job)) for job in trace.jobs)
        self.histories = [History(job, workload, queue_of(job, workload)) for job, workload in workloads]
        self._run(label)
        ends = (history.course.runs[-1].end for history in self.histories if history.course.runs)
        self.start, self.end = trace.jobs[0].submitted, max(chain([trace.jobs[-1].submitted], ends))

    def by_tree(self, histories: Iterable[History]) -> list[list[History]]:
        """Those of these jobs that have a queue to go to, by its cohort tree."""
        roots = {name: root_of(self.cluster, queue) for name, queue in self.cluster.queues.items()}
        trees = defaultdict(list)
        for history in histories:
            if not history.workload.refusal and history.queue in roots:
                trees[roots[history.queue]].append(history)
        return list(trees.values())

    def _run(self, label: str) -> None:
        trees = self.by_tree(self.histories)
        trees.sort(key=len, reverse=True)  # so that the cores end at about the same time
        progress = Progress(label, len(self.histories), len(trees))

        def replay_tree(number: int) -> list[Course]:
            arrivals = (Arrival(history.workload, history.job.duration) for history in trees[number])
            return courses(self.cluster, arrivals, partial(progress.update, number))

        if len(self.histories) < FEWEST_TO_SHARE:
            results = list(map(replay_tree, range(len(trees))))
        else:
            results = workers.each(replay_tree, range(len(trees)), unit=None)
        progress.close()
        for history, course in zip(chain(*trees), chain(*results), strict=True):
            history.course = course

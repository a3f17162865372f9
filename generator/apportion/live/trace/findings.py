"""What a reader must know beside the figures of a replay: jobs that never ran, loops, and assumptions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from apportion.cluster.loop.state import Outcome
from apportion.kube.findings import Finding
from apportion.kube.words import listing, plural
from apportion.live import rules
from apportion.live.doubts import doubts, endless_preemption
from apportion.live.dump import duration
from apportion.live.restore import never_starts
from apportion.live.trace.jobs import Request
from apportion.live.trace.replay import History, Replay
from apportion.live.workloads import LiveWorkload

ASSUMPTIONS = (
    "The replay starts on an empty cluster. A job takes as long on any pool, starts as soon as it has "
    "quota, and if evicted stops at once and starts over. Nodes and admission policies are not modelled."
)


def uncertainties(replay: Replay) -> Iterator[Finding]:
    """A note for each thing that bears on the trace's queues or jobs, and that the model leaves out."""
    yield from doubts(replay.cluster, {history.queue for history in replay.histories})
    jobs = (history.job for history in replay.histories if history.runs)
    if elastic := [job.name for job in jobs if isinstance(job.asks, LiveWorkload) and job.asks.is_elastic]:
        message = (
            f"each slice of an elastic job is replayed as a job of its own ({listing(elastic, most=3)}): "
            "in Kueue it needs only the quota that it adds, so it may start sooner"
        )
        yield rules.UNCERTAIN.at(None, message, about=["elastic"])


def stuck_jobs(replay: Replay, histories: Iterable[History]) -> Iterator[Finding]:
    """A warning for each queue in which some of these jobs never start, with the reason of the first."""
    by_queue = defaultdict(list)
    for history in histories:
        if not history.runs:
            by_queue[history.queue].append(history)
    for queue, stuck in sorted(by_queue.items()):
        first = stuck[0]
        which = "as" if len(stuck) == 1 else "the first because"
        message = f"queue {queue} never admits {plural(len(stuck), 'job')}, {which} {_reason(replay, first)}"
        hint = "raise the queue's quota or its borrowing, or correct the trace"
        if first.workload.refusal:
            hint = "give such jobs an open queue with quota for all they request, or correct the trace"
        elif isinstance(first.job.asks, Request) and _has_taints(replay, queue):
            hint += "; a column `tolerations` lets jobs onto tainted pools"
        notes = [] if first.job.line else [f"the first is {first.job.name}"]
        yield rules.NEVER_ADMITTED.at(first.job.location, message, hint, notes=notes, about=[queue])


def _reason(replay: Replay, history: History) -> str:
    workload = history.workload
    if workload.refusal:
        return workload.refusal.reason
    if alone := never_starts(replay.state, workload):
        return alone.full_reason
    if workload.home and workload.home.is_strict and workload.home.backlog.head() is not workload:
        return f"StrictFIFO keeps it behind {workload.home.backlog.head().name}, which never starts"
    return "the head of a StrictFIFO queue in its cohort never starts, and keeps the quota from it"


def _has_taints(replay: Replay, queue: str) -> bool:
    return any(replay.cluster.flavors[name].taints for name in replay.cluster.queues[queue].quotas)


def loops(replay: Replay) -> Iterator[Finding]:
    """A warning for each cohort tree whose queues preempt each other for ever at some time."""
    by_tree = defaultdict(list)
    for history in replay.histories:
        if history.first_loop is not None and history.workload.shape:
            by_tree[history.workload.shape.queue.root].append(history)
    for looping in by_tree.values():
        [finding] = endless_preemption(Outcome(endless=[history.workload for history in looping]))
        first = min(history.first_loop for history in looping if history.first_loop is not None)
        message = (
            f"Kueue never settles in queue {listing(finding.about, most=5)}: {plural(len(looping), 'job')} "
            f"would evict or be evicted again and again, first after {duration(first - replay.start)}"
        )
        note = "in the replay such a job preempts no more, so these queues would fare worse than shown"
        location = looping[0].job.location
        yield rules.NEVER_SETTLES.at(location, message, finding.hint, notes=[note], about=finding.about)

"""What a reader must know beside the figures of a replay: jobs that never ran, loops, and assumptions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from apportion.cluster.decision import TurnedDown
from apportion.kube.findings import Finding
from apportion.kube.words import listing, plural
from apportion.live import rules
from apportion.live.doubts import doubts, how_to_settle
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
    jobs = (history.job for history in replay.histories if history.course.runs)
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
        if not history.course.runs:
            by_queue[history.queue].append(history)
    for queue, stuck in sorted(by_queue.items()):
        first = stuck[0]
        which = "as" if len(stuck) == 1 else "the first because"
        message = f"queue {queue} never admits {plural(len(stuck), 'job')}, {which} {_reason(replay, first)}"
        hint = "raise the queue's quota or its borrowing, or correct the trace"
        if _refusal(replay, first):
            hint = "give such jobs an open queue with quota for all they request, or correct the trace"
        elif isinstance(first.job.asks, Request) and _has_taints(replay, queue):
            hint += "; a column `tolerations` lets jobs onto tainted pools"
        notes = [] if first.job.line else [f"the first is {first.job.name}"]
        yield rules.NEVER_ADMITTED.at(first.job.location, message, hint, notes=notes, about=[queue])


def _refusal(replay: Replay, history: History) -> TurnedDown | None:
    """Why a job could not even wait in its queue."""
    shape = history.workload.refusal or replay.empty.shape_of(history.workload)
    return shape if isinstance(shape, TurnedDown) else None


def _reason(replay: Replay, history: History) -> str:
    if refusal := _refusal(replay, history):
        return refusal.reason
    if alone := never_starts(replay.cluster, history.workload):
        return alone.full_reason
    if history.course.behind:
        return f"StrictFIFO keeps it behind {history.course.behind}, which never starts"
    return "the head of a StrictFIFO queue in its cohort never starts, and keeps the quota from it"


def _has_taints(replay: Replay, queue: str) -> bool:
    return any(replay.cluster.flavors[name].taints for name in replay.cluster.queues[queue].quotas)


def loops(replay: Replay) -> Iterator[Finding]:
    """A warning for each cohort tree whose queues preempt each other for ever at some time."""
    for looping in replay.by_tree(each for each in replay.histories if each.course.first_loop is not None):
        queues = sorted({history.queue for history in looping})
        first = min(each.course.first_loop for each in looping if each.course.first_loop is not None)
        message = (
            f"Kueue never settles in queue {listing(queues, most=5)}: {plural(len(looping), 'job')} "
            f"would evict or be evicted again and again, first after {duration(first - replay.start)}"
        )
        note = "in the replay such a job preempts no more, so these queues would fare worse than shown"
        location = looping[0].job.location
        yield rules.NEVER_SETTLES.at(location, message, how_to_settle(queues), notes=[note], about=queues)

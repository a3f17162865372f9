"""What a replay comes to for each queue: waits, evictions and GPU hours."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from apportion.kube.quantity import UNIT, is_gpu
from apportion.live.trace.course import Run
from apportion.live.trace.replay import History, Replay
from apportion.live.trace.result import Figures


def by_queue(replay: Replay) -> dict[str, Figures]:
    histories = defaultdict(list)
    for history in replay.histories:
        histories[history.queue].append(history)
    return {queue: figures_of(histories[queue]) for queue in sorted(histories)}


def figures_of(histories: Sequence[History]) -> Figures:
    waits = sorted(each.course.runs[0].start - each.job.submitted for each in histories if each.course.runs)
    if not waits:
        return Figures(len(histories), len(histories))
    runs = [run for history in histories for run in history.course.runs]
    evicted = [run for run in runs if run.is_evicted]
    return Figures(
        jobs=len(histories),
        never_admitted=len(histories) - len(waits),
        wait_median=round(median(waits), 3),
        wait_p95=round(waits[math.ceil(len(waits) * 95 / 100) - 1], 3),
        evictions=len(evicted),
        gpu_hours=round(math.fsum(_gpu_hours(run) for run in runs if not run.is_evicted), 6),
        gpu_hours_lost=round(math.fsum(map(_gpu_hours, evicted)), 6),
    )


def _gpu_hours(run: Run) -> float:
    gpus = sum(amount for (_, resource), amount in run.usage.items() if is_gpu(resource))
    return gpus / UNIT * (run.end - run.start) / 3600

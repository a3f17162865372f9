"""Use and backlog of each pool over the time of a replay."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from apportion.cluster.loop.accounts import Pair
from apportion.cluster.loop.shapes import Shape
from apportion.kube.quantity import Quantity, gpus_first, is_gpu
from apportion.live.trace.replay import Replay

STEPS = 360


class Timeline(NamedTuple):
    """One resource of one pool. `used` and `waiting` hold the mean of each step."""

    pool: str
    resource: str
    quota: Quantity  # of all queues and cohorts
    used: list[float]
    waiting: list[float]


class _Series:
    """Adds up amounts that each last from one time to another."""

    def __init__(self, start: float, end: float) -> None:
        self._start, self._step = start, (end - start) / STEPS or 1.0
        self._changes = [0.0] * (STEPS + 2)

    def add(self, amount: Quantity, start: float, end: float) -> None:
        for time, change in ((start, amount), (end, -amount)):
            step, into = divmod((time - self._start) / self._step, 1)
            self._changes[int(step)] += change * (1 - into)
            self._changes[int(step) + 1] += change * into

    def means(self) -> list[float]:
        return [max(0.0, mean) for mean in accumulate(self._changes[:STEPS])]


def timelines(replay: Replay) -> list[Timeline]:
    """A waiting job counts for the pool on which it then starts, or else for the first that could take it."""
    used: dict[Pair, _Series] = defaultdict(lambda: _Series(replay.start, replay.end))
    waiting: dict[Pair, _Series] = defaultdict(lambda: _Series(replay.start, replay.end))
    quotas = _main_quotas(replay)
    for history in replay.histories:
        waiting_since = history.job.submitted
        for run in history.course.runs:
            for pair in quotas.keys() & run.usage.keys():
                used[pair].add(run.usage[pair], run.start, run.end)
                waiting[pair].add(run.usage[pair], waiting_since, run.start)
            waiting_since = run.end
        if history.course.still_waits and isinstance(shape := replay.empty.shape_of(history.workload), Shape):
            for pair, amount in _first_choice(shape):
                waiting[pair].add(amount, waiting_since, replay.end)
    return [
        Timeline(*pair, quota, used[pair].means(), waiting[pair].means()) for pair, quota in quotas.items()
    ]


def _main_quotas(replay: Replay) -> dict[Pair, Quantity]:
    """The quota of each pool's GPUs, or else of its first resource. Pools with GPUs come first."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for holder in replay.cluster.holders:
        for pool, quotas in holder.quotas.items():
            totals[pool].update({resource: quota.nominal for resource, quota in quotas.items()})
    main = {}
    for pool, amounts in totals.items():
        offered = sorted(+amounts, key=gpus_first)
        for resource in list(filter(is_gpu, offered)) or offered[:1]:
            main[pool, resource] = amounts[resource]
    return dict(sorted(main.items(), key=lambda item: (not is_gpu(item[0][1]), item[0])))


def _first_choice(shape: Shape) -> Iterator[tuple[Pair, Quantity]]:
    for demand in shape.demands:
        for option in demand.options:
            if not option.objection and all(amount <= account.maximum for account, amount in option.usage):
                yield from ((account.pair, amount) for account, amount in option.usage)
                break

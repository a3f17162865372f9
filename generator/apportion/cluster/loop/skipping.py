"""Going straight to the next cycle in which some workload of a cohort tree may start or evict.

Each cycle tries one group of each queue, so the queue with the fewest hopeless groups ahead of a hopeful one
gets freed quota first. The cycles until then are only counted, and their groups parked.
"""

from collections.abc import Container

from apportion.cluster.loop.backlog import NEVER
from apportion.cluster.loop.prospects import Prospects
from apportion.cluster.loop.queues import QueueState


def skip_vain_tries(
    awake: list[QueueState], prospects: Prospects, outrun: Container[QueueState]
) -> tuple[int, list[QueueState]]:
    """Park what would be tried in vain. Returns the cycles skipped, and the queues to try in the next one.

    If nothing is left to hope for, the cycles are NEVER.
    """
    waits = prospects.waits(awake, outrun)
    idle = min(waits)
    if 0 < idle < NEVER:
        for queue in awake:
            if slow := queue.backlog.asks.slow:
                idle = min(idle, queue.backlog.ahead_of(slow))
    to_try = []
    for queue, wait in zip(awake, waits, strict=True):
        backlog = queue.backlog
        if queue.is_strict:
            if idle:
                backlog.scans.pop(backlog.head(), None)
            to_try.append(queue)
        elif wait > idle and queue.fails_unnoticed and not backlog.asks.slow:
            backlog.park(idle + 1)
        else:
            backlog.park(idle)
            if backlog.awake:
                to_try.append(queue)
    return idle, to_try

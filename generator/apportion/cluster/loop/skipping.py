"""Going straight to the next cycle in which some workload of a cohort tree may start or evict.

Each cycle tries one group of each queue, so the queue with the fewest hopeless groups ahead of a hopeful one
gets freed quota first. The cycles until then are only counted, and their groups parked.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

from apportion.cluster.loop.backlog import NEVER
from apportion.cluster.loop.cycle import ClassicalRank, classical_rank
from apportion.cluster.loop.nomination import Nomination
from apportion.cluster.loop.prospects import Prospects
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.shapes import Option


class Tries(NamedTuple):
    """The next cycle in which something may happen."""

    idle: int  # the cycles before it; NEVER if nothing is left to hope for
    queues: list[QueueState]  # those whose heads may have a say in it
    hopeless: Container[QueueState] = ()  # those of them whose heads can only keep quota from others


def skip_vain_tries(awake: list[QueueState], prospects: Prospects, outrun: Container[QueueState]) -> Tries:
    """Park what would be tried in vain."""
    waits = prospects.waits(awake, outrun)
    idle = min(waits)
    if 0 < idle < NEVER:
        for queue in awake:
            if slow := queue.backlog.asks.slow:
                idle = min(idle, queue.backlog.ahead_of(slow))
    to_try, hopeless = [], set()
    for queue, wait in zip(awake, waits, strict=True):
        backlog = queue.backlog
        is_hopeless = wait > idle and not backlog.asks.slow
        if queue.is_strict:
            if idle:
                backlog.scans.pop(backlog.head(), None)
            to_try.append(queue)
        elif is_hopeless and queue.fails_unnoticed:
            backlog.park(idle + 1)
        else:
            backlog.park(idle)
            if backlog.awake:
                to_try.append(queue)
                if is_hopeless:
                    hopeless.add(queue)
    return Tries(idle, to_try, hopeless)


def nominate_heads(tries: Tries, nominate: Callable[[QueueState], Nomination]) -> list[Nomination]:
    """The nominations of a cycle. A hopeless head that could not block any is parked untried."""
    if not tries.hopeless:
        return list(map(nominate, tries.queues))
    made = {queue: nominate(queue) for queue in tries.queues if queue not in tries.hopeless}
    last = max((classical_rank(each) for each in made.values() if each.can_act), default=None)
    nominations = []
    for queue in tries.queues:
        if queue in made:
            nominations.append(made[queue])
        elif last and _may_block(queue, last):
            nominations.append(nominate(queue))
        else:
            queue.backlog.park(1)
    return nominations


def _may_block(queue: QueueState, last: ClassicalRank) -> bool:
    """Whether a hopeless head may keep quota from the nominations up to a rank."""
    head = queue.backlog.head()
    assert head.shape
    options = head.shape.demands[0].options
    if queue.preempts_only_within_quota() and _are_too_large(options):
        return False
    if queue.fair_sharing:
        return True
    lowest_level = 1 if all(queue.must_borrow(option.usage, head.priority) for option in options) else 0
    return (lowest_level, -head.priority, head.created) <= last


def _are_too_large(options: list[Option]) -> bool:
    """Whether each flavor is short of an amount above the whole quota, for which Kueue seeks no victims."""
    for option in options:
        for account, amount in option.usage:
            if amount > account.quota and amount > account.available():
                break
        else:
            return False
    return True

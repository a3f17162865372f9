"""Why a workload waits once Kueue has settled, and what would let it start."""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct, structs

from apportion.cluster.loop.accounts import Account, Usage, fits
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.shapes import Refusals, Shape
from apportion.cluster.loop.state import State
from apportion.cluster.loop.victims import enough
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import Quantity, show
from apportion.kube.words import listing, plural


class Holding(Struct):
    """What one queue uses of a resource that is short."""

    queue: str
    used: Quantity
    guaranteed: Quantity


class Shortage(Struct):
    """One resource of one pool, of which less is free than a workload needs."""

    pool: str
    resource: str
    needs: Quantity
    free: Quantity
    holders: list[Holding]  # its own queue, then those that borrow, then the others
    is_at_limit: bool  # whether its queue's borrowingLimit is what leaves so little free


class Wait(Struct):
    """Why one workload waits."""

    reason: str
    ahead: list[Workload] = []  # in its queue
    shortages: list[Shortage] = []
    remedies: list[str] = []  # each completes "it would start"
    refusals: dict[str, str] = {}  # why a pool of its queue could never take it


def explain_wait(state: State, workload: Workload) -> Wait:
    """Why a workload that could run on an empty cluster waits in its queue."""
    queue, shape = workload.home, workload.shape
    assert queue and shape
    ahead = list(takewhile(lambda other: other is not workload, queue.backlog))
    choices = _choices(shape)
    blocked = [usages for usages in choices if not any(map(fits, usages))]
    shortages = [
        _shortage(state, queue, account, amount)
        for usages in blocked
        for usage in usages
        for account, amount in usage
        if amount > max(0, account.available())
    ]
    remedies = []
    if queue.is_strict and ahead:
        reason = f"queue {queue.name} is StrictFIFO, and {title(ahead[0])} at its head cannot start"
        remedies.append("no sooner than what is ahead of it")
    elif shortages:
        lacks = (
            f"{show(each.resource, each.needs - each.free)} {each.resource} on {each.pool}"
            for each in shortages
        )
        reason = f"queue {queue.name} is short of {listing(lacks, most=4)}"
    else:
        reason = _why_passed_over(state, workload, queue, shape)
    if blocked:
        remedies += _when_others_finish(state, queue, [usages[0] for usages in blocked if usages])
    if not _can_act(state, workload, shape):
        remedies += _by_changing_the_job(state, workload, queue, shape, ahead)
        remedies += _by_changing_the_queue(state, workload, queue, shape, shortages)
    elif queue.is_strict and ahead:
        remedies.append(f"now with a priority above {ahead[0].priority}, which puts it at the head")
    refusals = Refusals()
    state.nominator.nominate(structs.replace(workload, refusals=refusals), shape)
    return Wait(reason, ahead, shortages, remedies, refusals.reasons)


def title(workload: Workload) -> str:
    """A workload by the name that its user knows, that of its job: `Job/speech/train`."""
    owner = workload.source.owner if workload.source else None
    return f"{owner.kind}/{workload.namespace}/{owner.name}" if owner else workload.name


def _choices(shape: Shape) -> list[list[Usage]]:
    """For each demand, what it would take of each flavor that could hold it.

    Where several pod sets can only share a flavor, each of them counts what all of them need there.
    """
    choices: list[list[Usage]] = []
    bound: dict[Account, Quantity] = {}
    for demand in shape.demands:
        usages: list[Usage] = [
            [(account, amount + bound.get(account, 0)) for account, amount in option.usage]
            for option in demand.options
            if not option.objection
        ]
        usages = [usage for usage in usages if all(amount <= account.maximum for account, amount in usage)]
        if len(usages) == 1:
            shared = {account for account, _ in usages[0]}
            choices = [other for other in choices if len(other) != 1 or not shared >= dict(other[0]).keys()]
            bound.update(usages[0])
        choices.append(usages)
    return choices


def _shortage(state: State, queue: QueueState, account: Account, amount: Quantity) -> Shortage:
    accounts = ((other.name, other.accounts.get(account.pair)) for other in state.neighbours(queue))
    others = [
        Holding(name, held.used, held.quota)
        for name, held in accounts
        if held and held.used and held is not account
    ]
    others.sort(key=lambda holding: (holding.guaranteed - holding.used, holding.queue))
    is_at_limit = account.parent is not None and amount > account.unused + account.borrow_limit
    holders = [Holding(queue.name, account.used, account.quota), *others]
    return Shortage(*account.pair, amount, max(0, account.available()), holders, is_at_limit)


def _why_passed_over(state: State, workload: Workload, queue: QueueState, shape: Shape) -> str:
    """Why a workload waits though no single resource is short."""
    if not _can_act(state, workload, shape):
        return f"queue {queue.name} has room for each of its pod sets, but not for all together"
    if queue.backlog.awake and (head := queue.backlog.head()) is not workload:
        return f"{title(head)} is ahead of it in queue {queue.name}, and Kueue tries only that, without end"
    for other in state.neighbours(queue):
        if other is not queue and other.is_strict and other.backlog.awake:
            head = other.backlog.head()
            return f"Kueue keeps the free quota for {title(head)}, the head of queue {other.name}"
    return "Kueue has set it aside, and tries it again when a job of its cohort ends or a queue changes"


def _when_others_finish(state: State, queue: QueueState, usages: list[Usage]) -> Iterator[str]:
    """The longest-running workloads whose end would make room, those of its own queue first."""
    usage = list({account: amount for each in usages for account, amount in each}.items())
    short = frozenset(account.pair for account, amount in usage if amount > account.available())
    holders = [
        (other is not queue, not other.borrows(short), running.admission.time, running.serial, running)
        for other in state.neighbours(queue)
        for running in other.running
        if running.admission and not short.isdisjoint(running.admission.usage)
    ]
    if finished := enough((running for *_, running in sorted(holders)), lambda: fits(usage)):
        names = listing(map(title, finished), most=4)
        yield f"after the end of {names}, or of as much other work, if no other job takes the room"


def _by_changing_the_job(
    state: State, workload: Workload, queue: QueueState, shape: Shape, ahead: list[Workload]
) -> Iterator[str]:
    to_pass = ahead[0].priority if queue.is_strict and ahead else workload.priority
    for priority in sorted(state.cluster.priorities.values(), key=lambda priority: priority.value):
        if priority.value > to_pass and _can_act(
            state, structs.replace(workload, priority=priority.value), shape
        ):
            yield f"now with the priority class {priority.name}, by evicting others"
            break
    if len(workload.pod_sets) == 1 and not (queue.is_strict and ahead):
        elastic = structs.replace(workload, pod_sets=[structs.replace(workload.pod_sets[0], least=1)])
        smaller = state.shape_of(elastic)
        if isinstance(smaller, Shape) and (found := state.nominator.nominate(elastic, smaller)).can_act:
            how = ", by evicting others" if found.victims else ""
            yield f"now with {plural(found.shape.counts[0], 'pod')} instead of {shape.counts[0]}{how}"


def _by_changing_the_queue(
    state: State, workload: Workload, queue: QueueState, shape: Shape, shortages: list[Shortage]
) -> Iterator[str]:
    if queue.is_strict and next(iter(queue.backlog)) is not workload:
        return
    reclaim, within_queue = queue.reclaim, queue.within_queue
    queue.reclaim = "Any"
    if _can_act(state, workload, shape):
        yield f"now if queue {queue.name} took back what it lends, with `reclaimWithinCohort: Any`"
    queue.reclaim, queue.within_queue = reclaim, "LowerPriority"
    if _can_act(state, workload, shape):
        yield f"now if queue {queue.name} evicted its own jobs, with `withinClusterQueue: LowerPriority`"
    queue.within_queue = within_queue
    for shortage in shortages:
        account = queue.account((shortage.pool, shortage.resource))
        borrow_limit, account.borrow_limit = account.borrow_limit, shortage.needs - account.unused
        if shortage.is_at_limit and _can_act(state, workload, shape):
            limit = f"{show(shortage.resource, account.borrow_limit)} {shortage.resource}"
            yield f"now if queue {queue.name} had a `borrowingLimit` of {limit} on {shortage.pool}"
        account.borrow_limit = borrow_limit


def _can_act(state: State, workload: Workload, shape: Shape) -> bool:
    """Whether the workload would start or evict if it were tried now, from its first flavor on."""
    return state.nominator.nominate(workload, shape).can_act

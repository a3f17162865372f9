"""Whom a workload evicts under classical preemption, and the steps that fair sharing has in common with it.

Follows pkg/scheduler/preemption/preemption.go and classical/ of Kueue 0.19.2.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from heapq import merge
from itertools import chain, takewhile, tee

from msgspec import Struct

from apportion.cluster.loop.accounts import Node, Pair, Usage, charge, fits, is_within_quota, refund
from apportion.cluster.loop.queues import QueueState, by_victim_rank
from apportion.cluster.loop.workloads import Workload


class Claim(Struct):
    """What a workload needs and cannot have without evicting others."""

    workload: Workload
    queue: QueueState
    usage: Usage
    contested: frozenset[Pair]  # the parts of `usage` that are not available

    def fits(self) -> bool:
        return fits(self.usage)

    def is_within_quota(self) -> bool:
        return is_within_quota(self.usage)

    def is_queue_at_quota(self) -> bool:
        """Whether its queue already uses all its own quota of something contested."""
        return any(account.unused <= 0 for account in map(self.queue.account, self.contested))

    def fits_own_quota(self) -> bool:
        return self.is_within_quota() and self.fits()

    def hinges_on_one_amount(self) -> bool:
        """Whether its victims are those of the contested amount alone, as nothing else makes it borrow."""
        others = [each for each in self.usage if each[0].pair not in self.contested]
        return len(self.contested) == 1 and self.queue.is_at_top and is_within_quota(others)

    def own_candidates(self) -> list[Workload]:
        return self.candidates_in(self.queue)

    def candidates_in(self, queue: QueueState) -> list[Workload]:
        policy = self.queue.within_queue if queue is self.queue else self.queue.reclaim
        holding = queue.holding(self.contested)
        return holding if policy == "Any" else list(self.allowed(policy, holding))

    def allowed(self, policy: str, running: Iterable[Workload]) -> Iterator[Workload]:
        """The workloads that a policy lets the preemptor evict. `running` is lowest priority first."""
        if policy == "Never":
            return
        priority = self.workload.priority
        for workload in running:
            if policy == "Any" or workload.priority < priority:
                yield workload
            elif policy == "LowerPriority" or workload.priority > priority:
                return
            elif workload.created > self.workload.created:
                yield workload


def classical_victims(claim: Claim) -> list[Workload]:
    """The workloads to evict; none if evicting all that may be evicted would not be enough."""
    if _can_only_evict_its_own(claim):
        return enough(claim.own_candidates(), claim.fits)
    by_right, others = _sides(claim)
    for may_borrow in _attempts(claim, by_right, others):
        if not may_borrow and (victims := _own_victims_first(claim, by_right, others)):
            return victims
        candidates = chain(
            _reclaimable(claim, by_right),
            _while_borrowing(claim, others) if may_borrow else _reclaimable(claim, others),
            claim.own_candidates(),
        )
        if victims := enough(candidates, claim.fits if may_borrow else claim.fits_own_quota):
            return victims
    return []


def _can_only_evict_its_own(claim: Claim) -> bool:
    """A shortcut for a queue that is at its quota, in a cohort with none above it that could reclaim."""
    queue = claim.queue
    if queue.borrows_within_cohort or queue.parent is not queue.root or claim.is_within_quota():
        return False
    return claim.is_queue_at_quota()


def _own_victims_first(claim: Claim, by_right: list[Node], others: list[Node]) -> list[Workload]:
    """A shortcut where only evictions in the queue itself can keep it from borrowing.

    Kueue first takes every candidate of every borrower, and then spares nearly all of them again. If this
    finds any victims, they are the same.
    """
    if claim.is_within_quota():
        return []
    own = enough(claim.own_candidates(), claim.is_within_quota)
    for victim in own:
        refund(victim.charges)
    victims = own
    if own and not claim.fits():
        reclaimed = enough(chain(_reclaimable(claim, by_right), _reclaimable(claim, others)), claim.fits)
        victims = reclaimed + own if reclaimed else []
    restore(own)
    return victims


def enough(candidates: Iterable[Workload], suffices: Callable[[], bool]) -> list[Workload]:
    """The first candidates without which a test passes, less those that can be spared; else none."""
    victims = []
    for candidate in candidates:
        refund(candidate.charges)
        victims.append(candidate)
        if suffices():
            return fewest(victims, suffices)
    restore(victims)
    return []


def fewest(victims: list[Workload], suffices: Callable[[], bool]) -> list[Workload]:
    """Spare each victim without which the test still passes. Their quota is out before, and back after."""
    needed = [victims[-1]]
    for victim in reversed(victims[:-1]):
        charge(victim.charges)
        if not suffices():
            refund(victim.charges)
            needed.append(victim)
    restore(needed)
    return needed[::-1]


def restore(victims: Iterable[Workload]) -> None:
    for victim in victims:
        charge(victim.charges)


def _sides(claim: Claim) -> tuple[list[Node], list[Node]]:
    """The preemptor's queue and cohorts beside which there are candidates.

    First come those whose own quota would hold the claim, so that they reclaim by right. Then the others.
    """
    by_right: list[Node] = []
    others: list[Node] = []
    if claim.queue.reclaim == "Never":
        return by_right, others
    has_right, remaining = False, claim.usage
    for side in claim.queue.path[:-1]:
        has_right = has_right or is_within_quota(remaining)
        if any(_beside(claim, side)):
            (by_right if has_right else others).append(side)
        if side.parent is not side.root:
            remaining = [
                (account.parent, max(0, amount - account.kept_unused()))
                for account, amount in remaining
                if account.parent
            ]
    return by_right, others


def _attempts(claim: Claim, by_right: list[Node], others: list[Node]) -> tuple[bool, ...]:
    """Whether the preemptor may borrow, in each attempt to find victims."""
    if not by_right and not others:
        return (True,)
    attempts = (True, False)
    if not claim.queue.borrows_within_cohort:
        if claim.is_queue_at_quota():
            return (True,)
        attempts = (True, False) if by_right else (False, True)
    # Where the queue must borrow even without all its own candidates, an attempt not to is in vain.
    return (True,) if claim.queue.must_borrow(claim.usage, claim.workload.priority) else attempts


def _while_borrowing(claim: Claim, sides: list[Node]) -> Iterable[Workload]:
    """The candidates that `borrowWithinCohort` lets a preemptor evict while it borrows itself."""
    if not claim.queue.borrows_within_cohort:
        return ()
    highest = claim.workload.priority - 1
    if claim.queue.borrow_threshold is not None:
        highest = min(highest, claim.queue.borrow_threshold)
    return takewhile(lambda candidate: candidate.priority <= highest, _reclaimable(claim, sides))


def _reclaimable(claim: Claim, sides: list[Node]) -> Iterator[Workload]:
    """The candidates beside these in order, each only while its whole branch still borrows."""
    lists = [_beside(claim, side) for side in sides]
    for candidate in lists[0] if len(lists) == 1 else merge(*lists, key=by_victim_rank):
        node: Node | None = candidate.home
        while node and node not in claim.queue.path and node.borrows(claim.contested):
            node = node.parent
        if node in claim.queue.path:
            yield candidate


def _beside(claim: Claim, side: Node) -> Iterator[Workload]:
    """The candidates in the other branches of the cohort above a queue or cohort."""
    assert side.parent
    for workload in claim.allowed(claim.queue.reclaim, _lent_out(side.parent, claim.contested)):
        if workload.home and side not in workload.home.path:
            yield workload


def _lent_out(cohort: Node, contested: frozenset[Pair]) -> Iterator[Workload]:
    """The workloads below a cohort that hold something contested in a branch that borrows it, in order.

    All searches share the list until usage changes, and it is merged only as far as they read it.
    """
    if contested not in cohort.candidates:
        nodes, lists = list(cohort.children), []
        for node in nodes:  # the list grows as it is read
            if node.borrows(contested):
                nodes += node.children
                if isinstance(node, QueueState):
                    lists.append(node.holding(contested))
        cohort.candidates[contested] = tee(merge(*lists, key=by_victim_rank), 1)[0]
    unread: Iterator[Workload] = copy(cohort.candidates[contested])
    return unread

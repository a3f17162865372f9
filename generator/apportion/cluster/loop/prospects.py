"""Bounds on what a waiting workload could get, whomever it may evict.

Whenever quota is freed, Kueue tries every waiting workload of the cohort tree again, nearly all in vain. The
bounds spare the model that work. They never change an outcome, which a test holds them to.

An amount is out of reach if it is more than its account's `room` and its own queue's victims can give. The
room depends mostly on what the cohort offers, so what a queue works out holds whenever an offer recurs.
"""

import math
from bisect import bisect_left
from collections.abc import Container
from functools import lru_cache
from itertools import accumulate, count

from msgspec import Struct

from apportion.cluster.loop.accounts import UNLIMITED, Account, Node, Pair
from apportion.cluster.loop.asks import Demands
from apportion.cluster.loop.backlog import NEVER
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.workloads import Workload
from apportion.cluster.requests import whole
from apportion.kube.quantity import Quantity

_ROUNDING = 1 + 1e-9  # shares are floats
_MOST_REMEMBERED = 10_000  # situations; where jobs have many sizes, few recur
_FEW_SITUATIONS = 2  # for so few between two changes of a queue, finding its least rooms does not pay


class Lent(Struct, frozen=True, gc=False):
    """What the borrowers of a flavor hold of one of its resources, for their lowest few priorities."""

    priorities: tuple[float, ...]  # rising
    totals: tuple[Quantity, ...]  # for each priority, what is held below it; last, all or UNLIMITED

    def below(self, priority: float) -> Quantity:
        return self.totals[bisect_left(self.priorities, priority)]


_NOTHING_KNOWN = Lent((), (UNLIMITED,))


class Offer(Struct, frozen=True, gc=False):
    """What a cohort offers its members of one resource of one flavor."""

    unused: Quantity
    reclaimable: Quantity  # that, or what it could take back from the branches beside and above it
    lent: Lent  # in its whole tree
    highest_share: float = 0.0  # of its members, under fair sharing
    yielded_share: float = 0.0  # the highest with which a member could evict another's work on this flavor


class Prospects:
    """The bounds for the queues of one State. Call `usage_changed` when a workload starts or stops."""

    def __init__(self, fair_sharing: bool) -> None:
        self._fair_sharing = fair_sharing
        self._offers: dict[Account, Offer] = {}
        self._lent: dict[str, dict[Account, Lent]] = {}  # by flavor, and then by the root's account
        self._situations: dict[tuple[Offer, ...], int] = {}  # a number for each set of scarce offers so far
        self._numbers = count()
        self._situation_of: dict[Node, int] = {}  # by cohort

    def usage_changed(self, workload: Workload) -> None:
        for account, _ in workload.charges:
            self._lent.pop(account.pair[0], None)
        self._offers.clear()
        self._situation_of.clear()

    def is_out_of_reach(self, queue: QueueState, account: Account, amount: Quantity, priority: int) -> bool:
        room = self.room(queue, account, priority)
        return amount > 0 and amount > queue.reach(account, room, queue.evictable(account, priority))

    def waits(self, queues: list[QueueState], outrun: Container[QueueState]) -> list[int]:
        """For each queue, how many groups are tried before one that may be within reach. It may be NEVER.

        The heads of `outrun` could act in the last cycle, and lost to others. As most still can, it is
        quicker to try them than to bound them, once this cycle is sure to be run.
        """
        waits, cohort, situation = [], None, -1
        for queue in queues:
            if queue.parent and queue.parent is not cohort:
                cohort, situation = queue.parent, self._situation(queue.parent)
            backlog, asks = queue.backlog, queue.backlog.asks
            if situation in asks.known:
                hopeful = asks.known[situation] & asks.waiting
            elif asks.least_rooms and self._lacks_room(queue, asks.least_rooms):
                hopeful = 0
            elif (queue in outrun and 0 in waits) or ((shape := backlog.head().shape) and shape.has_room()):
                waits.append(0)
                continue
            else:
                hopeful = self._hopeful(queue, situation)
            wait = backlog.ahead_of(hopeful) if hopeful else NEVER
            waits.append(NEVER if wait and queue.is_strict else wait)
        return waits

    def _hopeful(self, queue: QueueState, situation: int) -> Demands:
        """The waiting demands that are within reach, in a situation that is new to a queue."""
        asks = queue.backlog.asks
        if len(asks.known) > _MOST_REMEMBERED:
            asks.known.clear()
        asks.known[situation] = asks.within_reach(queue, self)
        hopeful = asks.known[situation] & asks.waiting
        if not hopeful and asks.least_rooms is None and len(asks.known) > _FEW_SITUATIONS:
            asks.find_least_rooms(queue)
        return hopeful

    def _lacks_room(self, queue: QueueState, least_rooms: list[list[tuple[Account, float]]]) -> bool:
        for of_flavor in least_rooms:
            for account, least in of_flavor:
                if self.room(queue, account, math.inf) < least:
                    break
            else:
                return False
        return True

    def _situation(self, cohort: Node) -> int:
        """A number that is the same whenever a cohort offers the same of all that is scarce in it."""
        if cohort not in self._situation_of:
            if len(self._situations) > _MOST_REMEMBERED:
                self._situations.clear()
            offers = tuple(map(self._offer, cohort.scarce))
            self._situation_of[cohort] = self._situations.setdefault(offers, next(self._numbers))
        return self._situation_of[cohort]

    def priorities_to_exceed(self, account: Account) -> tuple[float, ...]:
        """The priorities above which `room` may grow, in rising order."""
        return self._offer(account.parent).lent.priorities if account.parent else ()

    def room(self, queue: QueueState, account: Account, priority: float) -> Quantity:
        """The most that a queue could add to an account, from what is free or what other queues hold.

        A workload that may not preempt has a priority of minus infinity.
        """
        own = account.unused
        if account.parent is None:
            return own
        offer = self._offers.get(account.parent) or self._offer(account.parent)
        kept = account.kept and account.kept_unused()
        free = kept + offer.unused
        if priority == -math.inf or queue.reclaim == "Never":
            return free
        if self._fair_sharing:
            own += _fair_loan(queue, account, offer)
        reclaimed = own if own > kept + offer.reclaimable else kept + offer.reclaimable
        if not queue.heeds_others_priorities:
            return reclaimed
        # What an offer says of one flavor is not enough where a workload may have victims on another.
        outranked = UNLIMITED if queue.spans_flavors else free + offer.lent.below(priority)
        if queue.reclaim == "LowerPriority":
            reclaimed = min(reclaimed, outranked)
        if queue.borrows_within_cohort and not self._fair_sharing:
            return max(reclaimed, outranked)
        return reclaimed

    def _offer(self, account: Account) -> Offer:
        if account not in self._offers:
            unused = account.available()
            shares = _shares_offered(account) if self._fair_sharing else ()
            reclaimable = max(unused, self._reclaimable(account))
            self._offers[account] = Offer(unused, reclaimable, self._lent_in_tree(account), *shares)
        return self._offers[account]

    def _lent_in_tree(self, account: Account) -> Lent:
        root = account.node.root
        if not root.priorities_heeded:
            return _NOTHING_KNOWN
        known, top = self._lent.setdefault(account.pair[0], {}), root.account(account.pair)
        if top not in known:
            known[top] = _lent_in(root, account.pair)
        return known[top]

    def _reclaimable(self, account: Account) -> Quantity:
        """The most that a cohort could take back from the branches beside it or beside a cohort above."""
        if account.parent is None:
            return -UNLIMITED
        own = account.unused + _borrowed_at(self._offer(account.parent).highest_share, account)
        return max(own, account.kept_unused() + self._reclaimable(account.parent))


def _lent_in(root: Node, pair: Pair) -> Lent:
    """What is lent in a tree. Above the last priority that can be heeded, it sets no bound."""
    held: dict[float, Quantity] = {}
    nodes = list(root.children)
    for node in nodes:  # the list grows as it is read
        if not isinstance(node, QueueState):
            nodes += node.children
        elif node.borrows_flavor(pair[0]):
            for priority, amount in node.account(pair).by_priority.items():
                held[priority] = held.get(priority, 0) + amount
    lowest = sorted(held)[: root.priorities_heeded]
    totals = [0, *accumulate(held[priority] for priority in lowest)]
    if len(lowest) == root.priorities_heeded:
        totals[-1] = UNLIMITED
    return Lent(tuple(lowest), tuple(totals))


def _fair_loan(queue: QueueState, account: Account, offer: Offer) -> Quantity:
    """The most that a queue can borrow of an account, and still evict others' work for it."""
    if queue.spans_flavors:
        return _borrowed_at(offer.highest_share, account)
    loan = _borrowed_at(offer.yielded_share, account) - queue.borrowed(account.pair[1], beside=account)
    return loan if loan > 0 else 0


@lru_cache(_MOST_REMEMBERED)
def _borrowed_at(share: float, account: Account) -> Quantity:
    """The most that a queue or cohort can borrow of an account's resource, and have no more than a share."""
    node, resource = account.node, account.pair[1]
    if not share or not node.parent:
        return 0
    amount = int(share * node.weight * node.parent.lendable().get(resource, 0) / 1000 * _ROUNDING)
    amount = -whole(resource, -amount)  # rounded down to what Kueue counts
    return amount - 1 if node.share_of(resource, amount) > share else amount


def _shares_offered(account: Account) -> tuple[float, float]:
    """The `highest_share` and the `yielded_share` of a cohort's account."""
    cohort, yielded = account.node, 0.0
    cohort.rank_members()
    for member in reversed(cohort.borrowers):
        if member.settled_share <= yielded:
            break
        share = member.yields_to(account.pair[0]) if isinstance(member, QueueState) else member.settled_share
        yielded = max(yielded, share)
    return cohort.borrowers[-1].settled_share if cohort.borrowers else 0.0, yielded

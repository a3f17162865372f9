"""One scheduling cycle in one cohort tree: which nominations go through, and in what order.

Follows `processEntry` in pkg/scheduler/scheduler.go, and fair_sharing_iterator.go, of Kueue 0.19.2.
"""

from collections.abc import Iterator
from operator import itemgetter

from apportion.cluster.loop.accounts import Account, Node, Usage, charge, fits, is_within_quota, refund
from apportion.cluster.loop.nomination import PREEMPT, Nomination
from apportion.cluster.loop.victims import restore
from apportion.cluster.loop.workloads import Workload
from apportion.kube.quantity import Quantity

ClassicalRank = tuple[int, int, float]
_Rank = tuple[bool, float, int, float]


def winners(nominations: list[Nomination], fair_sharing: bool) -> list[Nomination]:
    """The nominations that start or evict in this cycle. The accounts are left as they were."""
    hopeful = [nomination for nomination in nominations if nomination.can_act]
    if not hopeful or (len(nominations) == 1 and (hopeful[0].victims or fits(hopeful[0].usage))):
        return hopeful
    won: list[Nomination] = []
    victims: list[Workload] = []
    held: list[tuple[Account, Quantity]] = []
    for nomination in _fair_order(nominations) if fair_sharing else sorted(nominations, key=classical_rank):
        usage: Usage = []
        if not nomination.can_act:
            usage = _blocked_capacity(nomination)
        elif _still_fits(nomination, victims):
            won.append(nomination)
            victims += nomination.victims
            usage = nomination.usage
        charge(usage)
        held += usage
        # Quota only gets scarcer in a cycle, unless a later nomination brings victims.
        while hopeful and (
            hopeful[-1] in won or not (hopeful[-1].victims or _still_fits(hopeful[-1], victims))
        ):
            hopeful.pop()
        if not hopeful:
            break
    refund(held)
    return won


def _still_fits(nomination: Nomination, earlier_victims: list[Workload]) -> bool:
    if not earlier_victims and not nomination.victims:
        return fits(nomination.usage)
    if not set(earlier_victims).isdisjoint(nomination.victims):
        return False
    victims = [*earlier_victims, *nomination.victims]
    for victim in victims:
        refund(victim.charges)
    has_room = fits(nomination.usage)
    restore(victims)
    return has_room


def _blocked_capacity(nomination: Nomination) -> Usage:
    """What a workload that found no victims keeps from others in this cycle, lest they take it for good."""
    if nomination.mode != PREEMPT or not nomination.queue.blocks_capacity:
        return []
    if nomination.level:
        return [
            (account, min(amount, account.unused + account.borrow_limit))
            for account, amount in nomination.usage
        ]
    return [(account, max(0, min(amount, account.unused))) for account, amount in nomination.usage]


def classical_rank(nomination: Nomination) -> ClassicalRank:
    """Lower goes first."""
    return nomination.level, -nomination.workload.priority, nomination.workload.created


def _fair_order(nominations: list[Nomination]) -> Iterator[Nomination]:
    """A tournament up the cohort tree, held again after each nomination has had its turn."""
    root = nominations[0].queue.root
    if len(nominations) == 1:
        yield nominations[0]
        return
    tournament = _Tournament(nominations)
    while winner := tournament.best_in(root):
        tournament.remove(winner)
        yield winner


class _Tournament:
    """The nominations that have not had their turn."""

    def __init__(self, nominations: list[Nomination]) -> None:
        # A queue's own share changes only in its own turn, so the queues of a cohort are ranked once.
        self._waiting: dict[Node | None, list[tuple[_Rank, Nomination]]] = {}
        for nomination in nominations:
            entry = _rank_in_own_queue(nomination), nomination
            self._waiting.setdefault(nomination.queue.parent, []).append(entry)
        for entries in self._waiting.values():
            entries.sort(key=itemgetter(0))
        self._subcohorts: dict[Node, list[Node]] = {}
        # The nominee of a cohort changes only after a turn of one of the queues below it.
        self._nominees: dict[Node, tuple[_Rank, Nomination] | None] = {}

    def best_in(self, cohort: Node) -> Nomination | None:
        if cohort not in self._subcohorts:
            self._subcohorts[cohort] = [child for child in cohort.children if child.children]
        entries = []
        for child in self._subcohorts[cohort]:
            if child not in self._nominees:
                nominee = self.best_in(child)
                self._nominees[child] = (_fair_rank(nominee, child), nominee) if nominee else None
            if entry := self._nominees[child]:
                entries.append(entry)
        entries += self._waiting.get(cohort, ())[:1]
        return min(entries, key=itemgetter(0))[1] if entries else None

    def remove(self, winner: Nomination) -> None:
        del self._waiting[winner.queue.parent][0]
        for node in winner.queue.path:
            self._nominees.pop(node, None)


def _rank_in_own_queue(nomination: Nomination) -> _Rank:
    """The `_fair_rank` before any turn. It holds until a workload of that queue starts or stops."""
    queue, workload = nomination.queue, nomination.workload
    standing = queue.standings.get(id(nomination.usage))
    if standing is None:
        borrows = not is_within_quota([each for each in nomination.usage if each[1]])
        standing = queue.standings[id(nomination.usage)] = borrows, queue.share_with(nomination.usage)
    return *standing, -workload.priority, workload.created


def _fair_rank(nomination: Nomination, cohort: Node) -> _Rank:
    """How a nomination ranks as the nominee of a cohort. Lower goes first."""
    charge(nomination.usage)
    borrows = cohort.borrows([account.pair for account, amount in nomination.usage if amount])
    share = cohort.share()
    refund(nomination.usage)
    return borrows, share, -nomination.workload.priority, nomination.workload.created

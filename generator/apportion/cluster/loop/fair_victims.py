"""Whom a workload evicts under fair sharing: work of the queues with the highest shares.

Follows `fairPreemptions` in pkg/scheduler/preemption/preemption.go, and fairsharing/, of Kueue 0.19.2.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from apportion.cluster.loop.accounts import Node, charge, refund
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.victims import Claim, fewest, restore
from apportion.cluster.loop.workloads import Workload

FINAL_SHARE = "LessThanOrEqualToFinalShare"
INITIAL_SHARE = "LessThanInitialShare"

_Member = tuple[float, tuple[object, ...], Node]  # behind its negated share, and what breaks a tie


def fair_victims(claim: Claim, strategies: Sequence[str]) -> list[Workload]:
    """The workloads to evict; none if the strategies do not allow enough."""
    claim.queue.root.rank_members()
    search = _Search(claim)
    charge(claim.usage)  # shares are compared as if the preemptor ran
    found = search.first_pass(strategies[0]) or (len(strategies) > 1 and search.second_pass())
    refund(claim.usage)
    if found:
        return fewest(search.victims, claim.fits)
    restore(search.victims)
    return []


class _Search:
    """One search for victims. The quota of those chosen so far is out of the accounts."""

    def __init__(self, claim: Claim) -> None:
        self._claim, self._own = claim, claim.queue
        self._top: Node = claim.queue if claim.queue.reclaim == "Never" else claim.queue.root
        self._lines: dict[Node, list[Workload]] = {}  # each queue's candidates, with the next one last
        self._set_aside: dict[Node, list[Workload]] = {}  # the first that the first strategy spared
        # The shares that differ from the settled ones; None until they are needed.
        self._shares: dict[Node, float | None] = dict.fromkeys(claim.queue.path)
        self.victims: list[Workload] = []

    def first_pass(self, strategy: str) -> bool:
        """Take victims until the preemptor fits, and say whether it does."""
        own = self._own
        within_quota = not own.borrows(self._claim.contested)
        self._lines[own] = self._claim.own_candidates()[::-1]
        for queue in self._by_share(self._top, own.path, with_borrowers=True):
            if queue is own or within_quota:
                victim: Workload | None = self._lines[queue].pop()
            elif self._outweighs_all(queue):
                return False
            else:
                victim = self._first_allowed(queue, strategy)
            if victim and self._take(victim):
                return True
        return False

    def second_pass(self) -> bool:
        """Take at most one more victim from each queue, by `LessThanInitialShare`."""
        if not self._set_aside:
            return False
        self._lines = self._set_aside
        branches = list({node: None for queue in self._lines for node in queue.path})
        for queue in self._by_share(self._top, branches, with_borrowers=False):
            ours, theirs = self._sides(queue)
            victim = self._lines[queue].pop()
            if self._share(ours) < self._share(theirs) and self._take(victim):
                return True
        return False

    def _outweighs_all(self, highest: Node) -> bool:
        """Whether a queue right below the root has a higher share than any that has candidates left."""
        own = self._own
        return own.parent is own.root and self._share(own) > self._share(highest.path[-2])

    def _first_allowed(self, queue: Node, strategy: str) -> Workload | None:
        """The first of a queue's candidates that a strategy allows. Those before it are set aside."""
        ours, theirs = self._sides(queue)
        our_share, their_share = self._share(ours), self._share(theirs)
        line = self._lines[queue]
        while line:
            candidate = line.pop()
            if our_share > their_share:  # then neither strategy allows any of them
                line.clear()
            elif strategy == INITIAL_SHARE and our_share < their_share:
                return candidate
            elif strategy == FINAL_SHARE and our_share <= self._share_without(theirs, candidate):
                return candidate
            self._set_aside.setdefault(queue, [candidate])
        return None

    def _take(self, victim: Workload) -> bool:
        """Add a victim, and say whether the preemptor, whose usage is in the accounts, now fits."""
        assert victim.home
        refund(victim.charges)
        self.victims.append(victim)
        for node in victim.home.path:
            self._shares[node] = None if node in self._shares else node.shares_without.get(victim)
        return all(account.available() >= 0 for account, amount in self._claim.usage if amount)

    def _share(self, node: Node) -> float:
        share = self._shares.get(node, node.settled_share)
        if share is None:
            share = self._shares[node] = node.share()
        return share

    def _share_without(self, node: Node, workload: Workload) -> float:
        """Searches share the answer as long as nothing else has changed below the node."""
        known = {} if node in self._shares else node.shares_without
        if workload not in known:
            refund(workload.charges)
            known[workload] = node.share()
            charge(workload.charges)
        return known[workload]

    def _sides(self, queue: Node) -> tuple[Node, Node]:
        """The two children of the lowest common cohort: on the preemptor's side, and on another queue's."""
        depth = -2
        while self._own.path[depth] is queue.path[depth]:
            depth -= 1
        return self._own.path[depth], queue.path[depth]

    def _by_share(self, node: Node, branches: list[Node], with_borrowers: bool) -> Iterator[Node]:
        """The queue below a node to take from next, again and again, until none has candidates.

        It looks at the members that are in `branches`. The others that borrow are already in the order
        of their shares, so each is looked at only once it could be the highest.
        """
        if not node.children:
            while self._lines[node]:
                yield node
            return
        heap: list[_Member] = []
        for member in branches:
            if member.parent is node:
                self._enter(heap, member)
        unseen = node.borrowers.copy() if with_borrowers else []
        below: dict[Node, Iterator[Node]] = {}
        while True:
            while unseen and (not heap or unseen[-1].settled_share >= -heap[0][0]):
                if (member := unseen.pop()) not in branches:
                    self._enter(heap, member)
            if not heap:
                return
            member = heappop(heap)[-1]
            queue: Node | None = member
            if member.children:
                if member not in below:
                    below[member] = self._by_share(member, branches, with_borrowers)
                queue = next(below[member], None)
            if queue:
                yield queue
                self._enter(heap, member)

    def _enter(self, heap: list[_Member], member: Node) -> None:
        """Put a member among those of its cohort to take from, unless it has nothing to give.

        A cohort wins a tie with a queue. Between queues, that whose next victim sorts first wins.
        """
        tie: tuple[object, ...] = False, member.name
        if isinstance(member, QueueState):
            if member not in self._lines:
                self._lines[member] = self._claim.candidates_in(member)[::-1]
            if not (line := self._lines[member]):
                return
            tie = True, member is self._own, line[-1].victim_rank
        share = self._share(member)
        if share or member in self._own.path or member.borrows(member.accounts):
            heappush(heap, (-share, tie, member))

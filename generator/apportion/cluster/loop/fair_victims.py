"""Whom a workload evicts under fair sharing: work of the queues with the highest shares.

Follows `fairPreemptions` in pkg/scheduler/preemption/preemption.go, and fairsharing/, of Kueue 0.19.2.
"""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush

from apportion.cluster.loop.accounts import Node, Pair, charge, refund
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.victims import Claim, fewest, restore
from apportion.cluster.loop.workloads import Workload

INITIAL_SHARE = "LessThanInitialShare"  # the other strategy is LessThanOrEqualToFinalShare

_Member = tuple[float, int, object, Node]  # see `_member`


def fair_victims(claim: Claim, strategies: Sequence[str]) -> list[Workload]:
    """The workloads to evict; none if the strategies do not allow enough."""
    claim.queue.root.rank_members()
    for cohort in claim.queue.path[1:]:
        _settled_members(cohort, claim.contested)  # before the claim is in their accounts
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
        self._line(own)
        for queue in self._by_share(self._top, self._borrowers_and_own):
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
        for queue in self._by_share(self._top, self._spared):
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
            if strategy == INITIAL_SHARE:
                is_allowed = our_share < their_share
            else:
                is_allowed = our_share <= their_share and our_share <= self._share_without(theirs, candidate)
            if is_allowed:
                return candidate
            self._set_aside.setdefault(queue, [candidate])
            if our_share > their_share:  # then neither strategy allows any of the rest
                line.clear()
        return None

    def _take(self, victim: Workload) -> bool:
        """Add a victim, and say whether the preemptor, whose usage is in the accounts, now fits."""
        assert victim.home
        first_loss = None if victim.home in self._shares else victim.home.settled_share_without(victim)
        refund(victim.charges)
        self.victims.append(victim)
        self._shares.update(dict.fromkeys(victim.home.path))
        self._shares[victim.home] = first_loss
        return all(account.available() >= 0 for account, amount in self._claim.usage if amount)

    def _share(self, node: Node) -> float:
        share = self._shares.get(node, node.settled_share)
        if share is None:
            share = self._shares[node] = node.share()
        return share

    def _share_without(self, node: Node, workload: Workload) -> float:
        if node in self._shares:
            return node.share_without(workload.charges)
        return node.settled_share_without(workload)

    def _sides(self, queue: Node) -> tuple[Node, Node]:
        """The two children of the lowest common cohort: on the preemptor's side, and on another queue's."""
        depth = -2
        while self._own.path[depth] is queue.path[depth]:
            depth -= 1
        return self._own.path[depth], queue.path[depth]

    def _by_share(self, node: Node, members_of: Callable[[Node], list[_Member]]) -> Iterator[Node]:
        """The queue below a node to take from next, again and again, until none has candidates."""
        if isinstance(node, QueueState):
            while self._line(node):
                yield node
            return
        heap = members_of(node)
        below: dict[Node, Iterator[Node]] = {}
        while heap:
            member = heappop(heap)[-1]
            queue: Node | None
            if isinstance(member, QueueState):
                queue = member if self._line(member) else None
            else:
                queue = next(below.setdefault(member, self._by_share(member, members_of)), None)
            if queue:
                yield queue
                self._enter(heap, member)

    def _borrowers_and_own(self, cohort: Node) -> list[_Member]:
        """A heap of a cohort's members for the first pass. The preemptor's side has a new share."""
        members = _settled_members(cohort, self._claim.contested)
        if cohort not in self._own.path:
            return list(members.values())
        ours, others = self._own.path[self._own.path.index(cohort) - 1], members.copy()
        others.pop(ours, None)
        heap = list(others.values())
        self._enter(heap, ours)
        return heap

    def _spared(self, cohort: Node) -> list[_Member]:
        """A heap of a cohort's members for the second pass."""
        heap: list[_Member] = []
        for member in {node for queue in self._set_aside for node in queue.path if node.parent is cohort}:
            self._enter(heap, member)
        return heap

    def _line(self, queue: QueueState) -> list[Workload]:
        if queue not in self._lines:
            self._lines[queue] = self._claim.candidates_in(queue)[::-1]
        return self._lines[queue]

    def _enter(self, heap: list[_Member], member: Node) -> None:
        """Put a member among those of its cohort to take from, unless it has nothing to give."""
        line = self._lines.get(member)
        if not (line or member.children):
            return
        share = self._share(member)
        if share or member in self._own.path or member.borrows(member.accounts):
            heappush(heap, _member(member, share, line[-1] if line else None, member is self._own))


def _member(node: Node, share: float, candidate: Workload | None, is_own: bool = False) -> _Member:
    """A cohort, or a queue with its next candidate, behind the keys that put the highest share first.

    A cohort wins a tie with a queue. Between queues, that whose candidate sorts first wins.
    """
    if candidate is None:
        return -share, 0, node.name, node
    return -share, 2 if is_own else 1, candidate.victim_rank, node


def _settled_members(cohort: Node, contested: frozenset[Pair]) -> dict[Node, _Member]:
    """The members of a cohort that may have candidates, in order. Searches share it until usage changes."""
    if contested not in cohort.candidates:
        members = []
        for node in cohort.borrowers:
            if not isinstance(node, QueueState):
                members.append(_member(node, node.settled_share, None))
            elif node.borrows(contested) and (candidates := node.holding(contested)):
                members.append(_member(node, node.settled_share, candidates[0]))
        cohort.candidates[contested] = {member[-1]: member for member in sorted(members)}
    found: dict[Node, _Member] = cohort.candidates[contested]
    return found

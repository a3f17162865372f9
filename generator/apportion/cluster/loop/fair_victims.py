"""Whom a workload evicts under fair sharing: work of the queues with the highest shares.

Follows `fairPreemptions` in pkg/scheduler/preemption/preemption.go, and fairsharing/, of Kueue 0.19.2.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Sequence

from apportion.cluster.loop.accounts import Node, Pair, charge, refund
from apportion.cluster.loop.queues import QueueState
from apportion.cluster.loop.victims import Claim, fewest, restore
from apportion.cluster.loop.workloads import Workload

INITIAL_SHARE = "LessThanInitialShare"  # the other strategy is LessThanOrEqualToFinalShare

_Member = tuple[float, int, object, Node]  # see `_member`


def fair_victims(claim: Claim, strategies: Sequence[str]) -> list[Workload]:
    """The workloads to evict; none if the strategies do not allow enough."""
    own = claim.queue
    own.root.rank_members()
    share = own.share_with(claim.usage)
    alike = _likeness(claim, share)
    if victims := own.root.victims_found.get(alike):
        return victims
    for cohort in own.path[1:]:
        _settled_members(cohort, claim.contested)  # before the claim is in their accounts
    search = _Search(claim, share)
    charge(claim.usage)  # shares are compared as if the preemptor ran
    found = search.first_pass(strategies[0]) or (len(strategies) > 1 and search.second_pass())
    refund(claim.usage)
    if not found:
        restore(search.victims)
        return []
    victims = fewest(search.victims, claim.fits)
    if alike and not search.got_to_own_queue:
        own.root.victims_found[alike] = victims
    return victims


def _likeness(claim: Claim, share: float) -> object | None:
    """What the claims of different queues have in common if they find the same victims; None if nothing.

    That holds for one amount, right below the root, until a search gets down to the preemptor's own queue.
    """
    own, (account, amount) = claim.queue, claim.usage[0]
    if len(claim.usage) > 1 or not account.source or own.parent is not own.root or own.reclaim != "Any":
        return None
    borrows = amount > account.unused
    if borrows and share == own.settled_share:  # then it might be the other queue's victim
        return None
    return account.source, amount, share, borrows


class _Search:
    """One search for victims. The quota of those chosen so far is out of the accounts."""

    def __init__(self, claim: Claim, share: float) -> None:
        self._claim, self._own = claim, claim.queue
        self._top: Node = claim.queue if claim.queue.reclaim == "Never" else claim.queue.root
        self._lines: dict[Node, list[Workload]] = {}  # each queue's candidates, with the next one last
        self._set_aside: dict[Node, Workload] = {}  # the first that the first strategy spared
        self._passed_over: list[QueueState] = []  # queues beside its own, of which it spared all unseen
        # The shares that differ from the settled ones; None until they are needed.
        self._shares: dict[Node, float | None] = dict.fromkeys(claim.queue.path)
        self._shares[claim.queue] = share
        self.victims: list[Workload] = []
        self.got_to_own_queue = False

    def first_pass(self, strategy: str) -> bool:
        """Take victims until the preemptor fits, and say whether it does."""
        own, contested = self._own, self._claim.contested
        within_quota, our_share = not own.borrows(contested), self._share(own)
        for queue in self._by_share(self._top, self._borrowers_and_own):
            if queue is own or within_quota:
                self.got_to_own_queue |= queue is own
                line = self._line(queue)
                victim = line.pop() if line else None
            elif own.parent is own.root and our_share > self._share(queue.path[-2]):
                return False  # as none of the queues that are left has a higher share
            elif (
                strategy != INITIAL_SHARE
                and queue.parent is own.parent
                and queue not in self._lines
                and our_share > queue.highest_final_share(contested)
            ):
                self._passed_over.append(queue)
                continue
            else:
                victim = self._first_allowed(queue, strategy)
            if victim and self._take(victim):
                return True
            if queue is own:
                our_share = self._share(own)
        return False

    def second_pass(self) -> bool:
        """Take at most one more victim from each queue, by `LessThanInitialShare`."""
        if not (self._set_aside or self._passed_over):
            return False
        self._lines.clear()  # so that no queue has a second turn
        for queue in self._by_share(self._top, self._spared):
            ours, theirs = self._sides(queue)
            if self._share(ours) < self._share(theirs):
                victim = self._set_aside.get(queue) or next(iter(self._claim.candidates_in(queue)), None)
                if victim and self._take(victim):
                    return True
        return False

    def _first_allowed(self, queue: QueueState, strategy: str) -> Workload | None:
        """The first of a queue's candidates that a strategy allows. Those before it are set aside."""
        ours, theirs = self._sides(queue)
        our_share, their_share = self._share(ours), self._share(theirs)
        line = self._line(queue)
        while line:
            candidate = line.pop()
            if strategy == INITIAL_SHARE:
                is_allowed = our_share < their_share
            else:
                is_allowed = our_share <= their_share and self._keeps(our_share, theirs, candidate)
            if is_allowed:
                return candidate
            self._set_aside.setdefault(queue, candidate)
            if our_share > their_share:  # then neither strategy allows any of the rest
                line.clear()
        return None

    def _take(self, victim: Workload) -> bool:
        """Add a victim, and say whether the preemptor, whose usage is in the accounts, now fits."""
        assert victim.home
        refund(victim.charges)
        self.victims.append(victim)
        for node in victim.home.path:
            self._shares[node] = None
        for account, amount in self._claim.usage:  # noqa: SIM110 (`all` doubles the time)
            if amount and account.available() < 0:
                return False
        return True

    def _share(self, node: Node) -> float:
        share = self._shares.get(node, node.settled_share)
        if share is None:
            share = self._shares[node] = node.share()
        return share

    def _keeps(self, share: float, node: Node, workload: Workload) -> bool:
        """Whether a node on another side than the preemptor's keeps this share without a workload."""
        if node not in self._shares:
            return share <= node.settled_share_without(workload)
        at_most = node.shares_without.get(id(workload.charges), share)  # as its share has only fallen since
        return share <= at_most and share <= node.share_without(workload.charges)

    def _sides(self, queue: Node) -> tuple[Node, Node]:
        """The two children of the lowest common cohort: on the preemptor's side, and on another queue's."""
        depth = -2
        while self._own.path[depth] is queue.path[depth]:
            depth -= 1
        return self._own.path[depth], queue.path[depth]

    def _by_share(self, node: Node, members_of: Callable[[Node], list[_Member]]) -> Iterator[QueueState]:
        """The queue below a node to take from next, again and again, until none has candidates."""
        if isinstance(node, QueueState):
            while self._line(node):
                yield node
            return
        members = members_of(node)
        below: dict[Node, Iterator[QueueState]] = {}
        while members:
            member = members.pop(0)[-1]
            if isinstance(member, QueueState):
                yield member
                if line := self._lines.get(member):
                    self._enter(members, member, line[-1])
            elif queue := next(below.setdefault(member, self._by_share(member, members_of)), None):
                yield queue
                self._enter(members, member)

    def _borrowers_and_own(self, cohort: Node) -> list[_Member]:
        """A cohort's members for the first pass. The preemptor's side has a new share."""
        members = _settled_members(cohort, self._claim.contested).copy()
        if cohort in self._own.path:
            ours = self._own.path[self._own.path.index(cohort) - 1]
            if ours.is_borrower and (settled := _settled_member(ours, self._claim.contested)):
                del members[bisect_left(members, settled)]
            self._enter(members, ours)
        return members

    def _spared(self, cohort: Node) -> list[_Member]:
        """A cohort's members for the second pass."""
        members: list[_Member] = []
        if cohort is self._own.parent:
            members += filter(
                None, (_settled_member(each, self._claim.contested) for each in self._passed_over)
            )
        queues = [*self._set_aside, *self._passed_over[:1]]
        for member in {node for queue in queues for node in queue.path if node.parent is cohort}:
            if member.children or member in self._set_aside:
                self._enter(members, member, self._set_aside.get(member))
        return members

    def _line(self, queue: QueueState) -> list[Workload]:
        if queue not in self._lines:
            self._lines[queue] = self._claim.candidates_in(queue)[::-1]
        return self._lines[queue]

    def _enter(self, members: list[_Member], member: Node, candidate: Workload | None = None) -> None:
        """Put a member in its place, unless it is on another side than the preemptor and borrows nothing."""
        share = self._share(member)
        if member is self._own:
            insort(members, (-share, 2, None, member))  # it loses every tie
        elif share or member in self._own.path or member.borrows(member.accounts):
            insort(members, _member(member, share, candidate))


def _member(node: Node, share: float, candidate: Workload | None) -> _Member:
    """A cohort, or a queue with its next candidate, behind the keys that put the highest share first.

    A cohort wins a tie with a queue. Between queues, that whose candidate sorts first wins.
    """
    if candidate is None:
        return -share, 0, node.name, node
    return -share, 1, candidate.victim_rank, node


def _settled_members(cohort: Node, contested: frozenset[Pair]) -> list[_Member]:
    """The members of a cohort that may have candidates, in order. Searches share it until usage changes."""
    if contested not in cohort.candidates:
        members = [_settled_member(node, contested) for node in reversed(cohort.borrowers)]
        cohort.candidates[contested] = sorted(filter(None, members))
    found: list[_Member] = cohort.candidates[contested]
    return found


def _settled_member(borrower: Node, contested: frozenset[Pair]) -> _Member | None:
    if not isinstance(borrower, QueueState):
        return _member(borrower, borrower.settled_share, None)
    if contested not in borrower.candidates:
        candidates = borrower.borrows(contested) and borrower.holding(contested)
        borrower.candidates[contested] = (
            _member(borrower, borrower.settled_share, candidates[0]) if candidates else None
        )
    found: _Member | None = borrower.candidates[contested]
    return found

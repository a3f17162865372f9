"""What each queue and cohort uses of its quota, and what is left for it.

Follows pkg/cache/scheduler/resource_node.go and fair_sharing.go of Kueue 0.19.2.
"""

from bisect import insort
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from apportion.cluster.queues import Holder, Quota
from apportion.cluster.quota import QuotaTree, kept_back
from apportion.cluster.requests import whole
from apportion.kube.fields import dig
from apportion.kube.quantity import UNIT, Quantity, Resources, parse

if TYPE_CHECKING:
    from apportion.cluster.loop.workloads import Workload

Pair = tuple[str, str]  # a flavor and a resource
Usage = list[tuple["Account", Quantity]]  # amounts in one queue's accounts, each account once

UNLIMITED = 1 << 200
_by_settled_share = attrgetter("settled_share")
_NO_WEIGHT = 2.0**-300  # stands for a weight of 0: such borrowers are above all others, in the order of use


class Account:
    """One resource of one flavor, in one queue or cohort."""

    def __init__(self, node: "Node", pair: Pair, parent: "Account | None") -> None:
        flavor, resource = pair
        listed = node.holder.quotas.get(flavor)
        limits = (listed and listed.get(resource)) or Quota(0)
        quota = node.tree.subtree_quota(node.holder, flavor, resource)
        self.node, self.pair, self.parent = node, pair, parent
        self.height = node.tree.height(node.holder)
        self.is_listed = quota is not None  # a running workload may hold a flavor that its queue has lost
        self.quota = whole(resource, quota or 0)  # nominal quota; for a cohort, with what its members lend
        self.kept = kept_back(self.quota, limits)
        self.ceiling = UNLIMITED if limits.borrow is None else self.quota + whole(resource, limits.borrow)
        self.used = 0  # a cohort counts only what its members use beyond what they keep back
        self.by_priority: dict[int, Quantity] = {}  # what a queue's running workloads hold
        self.maximum: Quantity = self.quota  # what is available when nothing runs
        self._source: Account | None = self  # the root's account, unless a limit stands on the way there
        if parent:
            self.maximum = min(self.kept + parent.maximum, self.ceiling)
            self._source = None if self.kept or limits.borrow is not None else parent._source

    def available(self) -> Quantity:
        """What can still be used, with borrowing. It is negative where more is used than there is."""
        if source := self._source:
            return source.quota - source.used
        assert self.parent
        room = self.parent.available()
        if self.kept > self.used:
            room += self.kept - self.used
        below_ceiling = self.ceiling - self.used
        return room if room < below_ceiling else below_ceiling

    def add(self, amount: Quantity) -> None:
        """Add to the usage here and in the cohorts above. A negative amount gives quota back."""
        account: Account | None = self
        while account:
            before = account.used
            account.used = before + amount
            if account.kept:
                amount = max(account.used, account.kept) - max(before, account.kept)
            account = account.parent

    def borrowing_level(self, amount: Quantity) -> tuple[int, bool]:
        """The height of the nearest queue or cohort with this much quota unused, or else of the root.

        The second value says whether the amount can be reclaimed: whether that one has a parent.
        """
        account = self
        while account.parent is not None:
            if account.used + amount <= account.quota:
                return account.height, True
            if account.kept > account.used:
                amount -= account.kept - account.used
            account = account.parent
        return account.height, False


class Node:
    """A queue or cohort in a cohort tree. Its accounts are opened when they are first needed."""

    def __init__(self, holder: Holder, parent: "Node | None", tree: QuotaTree) -> None:
        self.name, self.holder, self.parent, self.tree = holder.name, holder, parent, tree
        self.path: list[Node] = [self, *parent.path] if parent else [self]  # up to the root
        self.root = self.path[-1]
        self.is_at_top = len(self.path) <= 2  # whether it is the root, or right below it
        self.children: list[Node] = []
        self.accounts: dict[Pair, Account] = {}
        self._listed: dict[str, list[Account]] = {}  # the accounts that have quota, by resource
        self.candidates: dict[frozenset[Pair], Any] = {}  # shared by searches, by what is contested
        self.priorities_heeded = 0  # of a root: how many low priorities the bounds tell apart in what is lent
        self.scarce: list[Account] = []  # a cohort's accounts that have been too short for some member
        self.settled_share = 0.0  # by what runs
        self.shares_without: dict[int, float] = {}  # by the id of a workload's charges
        self.is_borrower = False  # whether it is among its cohort's `borrowers`
        self.borrowers: list[Node] = []  # the children that borrow, with the highest share last
        self._unranked: dict[Node, None] = {}  # the children whose usage has changed since they were ranked
        weight = dig(holder.spec, "fairSharing", "weight")
        self.weight = 1.0 if weight is None else parse(weight) / UNIT or _NO_WEIGHT
        if parent:
            parent.children.append(self)

    def account(self, pair: Pair) -> Account:
        if pair not in self.accounts:
            self.accounts[pair] = Account(self, pair, self.parent.account(pair) if self.parent else None)
            if self.accounts[pair].is_listed:
                self._listed.setdefault(pair[1], []).append(self.accounts[pair])
        return self.accounts[pair]

    def borrows(self, pairs: Iterable[Pair]) -> bool:
        """Whether it uses more than its quota of any of these."""
        for pair in pairs:
            account = self.accounts.get(pair)
            if account and account.used > account.quota:
                return True
        return False

    def share(self) -> float:
        """The largest part that it borrows of any resource that its cohort can lend, over its weight."""
        largest = 0.0
        for resource in self._listed:
            borrowed = self.borrowed(resource)
            if borrowed and (share := self.share_of(resource, borrowed)) > largest:
                largest = share
        return largest

    def borrowed(self, resource: str, beside: Account | None = None) -> Quantity:
        """What it borrows of a resource on all flavors, or on all but one account's."""
        total = 0
        for account in self._listed.get(resource, ()):
            if account.used > account.quota and account is not beside:
                total += account.used - account.quota
        return total

    def share_of(self, resource: str, borrowed: Quantity) -> float:
        lendable = self.parent and self.parent.lendable.get(resource)
        return borrowed * 1000 / lendable / self.weight if lendable else 0.0

    def share_without(self, usage: Usage) -> float:
        refund(usage)
        share = self.share()
        charge(usage)
        return share

    def settled_share_without(self, workload: "Workload") -> float:
        """The same for a running workload, remembered. Nothing below may have changed since the ranking."""
        share = self.shares_without.get(id(workload.charges))
        if share is None:
            share = self.shares_without[id(workload.charges)] = self.share_without(workload.charges)
        return share

    def rank_members(self) -> None:
        """Bring `settled_share` and `borrowers` up to date below. No search may be under way."""
        while self._unranked:
            member, _ = self._unranked.popitem()
            member.rank_members()
            member.settled_share = member.share()
            member.shares_without.clear()
            if member.is_borrower:
                self.borrowers.remove(member)
            member.is_borrower = bool(member.settled_share) or member.borrows(member.accounts)
            if member.is_borrower:
                insort(self.borrowers, member, key=_by_settled_share)

    def usage_changed(self) -> None:
        """Forget what was worked out from the usage here and above, as a workload has started or stopped."""
        self.candidates.clear()
        if self.parent:
            self.parent._unranked[self] = None
            self.parent.usage_changed()

    @cached_property
    def lendable(self) -> Resources:
        """The most that a cohort can use of each resource, over all flavors of its tree."""
        totals: Resources = {}
        for flavor, resource in self.tree.pairs_below(self.root.name):
            totals[resource] = totals.get(resource, 0) + self.account((flavor, resource)).maximum
        return totals


def charge(usage: Usage) -> None:
    for account, amount in usage:
        account.add(amount)


def refund(usage: Usage) -> None:
    for account, amount in usage:
        account.add(-amount)


def fits(usage: Usage) -> bool:
    """Whether all the amounts are available, with borrowing."""
    for account, amount in usage:  # noqa: SIM110 (this is the innermost loop, and `all` doubles its time)
        if amount and amount > account.available():
            return False
    return True


def is_within_quota(usage: Usage) -> bool:
    for account, amount in usage:  # noqa: SIM110 (as in `fits`)
        if account.used + amount > account.quota:
            return False
    return True


def borrowing_level(usage: Usage) -> int:
    """The highest borrowing level of these amounts."""
    highest = 0
    for account, amount in usage:
        if account.used + amount > account.quota:
            if account.parent and not account.parent.parent:  # then no level is higher
                return account.parent.height
            highest = max(highest, account.borrowing_level(amount)[0])
    return highest

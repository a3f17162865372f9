"""What each queue and cohort uses of its quota, and what is left for it.

Follows pkg/cache/scheduler/resource_node.go and fair_sharing.go of Kueue 0.19.2.
"""

from bisect import insort
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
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
Usage = Sequence[tuple["Account", Quantity]]  # amounts in one queue's accounts, each account once

UNLIMITED = 1 << 200
_by_settled_share = attrgetter("settled_share")
_NO_WEIGHT = 2.0**-300  # stands for a weight of 0: such borrowers are above all others, in the order of use


@lru_cache(4096, typed=True)
def shared(value: Hashable) -> Any:
    """One object for equal values.

    A cycle touches every queue of a tree, so its time goes mostly to misses of the processor's cache.
    Queues therefore share their names and amounts, and their classes have `__slots__`.
    """
    return value


class Account:
    """One resource of one flavor, in one queue or cohort."""

    __slots__ = (
        "alone", "borrow_limit", "by_priority", "height", "is_listed", "kept", "lend_limit",
        "maximum", "node", "pair", "parent", "quota", "source", "unused",
    )  # fmt: skip

    def __init__(self, node: "Node", pair: Pair, parent: "Account | None") -> None:
        flavor, resource = pair
        listed = node.holder.quotas.get(flavor)
        limits = (listed and listed.get(resource)) or Quota(0)
        quota = node.tree.subtree_quota(node.holder, flavor, resource)
        self.node, self.pair, self.parent = node, pair, parent
        self.alone = shared(frozenset([pair]))  # what is contested if nothing else is
        self.height = node.tree.height(node.holder)
        self.is_listed = quota is not None  # a running workload may hold a flavor that its queue has lost
        self.quota: Quantity = shared(whole(resource, quota or 0))  # of a cohort, with what its members lend
        self.kept = kept_back(self.quota, limits)
        self.lend_limit: Quantity = self.quota - self.kept
        self.borrow_limit = UNLIMITED if limits.borrow is None else whole(resource, limits.borrow)
        self.unused: Quantity = self.quota  # it is negative by what is borrowed
        self.by_priority: dict[int, Quantity] = {}  # what a queue's running workloads hold
        self.maximum: Quantity = self.quota  # what is available when nothing runs
        self.source: Account | None = self  # the root's account, unless a limit stands on the way there
        if parent:
            self.maximum = shared(min(self.kept + parent.maximum, self.quota + self.borrow_limit))
            self.source = None if self.kept or limits.borrow is not None else parent.source

    @property
    def used(self) -> Quantity:
        """A cohort counts only what its members use beyond what they keep back."""
        return self.quota - self.unused

    def kept_unused(self) -> Quantity:
        """What is left of the quota that it keeps back."""
        return self.unused - self.lend_limit if self.unused > self.lend_limit else 0

    def available(self) -> Quantity:
        """What can still be used, with borrowing. It is negative where more is used than there is."""
        if source := self.source:
            return source.unused
        assert self.parent
        return min(self.parent.available() + self.kept_unused(), self.unused + self.borrow_limit)

    def borrowing_level(self, amount: Quantity) -> tuple[int, bool]:
        """The height of the nearest queue or cohort with this much quota unused, or else of the root.

        The second value says whether the amount can be reclaimed: whether that one has a parent.
        """
        account = self
        while account.parent is not None:
            if amount <= account.unused:
                return account.height, True
            if account.kept:
                amount -= account.kept_unused()
            account = account.parent
        return account.height, False


class Node:
    """A queue or cohort in a cohort tree. Its accounts are opened when they are first needed."""

    __slots__ = (
        "_lendable", "_listed", "_unranked", "accounts", "borrowers", "candidates", "children", "holder",
        "is_at_top", "is_borrower", "name", "parent", "path", "priorities_heeded", "root", "scarce",
        "settled_share", "shares_without", "tree", "victims_found", "weight",
    )  # fmt: skip

    def __init__(self, holder: Holder, parent: "Node | None", tree: QuotaTree) -> None:
        self.name, self.holder, self.parent, self.tree = holder.name, holder, parent, tree
        self.path: list[Node] = [self, *parent.path] if parent else [self]  # up to the root
        self.root = self.path[-1]
        self.is_at_top = len(self.path) <= 2  # whether it is the root, or right below it
        self.children: list[Node] = []
        self.accounts: dict[Pair, Account] = {}
        self._listed: dict[str, list[Account]] = {}  # the accounts that have quota, by resource
        self.candidates: dict[frozenset[Pair], Any] = {}  # shared by searches, by what is contested
        self.victims_found: dict[object, list[Workload]] = {}  # of a root: by searches under fair sharing
        self.priorities_heeded = 0  # of a root: how many low priorities the bounds tell apart in what is lent
        self.scarce: list[Account] = []  # a cohort's accounts that have been too short for some member
        self.settled_share = 0.0  # by what runs
        self.shares_without: dict[int, float] = {}  # by the id of a workload's charges
        self.is_borrower = False  # whether it is among its cohort's `borrowers`
        self.borrowers: list[Node] = []  # the children that borrow, with the highest share last
        self._unranked: dict[Node, None] = {}  # the children whose usage has changed since they were ranked
        self._lendable: Resources | None = None
        weight = dig(holder.spec, "fairSharing", "weight")
        self.weight = 1.0 if weight is None else parse(weight) / UNIT or _NO_WEIGHT
        if parent:
            parent.children.append(self)

    def account(self, pair: Pair) -> Account:
        if pair not in self.accounts:
            pair = shared((shared(pair[0]), shared(pair[1])))
            self.accounts[pair] = Account(self, pair, self.parent.account(pair) if self.parent else None)
            if self.accounts[pair].is_listed:
                self._listed.setdefault(pair[1], []).append(self.accounts[pair])
        return self.accounts[pair]

    def borrows(self, pairs: Iterable[Pair]) -> bool:
        """Whether it uses more than its quota of any of these."""
        for pair in pairs:
            account = self.accounts.get(pair)
            if account and account.unused < 0:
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
            if account.unused < 0 and account is not beside:
                total -= account.unused
        return total

    def share_of(self, resource: str, borrowed: Quantity) -> float:
        lendable = self.parent and self.parent.lendable().get(resource)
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
        else:
            self.victims_found.clear()

    def lendable(self) -> Resources:
        """The most that a cohort can use of each resource, over all flavors of its tree."""
        if self._lendable is None:
            self._lendable = {}
            for account in map(self.account, self.tree.pairs_below(self.root.name)):
                resource = account.pair[1]
                self._lendable[resource] = self._lendable.get(resource, 0) + account.maximum
        return self._lendable


def charge(usage: Usage) -> None:
    """Take amounts from their accounts, and from those of the cohorts above."""
    account: Account | None
    for account, amount in usage:
        while account:
            before = account.unused
            account.unused = before - amount
            if account.kept:
                amount = min(before, account.lend_limit) - min(account.unused, account.lend_limit)
            account = account.parent


def refund(usage: Usage) -> None:
    account: Account | None
    for account, amount in usage:
        while account:
            before = account.unused
            account.unused = before + amount
            if account.kept:
                amount = min(account.unused, account.lend_limit) - min(before, account.lend_limit)
            account = account.parent


def fits(usage: Usage) -> bool:
    """Whether all the amounts are available, with borrowing."""
    for account, amount in usage:
        if amount > (account.source.unused if account.source else account.available()) and amount:
            return False
    return True


def is_within_quota(usage: Usage) -> bool:
    for account, amount in usage:  # noqa: SIM110 (this is an inner loop, and `all` doubles its time)
        if amount > account.unused:
            return False
    return True


def borrowing_level(usage: Usage) -> int:
    """The highest borrowing level of these amounts."""
    highest = 0
    for account, amount in usage:
        if amount > account.unused:
            if account.parent and not account.parent.parent:  # then no level is higher
                return account.parent.height
            highest = max(highest, account.borrowing_level(amount)[0])
    return highest

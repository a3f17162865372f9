"""Kueue's quota arithmetic over the cohort trees, for a cluster in which nothing runs.

A cohort's *subtree quota* is its own quota plus what its members lend. A member can use what its lending
limit keeps back, plus what its parent can use, up to its borrowing limit.
Follows pkg/cache/scheduler/resource_node.go of Kueue 0.19.2.
"""

from collections.abc import Iterable, Iterator

from apportion.cluster.queues import NO_QUOTA, Cohort, Holder, Queue, Quota
from apportion.kube.quantity import Quantity, Resources

Table = dict[str, Resources]  # by flavor, then resource

_NO_LIMITS = Quota(0)


class QuotaTree:
    """All the cohort trees of a cluster. A cohort in or below a cycle has no root, and admits nothing."""

    def __init__(self, queues: Iterable[Queue], cohorts: dict[str, Cohort]) -> None:
        self._cohorts = cohorts
        self.members: dict[str, list[Holder]] = {name: [] for name in cohorts}
        for holder in (*queues, *cohorts.values()):
            if holder.parent:
                self.members[holder.parent].append(holder)

        top_down = [cohort for cohort in cohorts.values() if not cohort.parent]
        self.roots = {cohort.name: cohort.name for cohort in top_down}
        for cohort in top_down:  # breadth first: the list grows as it is read
            below = [member for member in self.members[cohort.name] if isinstance(member, Cohort)]
            self.roots.update((member.name, self.roots[cohort.name]) for member in below)
            top_down += below

        self._heights: dict[str, int] = {}
        self._subtree: dict[str, Table] = {}
        for cohort in reversed(top_down):
            self._sum_subtree(cohort)
        self._maximum: dict[str, Table] = {}
        for cohort in top_down:
            self._maximum[cohort.name] = {
                flavor: {
                    resource: self._most_usable(cohort, flavor, resource, own)
                    for resource, own in amounts.items()
                }
                for flavor, amounts in self._subtree[cohort.name].items()
            }

    def guaranteed(self, queue: Queue, flavor: str, resource: str) -> Quantity:
        """The queue's nominal quota."""
        return quota_of(queue, flavor, resource).nominal

    def maximum(self, queue: Queue, flavor: str, resource: str) -> Quantity:
        """The most that the queue can use, with all that it may borrow."""
        quota = queue.quotas.get(flavor, NO_QUOTA).get(resource)
        if quota is None:
            return 0
        return self._most_usable(queue, flavor, resource, quota.nominal)

    def subtree_quota(self, holder: Holder, flavor: str, resource: str) -> Quantity | None:
        """A queue's nominal quota, or a cohort's subtree quota. None if nothing there lists the flavor."""
        if isinstance(holder, Cohort):
            return self._subtree[holder.name].get(flavor, {}).get(resource)
        quota = holder.quotas.get(flavor, NO_QUOTA).get(resource)
        return quota.nominal if quota else None

    def pairs_below(self, cohort: str) -> list[tuple[str, str]]:
        """Each flavor and resource that a cohort or anything below it lists."""
        return [(flavor, name) for flavor, amounts in self._subtree[cohort].items() for name in amounts]

    def height(self, holder: Holder) -> int:
        """0 for a queue, 1 for a cohort of queues, and one more for each level of cohorts below."""
        return self._heights[holder.name] if isinstance(holder, Cohort) else 0

    def ancestors(self, holder: Holder) -> Iterator[Cohort]:
        """The cohorts above a queue or cohort, nearest first; none if they have no root."""
        while holder.parent and holder.parent in self.roots:
            holder = self._cohorts[holder.parent]
            yield holder

    def cycles(self) -> Iterator[list[Cohort]]:
        """Each ring of cohorts that are their own ancestors."""
        seen = set(self.roots)
        for cohort in self._cohorts.values():
            trail = []
            while cohort.name not in seen and cohort.parent:
                seen.add(cohort.name)
                trail.append(cohort)
                cohort = self._cohorts[cohort.parent]
            if cohort in trail:
                yield trail[trail.index(cohort) :]

    def _sum_subtree(self, cohort: Cohort) -> None:
        """Work out a cohort's subtree quota and height. Those of its child cohorts must be known."""
        table = {
            flavor: {resource: quota.nominal for resource, quota in quotas.items()}
            for flavor, quotas in cohort.quotas.items()
        }
        height = 1
        for member in self.members[cohort.name]:
            if isinstance(member, Cohort):
                height = max(height, self._heights[member.name] + 1)
                for flavor, amounts in self._subtree[member.name].items():
                    totals = table.setdefault(flavor, {})
                    for resource, own in amounts.items():
                        lent = own - kept_back(own, quota_of(member, flavor, resource))
                        totals[resource] = totals.get(resource, 0) + lent
            else:
                for flavor, quotas in member.quotas.items():
                    totals = table.setdefault(flavor, {})
                    for resource, quota in quotas.items():
                        totals[resource] = totals.get(resource, 0) + quota.lent
        self._subtree[cohort.name], self._heights[cohort.name] = table, height

    def _most_usable(self, holder: Holder, flavor: str, resource: str, own: Quantity) -> Quantity:
        """The most that a holder can use, given its nominal or subtree quota `own`."""
        if not holder.parent or holder.parent not in self.roots:
            return own
        quota = quota_of(holder, flavor, resource)
        usable = kept_back(own, quota) + self._maximum[holder.parent][flavor][resource]
        if quota.borrow is None:
            return usable
        return min(usable, own + quota.borrow)


def nominal_totals(holders: Iterable[Holder]) -> Table:
    """The nominal quota of all holders together. A cohort's own quota is extra, not a cap."""
    table: Table = {}
    for holder in holders:
        for flavor, quotas in holder.quotas.items():
            totals = table.setdefault(flavor, {})
            for resource, quota in quotas.items():
                totals[resource] = totals.get(resource, 0) + quota.nominal
    return table


def quota_of(holder: Holder, flavor: str, resource: str) -> Quota:
    """The quota that a queue or cohort has of its own. It is 0, with no limits, where none is listed."""
    return holder.quotas.get(flavor, NO_QUOTA).get(resource, _NO_LIMITS)


def kept_back(own: Quantity, quota: Quota) -> Quantity:
    """What a lending limit keeps back from the parent."""
    if quota.lend is None:
        return 0
    return max(0, own - quota.lend)

"""Queues that count on borrowing what nobody in their cohort lends."""

from collections import Counter
from collections.abc import Iterator

from apportion.checks import rules
from apportion.cluster.queues import FlavorQuota, Queue
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding
from apportion.kube.memo import per_object
from apportion.kube.quantity import gpus_first, is_gpu
from apportion.kube.words import listing


def nobody_lends(cluster: Cluster) -> Iterator[Finding]:
    """Where no two queues of a cohort tree have a flavor in common, cohort-shares-nothing says so already."""
    roots = {queue: cluster.quota.roots.get(queue.parent or "") for queue in cluster.queues.values()}
    listings = Counter((root, flavor) for queue, root in roots.items() if root for flavor in queue.quotas)
    sharing = {root for (root, _), count in listings.items() if count > 1}
    borrowers: dict[tuple[str, str, str], list[Queue]] = {}
    for queue, root in roots.items():
        if not root or root not in sharing or queue.stopped:
            continue
        owns_quota = any(map(_has_nominal, queue.quotas.values()))
        for flavor, quotas in queue.quotas.items():
            expected = _limited(quotas) if owns_quota else _limited_or_gpus(quotas)
            if not expected:
                continue
            pool = cluster.context.pools.get(flavor)
            if not (pool and pool.draining) and (resource := _unlent(cluster, queue, flavor, expected)):
                borrowers.setdefault((root, flavor, resource), []).append(queue)
    for (root, flavor, resource), queues in borrowers.items():
        names = listing((queue.name for queue in queues), most=3)
        yield rules.COHORT_SHARES_NOTHING.on(
            queues[0].manifest,
            queues[0].path(flavor, resource),
            f"{names} may borrow {resource} in flavor {flavor}, and nobody in cohort {root} lends any",
            "give another member quota there with a lendingLimit above 0, or set borrowingLimit to 0",
            about=(flavor, resource),
            extent={"queues": len(queues)},
        )


@per_object
def _has_nominal(quotas: FlavorQuota) -> bool:
    return any(quota.nominal for quota in quotas.values())


@per_object
def _limited(quotas: FlavorQuota) -> list[str]:
    """A queue expects to borrow the resources that it has a borrowing limit for."""
    return [resource for resource, quota in quotas.items() if quota.borrow]


def _limited_or_gpus(quotas: FlavorQuota) -> list[str]:
    """A queue that owns nothing also expects to borrow the GPUs that it lists."""
    return _limited(quotas) + [
        name for name, quota in quotas.items() if quota.borrow is None and is_gpu(name)
    ]


def _unlent(cluster: Cluster, queue: Queue, flavor: str, expected: list[str]) -> str | None:
    """A resource that a queue expects to borrow, and of which none is lent."""
    unlent = []
    for resource in expected:
        quota = queue.quotas[flavor][resource]
        if cluster.quota.maximum(queue, flavor, resource) != quota.nominal:
            continue
        if quota.borrow or _is_held(cluster, flavor, resource):
            unlent.append(resource)
    return min(unlent, key=gpus_first) if unlent else None


def _is_held(cluster: Cluster, flavor: str, resource: str) -> bool:
    quotas = (holder.quotas[flavor].get(resource) for holder in cluster.holders_of(flavor))
    return any(quota and quota.nominal for quota in quotas)

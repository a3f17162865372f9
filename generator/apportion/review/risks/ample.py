"""Quota that was ample, and so is left out of the other comparisons, and that a queue loses altogether."""

from collections.abc import Iterator

from apportion.cluster.queues import NO_QUOTA, Queue
from apportion.kube.findings import Finding
from apportion.kube.words import listing
from apportion.review import rules
from apportion.review.changes.comparison import Comparison


def ample_quota_lost(comparison: Comparison) -> Iterator[Finding]:
    """A queue keeps a flavor, but no longer an unmetered resource in it, such as `rdma/ib`."""
    old, new = comparison.old, comparison.new
    for resource in old.context.unmetered:
        becomes_metered = resource not in new.context.unmetered and any(
            resource in supply.promised for supply in new.supply.values()
        )
        if becomes_metered or not new.configuration.needs_quota(resource):
            continue  # `context.resource_metered` reports the first, and the second holds no job back
        losses = {
            queue: flavors
            for name, queue in new.queues.items()
            if name in old.queues and (flavors := _flavors_losing(resource, old.queues[name], queue))
        }
        if not losses:
            continue
        first = next(iter(losses))
        assert first.manifest
        flavors_named = listing(sorted({flavor for flavors in losses.values() for flavor in flavors}))
        queues_named = listing(queue.name for queue in losses)
        message = f"jobs of {queues_named} that ask for {resource} are no longer admitted on {flavors_named}"
        hint = f"keep {resource} in `unmetered`, or the pool's `rdma`, unless no job asks for it"
        yield rules.LIMIT_TIGHTENED.on(
            first.manifest, ("spec", "resourceGroups"), message, hint, about=(resource,)
        )


def _flavors_losing(resource: str, old: Queue, new: Queue) -> list[str]:
    """A flavor that is left with no quota at all is being retired, which is judged by itself."""

    def has(queue: Queue, flavor: str) -> bool:
        quota = queue.quotas.get(flavor, NO_QUOTA).get(resource)
        return bool(quota and quota.nominal)

    in_use = (
        flavor for flavor, quotas in new.quotas.items() if any(each.nominal for each in quotas.values())
    )
    return [flavor for flavor in in_use if has(old, flavor) and not has(new, flavor)]

"""Changes to Kueue's queues that reach the jobs in them: a queue is stopped or deleted, or loses quota.

Queues that an operator derives from an object of its own are judged like those in Git.
"""

from collections.abc import Iterator

from apportion import systems
from apportion.cluster.queues import NO_QUOTA, Holder
from apportion.kube import kinds
from apportion.kube.fields import dig
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import gpus_first, is_gpu, show
from apportion.kube.words import listing
from apportion.review import rules
from apportion.review.changes.comparison import Comparison
from apportion.review.risks.flavors import usable_resources
from apportion.review.risks.wording import blame_pool

_NOMINAL_QUOTA = "spec.resourceGroups[].flavors[].resources[].nominalQuota"
JUDGED: dict[kinds.Kind, tuple[str, ...]] = {
    kinds.CLUSTER_QUEUE: ("spec.stopPolicy", _NOMINAL_QUOTA),
    kinds.COHORT: (_NOMINAL_QUOTA,),
    kinds.LOCAL_QUEUE: ("spec.stopPolicy",),
}


def scheduler_changed(comparison: Comparison) -> Iterator[Finding]:
    """Another system admits the jobs."""
    old, new = comparison.old.scheduler_name, comparison.new.scheduler_name
    if old and new and old != new:
        made = (made for made in comparison.created if systems.of_group(made.group) is systems.named(new))
        subject = next(made, None) or next(iter(comparison.created), None)
        location = comparison.new.locate("scheduler")
        if location is None and subject:
            location = subject.origin.locate(())
        message = f"the scheduler changes from {old} to {new}, and no queued or running job moves with it"
        hint = "hold every queue in an earlier change and let the jobs finish, or start a new environment"
        yield rules.SCHEDULER_CHANGED.at(location, message, hint)


def stopped(comparison: Comparison) -> Iterator[Finding]:
    """A ClusterQueue or LocalQueue gets a `stopPolicy`."""
    pairs = [(old.manifest, new.manifest) for old, new in comparison.queues]
    pairs += [(update.old, update.new) for update in comparison.updates_of(kinds.LOCAL_QUEUE)]
    path = ("spec", "stopPolicy")
    for old, new in pairs:
        before, after = dig(old.data, *path), dig(new.data, *path)
        if after == "HoldAndDrain" and before != "HoldAndDrain":
            hint = "use `stopPolicy: Hold`, which lets running jobs finish"
            yield rules.WORK_EVICTED.on(
                new, path, f"HoldAndDrain evicts every running job of {new.ref}", hint
            )
        elif after == "Hold" and before not in ("Hold", "HoldAndDrain"):
            hint = "tell its users, and remove stopPolicy to let them in again"
            yield rules.QUEUE_HELD.on(new, path, f"{new.ref} is held, and admits no more jobs", hint)


def queues_deleted(comparison: Comparison) -> Iterator[Finding]:
    """A ClusterQueue or LocalQueue is deleted while it still admits jobs."""
    old = comparison.old
    gone = {name for name, queue in old.queues.items() if comparison.is_pruned(queue.manifest)}
    for name in sorted(gone):
        queue = old.queues[name]
        if not queue.stopped and any(usable_resources(comparison, queue, flavor) for flavor in queue.quotas):
            message = (
                f"queue {name} is deleted while it admits jobs; running and waiting ones lose their queue"
            )
            hint = "first set `stopPolicy: Hold`, or its quota and borrowing to 0; delete it once empty"
            yield rules.WORK_ORPHANED.on(queue.manifest, (), message, hint)
    for local in old.local_queues.values():
        if local.queue not in gone and not local.stopped and comparison.is_pruned(local.manifest):
            message = f"{local.manifest.ref} is deleted, so the jobs that name it are not admitted again"
            hint = "keep it until its jobs have finished and their templates name another"
            yield rules.QUEUE_HELD.on(local.manifest, (), message, hint)


def quota_lost(comparison: Comparison) -> Iterator[Finding]:
    """A queue or cohort loses a line of quota on a flavor, or has less nominal quota there."""
    for old, new in comparison.holders:
        subject = new.manifest or old.manifest
        assert subject  # their specs differ, so one of them is an object
        for flavor, before in old.quotas.items():
            if before != new.quotas.get(flavor, NO_QUOTA):
                yield from _lines_dropped(comparison, subject, old, new, flavor)
                yield from _guarantee_shrinks(comparison, subject, old, new, flavor)


def _lines_dropped(
    comparison: Comparison, subject: Manifest, old: Holder, new: Holder, flavor: str
) -> Iterator[Finding]:
    after = new.quotas.get(flavor, NO_QUOTA)
    if dropped := [name for name in usable_resources(comparison, old, flavor) if name not in after]:
        what = f"its quota of {listing(dropped)} on" if after else "all its quota on"
        message = f"{new.title} loses {what} pool {flavor}, where its jobs may still run"
        hint = "first set quota and borrowing to 0 (`state: draining`), and let them finish"
        yield rules.QUOTA_NOT_DRAINED.on(subject, new.path(flavor), message, hint)


def _guarantee_shrinks(
    comparison: Comparison, subject: Manifest, old: Holder, new: Holder, flavor: str
) -> Iterator[Finding]:
    """At most one finding. Where GPUs shrink, CPU and memory follow from them, and are not named."""
    before = {name: quota.nominal for name, quota in old.quotas[flavor].items()}
    after = {name: quota.nominal for name, quota in new.quotas.get(flavor, NO_QUOTA).items()}
    shrunk = [name for name in before if after.get(name, 0) < before[name] and comparison.is_metered(name)]
    if not shrunk:
        return
    if any(map(is_gpu, shrunk)):
        shrunk = [name for name in shrunk if name not in ("cpu", "memory")]
    shrunk.sort(key=gpus_first)
    falls = listing(_fall(name, before[name], after.get(name, 0)) for name in shrunk)
    message = f"the guarantee of {new.title} on pool {flavor} shrinks {falls}"
    hint = "agree it with the owners: jobs above the new amount wait, or can be preempted"
    finding = rules.GUARANTEE_SHRINKS.on(subject, new.path(flavor, shrunk[0]), message, hint)
    yield blame_pool(finding, comparison, flavor)


def _fall(resource: str, was: int, now: int) -> str:
    if show(resource, was) == show(resource, now):  # they round to the same text
        return f"by {show(resource, was - now)} {resource}"
    return f"from {show(resource, was)} to {show(resource, now)} {resource}"


def flavor_order(comparison: Comparison) -> Iterator[Finding]:
    """A queue tries its flavors in another order, or tries a new one before an old one."""
    for old, new in comparison.queues:
        for before in old.groups:
            for group in new.groups:
                kept = [flavor for flavor in before.flavors if flavor in group.flavors]
                if group.flavors[: len(kept)] != kept:
                    orders = (
                        listing(flavors, "then", most=16) for flavors in (group.flavors, before.flavors)
                    )
                    message = "{} now tries {}, where it tried {}".format(new.title, *orders)
                    hint = "if new jobs should land where they did, keep the order and put new pools last"
                    yield rules.FLAVOR_ORDER_CHANGED.on(
                        new.manifest, new.path(group.flavors[0]), message, hint
                    )

"""Changes that remove, replace, empty or disturb nodes."""

from collections.abc import Iterator

from apportion.cluster.pools import Pool
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import gpus_first, show
from apportion.kube.selectors import meets
from apportion.kube.taints import repelling, spell_taint
from apportion.kube.words import listing, plural
from apportion.review import rules
from apportion.review.comparison import Comparison, Update
from apportion.review.risks.bootstrap import keeps_live_target
from apportion.review.wording import named, size_of

_DRAIN_FIRST = (
    "lower the quota on it in an earlier change (or set `state: draining`), and let the jobs finish"
)
_DRAINED = "it is draining already: see that its last jobs have finished"
_NEW_POOL = "add a pool under a new name, and retire this one with `state: draining`"
_TAINTS: dict[tuple[str, str], FieldPath] = {
    kinds.COREWEAVE_NODE_POOL: ("spec", "nodeTaints"),
    kinds.NODE: ("spec", "taints"),
}


def fewer_nodes(comparison: Comparison) -> Iterator[Finding]:
    for old, new in comparison.pools():
        yield from _shrinking(comparison, old, new)
    for node in comparison.deleted:
        if node.type == kinds.NODE:
            message = f"node {node.name} is no longer among the inputs"
            yield rules.NODES_REMOVED.on(node, (), message, "drain it before it goes", severity="warning")


def _shrinking(comparison: Comparison, old: Pool, new: Pool) -> Iterator[Finding]:
    assert old.manifest and new.manifest
    path = new.size_at[1] if new.size_at and new.size_at[0] is new.manifest.origin else ("spec",)
    before, after = (dig(pool.manifest.data, "spec", "targetNodes") for pool in (old, new) if pool.manifest)
    if new.provider == "karpenter" and new.min_nodes is not None:
        lower = [name for name, limit in new.limits.items() if limit < old.limits.get(name, limit)]
        if resource := min(lower, key=gpus_first, default=None):
            amounts = f"from {show(resource, old.limits[resource])} to {show(resource, new.limits[resource])}"
            message = (
                f"the limit of pool {new.name} falls {amounts} {resource}; nodes above it are not replaced"
            )
            hint = "Karpenter removes none for this: delete the spare NodeClaims once they are idle"
            yield rules.NODES_REMOVED.on(new.manifest, path, message, hint, severity="warning")
    elif old.nodes is not None and new.nodes is not None and new.nodes < old.nodes:
        was, now = ("" if pool.min_nodes is None else "at most " for pool in (old, new))
        message = f"pool {new.name} shrinks from {was}{old.nodes:,} to {now}{plural(new.nodes, 'node')}"
        yield rules.NODES_REMOVED.on(new.manifest, path, message, _DRAINED if old.draining else _DRAIN_FIRST)
    elif (
        None not in (before, after) and after < before and not keeps_live_target(comparison.old, old.manifest)
    ):
        message = f"applying pool {new.name} sets its target from {before:,} to {plural(after, 'node')}"
        hint = "keep the minimum at today's size until the live pool is autoscaled and its target ignored"
        yield rules.NODES_REMOVED.on(new.manifest, ("spec", "targetNodes"), message, hint)


def coreweave_replacements(comparison: Comparison) -> Iterator[Finding]:
    for update, pool in _pools_with_nodes(comparison, kinds.COREWEAVE_NODE_POOL):
        for change in update.under("spec.instanceType", "spec.computeClass")[:1]:
            message = f"pool {pool.name} must be deleted and made anew{size_of(pool)}, as {named([change])}"
            yield rules.NODES_REPLACED.on(update.new, tuple(change.field.split(".")), message, _NEW_POOL)
        if changes := update.under("spec.image", "spec.gpu"):
            message = f"pool {pool.name} needs a reconfigure reboot, as {named(changes)}"
            hint = "reboot its nodes when they are idle; until then the pool runs two configurations"
            yield rules.NODES_REPLACED.on(update.new, ("spec",), message, hint, severity="warning")


def karpenter_drift(comparison: Comparison) -> Iterator[Finding]:
    """Karpenter hashes the template but for its requirements, which it holds against nodes' labels."""
    for update, pool in _pools_with_nodes(comparison, kinds.KARPENTER_NODE_POOL):
        listed = update.under("spec.template.spec.requirements")
        if hashed := [change for change in update.under("spec.template") if change not in listed]:
            yield _drift(pool, update.new, update.new, ("spec", "template"), named(hashed))
        elif keys := _narrowed(pool, dig(update.new.data, "spec", "template", "spec", "requirements") or []):
            path = ("spec", "template", "spec", "requirements")
            reason = f"it allows less of {listing(keys)}"
            yield _drift(pool, update.new, update.new, path, reason, "the nodes that no longer qualify")
    classes: dict[tuple[str, ...], Update] = {
        (update.new.group, update.new.kind, update.new.name): update
        for update in comparison.updated
        if update.under("spec")
    }
    for pool in comparison.old.pools if classes else ():
        now = comparison.new.objects.get(kinds.KARPENTER_NODE_POOL, pool.name)
        reference = dig(now.data, "spec", "template", "spec", "nodeClassRef") if now else None
        used = classes.get(tuple(dig(reference, key) for key in ("group", "kind", "name")))
        if now and used and pool.provider == "karpenter" and pool.nodes != 0:
            yield _drift(pool, now, used.new, ("spec",), f"{named(used.under('spec'))} in {used.new.ref}")


def _drift(
    pool: Pool, now: Manifest, subject: Manifest, path: FieldPath, reason: str, which: str = "every node"
) -> Finding:
    budgets = dig(now.data, "spec", "disruption", "budgets") or ()
    if any(_holds_drift(budget) for budget in budgets):
        message = f"{which} of pool {pool.name} will count as drifted, as {reason}"
        hint = "a disruption budget of 0 holds the replacement back; lift it when the nodes are idle"
        return rules.NODES_REPLACED.on(subject, path, message, hint, severity="warning")
    message = f"Karpenter drains and replaces {which} of pool {pool.name}{size_of(pool)}, as {reason}"
    hint = f'{_NEW_POOL}; or hold it back with the disruption budget {{nodes: "0", reasons: [Drifted]}}'
    return rules.NODES_REPLACED.on(subject, path, message, hint)


def _holds_drift(budget: Json) -> bool:
    is_zero = budget.get("nodes") in ("0", "0%")
    return is_zero and "schedule" not in budget and "Drifted" in (budget.get("reasons") or ["Drifted"])


def _narrowed(pool: Pool, requirements: list[Json]) -> list[str]:
    """The labels of which an existing node may have a value that the new requirements rule out."""
    return sorted({wanted["key"] for wanted in requirements if not _still_meets(pool, wanted)})


def _still_meets(pool: Pool, wanted: Json) -> bool:
    if pool.meets(wanted):
        return True
    key, operator, values = wanted["key"], wanted["operator"], wanted.get("values") or []
    for had in pool.choices:
        if had["key"] == key and had["operator"] == operator:
            before = had.get("values") or []
            if operator == "NotIn" and set(values) <= set(before):
                return True
            is_bound = operator in ("Gt", "Gte", "Lt", "Lte") and before
            if before == values or (is_bound and meets({key: before[0]}, wanted)):
                return True
    return False


def _pools_with_nodes(comparison: Comparison, kind: kinds.Kind) -> Iterator[tuple[Update, Pool]]:
    updates = {update.old.identity: update for update in comparison.updates_of(kind)}
    for pool in comparison.old.pools if updates else ():
        if pool.manifest and pool.manifest.identity in updates and pool.nodes != 0:
            yield updates[pool.manifest.identity], pool


def evicting_taints(comparison: Comparison) -> Iterator[Finding]:
    """CoreWeave puts a new taint on the nodes that exist. Karpenter replaces them instead."""
    for update in comparison.updates_of(kinds.COREWEAVE_NODE_POOL, kinds.NODE):
        path = _TAINTS[update.new.type]
        had = {spell_taint(taint) for taint in dig(update.old.data, *path) or () if taint.get("key")}
        for index, taint in enumerate(dig(update.new.data, *path) or ()):
            is_new = taint.get("key") and taint.get("effect") == "NoExecute" and spell_taint(taint) not in had
            if is_new and _evicts(comparison, update.old, taint):
                message = f"the new taint {spell_taint(taint)} evicts the pods on {update.new.ref}"
                hint = "use NoSchedule, which leaves running pods alone"
                yield rules.WORK_EVICTED.on(update.new, (*path, index), message, hint)


def _evicts(comparison: Comparison, nodes: Manifest, taint: Json) -> bool:
    """Unless there are no nodes, or every flavor on them has been giving its jobs the toleration."""
    cluster = comparison.old
    pools = [pool for pool in cluster.pools if any(one.manifest is nodes for one in (pool, *pool.members))]
    flavors = [
        cluster.flavors[name] for name, supply in cluster.supply.items() if set(pools) & {*supply.pools}
    ]
    tolerated = flavors and not any(repelling([taint], flavor.tolerations) for flavor in flavors)
    return not tolerated and any(pool.nodes != 0 for pool in pools)


def daemons_restart(comparison: Comparison) -> Iterator[Finding]:
    for update in comparison.updates_of(kinds.DAEMON_SET, kinds.IAA_DEVICE_PLUGIN, kinds.DSA_DEVICE_PLUGIN):
        path = ("spec", "template") if update.new.type == kinds.DAEMON_SET else ("spec",)
        changes = update.under(".".join(path))
        if changes and dig(update.new.data, "spec", "updateStrategy", "type") != "OnDelete":
            message = f"{update.new.ref} restarts on every node, as {named(changes)}"
            hint = "merge at a quiet time, and watch the first nodes come back with their devices"
            yield rules.DAEMONSET_RESTARTS.on(update.new, path, message, hint)

"""Every name that one part of a spec gives to another, and whether it exists."""

from collections.abc import Iterator

from apportion.kube.fields import FieldPath, Json
from apportion.spec import model, rules
from apportion.spec.shares import holders
from apportion.spec.values import Values

Reference = tuple[FieldPath, str, str | None]  # where it stands, the section that must have it, and the name

_SINGULAR = {"pools": "pool", "cohorts": "cohort", "topologies": "topology", "priorities": "priority"}


def check_references(spec: model.Spec, written: Json, values: Values) -> None:
    """`written` is the merged data, which still has the entries that did not fit the model."""
    references = list(_references(spec))
    for path, section, name in references:
        declared = written.get(section, {})
        if name is not None and isinstance(declared, dict):
            values.defined(path, _SINGULAR[section], name, declared)
    used = {name for _, section, name in references if name and section == "pools"}
    for name in spec.pools:
        if name not in used and _only_amends(written["pools"][name]):
            message = f"nothing describes or uses pool {name}"
            values.report(
                rules.NO_EFFECT, ("pools", name, ""), message, values.suggest(name, used, "remove it")
            )
    for (name, section), holder in holders(spec):
        for index, pool in enumerate(holder.order):
            if pool in spec.pools and pool not in holder.quota:
                hint = f"add `{pool}: 0` under quota to let it borrow there, or take it out of `order`"
                values.report(
                    rules.CONFLICT, (section, name, "order", index), f"{name} has no quota on {pool}", hint
                )
        for pool in holder.quota:
            if pool in spec.pools and not spec.pools[pool].flavor:
                path = (section, name, "quota", pool, "")
                values.report(
                    rules.CONFLICT, path, f"pool {pool} has no flavor", "remove its `flavor: false`"
                )


def _only_amends(pool: Json) -> bool:
    """What is left when an overlay mistypes the name of the pool that it means to resize or retire."""
    return bool(pool) and pool.keys() <= {"nodes", "state", "setAside"}


def _references(spec: model.Spec) -> Iterator[Reference]:
    for name, pool in spec.pools.items():
        yield ("pools", name, "topology"), "topologies", pool.topology
    for (name, section), holder in holders(spec):
        for pool_name in holder.quota:
            yield (section, name, "quota", pool_name, ""), "pools", pool_name
        yield from _each((section, name, "order"), "pools", holder.order)
    for name, cohort in spec.cohorts.items():
        yield ("cohorts", name, "parent"), "cohorts", cohort.parent
    for name, queue in spec.queues.items():
        yield ("queues", name, "cohort"), "cohorts", queue.cohort
        yield from _each(("queues", name, "priorities"), "priorities", queue.priorities or [])
        for index, check in enumerate(queue.admission_checks):
            if isinstance(check, model.AdmissionCheck):
                yield from _each(("queues", name, "admissionChecks", index, "pools"), "pools", check.pools)
    for name, device in spec.devices.items():
        yield from _each(("devices", name, "pools"), "pools", device.pools)
    for name, spread in spec.spreads.items():
        for index, subset in enumerate(spread.subsets):
            yield ("spreads", name, "subsets", index, "pool"), "pools", subset.pool
    if spec.scheduler == "armada":
        yield from _armada_references(spec)


def _armada_references(spec: model.Spec) -> Iterator[Reference]:
    for name, priority in spec.priorities.items():
        path = ("priorities", name, "armada")
        yield from _each((*path, "home"), "pools", priority.armada.home)
        for index, away in enumerate(priority.armada.away):
            yield (*path, "away", index, "pool"), "pools", away.pool
            for position, pool in enumerate(away.pools):
                named = pool if isinstance(pool, str) else pool.name
                yield (*path, "away", index, "pools", position, "name"), "pools", named
    for name, queue in spec.queues.items():
        for limited in queue.armada.limits:
            yield ("queues", name, "armada", "limits", limited), "priorities", limited


def _each(path: FieldPath, section: str, names: list[str]) -> Iterator[Reference]:
    return (((*path, index), section, name) for index, name in enumerate(names))

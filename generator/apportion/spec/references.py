"""Checks that every pool, cohort, topology and priority which a spec names is declared in it."""

from collections.abc import Iterator

from apportion.kube.fields import FieldPath, Json
from apportion.spec import model, rules
from apportion.spec.merging import map_at
from apportion.spec.parts import Reference, references_in_list, spec_part
from apportion.spec.quota.holders import holders
from apportion.spec.values import KEY, Values

_SINGULAR = {"pools": "pool", "cohorts": "cohort", "topologies": "topology", "priorities": "priority"}
_RESIZING_KEYS = {"nodes", "state", "setAside"}


def check_references(spec: model.Spec, written: Json, values: Values) -> None:
    """`written` is the merged data, which still has the entries that did not fit the model."""
    used_pools = set()
    for reference in _references(spec):
        section, name = reference.section, reference.name
        declared = written.get(section, {})
        if name is not None and isinstance(declared, dict) and name not in declared:
            hint = f"declare {name} under `{section}`"
            values.defined(reference.path, _SINGULAR[section], name, declared, hint)
        if name and section == "pools":
            used_pools.add(name)
    _check_stray_pools(spec, written, used_pools, values)
    _check_quota_pools(spec, values)
    _check_loans(spec, written, values)


def _check_stray_pools(spec: model.Spec, written: Json, used: set[str], values: Values) -> None:
    """An overlay that mistypes the pool which it means to resize or retire declares a new, unused pool."""
    for name in spec.pools:
        keys = written["pools"][name].keys()
        if name not in used and keys and keys <= _RESIZING_KEYS:
            message = f"nothing describes or uses pool {name}"
            hint = values.suggest(name, used, f"remove `pools.{name}`, or give a queue quota on it")
            values.report(rules.NO_EFFECT, ("pools", name, KEY), message, hint)


def _check_quota_pools(spec: model.Spec, values: Values) -> None:
    """A pool in `order` needs a quota, and a pool with a quota needs a flavor."""
    for key, holder in holders(spec):
        for index, pool in enumerate(holder.order):
            if pool in spec.pools and pool not in holder.quota:
                message = f"{key.name} has no quota on {pool}"
                hint = f"add `{pool}: 0` under quota to let it borrow there, or take it out of `order`"
                values.report(rules.CONFLICT, (*key.path, "order", index), message, hint)
        for pool in holder.quota:
            _check_flavor(spec, pool, (*key.path, "quota", pool, KEY), values)


def _check_flavor(spec: model.Spec, pool: str, path: FieldPath, values: Values) -> None:
    if pool in spec.pools and not spec.pools[pool].flavor:
        hint = f"remove `flavor: false` from `pools.{pool}`"
        values.report(rules.CONFLICT, path, f"pool {pool} has no flavor", hint)


def _check_loans(spec: model.Spec, written: Json, values: Values) -> None:
    """A loan on a pool that is here needs both its parties here."""
    if not spec.loans:
        return
    known = {*map_at(written, "queues"), *spec.cohorts}
    for name, loan in spec.loans.items():
        if loan.pool not in spec.pools or spec.pools[loan.pool].state == "absent":
            continue
        _check_flavor(spec, loan.pool, ("loans", name, "pool"), values)
        for key, party in ("from", loan.lender), ("to", loan.borrower):
            if party not in known:
                fix = f"name a queue of this environment, or remove the loan here with `{name}: null`"
                message, hint = f"there is no queue {party}", values.suggest(party, known, fix)
                values.report(rules.UNDEFINED, ("loans", name, key), message, hint)


def _references(spec: model.Spec) -> Iterator[Reference]:
    for name, pool in spec.pools.items():
        yield Reference(("pools", name, "topology"), "topologies", pool.topology)
    for key, holder in holders(spec):
        for pool_name in holder.quota:
            yield Reference((*key.path, "quota", pool_name, KEY), "pools", pool_name)
        yield from references_in_list((*key.path, "order"), "pools", holder.order)
    for name, cohort in spec.cohorts.items():
        yield Reference(("cohorts", name, "parent"), "cohorts", cohort.parent)
        for pool_name in cohort.budget:
            yield Reference(("cohorts", name, "budget", pool_name, KEY), "pools", pool_name)
    for name, queue in spec.queues.items():
        yield from _queue_references(name, queue)
    for name, device in spec.devices.items():
        yield from references_in_list(("devices", name, "pools"), "pools", device.pools)
    for name, spread in spec.spreads.items():
        for index, subset in enumerate(spread.subsets):
            yield Reference(("spreads", name, "subsets", index, "pool"), "pools", subset.pool)
    yield from spec_part(spec.scheduler).references(spec)


def _queue_references(name: str, queue: model.Queue) -> Iterator[Reference]:
    path = ("queues", name)
    yield Reference((*path, "cohort"), "cohorts", queue.cohort)
    yield from references_in_list((*path, "priorities"), "priorities", queue.priorities or [])
    for index, check in enumerate(queue.admission_checks):
        if isinstance(check, model.AdmissionCheck):
            yield from references_in_list((*path, "admissionChecks", index, "pools"), "pools", check.pools)

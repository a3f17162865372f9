"""Team files, defaults, budgets and loans serve a whole fleet, so each skips the pools that are not here."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Origin
from apportion.spec.merging import map_at
from apportion.spec.values import KEY


class Mention(NamedTuple):
    """A place that names a pool."""

    pool: str
    origin: Origin
    path: FieldPath


def lacking_in_queue(queue: Json, pools: Collection[str], origin: Origin) -> Iterator[Mention]:
    """Each pool that the body of a queue names, and that is not here. The values may have any type."""
    for pool in map_at(queue, "quota"):
        if pool not in pools:
            yield Mention(pool, origin, ("quota", pool, KEY))
    lists: list[FieldPath] = [("order",)] if "order" in queue else []
    if "admissionChecks" in queue:
        lists += (
            ("admissionChecks", index, "pools") for index in range(len(_list_at(queue, "admissionChecks")))
        )
    for path in lists:
        for index, pool in enumerate(_list_at(queue, *path)):
            if isinstance(pool, str) and pool not in pools:
                yield Mention(pool, origin, (*path, index))


def pools_in_budgets_and_loans(spec: Json, origin: Origin) -> Iterator[Mention]:
    for name in map_at(spec, "cohorts"):
        for pool in map_at(spec, "cohorts", name, "budget"):
            yield Mention(pool, origin, ("cohorts", name, "budget", pool, KEY))
    for name in map_at(spec, "loans"):
        if isinstance(pool := dig(spec, "loans", name, "pool"), str):
            yield Mention(pool, origin, ("loans", name, "pool"))


def skip_in_queue(queue: Json, pools: Collection[str], is_own: Callable[..., bool]) -> None:
    """Take the lacking pools out of a queue, but not from the keys that its own entry sets (`is_own`)."""

    def is_here(pool: Any) -> bool:
        return not isinstance(pool, str) or pool in pools

    if quotas := map_at(queue, "quota"):
        queue["quota"] = {
            pool: quota for pool, quota in quotas.items() if is_here(pool) or is_own("quota", pool)
        }
        if not queue["quota"]:
            del queue["quota"]
    if (order := _list_at(queue, "order")) and not is_own("order"):
        queue["order"] = list(filter(is_here, order))
    if (checks := _list_at(queue, "admissionChecks")) and not is_own("admissionChecks"):
        queue["admissionChecks"] = []
        for check in checks:
            if not (named := _list_at(check, "pools")):
                queue["admissionChecks"].append(check)
            elif here := list(filter(is_here, named)):
                queue["admissionChecks"].append(check | {"pools": here})


def skip_in_budgets_and_loans(spec: Json, mentions: list[Mention]) -> None:
    """Take the budgets and loans that these mentions stand for out of a merged spec."""
    for mention in mentions:
        match mention.path:
            case ("cohorts", cohort, "budget", pool, _):
                del spec["cohorts"][cohort]["budget"][pool]
            case ("loans", loan, "pool"):
                del spec["loans"][loan]


def _list_at(data: Any, *path: str | int) -> list[Any]:
    value = dig(data, *path)
    return value if isinstance(value, list) else []

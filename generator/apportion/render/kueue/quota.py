"""The quota of a queue or cohort as Kueue's `resourceGroups`.

Kueue wants each resource in one group only, and every flavor of a group to list all of the group's resources
(validateResourceGroups in pkg/webhooks/clusterqueue_webhook.go of Kueue 0.19). So pools that have a resource
in common form one group, and a pool gets a quota of zero for the resources that it lacks.
"""

from functools import cached_property
from typing import NamedTuple

from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.memo import by_value
from apportion.kube.quantity import Resources, is_bytes, spell
from apportion.kube.sets import merge_overlapping
from apportion.spec import model
from apportion.spec.environment import Environment
from apportion.spec.quota.shares import Grant, HolderKey
from apportion.spec.values import KEY

# Far more than any job asks for, yet thousands of queues in one cohort still add up within 64 bits.
AMPLE_BYTES, AMPLE_COUNT = "1Pi", "1G"

_KUEUE_KEYS = ("name", "nominalQuota", "borrowingLimit", "lendingLimit")
_SPEC_KEYS: dict[object, str] = {
    "nominalQuota": "nominal",
    "borrowingLimit": "borrow",
    "lendingLimit": "lend",
}


class ResourceQuota(NamedTuple):
    """One resource of one flavor. None stands for no limit."""

    resource: str
    nominal: str
    borrowing_limit: str | None
    lending_limit: str | None


class FlavorLines(list[ResourceQuota]):
    """The quota of one flavor. Holders with equal quota share one, so it never changes."""

    @cached_property
    def resources(self) -> list[Json]:
        """The lines as Kueue spells them."""
        return [
            {key: value for key, value in zip(_KUEUE_KEYS, line, strict=True) if value is not None}
            for line in self
        ]


class Group(NamedTuple):
    resources: list[str]
    flavors: list[tuple[str, FlavorLines]]


class _Layout(NamedTuple):
    """One group before its amounts are known."""

    resources: list[str]
    unmetered_by_pool: dict[str, list[str]]  # its pools, each with the resources that are ample there


def resource_groups(
    environment: Environment, key: HolderKey, holder: model.Holder, parent: str | None
) -> list[Group]:
    """The groups of a queue or cohort, with its pools in order of preference."""
    pools, is_queue = environment.pools, key.section == "queues"
    grants = {pool: environment.grants[pool][key] for pool in (*holder.order, *holder.quota) if pool in pools}
    named = {pool: _resources_of(grant) for pool, grant in grants.items()}
    ample_on = {pool: pools[pool].ample for pool in grants} if is_queue else {}
    groups = []
    for layout in _layouts(named, environment.spec.unmetered if is_queue else [], ample_on):
        flavors = []
        for pool, unmetered in layout.unmetered_by_pool.items():
            if pools[pool].draining:
                flavors.append((pool, _drained(layout.resources, parent)))
            else:
                flavors.append((pool, _lines(grants[pool], layout.resources, unmetered)))
        groups.append(Group(layout.resources, flavors))
    return groups


def _resources_of(grant: Grant) -> list[str]:
    return [*grant.nominal, *(grant.borrow or ()), *(grant.lend or ())]


@by_value
def _layouts(
    named: dict[str, list[str]], unmetered: list[str], ample_on: dict[str, list[str]]
) -> list[_Layout]:
    """Group the resources that each pool's quota names, in the order in which they are first named."""
    in_order = dict.fromkeys(resource for resources in named.values() for resource in resources)
    groups = [[name for name in in_order if name in group] for group in merge_overlapping(named.values())]
    _add_unmetered(groups, unmetered)
    with_quota = {resource for resources in groups for resource in resources}
    layouts = [_Layout(resources, {}) for resources in groups]
    for pool, resources in named.items():
        own = next(layout for layout in layouts if resources[0] in layout.resources)
        also_ample = [name for name in ample_on.get(pool, ()) if name not in with_quota]
        own.resources.extend([name for name in also_ample if not any(name in group for group in groups)])
        own.unmetered_by_pool[pool] = unmetered + also_ample
    return layouts


def _add_unmetered(groups: list[list[str]], unmetered: list[str]) -> None:
    """Put the unmetered resources that no group has into the group with `cpu`, or else the first."""
    if not groups:
        return
    main = next((resources for resources in groups if "cpu" in resources), groups[0])
    for resource in unmetered:
        if not any(resource in resources for resources in groups):
            main.append(resource)


def _drained(resources: list[str], parent: str | None) -> FlavorLines:
    """No quota and no borrowing. Kueue refuses a borrowing limit outside a cohort."""
    borrowing_limit = "0" if parent else None
    return FlavorLines(ResourceQuota(resource, "0", borrowing_limit, None) for resource in resources)


@by_value
def _lines(grant: Grant, resources: list[str], unmetered: list[str]) -> FlavorLines:
    lines = FlavorLines()
    for resource in resources:
        nominal = "0"
        if resource in grant.nominal:
            nominal = spell(resource, grant.nominal[resource])
        elif resource in unmetered:
            nominal = ample(resource)
        lines.append(
            ResourceQuota(resource, nominal, _limit(grant.borrow, resource), _limit(grant.lend, resource))
        )
    return lines


def ample(resource: str) -> str:
    """The quota of an unmetered resource."""
    return AMPLE_BYTES if is_bytes(resource) else AMPLE_COUNT


def _limit(limits: Resources | None, resource: str) -> str | None:
    """A borrowing or lending limit. Empty `limits` come from a plain 0, which holds for every resource."""
    if limits == {}:
        return "0"
    if limits is None or resource not in limits:
        return None
    return spell(resource, limits[resource])


def quota_key(data: Json, path: FieldPath) -> FieldPath:
    """The key of a queue or cohort behind a field under `spec.resourceGroups`."""
    match path:
        case ("spec", "resourceGroups", group, "flavors", index, *within_flavor):
            flavor = dig(data, "spec", "resourceGroups", group, "flavors", index)
        case _:
            return ("quota", KEY)
    pool = dig(flavor, "name")
    if pool is None:
        return ("quota", KEY)
    match within_flavor:
        case ["resources", index, *_] if resource := dig(flavor, "resources", index, "name"):
            return ("quota", pool, _SPEC_KEYS.get(path[-1], "nominal"), resource)
    return ("quota", pool, KEY)

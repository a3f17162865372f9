"""Checks that the shares of a pool stay within their budgets, and above their `atLeast`."""

from collections.abc import Iterator

from apportion.kube.documents import to_flow
from apportion.kube.findings import Finding, Origin
from apportion.kube.quantity import UNIT, Quantity, Resources, is_gpu, spell
from apportion.kube.words import listing
from apportion.spec import rules
from apportion.spec.quota.division import Division
from apportion.spec.quota.holders import HolderKey, budget_key
from apportion.spec.quota.shares import Shares

_MOST_LINES = 40  # that one finding lists


def spell_amount(resource: str, amount: Quantity) -> str:
    """Such as `16 nvidia.com/gpu`."""
    return f"{spell(resource, amount)} {resource}"


def shortfall(needed: Resources, available: Resources) -> Resources:
    """By how much each resource falls short, with GPUs first, since a message leads with those."""
    lacking = {resource: amount - available.get(resource, 0) for resource, amount in needed.items()}
    in_order = sorted(lacking, key=lambda resource: not is_gpu(resource))
    return {resource: lacking[resource] for resource in in_order if lacking[resource] > 0}


def as_extent(resources: Resources) -> dict[str, float]:
    return {resource: amount / UNIT for resource, amount in resources.items()}


def over_budget(shares: Shares, origin: Origin) -> Iterator[Finding]:
    """A finding for each budget that its members exceed, and for budgets that exceed the pool."""
    for cohort, division in shares.divisions.items():
        if cohort is None and not (shares.pool.offer and len(shares.divisions) > 1):
            continue  # with no budgets, `quota-over-capacity` answers for the pool
        total: Resources = {}
        for share in division.fixed.values():
            for resource, amount in share.items():
                total[resource] = total.get(resource, 0) + amount
        limited = {name: amount for name, amount in total.items() if _is_limited(name, division)}
        if excess := shortfall(limited, division.whole):
            yield _over_budget(shares, cohort, excess, origin)


def _is_limited(resource: str, division: Division) -> bool:
    """A budget allows none of a resource that it does not name. A pool says nothing of one that it lacks."""
    if division.budget is None:
        return resource in division.whole and resource not in division.unmetered
    return resource in division.budget or resource not in division.unmetered


def _over_budget(shares: Shares, cohort: str | None, excess: Resources, origin: Origin) -> Finding:
    pool, division = shares.pool.name, shares.divisions[cohort]
    resource, *others = excess
    allowed = division.whole.get(resource, 0)
    total, limit = spell_amount(resource, allowed + excess[resource]), spell(resource, allowed)
    parts = {key: share[resource] for key, share in division.fixed.items() if share.get(resource)}
    hint = f"take {spell_amount(resource, excess[resource])} from these lines, or raise "
    if cohort is None:
        blamed = [key for key in division.shares if key.is_budget][-1]
        message = f"the budgets and quotas on pool {pool} add up to {total}, and the pool offers {limit}"
        hint += f"`pools.{pool}.nodes`"
    else:
        blamed = budget_key(cohort)
        message = f"{cohort} guarantees {total} on pool {pool}, and its budget is {limit}"
        hint += f"`cohorts.{cohort}.budget.{pool}`"
    largest_first = sorted(parts, key=lambda key: (-parts[key], key))
    notes = [_line(shares, key, resource, origin) for key in largest_first[:_MOST_LINES]]
    if more := largest_first[_MOST_LINES:]:
        notes.append(f"{len(more):,} more have {spell(resource, sum(parts[key] for key in more))} together")
    if others:
        notes.append(f"it is also over in {listing(others)}")
    location = origin.locate(blamed.amount_path(pool))
    about = (pool, cohort or "")
    return rules.OVER_BUDGET.at(location, message, hint, notes=notes, about=about, extent=as_extent(excess))


def _line(shares: Shares, key: HolderKey, resource: str, origin: Origin) -> str:
    share = shares.shares[key]
    written = share.written if isinstance(share.written, str) else to_flow(share.written)
    location = origin.locate(key.amount_path(shares.pool.name))
    return f"{key.title} has {spell(resource, share.resources[resource])}, as `{written}` at {location}"


def below_minimum(shares: Shares, origin: Origin) -> Iterator[Finding]:
    """A finding for each share that is smaller than its `atLeast`."""
    pool = shares.pool.name
    for key, grant in shares.grants.items():
        if not grant.at_least:
            continue
        share = shares.shares[key]
        lacking = shortfall(grant.at_least, share.resources)
        if not lacking:
            continue
        resource = next(iter(lacking))
        has = spell_amount(resource, share.resources.get(resource, 0))
        needs = spell(resource, grant.at_least[resource])
        whole = f"{share.within}'s budget" if share.within else "the pool"
        yield rules.BELOW_MINIMUM.at(
            origin.locate((*key.path, "quota", pool, "atLeast")),
            f"{key.title} gets {has} on pool {pool}, and must have at least {needs}",
            f"give it {spell_amount(resource, lacking[resource])} more of {whole}, or lower `atLeast`",
            notes=[f"its share is set at {origin.locate(key.amount_path(pool))}"],
            about=(pool, *key),
            extent=as_extent(lacking),
        )

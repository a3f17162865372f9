"""The README of out/NAME/, which tells a team who gets what.

It is drawn from the rendered manifests and not from the spec, so it shows what patches did. This module
prepares the variables of templates/environment/README.md.j2.

Two requests for quota must merge in Git. So no line depends on the quota of several queues, and a line
with just the queue's name stands between the figures of two queues. `report` has the sums.
"""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from apportion import systems
from apportion.cluster.hierarchy import depth_first
from apportion.cluster.multikueue import worker_connections
from apportion.cluster.pools import Pool
from apportion.cluster.queues import FlavorQuota, Holder, Queue
from apportion.cluster.view import Cluster
from apportion.kube.kueue_values import PATCH_FILE
from apportion.kube.memo import by_value
from apportion.kube.quantity import Quantity, Resources, gpus_first, show
from apportion.kube.taints import spell_taint
from apportion.render.builder import BOOTSTRAP, Builder
from apportion.render.markup import node_range
from apportion.render.summaries import (
    PriorityClass,
    SchedulerSummary,
    percent,
    scheduler_summary,
    spread_summaries,
)

_MOST_DRAWN = 80  # with more boxes than this a picture tells nothing, so it leaves out the queues
_WHOLE_GPUS = ("nvidia.com/gpu", "amd.com/gpu")


def readme(builder: Builder, cluster: Cluster) -> str:
    tree = list(depth_first(cluster))
    variables: dict[str, Any] = {
        "scheduler": builder.spec.scheduler,
        "sync": builder.spec.sync and builder.spec.sync.tool,
        "health_patch": any(path.startswith(f"{BOOTSTRAP}/") for path in builder.files),
        "kueue_values": PATCH_FILE in builder.files,
        "pools": [_pool_row(cluster, pool) for pool in cluster.pools],
        "tree": [_branch(cluster, holder, depth) for holder, depth in tree],
        "picture": _picture([holder for holder, _ in tree]),
        "spreads": spread_summaries(cluster),
        "workers": worker_connections(cluster),
    }
    # Each scheduler has a variable of its own name, which is None unless it has a summary.
    variables |= dict.fromkeys(system.name for system in systems.with_role("scheduler"))
    summary = scheduler_summary(cluster)
    if summary and summary.classes:
        variables[summary.name] = _scheduler_section(builder, summary)
    return builder.text("environment/README.md.j2", variables)


def _metered(resources: Iterable[str], unmetered: list[str]) -> list[str]:
    return sorted((name for name in resources if name not in unmetered), key=gpus_first)


def _amount(resource: str, amount: Quantity) -> str:
    unit = "GPUs" if resource in _WHOLE_GPUS else resource
    return f"{show(resource, amount)} {unit}"


def _amounts(resources: Resources) -> str:
    return ", ".join(_amount(resource, amount) for resource, amount in resources.items() if amount) or "0"


def _pool_row(cluster: Cluster, pool: Pool) -> dict[str, str]:
    """What is set aside is given in the pool's main resource only."""
    resources = _metered(pool.allocatable, cluster.context.unmetered)
    main = resources[:1]
    row = {
        "name": pool.name,
        "nodes": node_range(pool.min_nodes, pool.nodes),
        "node": "unknown",
        "taints": ", ".join(map(spell_taint, pool.taints)),
        "set_aside": "",
    }
    if pool.draining:
        row["name"] += f" ({pool.state})"
    if resources:
        row["node"] = _amounts({resource: pool.allocatable[resource] for resource in resources})
    if pool.set_aside:
        row["set_aside"] = _amounts({resource: pool.set_aside.get(resource, 0) for resource in main})
    return row


class _Branch(Struct):
    """A queue or cohort of the tree."""

    indent: str
    name: str
    is_queue: bool
    owner: str | None
    quotas: list[tuple[str, str]]  # each pool, with the holder's own quota there in words


def _branch(cluster: Cluster, holder: Holder, depth: int) -> _Branch:
    context, is_queue = cluster.context, isinstance(holder, Queue)
    facts = (context.queues if is_queue else context.cohorts).get(holder.name)
    quotas = [(flavor, _quota(quota, context.unmetered)) for flavor, quota in holder.quotas.items()]
    return _Branch("  " * depth, holder.name, is_queue, facts.owner if facts else None, quotas)


@by_value
def _quota(quotas: FlavorQuota, unmetered: list[str]) -> str:
    """The guarantee, and the borrowing limit in the pool's main resource."""
    resources = _metered(quotas, unmetered)
    text = _amounts({resource: quotas[resource].nominal for resource in resources})
    for resource in resources:
        if limit := quotas[resource].borrow:
            return f"{text}; may borrow {_amount(resource, limit)}"
    if resources and all(quotas[resource].borrow == 0 for resource in resources):
        return f"{text}; may not borrow"
    return text


def _picture(holders: list[Holder]) -> dict[str, Any] | None:
    """The numbered boxes and the edges of a flowchart of the cohorts and their members."""
    drawn = [holder for holder in holders if holder.parent or not isinstance(holder, Queue)]
    if len(drawn) > _MOST_DRAWN:
        drawn = [holder for holder in drawn if not isinstance(holder, Queue)]
    if not 1 < len(drawn) <= _MOST_DRAWN:
        return None
    cohorts = {holder.name: index for index, holder in enumerate(drawn) if not isinstance(holder, Queue)}
    return {
        "holders": [(index, holder.name, isinstance(holder, Queue)) for index, holder in enumerate(drawn)],
        "members": [(cohorts[holder.parent], index) for index, holder in enumerate(drawn) if holder.parent],
    }


def _scheduler_section(builder: Builder, summary: SchedulerSummary) -> dict[str, Any]:
    # The scheduler's own classes have no field for a description, so only the README can carry one.
    descriptions = [
        (name, " ".join(priority.description.split()))
        for name, priority in builder.spec.priorities.items()
        if priority.description
    ]
    return {
        "classes": [_class_row(found) for found in summary.classes if found.allowed],
        "shares": sorted((share.queue, f"{share.factor:g}") for share in summary.shares),
        "descriptions": descriptions,
    }


def _class_row(found: PriorityClass) -> dict[str, Any]:
    return {
        "name": found.name,
        "priority": found.priority,
        "preemptible": found.preemptible,
        "limits": [(resource, percent(limit)) for resource, limit in found.limits.items() if limit < 1],
        "away": [([pool.name for pool in away.pools], away.priority) for away in found.away],
    }

"""Quota that is written in the wrong unit, such as `4` for a resource that is counted in bytes."""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.cluster.queues import FlavorQuota, Holder, Queue
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding
from apportion.kube.memo import per_object
from apportion.kube.quantity import UNIT, Quantity, is_bytes, is_gpu, parse, show

_MEBIBYTE, _GIBIBYTE = parse("1Mi"), parse("1Gi")
_BINARY_SUFFIXES = ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei")


def wrong_units(cluster: Cluster) -> Iterator[Finding]:
    """Judge each nominal quota by its resource's unit, and by what others hold of that resource."""
    for holder in cluster.holders:
        for flavor, quotas in holder.quotas.items():
            for resource, written in _odd_amounts(quotas):
                if _is_counted(resource):
                    fault = _not_a_count(cluster, flavor, resource, written, quotas[resource].nominal)
                else:
                    fault = _too_few_bytes(cluster, holder, flavor, resource)
                if fault and holder.manifest:
                    message = f"{holder.title} has {written} {resource} in flavor {flavor}, {fault[0]}"
                    path = holder.path(flavor, resource)
                    yield rules.QUOTA_UNIT.on(
                        holder.manifest, path, message, fault[1], about=(flavor, resource)
                    )


@per_object
def _odd_amounts(quotas: FlavorQuota) -> list[tuple[str, str]]:
    """Each resource whose nominal quota does not look like an amount of it, with that quota as written."""
    odd = []
    for line in quotas.lines:
        resource, written = line["name"], str(line["nominalQuota"])
        amount = quotas[resource].nominal
        if _is_counted(resource):
            is_odd = _is_part_of_a_gpu(resource, amount) or written.endswith(_BINARY_SUFFIXES)
        else:
            is_odd = amount < _MEBIBYTE
        if amount and is_odd:
            odd.append((resource, written))
    return odd


def _is_counted(resource: str) -> bool:
    return resource == "cpu" or is_gpu(resource)


def _is_part_of_a_gpu(resource: str, amount: Quantity) -> bool:
    return amount < UNIT and is_gpu(resource)


@per_object
def _largest_in_bytes(cluster: Cluster) -> dict[str, tuple[Holder, str]]:
    """For each resource, a holder that has gibibytes of it, and its quota as written."""
    return {
        line["name"]: (holder, written)
        for holder in cluster.holders
        for quotas in holder.quotas.values()
        for line in quotas.lines
        if (written := str(line["nominalQuota"])).endswith(_BINARY_SUFFIXES) and parse(written) >= _GIBIBYTE
    }


def _not_a_count(
    cluster: Cluster, flavor: str, resource: str, written: str, amount: Quantity
) -> tuple[str, str] | None:
    if _is_part_of_a_gpu(resource, amount):
        return (
            "and a pod can request only whole ones",
            "write a whole number of GPUs or of slices",
        )
    supply = cluster.supply.get(flavor)
    if supply and supply.offered(resource) is not None:
        return None  # quota-over-capacity reports it
    return f"which is {show(resource, amount)} of them", f"write a count, such as {written[:-2]}"


def _too_few_bytes(cluster: Cluster, holder: Holder, flavor: str, resource: str) -> tuple[str, str] | None:
    amount, other = holder.quotas[flavor][resource].nominal, _largest_in_bytes(cluster).get(resource)
    # A vendor may count its devices' memory in MiB or GiB, so there only another holder's unit tells.
    is_in_bytes = other or (is_bytes(resource) and "/" not in resource)
    if not is_in_bytes:
        return None
    is_beside_gpus = resource == "memory" and any(map(is_gpu, holder.quotas[flavor]))
    if (
        is_beside_gpus
        and isinstance(holder, Queue)
        and cluster.quota.maximum(holder, flavor, resource) < _MEBIBYTE
    ):
        return None  # gpu-without-cpu reports it
    problem = f"which means {amount / UNIT:,.10g} bytes"
    if other:
        return f"{problem}, where {other[0].title} has {other[1]}", f"write it with a unit, as in {other[1]}"
    return problem, "write it with a unit, as in 256Gi"

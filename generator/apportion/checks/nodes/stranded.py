"""GPU quota that comes with too little CPU or memory to use the nodes behind it."""

from collections.abc import Iterator
from functools import cache

from apportion.checks import rules
from apportion.checks.kueue.queues import SMALLEST_USEFUL
from apportion.cluster.pools import Pool
from apportion.cluster.queues import FlavorQuota
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding
from apportion.kube.memo import per_object
from apportion.kube.quantity import UNIT, Quantity, is_gpu, parse, show

_SMALLEST_SHARE = 16  # less than a sixteenth of what a node has for each GPU is taken for a slip
_ENOUGH_FOR_A_GPU = {"cpu": UNIT, "memory": parse("4Gi")}  # unless it is this much


def starved_gpus(cluster: Cluster) -> Iterator[Finding]:
    """A queue that runs out of CPU or memory long before it runs out of GPUs leaves its nodes idle."""
    # Nodes of one size tell the same, and a dump may hold thousands.
    sizes = {
        flavor: {frozenset(pool.allocatable.items()): pool for pool in supply.pools}.values()
        for flavor, supply in cluster.supply.items()
    }
    offered = cache(lambda flavor, gpu: cluster.supply[flavor].offered(gpu))
    for queue in cluster.queues.values():
        for flavor, quotas in queue.quotas.items():
            for gpu, resource, enough in _scant_resources(quotas):
                pools, gpus = sizes.get(flavor), quotas[gpu].nominal
                if not pools or gpus > (offered(flavor, gpu) or 0):
                    break  # more GPUs than the nodes are known to have stand for no limit, or are reported
                usable = cluster.quota.maximum(queue, flavor, resource)
                beside = min(_beside_gpus(pool, resource, gpu, gpus) for pool in pools)
                needed = min(beside // _SMALLEST_SHARE, enough)
                # Less than the smallest useful quota is for gpu-without-cpu or quota-unit to report.
                if SMALLEST_USEFUL[resource] <= usable < needed:
                    message = (
                        f"{queue.title} can use {show(resource, usable)} {resource} with its "
                        f"{show(gpu, gpus)} {gpu} in flavor {flavor}, where the nodes have "
                        f"{show(resource, beside)} for that many"
                    )
                    hint = f"raise its {resource} towards {show(resource, beside)}, or its GPUs stay idle"
                    path = queue.path(flavor, resource)
                    yield rules.STRANDED_CAPACITY.on(queue.manifest, path, message, hint, about=(flavor,))
                    break


@per_object
def _scant_resources(quotas: FlavorQuota) -> list[tuple[str, str, Quantity]]:
    """The GPU resource, each resource that may be too scant for those GPUs, and what surely is enough."""
    gpu = next((name for name, quota in quotas.items() if quota.nominal and is_gpu(name)), None)
    if not gpu:
        return []
    scant = []
    for resource, for_one in _ENOUGH_FOR_A_GPU.items():
        enough = for_one * quotas[gpu].nominal // UNIT
        if resource in quotas and quotas[resource].nominal < enough:
            scant.append((gpu, resource, enough))
    return scant


def _beside_gpus(pool: Pool, resource: str, gpu: str, gpus: Quantity) -> Quantity:
    """What a pool's nodes have of a resource for so many GPUs. It is 0 if that is not known."""
    per_node = pool.allocatable.get(gpu)
    if not per_node:
        return 0
    return pool.allocatable.get(resource, 0) * gpus // per_node

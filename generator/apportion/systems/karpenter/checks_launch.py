"""Karpenter pools that can launch no node, none for a flavor or a workload, or too few for their quota.

Follows pkg/controllers/provisioning/scheduling/scheduler.go of Karpenter 1.14, which launches no instance
type that is larger than what is left of any of the pool's limits.
"""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.checks.kueue.flavors import in_use
from apportion.cluster.devices import advertised
from apportion.cluster.fit import Pod, spell_requirement
from apportion.cluster.integrations.reader import JobReader
from apportion.cluster.jobs import has_pods
from apportion.cluster.node_fit import why_none_launches
from apportion.cluster.pools import Pool, node_terms
from apportion.cluster.providers import InstanceType
from apportion.cluster.requests import LimitRanges, pod_requests
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import dig
from apportion.kube.findings import Finding, Severity
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import UNIT, Quantity, show, spell
from apportion.kube.selectors import meets, requirements
from apportion.kube.words import listing
from apportion.systems.karpenter.instance_types import CLOUD_TYPES, VM_OVERHEAD
from apportion.systems.karpenter.kinds import KARPENTER_NODE_POOL
from apportion.systems.karpenter.launches import GPUS, launchable_types, meeting, named_types
from apportion.systems.nvidia.checks_operator import CONFIG_LABEL
from apportion.systems.nvidia.kinds import CLUSTER_POLICY

_REQUIREMENTS = ("spec", "template", "spec", "requirements")


def karpenter_pools(cluster: Cluster) -> Iterator[tuple[Pool, Manifest]]:
    """Each of Karpenter's pools, with its NodePool."""
    for pool in cluster.pools:
        if pool.manifest and pool.manifest.type == KARPENTER_NODE_POOL:
            yield pool, pool.manifest


def impossible_requirements(cluster: Cluster) -> Iterator[Finding]:
    """Requirements that contradict each other, or that no instance type meets together."""
    for pool, manifest in karpenter_pools(cluster):
        if fault := _contradiction(pool) or _excluded_types(pool):
            index, reason = fault
            key = pool.requirements[index]["key"]
            yield rules.NODE_POOL_SETTING.on(
                manifest,
                (*_REQUIREMENTS, index),
                f"{reason}, so pool {pool.name} can never launch a node",
                f"remove or widen the requirement on {key}",
                severity="error",
                about=(key,),
            )


def _contradiction(pool: Pool) -> tuple[int, str] | None:
    for index, listed in enumerate(pool.requirements):
        key, values = listed["key"], listed.get("values") or ()
        if listed["operator"] == "In" and values:
            on_key = [other for other in pool.requirements if other["key"] == key]
            if not any(all(meets({key: value}, other) for other in on_key) for value in values):
                return index, f"no value meets {listing(map(spell_requirement, on_key))}"
    return None


def _excluded_types(pool: Pool) -> tuple[int, str] | None:
    """The requirement that rules out the last of the types which the pool names."""
    names = named_types(pool) or []
    for index, requirement in enumerate(pool.requirements):
        left = meeting(names, [requirement])
        if names and not left:
            return index, f"{spell_requirement(requirement)} rules out {listing(names, most=3)}"
        names = left
    return None


def flavors_without_types(cluster: Cluster) -> Iterator[Finding]:
    """GPU quota in a flavor for which Karpenter can launch no machine with such a GPU."""
    for flavor in in_use(cluster):
        supply = cluster.supply[flavor.name]
        for resource in filter(supply.promised.get, GPUS):
            pod = Pod({resource: UNIT}, [requirements(flavor.labels)], [])
            if reason := why_none_launches(cluster, supply.pools, pod):
                message = f"Karpenter launches no node for the {resource} of flavor {flavor.name} ({reason})"
                hint = f"allow an instance type with {resource} in the pool's requirements"
                yield rules.FLAVOR_WITHOUT_NODES.on(
                    flavor.manifest,
                    ("spec", "nodeLabels"),
                    message,
                    hint,
                    severity="error",
                    about=(resource,),
                )


def workloads_without_types(cluster: Cluster) -> Iterator[Finding]:
    """Workloads outside the queues that select Karpenter's pools. Placement judges those in a queue."""
    own_labels = {key for pool, _ in karpenter_pools(cluster) for key in pool.labels}
    by_kind = cluster.objects.by_kind
    with_pods = [kind for kind in by_kind if has_pods(kind) and kind != kinds.DAEMON_SET]
    for job in JobReader(cluster).read_all(one for kind in with_pods for one in by_kind[kind].values()):
        if job.queue or not job.manifest:
            continue
        for pod_set in job.pod_sets:
            terms = node_terms(pod_set.spec)
            if not all(any(one["key"] in own_labels and one["operator"] == "In" for one in t) for t in terms):
                continue  # it may be meant for nodes that are not among the inputs
            pod = Pod(pod_requests(pod_set.spec, LimitRanges(), cluster.objects), terms, [])
            pools = [pool for pool in cluster.pools if pool.is_meant_by(terms)]
            if reason := why_none_launches(cluster, pools, pod):
                message = f"Karpenter launches no node for {job.ref} ({reason})"
                hint = "change the pods to fit, or allow another instance type in the pool's requirements"
                yield rules.POD_FITS_NO_NODE.on(job.manifest, (*pod_set.path, "spec"), message, hint)


def sizes(cluster: Cluster) -> Iterator[Finding]:
    """Limits that stop a pool short of its GPUs, and machines that are much larger than its quota."""
    promised: dict[Pool, dict[str, Quantity]] = {}
    for supply in cluster.supply.values():
        if len(supply.pools) == 1:
            promised.setdefault(supply.pools[0], supply.promised)
    for pool, manifest in karpenter_pools(cluster):
        types = {name: CLOUD_TYPES[name] for name in launchable_types(pool)}
        resources = {size.gpu_resource for size in types.values()}
        is_paused = 0 in pool.limits.values()
        if len(resources) == 1 and not is_paused and not _may_share_gpus(cluster, pool):
            gpu, quota = resources.pop(), promised.get(pool, {})
            yield from _stops_short(pool, manifest, types, gpu, quota)
            yield from _oversized(pool, manifest, types, gpu, quota.get(gpu, 0))


def _may_share_gpus(cluster: Cluster, pool: Pool) -> bool:
    """Whether quota and limits may count slices, of which the instance types say nothing."""
    policies = cluster.objects.typed(CLUSTER_POLICY)
    if CONFIG_LABEL in pool.labels or any(
        dig(one.data, "spec", "devicePlugin", "config") for one in policies
    ):
        return True
    one_gpu = Pool(pool.name, pool.labels, allocatable={GPUS[0]: UNIT}, requirements=pool.requirements)
    return advertised(one_gpu, cluster.plugins) != one_gpu.allocatable


def _counted(size: InstanceType, resource: str) -> Quantity:
    """What one machine takes of a limit."""
    if resource == "nodes":
        return UNIT
    if resource == "memory":
        return int(size.capacity[resource] * (1 - VM_OVERHEAD))
    return size.capacity[resource]


def _most_gpus(types: list[InstanceType], resource: str, limit: Quantity) -> int:
    """The most GPUs within one limit. It is exact for one type, and an upper bound for a mix."""
    fitting = [size for size in types if _counted(size, resource) <= limit]
    if len(fitting) == 1:
        return limit // _counted(fitting[0], resource) * fitting[0].gpus
    return max((limit * size.gpus // _counted(size, resource) for size in fitting), default=0)


def _stops_short(
    pool: Pool, manifest: Manifest, types: dict[str, InstanceType], gpu: str, quota: dict[str, Quantity]
) -> Iterator[Finding]:
    limits = {name: pool.limits[name] for name in ("cpu", "memory", "nodes", gpu) if name in pool.limits}
    if not limits or any(quota.get(name, 0) > limit for name, limit in limits.items()):
        return  # quota-over-capacity reports quota that is above a limit
    if pool.allocatable and quota.get(gpu, 0) > (pool.offers(gpu) or 0):
        return  # and quota that is above a declared size
    reach = {name: _most_gpus(list(types.values()), name, limit) for name, limit in limits.items()}
    tightest = min(reach, key=reach.__getitem__)
    most, promised = reach[tightest], quota.get(gpu, 0) // UNIT
    severity: Severity = "error"
    if most < promised:
        wanted, shortfall = promised, f"the queues are promised {promised}"
    elif most == 0:
        wanted, shortfall = 1, "no node is ever launched"
    elif tightest != gpu and most < limits.get(gpu, 0) // UNIT and not promised:
        wanted, severity = limits[gpu] // UNIT, "warning"
        shortfall = f"its limit on GPUs is {wanted}"
    else:
        return
    enough = min(-(-wanted // size.gpus) * _counted(size, tightest) for size in types.values())
    yield rules.NODE_POOL_SIZE.on(
        manifest,
        ("spec", "limits", tightest),
        f"limits.{tightest} of {show(tightest, limits[tightest])} allows {most} {gpu} on "
        f"{listing(types, 'or', most=3)}, and {shortfall}",
        f"raise limits.{tightest} to at least {spell(tightest, _rounded_up(tightest, enough))}",
        severity=severity,
        extent={gpu: wanted - most},
    )


def _rounded_up(resource: str, amount: Quantity) -> Quantity:
    step = 2**30 * UNIT if resource == "memory" else UNIT
    return -(-amount // step) * step


def _oversized(
    pool: Pool, manifest: Manifest, types: dict[str, InstanceType], gpu: str, promised: Quantity
) -> Iterator[Finding]:
    """Karpenter launches a whole machine even if all queues together may use only a little of it."""
    name = min(types, key=lambda name: types[name].gpus)
    if 0 < 2 * promised < types[name].gpus * UNIT and not pool.set_aside:
        message = (
            f"the smallest node of pool {pool.name}, a {name}, has {types[name].gpus} {gpu}, "
            f"and all queues together may use {show(gpu, promised)}"
        )
        hint = f"allow a smaller instance type, or raise the quota to {types[name].gpus}"
        yield rules.STRANDED_CAPACITY.on(manifest, _REQUIREMENTS, message, hint)

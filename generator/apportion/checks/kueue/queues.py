"""ClusterQueues whose quota, flavors or admission checks keep jobs from running as intended.

Follows pkg/scheduler/flavorassigner/flavorassigner.go, pkg/cache/scheduler/clusterqueue.go and
pkg/workload/resources.go of Kueue 0.19.2.
"""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.checks.wording import at
from apportion.cluster.activity import multikueue_conflicts
from apportion.cluster.queues import FlavorQuota, Queue
from apportion.cluster.view import Cluster
from apportion.kube.findings import Finding
from apportion.kube.memo import per_object
from apportion.kube.quantity import is_gpu, parse
from apportion.kube.taints import repelling, spell_taint
from apportion.kube.words import listing

SMALLEST_USEFUL = {"cpu": 1, "memory": parse("1Mi")}  # less quota than this is no use to any pod


def gpus_without_cpu(cluster: Cluster) -> Iterator[Finding]:
    """Nearly every GPU job also requests CPU and memory, and Kueue needs quota for each request."""
    needed = [resource for resource in SMALLEST_USEFUL if cluster.configuration.needs_quota(resource)]
    for queue in cluster.queues.values():
        for flavor, quotas in queue.quotas.items():
            if _holds_cpu_and_memory(quotas):
                continue
            lacking = [
                resource for resource in needed if not _has_useful_quota(cluster, queue, flavor, resource)
            ]
            if not lacking:
                continue
            gpus = [name for name in quotas if is_gpu(name) and cluster.quota.maximum(queue, flavor, name)]
            if not gpus:
                continue
            message = f"{queue.title} has {gpus[0]} in flavor {flavor}, but no {listing(lacking, 'or')}"
            hint = f"give it {listing(lacking)} there; Kueue admits no job that asks for what has none"
            if "memory" in lacking and "memory" in quotas and quotas["memory"].nominal:
                hint = "its memory is less than 1Mi: check the unit, as in 256Gi"
            path = queue.path(flavor, lacking[0] if lacking[0] in quotas else gpus[0])
            yield rules.GPU_WITHOUT_CPU.on(
                queue.manifest, path, message, hint, about=(flavor,), extent=dict.fromkeys(lacking, 1)
            )


@per_object
def _holds_cpu_and_memory(quotas: FlavorQuota) -> bool:
    return all(name in quotas and quotas[name].nominal >= least for name, least in SMALLEST_USEFUL.items())


def _has_useful_quota(cluster: Cluster, queue: Queue, flavor: str, resource: str) -> bool:
    """Whether a job in a flavor can get a resource: from that flavor if it is listed there, else from any."""
    smallest, quota = SMALLEST_USEFUL[resource], queue.quotas[flavor].get(resource)
    if quota is None:
        return any(cluster.quota.maximum(queue, other, resource) >= smallest for other in queue.quotas)
    return quota.nominal >= smallest or cluster.quota.maximum(queue, flavor, resource) >= smallest


def uncovered_defaults(cluster: Cluster) -> Iterator[Finding]:
    """Kueue counts the default requests of a LimitRange, so the namespace's queue needs quota for them."""
    if not cluster.limit_ranges:
        return
    for local in cluster.local_queues.values():
        queue, ranges = cluster.queues.get(local.queue), cluster.limit_ranges.get(local.namespace)
        if not queue or not ranges:
            continue
        for resource, amount in ranges.default_requests.items():
            is_counted = amount and cluster.configuration.needs_quota(resource)
            if not is_counted or not _lacks_quota(cluster, queue, resource):
                continue
            message = (
                f"this adds {resource} to every container in {local.namespace}, and {queue.title} has no "
                "quota for it, so none of their jobs is admitted"
            )
            hint = f"cover {resource} in the queue, or exclude it in Kueue's Configuration"
            note = f"the queue's resources{at(queue.manifest.origin.locate(('spec', 'resourceGroups')))}"
            yield rules.UNCOVERED_DEFAULT.on(
                *ranges.sources[resource], message, hint, notes=[note], about=(queue.name, resource)
            )


def _lacks_quota(cluster: Cluster, queue: Queue, resource: str) -> bool:
    """Whether a working queue can get none of a resource. A queue with no quota at all is being retired."""
    usable = {
        name
        for flavor, quotas in queue.quotas.items()
        for name in quotas
        if cluster.quota.maximum(queue, flavor, name)
    }
    return bool(usable.difference(cluster.context.unmetered)) and resource not in usable


def conflicting_checks(cluster: Cluster) -> Iterator[Finding]:
    """Some combinations of a MultiKueue admission check and other settings make a queue inactive."""
    path = ("spec", "admissionChecksStrategy")
    hint = "keep one MultiKueue check, for all flavors, and the rest in the worker clusters"
    for queue in cluster.queues.values():
        for conflict in multikueue_conflicts(cluster, queue):
            message = f"{queue.title} admits nothing: {conflict}"
            extent = {check["name"]: 1 for check in queue.checks}
            yield rules.MULTIKUEUE_CONFLICT.on(queue.manifest, path, message, hint, extent=extent)


def conflicting_flavors(cluster: Cluster) -> Iterator[Finding]:
    """A job gets a flavor from each resource group, so the first CPU flavor must agree with the others."""
    for queue in cluster.queues.values():
        all_flavors_exist = queue.quotas.keys() <= cluster.flavors.keys()
        if len(queue.groups) < 2 or not queue.covers("cpu") or not all_flavors_exist:
            continue
        cpu_group = next(group for group in queue.groups if "cpu" in group.resources)
        first = cluster.flavors[cpu_group.flavors[0]]
        for other in (cluster.flavors[name] for name in queue.quotas if name not in cpu_group.flavors):
            if keys := [key for key, value in other.labels.items() if first.labels.get(key, value) != value]:
                message = f"a job can get both {first.name} and {other.name}, which differ on {listing(keys)}"
                hint = "cover all resources in one group, with zero for what a pool lacks"
                yield rules.FLAVOR_CONFLICT.on(
                    queue.manifest, queue.path(other.name), message, hint, about=(first.name, other.name)
                )


def self_tolerating_flavors(cluster: Cluster) -> Iterator[Finding]:
    """Kueue adds a flavor's tolerations to every job, so taints that the flavor tolerates stop no job."""
    for name, flavor in cluster.flavors.items():
        taints = repelling(flavor.taints, [])
        if taints and not repelling(taints, flavor.tolerations) and name not in cluster.context.pools:
            message = f"flavor {name} tolerates its own {spell_taint(taints[0])}, so it keeps no job out"
            hint = "to protect the nodes, move the toleration into the jobs that belong there"
            yield rules.FLAVOR_CAVEAT.on(flavor.manifest, ("spec", "tolerations"), message, hint)


def mixed_topology_flavors(cluster: Cluster) -> Iterator[Finding]:
    """Jobs need no topology annotation only where every flavor of their queue has a topology."""
    without_topology = {name for name, flavor in cluster.flavors.items() if not flavor.topology}
    for name, flavor in cluster.flavors.items():
        if not flavor.topology:
            continue
        mixed = [
            holder.name
            for holder in cluster.holders_of(name)
            if isinstance(holder, Queue) and not without_topology.isdisjoint(holder.quotas)
        ]
        if mixed:
            message = f"in {listing(mixed, most=3)}, flavor {name} takes only jobs that ask for a topology"
            hint = "annotate those jobs' pod templates, or give every flavor of the queue a topology"
            path = ("spec", "topologyName")
            yield rules.FLAVOR_CAVEAT.on(flavor.manifest, path, message, hint, extent=dict.fromkeys(mixed, 1))

"""MultiKueue on a manager: the workers to which a queue sends its jobs, and the quota that they have for it.

The chain is ClusterQueue, AdmissionCheck, MultiKueueConfig, MultiKueueCluster, Secret. The only link to a
worker's queues is a LocalQueue with the same namespace and name. Follows
pkg/controller/admissionchecks/multikueue/ of Kueue 0.19.2.
"""

from collections.abc import Iterable

from msgspec import Struct

from apportion.cluster.objects import Key
from apportion.cluster.queues import CHECK_PARAMETERS, MULTIKUEUE_CONTROLLER, Queue
from apportion.cluster.quota import nominal_totals
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, dig
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import Resources


def config_of(cluster: Cluster, check: str) -> Manifest | None:
    """The MultiKueueConfig that an admission check of MultiKueue names, if there is one."""
    manifest = cluster.objects.get(kinds.ADMISSION_CHECK, check)
    if not manifest or cluster.controller_of(check) != MULTIKUEUE_CONTROLLER:
        return None
    group, kind, name = (
        dig(manifest.data, "spec", "parameters", key) for key in ("apiGroup", "kind", "name")
    )
    if kinds.Kind(group, kind) != kinds.MULTIKUEUE_CONFIG:
        return None
    return cluster.objects.get(kinds.MULTIKUEUE_CONFIG, name)


def has_generated_config(cluster: Cluster, check: str) -> bool:
    """Whether another controller writes a check's MultiKueueConfig, so that the workers are not known.

    Open Cluster Management does so for an AdmissionCheck of its own, and names the config after that check.
    """
    manifest = cluster.objects.get(kinds.ADMISSION_CHECK, check)
    if not manifest or cluster.controller_of(check) != MULTIKUEUE_CONTROLLER or config_of(cluster, check):
        return False
    controller = cluster.controller_of(dig(manifest.data, "spec", "parameters", "name") or "")
    return controller is not None and controller not in CHECK_PARAMETERS


def listed_clusters(config: Manifest | None) -> list[str]:
    return (config and dig(config.data, "spec", "clusters")) or []


def usable_clusters(cluster: Cluster, check: str) -> list[str]:
    """The workers that a check's config lists, and that have a MultiKueueCluster."""
    listed = listed_clusters(config_of(cluster, check))
    return [name for name in listed if cluster.exists(kinds.MULTIKUEUE_CLUSTER, name)]


def workers_of(cluster: Cluster, queue: Queue) -> list[str]:
    """The workers to which a queue sends its jobs; none for a queue whose jobs run in its own cluster."""
    listed = (name for check in queue.checks for name in usable_clusters(cluster, check["name"]))
    return list(dict.fromkeys(listed))


def kubeconfig_secret(connection: Manifest) -> tuple[FieldPath, str] | None:
    """The field of a MultiKueueCluster that names a Secret, and that name."""
    for path in (("spec", "clusterSource", "kubeConfig"), ("spec", "kubeConfig")):
        source = dig(connection.data, *path)
        if source and source.get("locationType", "Secret") == "Secret" and source.get("location"):
            return (*path, "location"), source["location"]
    return None


class Connection(Struct, frozen=True):
    """A worker, as its manager knows it."""

    name: str
    queues: list[str]  # the manager's queues that send it jobs
    secret: str  # as `namespace/name`; empty if the kubeconfig comes from elsewhere


def worker_connections(cluster: Cluster) -> list[Connection]:
    connections = {}
    for manifest in cluster.objects.typed(kinds.MULTIKUEUE_CLUSTER):
        named = kubeconfig_secret(manifest)
        secret = f"{cluster.configuration.namespace}/{named[1]}" if named else ""
        connections[manifest.name] = Connection(manifest.name, [], secret)
    for queue in cluster.manager_queues.values():
        for name in workers_of(cluster, queue):
            if name in connections:
                connections[name].queues.append(queue.name)
    return list(connections.values())


def queues_behind(worker: Cluster, local_queues: Iterable[Key]) -> list[Queue]:
    """The distinct ClusterQueues to which a worker's LocalQueues of these namespaces and names lead."""
    names = dict.fromkeys(
        worker.local_queues[key].queue for key in local_queues if key in worker.local_queues
    )
    return [worker.queues[name] for name in names if name in worker.queues]


def quota_behind(workers: Iterable[Cluster], local_queues: list[Key]) -> Resources:
    """The nominal quota of the workers' queues over all flavors, as Kueue's quota automation adds it up."""
    queues = [queue for worker in workers for queue in queues_behind(worker, local_queues)]
    total: Resources = {}
    for amounts in nominal_totals(queues).values():
        for resource, amount in amounts.items():
            total[resource] = total.get(resource, 0) + amount
    if not all(queue.covers("pods") for queue in queues):  # a queue that does not count pods has no limit
        total.pop("pods", None)
    return total

"""A KaiwoQueueConfig unfolded into the Kueue objects that Kaiwo's controller makes of it.

Follows internal/controller/kaiwoqueueconfig_controller.go and utils/kueue.go of Kaiwo v0.2.0-rc12, and of
commit 067a6db8 for later releases.
"""

from collections.abc import Iterator

from apportion.cluster.derived import DerivedOrigin
from apportion.cluster.view import Cluster
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube import kueue_features as features
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.memo import per_object
from apportion.kube.versions import Versions, release
from apportion.systems.kaiwo import fields
from apportion.systems.kaiwo.kinds import KAIWO_QUEUE_CONFIG

CONFIG_NAME = "kaiwo"
WORKER_LABEL = "kaiwo/worker"
DEFAULT_TOPOLOGY = "default-topology"
# Kaiwo sets these only as it starts, and gives up at the first node whose update conflicts.
START_LABELS = ("kaiwo/topology-block", "kaiwo/topology-rack")

RC12 = release("0.2.0-rc12")


class Unfolded(DerivedOrigin):
    """The origin of an unfolded object: an entry of a KaiwoQueueConfig."""

    kind: Kind
    # Kaiwo reorders a flavor's resources. By the path of each that it moved: the index as written.
    moved: dict[FieldPath, int] = {}

    def path(self, path: FieldPath) -> FieldPath:
        """The field of the KaiwoQueueConfig that a field of the object came from."""
        if self.kind == kinds.LOCAL_QUEUE:
            return self.entry
        if self.kind in fields.WHOLE_OBJECTS:
            return self.entry + path
        if path[:1] != ("spec",):
            return (*self.entry, "name")
        if self.kind == kinds.RESOURCE_FLAVOR:
            return self.entry + path[1:]
        for resource, written_index in self.moved.items():
            if path[: len(resource)] == resource:
                return (*self.entry, *resource[:-1], written_index, *path[len(resource) :])
        return self.entry + path


@per_object
def queue_config_of(cluster: Cluster) -> Verdict | None:
    """The KaiwoQueueConfig that Kaiwo acts on, or else one that it would act on under the right name."""
    configs = [verdict for verdict in cluster.verdicts if verdict.stored.kind == KAIWO_QUEUE_CONFIG.name]
    return max(reversed(configs), key=lambda config: config.stored.name == CONFIG_NAME, default=None)


def loses_topologies(versions: Versions) -> bool:
    """Kaiwo writes Topology as v1alpha1, which Kueue stopped serving in 0.14."""
    return features.BETA_TOPOLOGY.is_in(versions.kueue)


def forces_topology(versions: Versions) -> bool:
    """Whether Kaiwo gives its default topology to each flavor that has none."""
    return release(versions.kaiwo) < RC12


def node_labels(versions: Versions) -> dict[str, str]:
    """The labels that Kaiwo keeps on every node. It may miss a node with START_LABELS."""
    return {WORKER_LABEL: "true"} if release(versions.kaiwo) >= release("0.2.0-rc5") else {}


def needs_alpha_topology(versions: Versions) -> bool:
    """Whether every sync begins by listing v1alpha1 Topologies, and fails if Kueue does not serve them."""
    return release(versions.kaiwo) <= RC12


def recreates_flavors(versions: Versions) -> bool:
    """Whether Kaiwo deletes a flavor and makes it again when Kueue refuses to update it."""
    return release(versions.kaiwo) > RC12


def queue_entries(cluster: Cluster) -> list[Json]:
    """The queues that the KaiwoQueueConfig lists."""
    config = queue_config_of(cluster)
    if config is None or not config.typed:
        return []
    return dig(config.stored.data, "spec", "clusterQueues") or []


@per_object
def namespaces_by_queue(cluster: Cluster) -> dict[str, list[str]]:
    """The namespaces that each queue lists. A queue that lists none may be used from any."""
    return {entry["name"]: entry.get("namespaces") or [] for entry in queue_entries(cluster)}


def unfold(config: Manifest, versions: Versions) -> Iterator[Manifest]:
    """The Kueue objects that Kaiwo makes of a config, with what it adds and without what it drops."""
    for kind, path, item in fields.items_of(config.data):
        name = fields.item_name(item)
        origin = Unfolded(config, path, kind)
        body: Json
        if kind == kinds.TOPOLOGY:
            body = {"spec": {"levels": dig(item, "spec", "levels") or []}}
        elif kind == kinds.RESOURCE_FLAVOR:
            body = {"spec": _flavor_spec(item, versions)}
        elif kind == kinds.CLUSTER_QUEUE:
            spec, origin.moved = _queue_spec(item.get("spec") or {})
            body = {"spec": spec}
        else:
            body = {key: item[key] for key in ("value", "description") if key in item}
        yield _kueue_object({"metadata": {"name": name}} | body, origin, versions)

        if kind == kinds.CLUSTER_QUEUE:
            for index, namespace in enumerate(item.get("namespaces") or ()):
                origin = Unfolded(config, (*path, "namespaces", index), kinds.LOCAL_QUEUE)
                yield _kueue_object(fields.local_queue(name, namespace), origin, versions)


def _kueue_object(body: Json, origin: Unfolded, versions: Versions) -> Manifest:
    version = "v1beta1"
    if origin.kind == kinds.TOPOLOGY and not loses_topologies(versions):
        version = "v1alpha1"
    return Manifest.of({"apiVersion": f"{kinds.KUEUE}/{version}", "kind": origin.kind.name} | body, origin)


def _flavor_spec(item: Json, versions: Versions) -> Json:
    """The spec of a flavor's ResourceFlavor. Kaiwo accepts taints and tolerations, and drops them."""
    labels, topology = item.get("nodeLabels") or {}, item.get("topologyName")
    if not topology or release(versions.kaiwo) == RC12:
        labels = labels | {WORKER_LABEL: "true"}
    if not topology and forces_topology(versions):
        topology = DEFAULT_TOPOLOGY
    if topology:
        return {"nodeLabels": labels, "topologyName": topology}
    return {"nodeLabels": labels}


def _queue_spec(spec: Json) -> tuple[Json, dict[FieldPath, int]]:
    """The spec of a queue's ClusterQueue, and the resources that moved, for `Unfolded.moved`.

    Kaiwo puts each flavor's resources in the order of `coveredResources`, and drops any others.
    """
    if not spec.get("resourceGroups"):
        return spec, {}
    moved: dict[FieldPath, int] = {}
    groups = []
    for group_index, group in enumerate(spec["resourceGroups"]):
        flavors = []
        for flavor_index, flavor in enumerate(group["flavors"]):
            written = {line["name"]: index for index, line in enumerate(flavor["resources"])}
            order = [written[name] for name in group["coveredResources"] if name in written]
            path = ("spec", "resourceGroups", group_index, "flavors", flavor_index, "resources")
            moved.update(((*path, new), old) for new, old in enumerate(order) if new != old)
            flavors.append(flavor | {"resources": [flavor["resources"][index] for index in order]})
        groups.append(group | {"flavors": flavors})
    return spec | {"resourceGroups": groups}, moved

"""What Kaiwo's controller would refuse, drop or delete.

Kaiwo makes Kueue's objects from one KaiwoQueueConfig, and the generic checks judge those objects. These
checks cover how they are made.
Follows internal/controller/kaiwoqueueconfig_controller.go of Kaiwo 0.2.0-rc12.
"""

import re
from collections.abc import Iterator
from functools import partial

from msgspec import structs

from apportion.checks import rules
from apportion.checks.parts import Quirks
from apportion.checks.references import missing
from apportion.cluster.derived import DerivedOrigin
from apportion.cluster.integrations.reader import JobReader
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Finding, suggest
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.words import listing
from apportion.systems.kaiwo import view as kaiwo
from apportion.systems.kaiwo.checks_release import settings_for_another_kueue, unworkable_pair
from apportion.systems.kaiwo.fields import LISTS, item_name
from apportion.systems.kaiwo.kinds import KAIWO_CONFIG, KAIWO_JOB, KAIWO_QUEUE_CONFIG
from apportion.systems.kaiwo.rules import KAIWO_DELETES, KAIWO_REJECTED, KAIWO_SETTING
from apportion.systems.kaiwo.view import queue_config_of

_WORKLOADS = (Kind("kaiwo.silogen.ai", "KaiwoJob"), Kind("kaiwo.silogen.ai", "KaiwoService"))
# The labels that Kaiwo overwrites on every node, and the form of its values.
_OWN_LABELS = {
    "kaiwo/nodepool": r"(amd|nvidia|cpu)-.*-\d+gpu-\d+core-\d+gi",
    "kaiwo/gpu-model": r"[a-z0-9.]+",
}


def rejected(cluster: Cluster) -> Iterator[Finding]:
    """Objects that Kaiwo would make and Kueue would refuse, reported on the KaiwoQueueConfig."""
    config = queue_config_of(cluster)
    if config and (unworkable := unworkable_pair(cluster, config.stored)):
        yield unworkable
        return
    for verdict in cluster.derived:
        origin = verdict.manifest.origin
        if not isinstance(origin, DerivedOrigin) or origin.owner.type != KAIWO_QUEUE_CONFIG:
            continue
        for refusal in verdict.findings:
            if refusal.severity != "error":
                continue
            notes = list(refusal.notes)
            if kaiwo.WORKER_LABEL in (dig(verdict.manifest.data, "spec", "nodeLabels") or ()):
                notes.append(f"Kaiwo adds the label {kaiwo.WORKER_LABEL}")
            finding = KAIWO_REJECTED.on(
                origin.owner,
                origin.entry,
                f"Kueue refuses the {verdict.stored.ref} that Kaiwo makes of this: {refusal.message}",
                refusal.hint,
                notes=notes,
                about=(verdict.stored.ref, refusal.rule, refusal.field or ""),
            )
            yield structs.replace(finding, location=refusal.location)


def deleted(cluster: Cluster) -> Iterator[Finding]:
    """Plain Kueue objects beside a KaiwoQueueConfig, over which Kaiwo and the sync tool would fight."""
    config = queue_config_of(cluster)
    if not config or not config.typed:
        return
    made = {verdict.stored.identity for verdict in cluster.derived}
    for verdict in cluster.verdicts:
        found = verdict.stored
        if found.type in LISTS:
            fate = "overwrites" if found.identity in made else "deletes"
            hint = f"keep it only in the KaiwoQueueConfig's {LISTS[Kind(*found.type)]}"
            yield KAIWO_DELETES.on(
                found, ("metadata", "name"), f"Kaiwo {fate} {found.ref}, and the sync tool puts it back", hint
            )
        elif found.type == kinds.LOCAL_QUEUE:
            yield from _foreign_local_queue(cluster, found)


def _foreign_local_queue(cluster: Cluster, local: Manifest) -> Iterator[Finding]:
    """A LocalQueue named after one of Kaiwo's queues. Kaiwo deletes it, or takes it for its own as it is."""
    namespaces = kaiwo.namespaces_by_queue(cluster).get(local.name)
    if not namespaces:
        return
    target = dig(local.data, "spec", "clusterQueue")
    if local.namespace not in namespaces:
        message = f"Kaiwo deletes {local.ref}, as queue {local.name} does not list its namespace"
        yield KAIWO_DELETES.on(
            local, ("metadata", "name"), message, "add the namespace to the queue's namespaces"
        )
    elif target != local.name:
        message = f"Kaiwo leaves {local.ref} as it is, so its jobs go to queue {target} and not {local.name}"
        hint = "delete the LocalQueue once it has no jobs, and Kaiwo makes its own"
        yield KAIWO_SETTING.on(local, ("spec", "clusterQueue"), message, hint)


def settings(cluster: Cluster) -> Iterator[Finding]:
    """Parts of a KaiwoQueueConfig that Kaiwo ignores, overwrites or cannot act on."""
    active = queue_config_of(cluster)
    if not active:
        return
    for config in cluster.objects.typed(KAIWO_QUEUE_CONFIG):
        if config.name != kaiwo.CONFIG_NAME:
            message = f"Kaiwo acts only on the KaiwoQueueConfig named {kaiwo.CONFIG_NAME}"
            yield KAIWO_SETTING.on(
                config,
                ("metadata", "name"),
                message,
                f"move its contents to a KaiwoQueueConfig with `name: {kaiwo.CONFIG_NAME}`",
                severity="error",
            )
    if active.typed:
        for check in (settings_for_another_kueue, _start_labels, _flavors, _queues, _discovery, _workloads):
            yield from check(cluster, active.stored)


def _start_labels(cluster: Cluster, config: Manifest) -> Iterator[Finding]:
    """A topology has a level that only Kaiwo would put on the nodes. Node objects show whether it has."""
    unsure: dict[str, dict[str, set[str]]] = {}  # by topology and flavor, the labels in doubt
    for name, flavor in cluster.flavors.items():
        levels = set(cluster.topologies.get(flavor.topology or "", ())) & set(kaiwo.START_LABELS)
        declared = [pool for pool in cluster.supply[name].pools if not pool.observed and not pool.members]
        if flavor.topology and (labels := {key for pool in declared for key in levels - pool.labels.keys()}):
            unsure.setdefault(flavor.topology, {})[name] = labels
    for index, topology in enumerate(dig(config.data, "spec", "topologies") or ()):
        if flavors := unsure.get(item_name(topology)):
            lacking = sorted(set.union(*flavors.values()))
            message = (
                f"Kueue admits nothing onto a node of {listing(flavors, most=3)} without {listing(lacking)}, "
                "which Kaiwo sets only as it starts, and often not on every node"
            )
            hint = f"label each node as it joins, and say so in its pool: `labels: {{{lacking[0]}: a}}`"
            path = ("spec", "topologies", index)
            yield KAIWO_SETTING.on(config, path, message, hint, about=(item_name(topology),))


def _flavors(cluster: Cluster, config: Manifest) -> Iterator[Finding]:
    """Kaiwo drops a flavor's taints and tolerations, and overwrites some labels on the nodes."""
    for index, entry in enumerate(dig(config.data, "spec", "resourceFlavors") or ()):
        path: FieldPath = ("spec", "resourceFlavors", index)
        name, labels = entry["name"], entry.get("nodeLabels") or {}
        hint = "jobs must carry the tolerations themselves, and a node selector if they do not belong there"
        pool = cluster.context.pools.get(name)
        if dropped := [key for key in ("taints", "tolerations") if entry.get(key)]:
            message = (
                f"Kaiwo drops the {listing(dropped)} of flavor {name}: they reach neither Kueue nor any node"
            )
            yield KAIWO_SETTING.on(config, (*path, dropped[0]), message, hint, about=(name,))
        elif pool and (taints := [taint for taint in pool.taints if not taint.endswith("PreferNoSchedule")]):
            message = f"Kaiwo keeps the taint {listing(taints)} off flavor {name}, so Kueue does not heed it"
            finding = KAIWO_SETTING.on(
                config, path, message, hint, about=(name,), extent=dict.fromkeys(taints, 1)
            )
            yield structs.replace(
                finding, location=cluster.locate("pools", name, "taints") or finding.location
            )
        for key, form in _OWN_LABELS.items():
            if key in labels and not re.fullmatch(form, labels[key]):
                message = f"Kaiwo sets {key} on every node to a name of its own, never {labels[key]}"
                yield KAIWO_SETTING.on(
                    config,
                    (*path, "nodeLabels", key),
                    message,
                    "use a label of your own, such as example.com/pool",
                    about=(name, labels[key]),
                )


def _queues(cluster: Cluster, config: Manifest) -> Iterator[Finding]:
    """The namespaces and quotas of each queue. Inputs with no Namespace at all keep them elsewhere."""
    needs = partial(missing, cluster, config, consequence="Kaiwo's sync fails", severity="warning")
    for index, entry in enumerate(dig(config.data, "spec", "clusterQueues") or ()):
        root = ("spec", "clusterQueues", index)
        for position, namespace in enumerate(entry.get("namespaces") or ()):
            if cluster.namespaces and namespace != "default":
                yield from needs((*root, "namespaces", position), kinds.NAMESPACE, namespace)
        for group_index, group in enumerate(dig(entry, "spec", "resourceGroups") or ()):
            yield from _uncovered(config, group, (*root, "spec", "resourceGroups", group_index))


def _uncovered(config: Manifest, group: Json, root: FieldPath) -> Iterator[Finding]:
    """Quota for a resource that its group does not cover. Kueue would refuse it, but Kaiwo drops it."""
    for flavor_index, flavor in enumerate(group["flavors"]):
        for resource_index, name in enumerate(line["name"] for line in flavor["resources"]):
            if name not in group["coveredResources"]:
                message = f"Kaiwo drops {name}, which the group does not cover"
                hint = suggest(name, group["coveredResources"], f"add {name} to coveredResources")
                yield KAIWO_SETTING.on(
                    config,
                    (*root, "flavors", flavor_index, "resources", resource_index),
                    message,
                    hint,
                    about=(flavor["name"], name),
                )


def _discovery(cluster: Cluster, config: Manifest) -> Iterator[Finding]:
    """With discovery on in its KaiwoConfig, Kaiwo edits the KaiwoQueueConfig itself."""
    settings_object = cluster.objects.find(KAIWO_CONFIG, kaiwo.CONFIG_NAME)
    path = ("spec", "dynamicallyUpdateDefaultClusterQueue")
    if settings_object and dig(settings_object.manifest.data, *path) is True:
        message = "Kaiwo merges what it discovers into the KaiwoQueueConfig, and the sync tool undoes it"
        yield KAIWO_SETTING.on(
            settings_object.manifest, path, message, "set dynamicallyUpdateDefaultClusterQueue to false"
        )


def _workloads(cluster: Cluster, config: Manifest) -> Iterator[Finding]:
    """A KaiwoJob or KaiwoService names a ClusterQueue, which must exist and list the workload's namespace."""
    settings_object = cluster.objects.find(KAIWO_CONFIG, kaiwo.CONFIG_NAME)
    configured = settings_object and dig(settings_object.manifest.data, "spec", "defaultClusterQueueName")
    default = configured or kaiwo.CONFIG_NAME
    allowed = kaiwo.namespaces_by_queue(cluster)
    for workload in (verdict.manifest for kind in _WORKLOADS for verdict in cluster.objects.verdicts(kind)):
        path = ("spec", "clusterQueue")
        queue = str(dig(workload.data, *path) or default)
        yield from missing(cluster, workload, path, kinds.CLUSTER_QUEUE, queue, "the workload never starts")
        if workload.namespace and workload.namespace not in (allowed.get(queue) or [workload.namespace]):
            message = (
                f"queue {queue} does not list namespace {workload.namespace}, so Kaiwo refuses the workload"
            )
            yield rules.JOB_NOT_ADMITTED.on(
                workload, path, message, "add the namespace to the queue's namespaces", about=(queue,)
            )


class KaiwoQuirks(Quirks):
    kinds_with_list_defaults = (KAIWO_QUEUE_CONFIG,)

    def left_out(self, cluster: Cluster) -> Iterator[Finding]:
        return rejected(cluster)

    def why_topology_is_named(self, cluster: Cluster, topology: str) -> str | None:
        is_forced = topology == kaiwo.DEFAULT_TOPOLOGY and kaiwo.forces_topology(cluster.context.versions)
        if is_forced and queue_config_of(cluster):
            return "this release of Kaiwo gives that topology to every flavor without one"
        return None


def unplaced_topologies(cluster: Cluster) -> Iterator[Finding]:
    """Placement judges a KaiwoJob whose pods can be worked out. Its level can be judged without them."""
    path = ("spec", "requiredTopologyLabel")
    reader = JobReader(cluster)
    reader.read_all(cluster.objects.verdicts(KAIWO_JOB))
    for job in (verdict.stored for verdict, _ in reader.unreadable):
        level = dig(job.data, *path)
        queue = cluster.queues.get(str(dig(job.data, "spec", "clusterQueue") or "kaiwo"))
        if not level or not queue or not queue.quotas.keys() <= cluster.flavors.keys():
            continue
        topologies = {cluster.flavors[name].topology for name in queue.quotas}
        if not any(level in cluster.topologies.get(name, [level]) for name in topologies if name):
            message = f"{job.ref} requires the level {level}, and no flavor of {queue.title} has it"
            hint = "set topologyName on one of the queue's flavors, or remove requiredTopologyLabel"
            yield rules.JOB_NOT_ADMITTED.on(job, path, message, hint, about=(queue.name, str(level)))


CHECKS = (rejected, deleted, settings, unplaced_topologies)
QUIRKS = KaiwoQuirks()

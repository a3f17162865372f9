"""References to objects that do not exist, and objects that are defined twice.

The API server checks neither. A ClusterQueue that lists one missing flavor applies cleanly, and then admits
nothing (pkg/cache/scheduler/clusterqueue.go in Kueue 0.19.2).
"""

from collections.abc import Iterator
from functools import partial

from apportion import systems
from apportion.checks import rules
from apportion.checks.parts import quirks_of
from apportion.checks.wording import at, define_or_correct
from apportion.cluster.jobs import PRIORITY_LABEL, QUEUE_LABEL, TEMPLATES
from apportion.cluster.multikueue import has_generated_config
from apportion.cluster.queues import CHECK_PARAMETERS
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Finding, Severity, suggest
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.priorities import BUILT_IN_PRIORITIES
from apportion.kube.words import listing


def duplicates(cluster: Cluster) -> Iterator[Finding]:
    """Objects with the same kind, namespace and name, among the inputs or among those an operator makes."""
    path = ("metadata", "name")
    for verdicts in (cluster.verdicts, cluster.derived):
        first: dict[Identity, Manifest] = {}
        for verdict in verdicts:
            stored = verdict.stored
            earlier = first.setdefault(stored.identity, stored)
            if earlier is stored or not quirks_of(systems.of_group(stored.group)).has_unique_name(stored):
                continue
            hint = "remove or rename one"
            if stored.namespace and not verdict.manifest.namespace:
                hint = "give each its namespace"
            note = f"the other{at(earlier.origin.locate(path))}"
            yield rules.DUPLICATE_OBJECT.on(
                stored, path, f"{stored.ref} is defined twice", hint, notes=[note]
            )


def missing(
    cluster: Cluster,
    subject: Manifest,
    path: FieldPath,
    kind: Kind,
    name: str,
    consequence: str,
    namespace: str = "",
    severity: Severity | None = None,
) -> Iterator[Finding]:
    """Report the reference at `path` of `subject`, unless the object that it names exists."""
    if not cluster.exists(kind, name, namespace):
        hint = suggest(name, cluster.objects.names(kind, namespace), define_or_correct(kind.name, name))
        message = f"{kind.name} {name} does not exist, so {consequence}"
        yield rules.MISSING_REFERENCE.on(
            subject, path, message, hint, severity=severity, about=(kind.name, name)
        )


def unchecked(
    cluster: Cluster, subject: Manifest, path: FieldPath, kind: Kind, name: str
) -> Iterator[Finding]:
    """Note a reference to a kind that is usually kept elsewhere, unless some namespace has the object."""
    if all(verdict.stored.name != name for verdict in cluster.objects.verdicts(kind)):
        message = f"{kind.name} {name} is not among the inputs, and was not checked"
        yield rules.UNCHECKED_REFERENCE.on(
            subject, path, message, "make sure that the cluster has it", about=(kind.name, name)
        )


def flavor_references(cluster: Cluster) -> Iterator[Finding]:
    """The flavors in which ClusterQueues and Cohorts hold quota."""
    for holder in cluster.holders:
        if not holder.manifest or holder.quotas.keys() <= cluster.flavors.keys():
            continue
        effect = "this quota is of no use"
        if holder.name in cluster.queues:
            effect = f"{holder.title} admits nothing"
        for name, path, _ in holder.lines():
            yield from missing(cluster, holder.manifest, (*path, "name"), kinds.RESOURCE_FLAVOR, name, effect)


def admission_check_references(cluster: Cluster) -> Iterator[Finding]:
    """The admission checks that ClusterQueues list, in v1beta1's plain list or in a strategy."""
    for queue in cluster.queues.values():
        for index, check in enumerate(queue.checks):
            written = cluster.objects.find(kinds.CLUSTER_QUEUE, queue.name)
            path: FieldPath = ("spec", "admissionChecksStrategy", "admissionChecks", index, "name")
            if written and dig(written.manifest.data, "spec", "admissionChecks"):
                path = ("spec", "admissionChecks", index)
            effect = f"{queue.title} admits nothing"
            yield from missing(cluster, queue.manifest, path, kinds.ADMISSION_CHECK, check["name"], effect)


def topology_references(cluster: Cluster) -> Iterator[Finding]:
    """The topologies that flavors name."""
    path = ("spec", "topologyName")
    for flavor in cluster.flavors.values():
        if not flavor.topology or flavor.topology in cluster.topologies:
            continue
        effect = f"no queue with flavor {flavor.name} admits anything"
        for system in cluster.systems:
            if explanation := quirks_of(system).why_topology_is_named(cluster, flavor.topology):
                effect += f"; {explanation}"
        yield from missing(cluster, flavor.manifest, path, kinds.TOPOLOGY, flavor.topology, effect)


def cluster_queue_references(cluster: Cluster) -> Iterator[Finding]:
    """The ClusterQueues that LocalQueues point to."""
    path = ("spec", "clusterQueue")
    for local in cluster.local_queues.values():
        if local.queue not in cluster.queues:
            effect = f"jobs sent to {local.name} wait for ever"
            yield from missing(cluster, local.manifest, path, kinds.CLUSTER_QUEUE, local.queue, effect)


def admission_check_parameters(cluster: Cluster) -> Iterator[Finding]:
    """The objects that AdmissionChecks take their parameters from."""
    path = ("spec", "parameters")
    effect = "the queues with this check admit nothing"
    for check in cluster.objects.typed(kinds.ADMISSION_CHECK):
        group, kind, name = (dig(check.data, *path, key) or "" for key in ("apiGroup", "kind", "name"))
        config = CHECK_PARAMETERS.get(cluster.controller_of(check.name))
        if has_generated_config(cluster, check.name):
            yield from unchecked(cluster, check, (*path, "name"), Kind(group, kind), name)
        elif (group, kind) in CHECK_PARAMETERS.values() and config in (None, (group, kind)):
            yield from missing(cluster, check, (*path, "name"), Kind(group, kind), name, effect)
        elif config:
            hint = f"set parameters to apiGroup {config.group}, kind {config.name} and its name"
            yield rules.MISSING_REFERENCE.on(check, path, f"it names no {config.name}, so {effect}", hint)
        elif name:
            yield from unchecked(cluster, check, (*path, "name"), Kind(group, kind), name)


def cohort_cycles(cluster: Cluster) -> Iterator[Finding]:
    """Cohorts whose parents lead back to themselves."""
    for cycle in cluster.quota.cycles():
        manifest = cycle[-1].manifest
        if not manifest:
            continue
        names = listing(cohort.name for cohort in cycle)
        problem = f"cohorts {names} are each other's ancestors"
        if len(cycle) == 1:
            problem = f"cohort {names} is its own parent"
        yield rules.COHORT_CYCLE.on(
            manifest,
            ("spec", "parentName"),
            f"{problem}, so no queue below is scheduled",
            "remove the parent from the cohort that should be the root",
            about=sorted(cohort.manifest.ref for cohort in cycle if cohort.manifest),
        )


def pod_references(cluster: Cluster) -> Iterator[Finding]:
    """The ConfigMaps and PriorityClasses that pods need.

    These are often installed with something else, so a missing one is an error only for a device plugin.
    """
    plugins = {plugin.manifest.identity for plugin in cluster.plugins}
    for kind, template in TEMPLATES.items():
        for manifest in cluster.objects.typed(Kind(*kind)):
            root = (*template, "spec")
            pod = dig(manifest.data, *root) or {}
            severity: Severity = "error" if manifest.identity in plugins else "warning"
            require = partial(
                missing, cluster, manifest, consequence="its pods cannot start", severity=severity
            )
            for name, path in {name: path for path, name in _config_maps(pod)}.items():
                yield from require(root + path, kinds.CONFIG_MAP, name, namespace=manifest.namespace)
            name = pod.get("priorityClassName") or ""
            if (
                name
                and name not in BUILT_IN_PRIORITIES
                and not _priority_is_judged_elsewhere(cluster, manifest)
            ):
                yield from require((*root, "priorityClassName"), kinds.PRIORITY_CLASS, name)


def _priority_is_judged_elsewhere(cluster: Cluster, workload: Manifest) -> bool:
    """Another scheduler has classes of its own, and placing a queued job reports the class that it uses."""
    labels = dig(workload.data, "metadata", "labels") or {}
    return not cluster.scheduler.uses_kueue or (QUEUE_LABEL in labels and PRIORITY_LABEL not in labels)


def _config_maps(pod: Json) -> Iterator[tuple[FieldPath, str]]:
    """The ConfigMaps that a pod cannot do without."""
    places: list[FieldPath] = []
    for v, volume in enumerate(pod.get("volumes") or ()):
        sources = dig(volume, "projected", "sources") or ()
        places.append(("volumes", v, "configMap"))
        places += [("volumes", v, "projected", "sources", s, "configMap") for s in range(len(sources))]
    for key in ("initContainers", "containers"):
        for c, container in enumerate(pod.get(key) or ()):
            places += [
                (key, c, "envFrom", e, "configMapRef") for e in range(len(container.get("envFrom") or ()))
            ]
            places += [
                (key, c, "env", e, "valueFrom", "configMapKeyRef")
                for e in range(len(container.get("env") or ()))
            ]
    for path in places:
        name = dig(pod, *path, "name")
        if name and name != "kube-root-ca.crt" and not dig(pod, *path, "optional"):
            yield (*path, "name"), name

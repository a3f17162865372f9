"""What would trouble any sync tool. Each tool has further checks in its own folder.

A sync tool compares the text in Git with the stored object. If the two can never be equal, it reports drift
for ever.
"""

from collections.abc import Iterator
from typing import Any

from apportion.checks import rules
from apportion.checks.parts import quirks_of
from apportion.cluster.derived import DerivedOrigin
from apportion.cluster.queues import FlavorQuota, Queue
from apportion.cluster.syncers import syncers
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.built import SyncedOrigin
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Finding, Severity
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.memo import per_object
from apportion.kube.quantity import canonical
from apportion.kube.words import listing


def noncanonical_quantities(cluster: Cluster) -> Iterator[Finding]:
    """Kueue writes a new ClusterQueue back with its quantities in canonical form, such as 1Ti for 1024Gi.

    It does so when it adds its finalizer (pkg/controller/core/clusterqueue_controller.go in Kueue 0.19.2).
    """
    tools = [system for system in cluster.systems if system.role == "sync"]
    is_compared = any(quirks_of(tool).compares_text(cluster) for tool in tools)
    if not is_compared and (cluster.context.sync or syncers(cluster)):
        return
    for verdict in cluster.objects.verdicts(kinds.CLUSTER_QUEUE):
        is_synced = not isinstance(verdict.manifest.origin, DerivedOrigin)
        if not verdict.typed or not is_synced:
            continue
        queue = cluster.queues[verdict.stored.name]
        respelt = list(_respelt_quantities(queue, verdict.manifest))
        if not is_compared:
            respelt = [(path, value) for path, value in respelt if isinstance(value, str)]
        if not respelt:
            continue
        respelt.sort(key=lambda item: not isinstance(item[1], str))  # text first, as it surprises more
        changes = dict.fromkeys(_describe_change(value) for _, value in respelt)
        effect = "stays out of sync" if is_compared else "would stay out of sync in a tool that compares text"
        message = f"Kueue stores {listing(changes, most=5)}, so {queue.title} {effect}"
        severity: Severity = "warning" if is_compared else "note"
        hint = "write each quantity as it is stored, in quotes"
        first_path, _ = respelt[0]
        yield rules.NOT_CANONICAL.on(
            queue.manifest, first_path, message, hint, severity=severity, extent={"quantities": len(respelt)}
        )


def _respelt_quantities(queue: Queue, written: Manifest) -> Iterator[tuple[FieldPath, Any]]:
    """The path and the written value of each quantity that Kueue would store differently."""
    if any(map(_has_respelt, queue.quotas.values())):
        for _, path, flavor in queue.lines():
            for index, key, value in _respelt_in(flavor["resources"]):
                yield (*path, "resources", index, key), value
    path = ("spec", "fairSharing", "weight")
    if (weight := dig(written.data, *path)) is not None and weight != canonical(weight):
        yield path, weight


@per_object
def _has_respelt(quotas: FlavorQuota) -> bool:
    return bool(_respelt_in(quotas.lines))


def _respelt_in(resources: list[Json]) -> list[tuple[int, str, Any]]:
    return [
        (index, key, value)
        for index, resource in enumerate(resources)
        for key, value in resource.items()
        if key != "name" and value != canonical(value)
    ]


def _describe_change(value: Any) -> str:
    written = value if isinstance(value, str) else f"the number {value}"
    return f'{written} as "{canonical(value)}"'


def annotated_objects(cluster: Cluster) -> Iterator[Manifest]:
    """The valid objects among the inputs that have annotations, in which a sync tool finds its options."""
    for verdict in cluster.verdicts:
        if verdict.typed and "annotations" in verdict.stored.data.get("metadata", ()):
            yield verdict.stored


def applied_by(cluster: Cluster, syncer_kind: kinds.Kind) -> dict[Identity, list[Manifest]]:
    """The objects of each syncer of a kind whose folder or chart is among the inputs."""
    applied: dict[Identity, list[Manifest]] = {}
    for verdict in cluster.verdicts:
        origin = verdict.manifest.origin
        if isinstance(origin, SyncedOrigin) and origin.syncer.type == syncer_kind:
            applied.setdefault(origin.syncer.identity, []).append(verdict.stored)
    return applied


def forced(manifest: Manifest, path: FieldPath, setting: str) -> Finding:
    """The finding for a setting that lets a sync tool delete and recreate an object."""
    message = "with force, any update that the server refuses deletes the live object"
    hint = f"remove {setting}; rename an object when a field cannot change"
    return rules.SYNC_HAZARD.on(manifest, path, message, hint)

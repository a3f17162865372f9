"""What Argo CD and Flux would trip over, or do harm with."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import json

from apportion.checks import rules
from apportion.cluster.kaiwo import Unfolded
from apportion.cluster.queues import Queue
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json, dig
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest
from apportion.kube.quantity import canonical
from apportion.kube.words import listing

_OPTIONS = "argocd.argoproj.io/sync-options"
_WAVE = "argocd.argoproj.io/sync-wave"
_FLUX = "kustomize.toolkit.fluxcd.io/"
_TARGET_NODES = "/spec/targetNodes"
_VARIABLE = re.compile(rb"\$\$|\$\{(\w*)")


def spellings(cluster: Cluster) -> Iterator[Finding]:
    """Kueue writes a new ClusterQueue back through its own types. Kaiwo's queues are not synced."""
    for queue in cluster.queues.values():
        written = cluster.objects.find(kinds.CLUSTER_QUEUE, queue.name)
        drifting = (
            _drifting(queue, written.manifest)
            if written and not isinstance(queue.manifest.origin, Unfolded)
            else []
        )
        if drifting:
            respelled = [(path, value) for path, value in drifting if str(value) != canonical(value)]
            changes = dict.fromkeys(f'{value} as "{canonical(value)}"' for _, value in respelled or drifting)
            yield rules.NOT_CANONICAL.on(
                queue.manifest,
                (respelled or drifting)[0][0],
                f"Kueue stores {listing(changes)}, so a sync tool reports {queue.title} as changed for ever",
                "write each quantity as it is stored, in quotes",
            )


def _drifting(queue: Queue, written: Manifest) -> list[tuple[FieldPath, Any]]:
    found: list[tuple[FieldPath, Any]] = [
        ((*path, "resources", index, key), value)
        for _, path, flavor in queue.lines()
        for index, line in enumerate(flavor["resources"])
        for key, value in line.items()
        if key != "name" and value != canonical(value)
    ]
    weight = dig(written.data, "spec", "fairSharing", "weight")  # the stored one may be a default
    return found + [(("spec", "fairSharing", "weight"), weight)] * (
        weight is not None and weight != canonical(weight)
    )


def annotations(cluster: Cluster) -> Iterator[Finding]:
    for verdict in cluster.verdicts:
        manifest = verdict.stored
        written = dig(manifest.data, "metadata", "annotations") if verdict.typed else None
        if not written:
            continue
        options = _options(written)
        if "Force=true" in options or written.get(f"{_FLUX}force") in ("enabled", "Enabled"):
            key = _OPTIONS if "Force=true" in options else f"{_FLUX}force"
            if manifest.type != kinds.JOB:  # the usual way to run a Job again
                message = "with force, any update that the server refuses, even for a typing slip, deletes the live object"
                yield rules.SYNC_HAZARD.on(
                    manifest,
                    ("metadata", "annotations", key),
                    message,
                    "remove it; rename the object when a field cannot change",
                )
        precious = manifest.type in (
            kinds.COREWEAVE_NODE_POOL,
            kinds.KARPENTER_NODE_POOL,
            kinds.NAMESPACE,
            kinds.CRD,
        )
        if precious and "Delete=false" in options and options.isdisjoint({"Prune=false", "Prune=confirm"}):
            message = f"Delete=false does not keep {manifest.ref} when it leaves Git"
            yield rules.SYNC_HAZARD.on(
                manifest, ("metadata", "annotations", _OPTIONS), message, "write Prune=false,Delete=false"
            )
        if "RespectIgnoreDifferences=true" in options:
            message = "RespectIgnoreDifferences does nothing on an object"
            yield rules.SYNC_HAZARD.on(
                manifest,
                ("metadata", "annotations", _OPTIONS),
                message,
                "put it in the Application's syncOptions",
            )


def waves(cluster: Cluster) -> Iterator[Finding]:
    applications = cluster.objects.typed(kinds.ARGOCD_APPLICATION)
    if any("PruneLast=true" in _sync_options(application) for application in applications):
        return
    latest = max((_wave(queue.manifest) for queue in cluster.queues.values()), default=0)
    for flavor in cluster.flavors.values():
        written = dig(flavor.manifest.data, "metadata", "annotations") or {}
        if cluster.queues and _wave(flavor.manifest) < latest and "PruneLast=true" not in _options(written):
            message = f"flavor {flavor.name} is in an earlier wave than its queues, so renaming it would deadlock the sync"
            hint = "add PruneLast=true to it or to the Application, or use no waves"
            yield rules.SYNC_HAZARD.on(
                flavor.manifest,
                ("metadata", "annotations", _WAVE),
                message,
                hint,
                severity=None if applications else "note",
            )


def autoscaled_targets(cluster: Cluster) -> Iterator[Finding]:
    """CoreWeave's autoscaler writes targetNodes. Git must own that of a fixed pool, and only that."""
    applications = cluster.objects.typed(kinds.ARGOCD_APPLICATION)
    kustomizations = cluster.objects.typed(kinds.FLUX_KUSTOMIZATION)
    for pool in cluster.objects.typed(kinds.COREWEAVE_NODE_POOL) if applications or kustomizations else ():
        ignoring = [found for found in (*applications, *kustomizations) if _ignores_target(found, pool.name)]
        frozen = dig(pool.data, "metadata", "annotations", f"{_FLUX}ssa") == "IfNotPresent"
        respected = [
            found
            for found in ignoring
            if found in kustomizations or "RespectIgnoreDifferences=true" in _sync_options(found)
        ]
        scaled = dig(pool.data, "spec", "autoscaling")
        if scaled and not respected and not (frozen and kustomizations):
            message = f"each sync puts this targetNodes back, which can remove the nodes that pool {pool.name} has scaled up to"
            hint = (
                f"give the Application ignoreDifferences on {_TARGET_NODES}, and RespectIgnoreDifferences=true"
                if applications
                else f"have the Kustomization ignore {_TARGET_NODES}, which needs Flux 2.9"
            )
            yield rules.SYNC_HAZARD.on(pool, ("spec", "targetNodes"), message, hint)
        elif not scaled and ignoring:
            message = f"{ignoring[0].ref} ignores targetNodes, so a change to the size of fixed pool {pool.name} is not synced"
            yield rules.SYNC_HAZARD.on(
                pool, ("spec", "targetNodes"), message, "ignore it only on autoscaled pools, by name"
            )


def _ignores_target(syncer: Manifest, pool: str) -> bool:
    entries = dig(syncer.data, "spec", "ignoreDifferences") or dig(syncer.data, "spec", "ignore")
    for entry in entries if isinstance(entries, list) else ():
        target = dig(entry, "target") or entry
        pointed = "targetNodes" in str(entry) or dig(entry, "managedFieldsManagers")
        if pointed and dig(target, "kind") in (None, "*", "NodePool") and _names(dig(target, "name"), pool):
            return True
    return False


def _names(pattern: Any, name: str) -> bool:
    """Flux takes a regular expression. Only a list of names is understood here; anything else may match."""
    return (
        not isinstance(pattern, str)
        or name in re.split(r"[|()^$]", pattern.replace("\\", ""))
        or bool(re.search(r"[*+?\[]", pattern))
    )


def substitutions(cluster: Cluster) -> Iterator[Finding]:
    """Once a Kustomization has any variable, Flux rewrites every object."""
    builds = [
        build
        for found in cluster.objects.typed(kinds.FLUX_KUSTOMIZATION)
        if isinstance(build := dig(found.data, "spec", "postBuild"), dict)
    ]
    if not any(build.get("substitute") or build.get("substituteFrom") for build in builds):
        return
    defined = {name for build in builds for name in build.get("substitute") or ()}
    all_known = not any(build.get("substituteFrom") for build in builds)
    for manifest in (
        verdict.manifest for verdict in cluster.verdicts if verdict.manifest.type != kinds.FLUX_KUSTOMIZATION
    ):
        if any(
            dig(manifest.data, "metadata", key, f"{_FLUX}substitute") == "disabled"
            for key in ("annotations", "labels")
        ):
            continue
        for match in _VARIABLE.finditer(json.encode(manifest.data)):
            if (
                all_known
                and match[1] is not None
                and match[1].decode() not in defined
                and not match.string.startswith((b":=", b":-", b"="), match.end())
            ):
                message = f"Flux replaces ${{{match[1].decode()}}} in {manifest.ref} with nothing"
                yield rules.SYNC_HAZARD.on(
                    manifest, ("metadata", "name"), message, f"annotate it {_FLUX}substitute: disabled"
                )
                break


def _options(annotations: Json) -> set[str]:
    return {option.strip() for option in (annotations.get(_OPTIONS) or "").split(",")}


def _sync_options(application: Manifest) -> list[str]:
    return dig(application.data, "spec", "syncPolicy", "syncOptions") or []


def _wave(manifest: Manifest) -> int:
    written = dig(manifest.data, "metadata", "annotations", _WAVE) or ""
    return int(written) if re.fullmatch(r"[-+]?[0-9]{1,9}", written) else 0

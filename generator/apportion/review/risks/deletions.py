"""What becomes of an object that leaves Git."""

import shlex
from collections.abc import Iterator

from apportion.cluster.jobs import has_pods
from apportion.cluster.syncers import is_protected, tools_in_use
from apportion.cluster.view import Cluster
from apportion.kube.fields import dig
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest
from apportion.kube.traits import traits_of
from apportion.review import rules
from apportion.review.changes.comparison import Comparison
from apportion.review.parts import facts_of
from apportion.review.risks.bootstrap import is_bootstrap
from apportion.review.risks.wording import protection, size_of


def pruned_or_kept(comparison: Comparison) -> Iterator[Finding]:
    """An object that leaves Git either stays in the cluster, or is pruned along with what depends on it."""
    cluster = comparison.old
    for gone in comparison.deleted:
        if not facts_of(gone.type).is_synced:  # its system has a rule for it
            continue
        if any(tool.is_hub(gone) for tool in tools_in_use(cluster)):  # other environments still need it
            continue
        if is_bootstrap(gone):
            yield _stays(gone, cluster, "it was applied by hand")
        elif is_protected(gone, cluster):
            yield _stays(gone, cluster, "it is protected from pruning")
        elif losses := _deleted_with(gone, cluster):
            hint = f"sync it with the annotations {protection()} first; then remove it, and delete it by hand"
            yield rules.UNPROTECTED_DELETION.on(gone, (), f"{gone.ref} is deleted, with {losses}", hint)
        elif runs_pods(gone):
            hint = "keep it until nothing depends on its pods, or until their replacement is running"
            yield rules.WORKLOAD_REMOVED.on(gone, (), f"{gone.ref} is deleted, with its pods", hint)


def _stays(gone: Manifest, cluster: Cluster, reason: str) -> Finding:
    losses = _deleted_with(gone, cluster)
    message = f"{gone.ref} leaves Git and stays in the cluster, as {reason}"
    if gone.kind == "NodePool":
        message += f", and {losses} may keep costing money"
    goal = f"to delete it with {losses}" if losses else "to delete it"
    return rules.OBJECT_STAYS.on(gone, (), message, f"{goal}, run `{_delete_command(gone)}`")


def runs_pods(manifest: Manifest) -> bool:
    """Whether an object is a workload that may have pods."""
    is_workload = has_pods(manifest.type) or traits_of(manifest.type).runs_pods
    return is_workload and dig(manifest.data, "spec", "replicas") != 0


def _deleted_with(gone: Manifest, cluster: Cluster) -> str:
    """What the cluster deletes along with an object, in words; empty if nothing."""
    if describe := facts_of(gone.type).deleted_with:
        return describe(gone)
    losses = traits_of(gone.type).cascades
    if not losses:
        return ""
    return losses + "".join(size_of(pool) for pool in cluster.pools if pool.manifest is gone)


def _delete_command(gone: Manifest) -> str:
    """The kubectl command that deletes an object. It names the API group, as several have a NodePool."""
    resource = ".".join(filter(None, (gone.kind.lower(), gone.group)))
    command = ["kubectl", "delete", resource, gone.name]
    if gone.namespace:
        command += ["-n", gone.namespace]
    return shlex.join(command)

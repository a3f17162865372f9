"""Device plugins whose pods a managed Kubernetes service does not admit."""

from collections.abc import Iterator

from apportion.checks import rules
from apportion.cluster.view import Cluster
from apportion.kube import kinds
from apportion.kube.fields import dig
from apportion.kube.findings import Finding
from apportion.kube.priorities import BUILT_IN_PRIORITIES

_GKE_LABELS = "cloud.google.com/"


def critical_pods_on_gke(cluster: Cluster) -> Iterator[Finding]:
    """GKE admits a critical priority class only in a namespace that has a ResourceQuota for that class.

    It makes such a quota in kube-system and in its own `gke-` namespaces.
    """
    for plugin in cluster.plugins:
        priority, namespace = plugin.pod.get("priorityClassName"), plugin.manifest.namespace
        if priority not in BUILT_IN_PRIORITIES or namespace not in cluster.namespaces:
            continue  # a quota would be kept with its Namespace
        if namespace == "kube-system" or namespace.startswith("gke-") or not _is_gke(cluster):
            continue
        quotas = (one for one in cluster.objects.typed(kinds.RESOURCE_QUOTA) if one.namespace == namespace)
        scopes = (
            one for q in quotas for one in dig(q.data, "spec", "scopeSelector", "matchExpressions") or ()
        )
        if not any(scope.get("scopeName") == "PriorityClass" for scope in scopes):
            message = f"GKE refuses {priority} pods in namespace {namespace}, which has no quota for them"
            hint = f"run the plugin in kube-system, or add a ResourceQuota scoped to PriorityClass {priority}"
            path = (*plugin.path, "priorityClassName")
            yield rules.PLUGIN_CANNOT_RUN.on(plugin.manifest, path, message, hint, severity="warning")


def _is_gke(cluster: Cluster) -> bool:
    keys = [key for pool in cluster.pools for key in pool.labels]
    keys += [key for flavor in cluster.flavors.values() for key in flavor.labels]
    return any(key.startswith(_GKE_LABELS) for key in keys)

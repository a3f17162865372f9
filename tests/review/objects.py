"""Small manifests for tests that have no spec."""

KUEUE = "kueue.x-k8s.io/v1beta2"
PROTECTED = {
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}


def manifest(api_version, kind, name, namespace=None, annotations=None, **body):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {k: v for k, v in metadata.items() if v},
    } | body


def flavor(name, **spec):
    return manifest(KUEUE, "ResourceFlavor", name, spec={"nodeLabels": {"pool": name}} | spec)


def queue(name, quota, version=KUEUE, **spec):
    """`quota` maps flavors to amounts of CPU."""
    flavors = [
        {"name": pool, "resources": [{"name": "cpu", "nominalQuota": amount}]}
        for pool, amount in quota.items()
    ]
    groups = [{"coveredResources": ["cpu"], "flavors": flavors}]
    return manifest(
        version, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": groups} | spec
    )


def daemons(container=(), pod=(), **spec):
    containers = [{"name": "agent", "image": "example.com/agent:1"} | dict(container)]
    template = {"metadata": {"labels": {"app": "agent"}}, "spec": {"containers": containers} | dict(pod)}
    spec = {"selector": {"matchLabels": {"app": "agent"}}, "template": template} | spec
    return manifest("apps/v1", "DaemonSet", "agent", "system", spec=spec)


def karpenter(requirements=(), template=(), **spec):
    node_class = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "gpu"}
    listed = [{"key": key, "operator": operator, "values": values} for key, operator, values in requirements]
    inner = {"nodeClassRef": node_class, "requirements": listed} | dict(template)
    return manifest("karpenter.sh/v1", "NodePool", "gpu", spec={"template": {"spec": inner}} | spec)


def coreweave(annotations=None, **spec):
    spec = {"instanceType": "gd-8xh100ib-i128", "targetNodes": 4} | spec
    return manifest("compute.coreweave.com/v1alpha1", "NodePool", "h100", annotations=annotations, spec=spec)

"""Manifests for the tests, and a comparison that shares no code with the importer's own proof."""

import copy
import json
from fractions import Fraction

import yaml

from apportion.kube.quantity import parse

_SYNC_TOOLS = ("argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/")
_DEFAULTS = {
    "queueingStrategy": ["BestEffortFIFO"],
    "stopPolicy": ["None"],
    "withinClusterQueue": ["Never"],
    "reclaimWithinCohort": ["Never"],
    "policy": ["Never"],
    "whenCanBorrow": ["Borrow", "MayStopSearch"],
    "whenCanPreempt": ["TryNextFlavor"],
    "retryDelayMinutes": [15],
    "computeClass": ["default"],
    "autoscaling": [False],
}
_UNORDERED = (
    "matchExpressions",
    "requirements",
    "clusterQueues",
    "resourceFlavors",
    "namespaces",
    "wellKnownNodeTypes",
    "tolerations",
)


def kueue(kind, name, spec=None, version="v1beta2", **metadata):
    data = {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": kind, "metadata": {"name": name, **metadata}}
    return data | ({"spec": spec} if spec is not None else {})


def flavor(name, version="v1beta2", **spec):
    return kueue("ResourceFlavor", name, spec or None, version)


def group(**flavors):
    """Each flavor's resources map to a quota, or to a quota and the limits to borrow and lend."""

    def line(name, amounts):
        amounts = amounts if isinstance(amounts, tuple) else (amounts,)
        fields = zip(("nominalQuota", "borrowingLimit", "lendingLimit"), amounts, strict=False)
        return {"name": name} | {key: amount for key, amount in fields if amount is not None}

    return {
        "coveredResources": list(next(iter(flavors.values()))),
        "flavors": [
            {"name": name, "resources": [line(*item) for item in resources.items()]}
            for name, resources in flavors.items()
        ],
    }


def queue(name, *groups, version="v1beta2", **spec):
    return kueue(
        "ClusterQueue", name, {"namespaceSelector": {}, "resourceGroups": list(groups), **spec}, version
    )


def local(namespace, name, target, version="v1beta2", **spec):
    return kueue("LocalQueue", name, {"clusterQueue": target, **spec}, version, namespace=namespace)


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def node(name, labels=(), cpu=64, memory="263921664Ki", gpus=0, **spec):
    allocatable = {"cpu": str(cpu), "memory": memory, "pods": "110", "hugepages-1Gi": "0"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **dict(labels)}},
        "spec": spec,
        "status": {"allocatable": allocatable | ({"nvidia.com/gpu": str(gpus)} if gpus else {})},
    }


def read(folder):
    documents = (
        document
        for path in sorted(folder.rglob("*.yaml"))
        for document in yaml.load_all(path.read_bytes(), yaml.CSafeLoader)
    )
    return [document for document in documents if document and "metadata" in document]


def meaning(objects):
    """By kind, namespace and name; without defaults, sync annotations and the spelling of quantities."""
    found = {}
    for data in copy.deepcopy(list(objects)):
        metadata = data["metadata"]
        if data["kind"] in ("LocalQueue", "WorkloadSpread"):
            metadata.setdefault("namespace", "default")
        annotations = metadata.get("annotations", {}).items()
        metadata["annotations"] = {
            key: value for key, value in annotations if not key.startswith(_SYNC_TOOLS)
        }
        found[data["apiVersion"], data["kind"], metadata.get("namespace"), metadata["name"]] = plain(data, "")
    return found


def plain(value, key):
    if key in ("nominalQuota", "borrowingLimit", "lendingLimit", "weight"):
        return Fraction(parse(value), 10**9)
    if isinstance(value, list):
        items = [plain(item, "") for item in value]
        return (
            sorted(items, key=lambda item: json.dumps(item, sort_keys=True, default=str))
            if key in _UNORDERED
            else items
        )
    if not isinstance(value, dict):
        return value
    fields = {name: plain(item, name) for name, item in value.items()}
    return {
        name: item
        for name, item in fields.items()
        if item not in _DEFAULTS.get(name, ()) and (name, item) != ("fairSharing", {"weight": 1})
        if name == "namespaceSelector" or item not in ({}, [])
    }

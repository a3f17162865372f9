"""Kueue's conversion between API versions, and its validating webhooks.

Follows Kueue 0.19.2: apis/kueue/v1beta1/*_conversion.go, and in pkg/webhooks, clusterqueue_webhook.go,
cohort_webhook.go, resourceflavor_webhook.go and common.go. `kube/kueue_features.py` says how older releases
differ.
"""

from operator import itemgetter
from typing import Any

from apportion.gate import metadata, names, rules
from apportion.gate.faults import (
    Fault,
    Faults,
    Request,
    entries,
    immutable,
    not_among,
    remembering_passes,
    shown,
    unique,
)
from apportion.kube import kinds, quantity
from apportion.kube import kueue_features as features
from apportion.kube.fields import FieldPath, Json
from apportion.kube.versions import Versions
from apportion.kube.words import listing

_SPEC = ("spec",)
_RENAMED_IN_V1BETA2 = {"cohort": "cohortName", "parent": "parentName"}
_LIMITS = ("borrowingLimit", "lendingLimit")
_WORKLOAD_PRIORITY_SOURCE = "kueue.x-k8s.io/workloadpriorityclass"
_MAX_IN_A_QUEUE = 256  # flavors, and likewise covered resources
_MAX_PAIRS_IN_A_GROUP = 512  # of flavor and resource


def convert(data: Json) -> Json:
    """An object of any version in the shape of v1beta2."""
    if data["apiVersion"].endswith("/v1beta2"):
        return data
    data = data | {"apiVersion": f"{kinds.KUEUE}/v1beta2"}
    if "spec" not in data:
        return data
    spec = {
        _RENAMED_IN_V1BETA2.get(key, key): value
        for key, value in data["spec"].items()
        if key != "retryDelayMinutes"
    }
    if data["kind"] == kinds.CLUSTER_QUEUE.name:
        if checks := spec.pop("admissionChecks", None):
            spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name} for name in checks]}
        spec["flavorFungibility"] = {
            key: "MayStopSearch" if value in ("Borrow", "Preempt") else value
            for key, value in spec.get("flavorFungibility", {}).items()
        }
    elif data["kind"] == kinds.MULTIKUEUE_CLUSTER.name:
        spec = {"clusterSource": _cluster_source(spec)}
    elif data["kind"] == kinds.WORKLOAD.name:
        spec = _with_priority_class_ref(spec)
    return data | {"spec": spec}


def _cluster_source(spec: Json) -> Json:
    """Where a v1beta1 MultiKueueCluster gets its credentials. That version requires a kubeConfig anyway."""
    key = "clusterProfileRef" if "clusterProfileRef" in spec else "kubeConfig"
    return {key: spec[key]}


def _with_priority_class_ref(spec: Json) -> Json:
    """A v1beta1 Workload's spec, with one reference in place of its priority class's name and source."""
    spec = dict(spec)
    name, source = spec.pop("priorityClassName", None), spec.pop("priorityClassSource", None)
    if not name:
        return spec
    kind = kinds.WORKLOAD_PRIORITY_CLASS if source == _WORKLOAD_PRIORITY_SOURCE else kinds.PRIORITY_CLASS
    return spec | {"priorityClassRef": {"group": kind.group, "kind": kind.name, "name": name}}


def revert(data: Json, version: str) -> Json:
    """An object with the field names of an older API version, to be compared with an update that uses it."""
    older_names = {"cohortName": "cohort"}
    if version == "v1alpha1":
        older_names["parentName"] = "parent"
    reverted = data | {"apiVersion": f"{kinds.KUEUE}/{version}"}
    if "spec" in data:
        reverted["spec"] = {older_names.get(key, key): value for key, value in convert(data)["spec"].items()}
    return reverted


def decoded(data: Json, faults: list[Fault], *, is_update: bool) -> tuple[Json, list[Fault]]:
    """A ClusterQueue or Cohort, and its schema's faults, once a webhook has decoded it into Go's types.

    Decoding refuses a quantity that only matches the schema's pattern, so that warning becomes an error.
    The mutating webhook also writes a new ClusterQueue back, which turns a missing nominalQuota into 0.
    """
    fills_in_zeros = data["kind"] == kinds.CLUSTER_QUEUE.name and not is_update
    judged = []
    for fault in faults:
        if fills_in_zeros and fault.rule is rules.MISSING_FIELD and fault.path[-1] == "nominalQuota":
            data = _with_value(data, fault.path, 0)
            problem = "is missing: Kueue makes it 0 in a new queue, and every later update is refused"
            hint = "set nominalQuota, to 0 if the queue should only borrow"
            judged.append(Fault(fault.path, problem, hint, rules.WEBHOOK, "warning"))
        elif fault.rule is rules.UNKNOWN_FIELD:
            judged.append(fault)
        else:
            judged.append(fault._replace(severity=None))
    return data, judged


def _with_value(data: Any, path: FieldPath, value: Any) -> Any:
    """A copy of data with a value set at a path."""
    step, rest = path[0], path[1:]
    copy = data.copy()
    copy[step] = _with_value(data[step], rest, value) if rest else value
    return copy


def one_list_of_checks(written: Json, versions: Versions) -> Faults:
    """A v1beta1 ClusterQueue may set admissionChecks or admissionChecksStrategy, but not both.

    This needs the object as written, since conversion keeps only one of the two.
    """
    spec = written.get("spec", {})
    if not spec.get("admissionChecks") or "admissionChecksStrategy" not in spec:
        return
    path, hint = ("spec", "admissionChecks"), "list all checks under admissionChecksStrategy"
    if features.SERVES_V1BETA2.is_in(versions.kueue):  # the webhook then sees only the converted object
        yield Fault(path, "silently replaces admissionChecksStrategy", hint, severity="warning")
    else:
        yield Fault(path, "cannot be set together with admissionChecksStrategy", hint)


def cluster_queue(request: Request) -> Faults:
    """The validating webhook for a ClusterQueue."""
    spec = request.new.get("spec", {})
    yield from _quotas(spec, "cohortName")
    yield from _weight(spec)
    if "namespaceSelector" in spec:
        yield from metadata.label_selector(spec["namespaceSelector"], ("spec", "namespaceSelector"))
    if features.LIMITS_QUOTA_TOTALS.is_in(request.versions.kueue):
        yield from _totals(spec.get("resourceGroups", []))
    if "admissionChecksStrategy" in spec:
        yield from _flavors_of_checks(request)
    yield from immutable(request, ("spec", "concurrentAdmissionPolicy"))


def cohort(request: Request) -> Faults:
    """The validating webhook for a Cohort."""
    spec = request.new.get("spec", {})
    yield from _quotas(spec, "parentName")
    yield from _weight(spec)


def resource_flavor(request: Request) -> Faults:
    """The validating webhook for a ResourceFlavor."""
    spec = request.new.get("spec", {})
    yield from metadata.labels(spec.get("nodeLabels", {}), ("spec", "nodeLabels"))
    taints = entries(spec, "nodeTaints", _SPEC)
    yield from unique((here, f"{taint['key']}:{taint['effect']}") for here, taint in taints)
    for here, taint in taints:
        yield from names.LABEL_KEY.check(taint["key"], (*here, "key"))
        yield from names.LABEL_VALUE.if_set(taint, "value", here)
    for here, toleration in entries(spec, "tolerations", _SPEC):
        yield from names.LABEL_KEY.if_set(toleration, "key", here)


def _quotas(spec: Json, parent_key: str) -> Faults:
    """Check resourceGroups. `parent_key` is cohortName in a ClusterQueue, and parentName in a Cohort."""
    has_parent = bool(spec.get(parent_key))
    resources_by_group, flavors_by_group = [], []
    for group_index, group in enumerate(spec.get("resourceGroups", ())):
        covered, flavors = group["coveredResources"], []
        for index, flavor in enumerate(group["flavors"]):
            path = ("spec", "resourceGroups", group_index, "flavors", index, "resources")
            yield from _flavor_quotas(flavor["resources"], covered, parent_key, has_parent, path)
            flavors.append(flavor["name"])
        resources_by_group.append(covered)
        flavors_by_group.append(flavors)
    yield from _names_in_groups(resources_by_group, flavors_by_group, ("spec", "resourceGroups"))


@remembering_passes
def _flavor_quotas(
    quotas: list[Json], covered: list[str], parent_key: str, has_parent: bool, path: FieldPath
) -> Faults:
    yield from _in_covered_order(quotas, covered, path)
    for index, quota in enumerate(quotas):
        # Most quotas are a name and a nominalQuota, and this cheap test clears those.
        has_limits = len(quota) > 2
        if has_limits or quantity.parse(quota["nominalQuota"]) < 0:
            yield from _quota(quota, (*path, index), parent_key, has_parent)


@remembering_passes
def _names_in_groups(
    resources_by_group: list[list[str]], flavors_by_group: list[list[str]], path: FieldPath
) -> Faults:
    """Each resource has a qualified name, and no resource or flavor is named twice."""
    resources = [
        ((*path, group, "coveredResources", index), name)
        for group, covered in enumerate(resources_by_group)
        for index, name in enumerate(covered)
    ]
    flavors = [
        ((*path, group, "flavors", index, "name"), name)
        for group, listed in enumerate(flavors_by_group)
        for index, name in enumerate(listed)
    ]
    for here, name in resources:
        yield from names.LABEL_KEY.check(name, here)
    hint = "each belongs to one group: merge the groups, with a quota of 0 for what a flavor lacks"
    for fault in (*unique(resources), *unique(flavors)):
        yield fault._replace(hint=hint)


def _in_covered_order(quotas: list[Json], covered: list[str], path: FieldPath) -> Faults:
    """A flavor lists its resources as `coveredResources` does. Only the first difference is reported."""
    for index, (quota, name) in enumerate(zip(quotas, covered, strict=False)):
        if quota["name"] != name:
            problem = f"is {shown(quota['name'])}, but coveredResources has {shown(name)} in this place"
            hint = f"list the resources in the order of coveredResources: {listing(covered)}"
            yield Fault((*path, index, "name"), problem, hint)
            return


def _quota(quota: Json, path: FieldPath, parent_key: str, has_parent: bool) -> Faults:
    """Check one resource's quota in a flavor."""
    for key, amount in quota.items():
        if key != "name" and quantity.parse(amount) < 0:
            yield Fault((*path, key), f"is {amount}, which is negative", "use 0 or more")
        if key in _LIMITS and not has_parent:
            yield Fault(
                (*path, key),
                f"cannot be set without a {parent_key}",
                f"remove {key}, or set spec.{parent_key}",
            )
    # A cohort may lend more than its own quota, since it also lends its children's.
    lent, nominal = quota.get("lendingLimit"), quota["nominalQuota"]
    if lent is not None and parent_key == "cohortName" and quantity.parse(lent) > quantity.parse(nominal):
        problem = f"is {lent}, which is more than the nominalQuota of {nominal}"
        yield Fault(
            (*path, "lendingLimit"),
            problem,
            f"set lendingLimit to {nominal} or less, or leave it out to lend everything",
        )


def _weight(spec: Json) -> Faults:
    """A fair-sharing weight is 0, or more than one billionth."""
    weight = spec.get("fairSharing", {}).get("weight", 0)
    billionths = quantity.parse(weight)
    if billionths < 0 or billionths == 1:
        yield Fault(("spec", "fairSharing", "weight"), f"cannot be {weight}", "use 0, or more than 1n")


def _totals(groups: list[Json]) -> Faults:
    """The limits on the size of a ClusterQueue that its schema cannot express."""
    path = ("spec", "resourceGroups")
    for key in ("flavors", "coveredResources"):
        if (total := sum(map(len, map(itemgetter(key), groups)))) > _MAX_IN_A_QUEUE:
            problem = f"have {total} {key} in all, and the limit is {_MAX_IN_A_QUEUE}"
            yield Fault(path, problem, f"move some of the {key} to a second ClusterQueue")
    for index, group in enumerate(groups):
        if (total := len(group["flavors"]) * len(group["coveredResources"])) > _MAX_PAIRS_IN_A_GROUP:
            problem = f"has {total} pairs of flavor and resource, and the limit is {_MAX_PAIRS_IN_A_GROUP}"
            yield Fault((*path, index), problem, "use fewer flavors or resources in this group")


def _flavors_of_checks(request: Request) -> Faults:
    """Each flavor in an admission check's onFlavors must be one of the queue's."""
    if not features.CHECKS_ON_FLAVORS.is_in(request.versions.kueue):
        return
    flavors = _flavors(request.new)
    # Before 0.20, an update may keep a stale entry while neither it nor the set of flavors changes.
    before = {}
    may_keep_stale = not features.REJECTS_STALE_ON_FLAVORS.is_in(request.versions.kueue)
    if may_keep_stale and request.old and _flavors(request.old) == flavors:
        before = {check["name"]: set(check.get("onFlavors", ())) for _, check in _checks(request.old)}
    for path, check in _checks(request.new):
        if before.get(check["name"]) != set(check.get("onFlavors", ())):
            for here, flavor in entries(check, "onFlavors", path):
                if flavor not in flavors:
                    yield not_among(flavor, sorted(flavors), here)


def _flavors(queue: Json) -> set[str]:
    groups = queue.get("spec", {}).get("resourceGroups", ())
    return {flavor["name"] for group in groups for flavor in group["flavors"]}


def _checks(queue: Json) -> list[tuple[FieldPath, Json]]:
    strategy = queue.get("spec", {}).get("admissionChecksStrategy", {})
    return entries(strategy, "admissionChecks", ("spec", "admissionChecksStrategy"))

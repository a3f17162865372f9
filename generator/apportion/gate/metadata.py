"""The rules for every object's metadata, and for the labels, selectors and tolerations of many kinds.

Mirrors pkg/api/validation/objectmeta.go and pkg/apis/meta/v1/validation of k8s.io/apimachinery 0.34.
"""

from apportion.gate import names
from apportion.gate.builtin.features import enabled
from apportion.gate.faults import Fault, Faults, entries, filled, one_of, remembering_passes
from apportion.gate.names import Shape
from apportion.kube import kinds
from apportion.kube.fields import FieldPath, Json
from apportion.kube.taints import EFFECTS
from apportion.kube.versions import Versions

MAX_ANNOTATION_BYTES = 256 * 1024

RBAC = "rbac.authorization.k8s.io"
# Kinds whose names are not DNS subdomains.
_NAMES: dict[tuple[str, str], Shape] = {
    kinds.NAMESPACE: names.DNS_LABEL,
    ("", "Event"): names.PATH_SEGMENT,
    ("apps", "StatefulSet"): names.DNS_LABEL,
    ("apiregistration.k8s.io", "APIService"): names.PATH_SEGMENT,
    ("certificates.k8s.io", "CertificateSigningRequest"): names.PATH_SEGMENT,
    ("certificates.k8s.io", "ClusterTrustBundle"): names.PATH_SEGMENT,
    ("networking.k8s.io", "IPAddress"): names.PATH_SEGMENT,
    ("policy", "PodDisruptionBudget"): names.PATH_SEGMENT,
    **{
        (RBAC, kind): names.PATH_SEGMENT
        for kind in ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
    },
}
# On an update of one of these kinds, generateName only has to be fit for a URL.
_NAMED_ONLY_ONCE = ("CronJob", "HorizontalPodAutoscaler", "PriorityClass", "ResourceQuota", "Service")
# The groups whose finalizers need no domain, like those of custom kinds.
_ANY_FINALIZERS = ("admissionregistration.k8s.io", "node.k8s.io", "policy")
_STANDARD_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")


def object_meta(
    meta: Json, kind: tuple[str, str], versions: Versions, *, custom: bool, is_update: bool
) -> Faults:
    """Check an object's metadata. `custom` says that a CustomResourceDefinition defines its kind."""
    path = ("metadata",)
    shape = _NAMES.get(kind, names.DNS_SUBDOMAIN)
    if kind == ("", "Service"):
        shape = service_name(versions)
    if prefix := meta.get("generateName"):
        lenient = is_update and (custom or kind[0] == "apps" or kind[1] in _NAMED_ONLY_ONCE)
        yield from _prefix(prefix, names.PATH_SEGMENT if lenient else shape, path)
    if meta.get("name"):
        yield from shape.check(meta["name"], (*path, "name"))
    elif not prefix and kind != kinds.LIMIT_RANGE:  # the server names a LimitRange itself
        yield Fault((*path, "name"), "is required", "set metadata.name")
    if "namespace" in meta:
        yield from names.DNS_LABEL.check(meta["namespace"], (*path, "namespace"))
    yield from template_meta(meta, path)
    if "finalizers" in meta:
        yield from finalizers(meta, path, qualified=not custom and kind[0] not in _ANY_FINALIZERS)
    if "ownerReferences" in meta:
        yield from _owners(meta, path)


def service_name(versions: Versions) -> Shape:
    """The form of a Service's name, which newer releases allow to start with a digit."""
    if enabled("RelaxedServiceNameValidation", versions):
        return names.DNS_LABEL
    return names.RFC_1035_LABEL


def embedded_meta(resource: Json, path: FieldPath) -> Faults:
    """Check an object embedded in another, which needs an apiVersion and a kind but no name."""
    yield from filled(resource, path, "apiVersion", "kind")
    if resource.get("apiVersion", "").count("/") > 1:
        yield Fault((*path, "apiVersion"), "has more than one '/'", "write GROUP/VERSION")
    if resource.get("kind"):
        yield from names.RFC_1035_LABEL.check(resource["kind"].lower(), (*path, "kind"))
    meta, path = resource.get("metadata", {}), (*path, "metadata")
    yield from names.PATH_SEGMENT.if_set(meta, "name", path)
    if prefix := meta.get("generateName"):
        yield from _prefix(prefix, names.PATH_SEGMENT, path)
    yield from names.DNS_LABEL.if_set(meta, "namespace", path)
    yield from template_meta(meta, path)
    yield from finalizers(meta, path, qualified=False)
    yield from _owners(meta, path)


def template_meta(meta: Json, path: FieldPath) -> Faults:
    """Check labels and annotations, which are all the metadata that a template has."""
    if "labels" in meta:
        yield from labels(meta["labels"], (*path, "labels"))
    if annotations := meta.get("annotations"):
        size = 0
        for key, value in annotations.items():
            size += len(key) + len(value.encode())
            yield from names.LABEL_KEY.check(key.lower(), (*path, "annotations", key))
        if size > MAX_ANNOTATION_BYTES:
            problem = f"take {size:,} bytes, and the limit is {MAX_ANNOTATION_BYTES:,}"
            yield Fault((*path, "annotations"), problem, "move the bulk into a ConfigMap")


def labels(mapping: Json, path: FieldPath) -> Faults:
    for key, value in mapping.items():
        if not (names.LABEL_KEY.fits(key) and names.LABEL_VALUE.fits(value)):
            yield from names.LABEL_KEY.check(key, (*path, key))
            yield from names.LABEL_VALUE.check(value, (*path, key))


def finalizers(parent: Json, path: FieldPath, *, qualified: bool) -> Faults:
    """Check finalizers. With `qualified`, those that are not Kubernetes' own need a domain prefix."""
    for here, name in entries(parent, "finalizers", path):
        yield from names.LABEL_KEY.check(name, here)
        if qualified and "/" not in name and name not in _STANDARD_FINALIZERS:
            yield Fault(
                here, "is not one of Kubernetes' own finalizers", "prefix it, as in example.com/cleanup"
            )
    if path[-1] == "metadata" and {"orphan", "foregroundDeletion"} <= set(parent.get("finalizers", ())):
        yield Fault((*path, "finalizers"), "has both orphan and foregroundDeletion", "keep one of them")


@remembering_passes
def label_selector(selector: Json, path: FieldPath) -> Faults:
    yield from labels(selector.get("matchLabels", {}), (*path, "matchLabels"))
    for here, expression in entries(selector, "matchExpressions", path):
        yield from requirement(expression, here)


def requirement(
    expression: Json, path: FieldPath, comparisons: tuple[str, ...] = (), *, check_values: bool = True
) -> Faults:
    """Check one entry of `matchExpressions`. `comparisons` are the extra operators of node selectors."""
    yield from names.LABEL_KEY.check(expression["key"], (*path, "key"))
    yield from operands(expression, path, comparisons)
    if check_values:
        for here, value in entries(expression, "values", path):
            yield from names.LABEL_VALUE.check(value, here)


def operands(expression: Json, path: FieldPath, comparisons: tuple[str, ...] = ()) -> Faults:
    """An expression's operator must be known, and have as many values as that operator takes."""
    operator, values = expression["operator"], expression.get("values", ())
    yield from one_of(expression, "operator", ("In", "NotIn", "Exists", "DoesNotExist", *comparisons), path)
    if operator in ("In", "NotIn") and not values:
        yield Fault((*path, "values"), f"cannot be empty with the operator {operator}", "list a value")
    elif operator in ("Exists", "DoesNotExist") and values:
        yield Fault(
            (*path, "values"), f"cannot be set with the operator {operator}", "remove them, or use In"
        )
    elif operator in comparisons and len(values) != 1:
        yield Fault((*path, "values"), f"must be one value with the operator {operator}", "list one number")


def tolerations(parent: Json, path: FieldPath, key: str = "tolerations") -> Faults:
    for here, toleration in entries(parent, key, path):
        exists = toleration.get("operator") == "Exists"
        yield from names.LABEL_KEY.if_set(toleration, "key", here)
        yield from one_of(toleration, "operator", ("", "Equal", "Exists"), here)
        yield from one_of(toleration, "effect", ("", *EFFECTS), here)
        if not exists:
            yield from names.LABEL_VALUE.if_set(toleration, "value", here)
            if not toleration.get("key"):
                yield Fault(
                    (*here, "operator"), "must be Exists when there is no key", "add a key, or use Exists"
                )
        elif toleration.get("value"):
            yield Fault((*here, "value"), "cannot be set with the operator Exists", "remove it, or use Equal")
        if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
            yield Fault(
                (*here, "effect"), "must be NoExecute with tolerationSeconds", "remove tolerationSeconds"
            )


def _prefix(prefix: str, shape: Shape, path: FieldPath) -> Faults:
    if not shape.fits_as_prefix(prefix):
        yield from shape.check(prefix, (*path, "generateName"))


def _owners(meta: Json, path: FieldPath) -> Faults:
    owners = entries(meta, "ownerReferences", path)
    for here, owner in owners:
        yield from filled(owner, here, "kind", "name", "uid")
        if owner["apiVersion"].count("/") > 1 or not owner["apiVersion"].rpartition("/")[2]:
            yield Fault((*here, "apiVersion"), "names no version", "write GROUP/VERSION")
        if (owner["apiVersion"], owner["kind"]) == ("v1", "Event"):
            yield Fault(here, "is an Event, which cannot own anything", "remove it")
    controllers = [(here, owner) for here, owner in owners if owner.get("controller")]
    for here, owner in controllers:
        if owner != controllers[0][1]:  # the server drops an exact repeat
            yield Fault((*here, "controller"), "marks a second controller", "keep it on one owner")

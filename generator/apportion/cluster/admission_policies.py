"""Whether a ValidatingAdmissionPolicy among the manifests would deny the creation of a job.

Follows Kubernetes' API reference for the policy and its binding in admissionregistration.k8s.io/v1.
"""

from collections.abc import Iterator
from typing import Any

from apportion.cluster.view import Cluster
from apportion.kube.fields import Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.manifest import Manifest
from apportion.kube.memo import per_object
from apportion.kube.selectors import NAMESPACE_NAME_LABEL, selects

_GROUP = "admissionregistration.k8s.io"
POLICY = Kind(_GROUP, "ValidatingAdmissionPolicy")
BINDING = Kind(_GROUP, "ValidatingAdmissionPolicyBinding")


def denials(cluster: Cluster, job: Json, namespace: str) -> Iterator[str]:
    """The message of each validation that would deny the job.

    A policy that needs what is not known here, such as the user or parameters, denies nothing.
    """
    group, _, version = job["apiVersion"].rpartition("/")
    resource = f"{job['kind'].lower()}s"
    labels = cluster.labels_of(namespace)
    scope = {
        "object": job,
        "oldObject": None,
        "authorizer": None,  # declared, so that a rule compiles once and fails only where it asks
        "namespaceObject": {"metadata": {"name": namespace, "labels": labels}},
        "request": {
            "operation": "CREATE",
            "namespace": namespace,
            "kind": {"group": group, "version": version, "kind": job["kind"]},
            "resource": {"group": group, "version": version, "resource": resource},
        },
    }
    creation = {"apiGroups": group, "apiVersions": version, "resources": resource, "operations": "CREATE"}

    def covers(rules: list[Json]) -> bool:
        return any(
            all({value, "*"} & set(rule.get(key) or ()) for key, value in creation.items()) for rule in rules
        )

    def applies(match: Json) -> bool:
        return (
            selects(match.get("namespaceSelector") or {}, labels)
            and selects(match.get("objectSelector") or {}, dig(job, "metadata", "labels") or {})
            and (not match.get("resourceRules") or covers(match["resourceRules"]))
            and not covers(match.get("excludeResourceRules") or [])
        )

    bindings = _denying_bindings(cluster)
    for binding in bindings.get(namespace, []) + bindings.get(None, []):
        bound = binding.data["spec"]
        policy = cluster.objects.get(POLICY, bound.get("policyName") or "")
        if not policy or not (spec := policy.data.get("spec")):
            continue
        if applies(bound.get("matchResources") or {}) and applies(spec.get("matchConstraints") or {}):
            for message in _failed_validations(spec, scope):
                yield f"admission policy {policy.name} denies it: {message}"


def named_namespaces(binding: Manifest) -> list[str] | None:
    """The namespaces to which a binding is confined by name; None if it names none."""
    selector = dig(binding.data, "spec", "matchResources", "namespaceSelector") or {}
    for requirement in selector.get("matchExpressions") or ():
        if (requirement.get("key"), requirement.get("operator")) == (NAMESPACE_NAME_LABEL, "In"):
            return list(requirement.get("values") or ())
    return None


@per_object
def _denying_bindings(cluster: Cluster) -> dict[str | None, list[Manifest]]:
    """The bindings that deny, by each namespace that they name. Under None are those that name none."""
    by_namespace: dict[str | None, list[Manifest]] = {}
    for binding in cluster.objects.typed(BINDING):
        if "Deny" in (dig(binding.data, "spec", "validationActions") or ()):
            for name in named_namespaces(binding) or (None,):
                by_namespace.setdefault(name, []).append(binding)
    return by_namespace


def _failed_validations(policy: Json, scope: Json) -> Iterator[str]:
    """The message of each validation that fails."""
    from apportion.gate import cel

    variables: Json = {}
    scope = scope | {"variables": variables}

    def value(expression: str) -> Any:
        try:
            return cel.compile(expression, tuple(scope)).evaluate(scope)
        except cel.CelError:
            return None

    if not all(value(condition["expression"]) is True for condition in policy.get("matchConditions") or ()):
        return
    for variable in policy.get("variables") or ():
        if (result := value(variable["expression"])) is not None:
            variables[variable["name"]] = result
    for validation in policy.get("validations") or ():
        if value(validation["expression"]) is False:
            computed = validation.get("messageExpression") and value(validation["messageExpression"])
            yield str(computed or validation.get("message") or validation["expression"])

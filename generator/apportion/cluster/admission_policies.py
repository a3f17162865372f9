"""ValidatingAdmissionPolicies among the manifests, applied to the creation of a job."""

from collections.abc import Iterator
from typing import Any

from apportion.cluster.view import Cluster
from apportion.kube.fields import Json, dig
from apportion.kube.kinds import Kind
from apportion.kube.selectors import selects

_GROUP = "admissionregistration.k8s.io"
_POLICY, _BINDING = (
    Kind(_GROUP, "ValidatingAdmissionPolicy"),
    Kind(_GROUP, "ValidatingAdmissionPolicyBinding"),
)


def denials(cluster: Cluster, job: Json, namespace: str) -> Iterator[str]:
    """A policy that needs what is not known here, such as the user or parameters, denies nothing."""
    group, _, version = job["apiVersion"].rpartition("/")
    resource = f"{job['kind'].lower()}s"
    labels = cluster.labels_of(namespace)
    scope = {
        "object": job,
        "oldObject": None,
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

    for binding in cluster.objects.typed(_BINDING):
        bound = binding.data.get("spec") or {}
        if "Deny" in (bound.get("validationActions") or ()) and applies(bound.get("matchResources") or {}):
            policy = cluster.objects.get(_POLICY, bound.get("policyName") or "")
            if policy and (spec := policy.data.get("spec")) and applies(spec.get("matchConstraints") or {}):
                yield from (
                    f"admission policy {policy.name} denies it: {why}" for why in _broken(spec, scope)
                )


def _broken(policy: Json, scope: Json) -> Iterator[str]:
    from apportion.gate import cel

    variables: Json = {}
    scope = scope | {"variables": variables}

    def value(entry: Json) -> Any:
        try:
            return cel.compile(entry["expression"], tuple(scope)).evaluate(scope)
        except cel.CelError:
            return None

    if all(value(condition) is True for condition in policy.get("matchConditions") or ()):
        for variable in policy.get("variables") or ():
            if (result := value(variable)) is not None:
                variables[variable["name"]] = result
        for validation in policy.get("validations") or ():
            if value(validation) is False:
                yield validation.get("message") or validation["expression"]

"""Turning what upstream projects publish into CustomResourceDefinitions to pin."""

import re
from typing import Any, NamedTuple

from apportion.gate import definitions, rules
from apportion.gate.admission import Gate
from apportion.gate.schema import INT_OR_STRING, JUNCTORS, OPEN
from apportion.kube import kinds
from apportion.kube.documents import read_documents
from apportion.kube.fields import Json, dig
from apportion.kube.findings import Finding, Refusal, has_errors
from apportion.kube.manifest import FileOrigin, Manifest, of_kind, read_manifests
from apportion.kube.source import Source
from apportion.kube.versions import Versions

# A line of a Helm chart that holds only an action, such as a condition or its end.
_HELM_ACTION = re.compile(r"^[ \t]*\{\{-? *(if|end|/\*)\b[^\n]*\}\}[ \t]*$", re.MULTILINE)
_CATALOG_FILE = re.compile(r"(?:([-a-z0-9]+(?:\.[-a-z0-9]+)+)/)?[a-z0-9]+_(v[0-9]\w*)\.\w+$")
_SERVER_FIELDS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


class Identity(NamedTuple):
    """What the user says of a bare JSON Schema, which does not say it itself."""

    api_version: str | None = None
    kind: str | None = None
    scope: str | None = None
    plural: str | None = None


def read_definitions(source: Source, given: Identity, versions: Versions) -> list[Manifest]:
    """The valid definitions in a file of CRDs, a bundle, a Helm template or a JSON Schema. Raises Refusal."""
    source = Source(source.name, _HELM_ACTION.sub("", source.text))
    findings: list[Finding] = []
    documents = read_documents(source, findings)
    if len(documents) == 1 and isinstance(dig(documents[0], "properties"), dict):
        crds = [Manifest.of(_wrapped(documents[0], given, source, versions), FileOrigin(source))]
    else:
        crds = [
            Manifest.of(_as_authored(crd.data), crd.origin)
            for crd in of_kind(read_manifests(source, []), kinds.CRD)
        ]
    if not crds:
        hint = "give it a CustomResourceDefinition, a bundle with some, or a JSON Schema"
        findings.append(rules.BAD_DEFINITION.at(source.at(0), "the file defines no kind", hint))
    findings += [finding for crd in crds for finding in Gate(versions).admit(crd).findings]
    if has_errors(findings):
        raise Refusal(*findings)
    return crds


def _as_authored(crd: Json) -> Json:
    """Without what a server adds, as in the output of kubectl get."""
    crd = {key: value for key, value in crd.items() if key != "status"}
    if isinstance(meta := crd.get("metadata"), dict):
        crd["metadata"] = {key: value for key, value in meta.items() if key not in _SERVER_FIELDS}
    return crd


def _wrapped(schema: Json, given: Identity, source: Source, versions: Versions) -> Json:
    group, version, kind = _identify(schema, given, source)
    known = dig(definitions.built_in_crd(group, kind, versions), "spec") or {}
    plural = (
        given.plural
        or dig(known, "names", "plural")
        or re.sub("(?<![aeiou])y$", "ie", re.sub("(s|x|ch|sh)$", r"\1e", kind.lower())) + "s"
    )
    root = _structural(schema)
    root["properties"] = root["properties"] | {"metadata": {"type": "object"}}
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
    return {
        "apiVersion": f"{kinds.CRD.group}/v1",
        "kind": kinds.CRD.name,
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()},
            "scope": given.scope or known.get("scope", "Namespaced"),
            "versions": [
                served | ({"subresources": {"status": {}}} if "status" in root["properties"] else {})
            ],
        },
    }


def _identify(schema: Json, given: Identity, source: Source) -> tuple[str, str, str]:
    """From the options, or else the description, a catalog's file name and a built-in kind that fits."""
    file = _CATALOG_FILE.search(source.name)
    folder, suffix = file.groups("") if file else ("", "")
    described = re.match(r"([A-Z]\w*) is the Schema for", str(schema.get("description")))
    kind = given.kind or (described[1] if described else "")
    group, _, version = (given.api_version or f"{folder}/{suffix}").rpartition("/")
    for known in definitions.defined_kinds():
        if known.name == kind and (known.group == group if group else _fits(schema, known)):
            group = known.group
            version = (
                version or dig(definitions.built_in_crd(*known, Versions()), "spec", "versions")[-1]["name"]
            )
    if not (group and version and kind):
        hint = "pass --api-version GROUP/VERSION and --kind KIND, and --scope Cluster if it has no namespace"
        raise Refusal(rules.BAD_DEFINITION.at(source.at(0), "this JSON Schema does not name its kind", hint))
    return group, version, kind


def _fits(schema: Json, kind: kinds.Kind) -> bool:
    """Whether a schema has most of the fields of a built-in kind's spec."""
    crd = definitions.built_in_crd(*kind, Versions())
    ours = (
        dig(crd, "spec", "versions", 0, "schema", "openAPIV3Schema", "properties", "spec", "properties") or {}
    )
    return (
        sum(dig(schema, "properties", "spec", "properties", key) is not None for key in ours) > len(ours) / 2
    )


def _structural(node: Any) -> Any:
    """Undo what converters do to a CRD's schema to make it a strict JSON Schema."""
    if not isinstance(node, dict):
        return node
    node = {
        key: value
        for key, value in node.items()
        if key not in ("$schema", "$id", "x-kubernetes-group-version-kind")
    }
    if node.get("additionalProperties") is False:
        del node["additionalProperties"]
    elif node.get("additionalProperties") is True:
        node[OPEN] = node.pop("additionalProperties")
    types = node["type"] if isinstance(node.get("type"), list) else []
    if any(
        node.get(key)
        in ([{"type": "string"}, {"type": "integer"}], [{"type": "integer"}, {"type": "string"}])
        for key in JUNCTORS
    ) or ("string" in types and "integer" in types):
        node = {key: value for key, value in node.items() if key not in ("type", *JUNCTORS)} | {
            INT_OR_STRING: True
        }
    elif len(kept := [name for name in types if name != "null"]) == 1:
        node["type"] = kept[0]
    if isinstance(node.get("properties"), dict):
        node["properties"] = {key: _structural(part) for key, part in node["properties"].items()}
    return node | {key: _structural(node[key]) for key in ("items", "additionalProperties") if key in node}

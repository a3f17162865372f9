"""Turning what upstream projects publish into CustomResourceDefinitions to pin."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from apportion.gate import definitions, rules
from apportion.gate.admission import Gate
from apportion.gate.crds import defined_by
from apportion.gate.schema import INT_OR_STRING, OPEN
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
_SPEC_FIELDS = ("properties", "spec", "properties")
_SERVER_FIELDS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


class Naming(NamedTuple):
    """What the user says of a bare JSON Schema, which does not say it itself."""

    api_version: str | None = None
    kind: str | None = None
    scope: str | None = None
    plural: str | None = None


def read_definitions(source: Source, given: Naming, versions: Versions) -> list[Manifest]:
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


def pinned_elsewhere(targets: dict[str, Manifest], pinned: list[Manifest]) -> Iterator[Finding]:
    """Earlier pins of the same kinds under other file names, which could win over the new ones."""
    wanted = {defined_by(crd.data): file for file, crd in targets.items()}
    for crd in of_kind(pinned, kinds.CRD):
        if (file := wanted.get(defined_by(crd.data))) and (at := crd.origin.locate(())) and at.file != file:
            yield rules.BAD_DEFINITION.at(at, f"{crd.name} is pinned here already", "remove this one first")


def _as_authored(crd: Json) -> Json:
    """Without what a server adds, as in the output of kubectl get."""
    crd = _without(crd, "status")
    if isinstance(meta := crd.get("metadata"), dict):
        crd["metadata"] = _without(meta, *_SERVER_FIELDS)
    return crd


def _wrapped(schema: Json, given: Naming, source: Source, versions: Versions) -> Json:
    group, version, kind = _identify(schema, given, source)
    known = dig(definitions.built_in_crd(group, kind, versions), "spec") or {}
    plural = given.plural or dig(known, "names", "plural") or _plural(kind)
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


def _identify(schema: Json, given: Naming, source: Source) -> tuple[str, str, str]:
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
    version = dig(definitions.built_in_crd(*kind, Versions()), "spec", "versions", 0)
    ours = dig(version, "schema", "openAPIV3Schema", *_SPEC_FIELDS) or {}
    return sum(dig(schema, *_SPEC_FIELDS, key) is not None for key in ours) > len(ours) / 2


def _plural(kind: str) -> str:
    stem = re.sub("(s|x|ch|sh)$", r"\1e", kind.lower())
    return re.sub("(?<![aeiou])y$", "ie", stem) + "s"


def _structural(node: Any) -> Any:
    """Undo what converters do to a CRD's schema to make it a strict JSON Schema."""
    if not isinstance(node, dict):
        return node
    node = _without(node, "$schema", "$id", "x-kubernetes-group-version-kind")
    if isinstance(node.get("additionalProperties"), bool) and node.pop("additionalProperties"):
        node[OPEN] = True
    types = [name for name in node["type"] if name != "null"] if isinstance(node.get("type"), list) else []
    alternatives = [dig(node, "oneOf", index, "type") for index in range(2)]
    if any("string" in names and "integer" in names for names in (types, alternatives)):
        node = _without(node, "type", "oneOf") | {INT_OR_STRING: True}
    elif len(types) == 1:
        node["type"] = types[0]
    if isinstance(node.get("properties"), dict):
        node["properties"] = {key: _structural(part) for key, part in node["properties"].items()}
    return node | {key: _structural(node[key]) for key in ("items", "additionalProperties") if key in node}


def _without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}

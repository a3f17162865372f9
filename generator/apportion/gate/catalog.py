"""Which kinds a cluster serves, at which API versions and with which schemas.

A kind comes from a CRD that the user pinned, or else from our own definitions, or else from the OpenAPI
document of the pinned Kubernetes release.
"""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec import json

from apportion.gate import definitions, rules
from apportion.gate.crds import carried_by, defined_by
from apportion.gate.faults import Fault
from apportion.gate.openapi import GROUPS, is_namespaced, openapi
from apportion.gate.schema import EMBEDDED, Schema
from apportion.kube import kinds
from apportion.kube.fields import Json
from apportion.kube.findings import near_match
from apportion.kube.manifest import Manifest
from apportion.kube.traits import traits_of
from apportion.kube.versions import Versions, is_newer_than_known, release

if TYPE_CHECKING:
    from apportion.gate.json_schema import JsonSchema


class Served(NamedTuple):
    """One version of a kind.

    `relied_on` is our own schema where a pinned one overrides it: the shape that our rules read.
    `json_schema` is set for a kind that was given as a bare JSON Schema, and then judges its objects.
    """

    schema: Schema
    ignores_status: bool
    relied_on: Schema | None = None
    json_schema: "JsonSchema | None" = None
    scale: Json | None = None  # the paths of the `scale` subresource, if there is one


class Definition(NamedTuple):
    """A kind, as a cluster serves it."""

    namespaced: bool
    custom: bool  # whether a CRD defines it, rather than Kubernetes itself
    authority: str  # where the definition comes from, for messages, such as "kueue 0.19"
    versions: dict[str, Served]
    complete: bool = True  # whether it is certain that no other API version is served
    broken: str = ""  # why a pinned CRD cannot be used, if it cannot
    partial: bool = False  # whether it names only the fields that apportion reads
    may_lack_fields: bool = False  # whether the cluster may know fields that it does not

    def stored_namespace(self, manifest: Manifest) -> str:
        """The namespace in which the cluster would keep an object of this kind."""
        if not self.namespaced:
            return ""
        return manifest.namespace or "default"


class Catalog:
    """The kinds of a cluster that runs certain releases and has certain CRDs."""

    def __init__(self, versions: Versions, crds: Sequence[Manifest]) -> None:
        self._versions = versions
        self._crds: dict[tuple[str, str], Manifest] = {
            defined_by(crd.data): crd for crd in crds if crd.type == kinds.CRD
        }
        self._found: dict[tuple[str, str], Definition | None] = {}

    def find(self, kind: tuple[str, str]) -> Definition | None:
        """The definition of a group and kind, if the cluster has one."""
        if kind not in self._found:
            if crd := self._crds.get(kind):
                self._found[kind] = self._pinned(crd)
            else:
                self._found[kind] = _built_in(*kind, self._versions)
        return self._found[kind]

    @cached_property
    def kinds(self) -> list[tuple[str, str]]:
        """Every kind that has a definition. Listing them is slow."""
        built_in = openapi(self._versions.kubernetes).kinds
        return sorted({*self._crds, *definitions.defined_kinds(), *built_in})

    def why_not_served(self, kind: tuple[str, str], api_version: str) -> Fault:
        """The fault of an object whose kind has no schema at its apiVersion."""
        definition, (group, name) = self.find(kind), kind
        if definition and definition.broken:
            problem = f"is {name}, whose definition cannot be used: {definition.broken}"
            return Fault(("kind",), problem, f"correct {definition.authority}", rules.BAD_DEFINITION)
        if definition and definition.complete:
            choices = " or ".join(f"{group}/{version}".lstrip("/") for version in definition.versions)
            problem = f"is {api_version}, at which {definition.authority} does not serve {name}"
            return Fault(("apiVersion",), problem, f"use {choices}" if choices else "remove the object")
        nearest = self._similar_kind(group, name)
        if GROUPS.fullmatch(group):
            problem = (
                f"is {api_version}, at which Kubernetes {self._versions.kubernetes} does not serve {name}"
            )
            return Fault(("apiVersion",), problem, nearest or "remove the object")
        hint = (
            "pin its CRD with `apportion schema add FILE`, or waive `missing-schema` under `waivers`; "
            "`validate` and `diff` also take --ignore-missing-schemas"
        )
        problem = f"is {name}, which has no definition at {api_version}"
        if definition and definition.versions:
            hint = f"use {group}/{list(definition.versions)[-1]}, or {hint}"
        elif nearest:
            hint = f"{nearest} Or {hint}"
        return Fault(("kind",), problem, hint, rules.MISSING_SCHEMA)

    def _similar_kind(self, group: str, name: str) -> str:
        """A hint that names the same kind in another group, or a similar kind in this one. May be empty."""
        other_groups = [other or "v1" for other, known in self.kinds if known == name and other != group]
        if other_groups:
            return f"did you mean the {name} of {' or '.join(other_groups)}?"
        return near_match(name, (known for other, known in self.kinds if other == group and known != name))

    def _pinned(self, crd: Manifest) -> Definition:
        """A pinned CRD's definition. If we define the kind too, our schemas become its `relied_on`."""
        definition = _of_pinned(json.encode(crd.data), self._versions.kubernetes)
        if definition.broken:
            return definition._replace(authority=str(crd.origin.locate(()) or crd.ref))
        kind = defined_by(crd.data)
        by_default, as_pinned = _built_in(*kind, Versions()), _built_in(*kind, self._versions)
        ours = by_default or as_pinned
        if ours is None:
            return definition
        shapes = ours.versions | (as_pinned or ours).versions
        newest = list(ours.versions.values())[-1]  # stands in for an API version that we do not know
        return definition._replace(
            versions={
                name: served._replace(relied_on=shapes.get(name, newest).schema)
                for name, served in definition.versions.items()
            }
        )


@cache
def _built_in(group: str, kind: str, versions: Versions) -> Definition | None:
    """Our definition of a custom kind, or that of Kubernetes for one of its own."""
    if crd := definitions.built_in_crd(group, kind, versions):
        authority = definitions.pinned_release(group, versions)
        return _of_crd(crd["spec"], versions.kubernetes, authority)._replace(
            complete=definitions.lists_every_version(group, versions),
            partial=traits_of((group, kind)).partial,
            may_lack_fields=definitions.may_have_gained_fields(kinds.Kind(group, kind), versions),
        )
    api = openapi(versions.kubernetes)
    served = {
        version: Served(Schema({"$ref": name}, api.resolve), ignores_status=True)
        for version, name in api.versions(group, kind).items()
    }
    if not served:
        return None
    authority = f"Kubernetes {versions.kubernetes}"
    is_newer = is_newer_than_known("kubernetes", versions.kubernetes)
    return Definition(is_namespaced(kind), False, authority, served, may_lack_fields=is_newer)


@lru_cache(maxsize=1024)
def _of_pinned(encoded: bytes, kubernetes: str) -> Definition:
    """The definition that a CRD gives. It comes as JSON so that environments can share the result."""
    from apportion.gate.builtin.crd import usable

    if release(kubernetes) < (1, 35):  # which ignores the formats k8s-short-name and k8s-long-name
        encoded = encoded.replace(b'"format":"k8s-', b'"format":"ignored-')
    try:
        return _of_crd(
            usable(json.decode(encoded), kubernetes)["spec"], kubernetes, "its CustomResourceDefinition"
        )
    except ValueError as error:
        return Definition(True, True, "", {}, broken=str(error))


def _of_crd(spec: Json, kubernetes: str, authority: str) -> Definition:
    served = {
        version["name"]: Served(
            Schema(version["schema"]["openAPIV3Schema"] | {EMBEDDED: True}, openapi(kubernetes).resolve),
            "status" in version.get("subresources", ()),
            json_schema=_json_schema(version),
            scale=version.get("subresources", {}).get("scale"),
        )
        for version in spec["versions"]
        if version["served"]
    }
    return Definition(spec["scope"] == "Namespaced", True, authority, served)


def _json_schema(version: Json) -> "JsonSchema | None":
    """Raises ValueError if the version carries a JSON Schema that cannot be used."""
    written = carried_by(version)
    if written is None:
        return None
    from apportion.gate.json_schema import JsonSchema

    return JsonSchema(written)

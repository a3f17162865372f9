"""Which kinds a cluster serves, at which versions and with which schemas."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from msgspec import json

from apportion.gate import definitions
from apportion.gate.crds import defined_by
from apportion.gate.openapi import is_namespaced, openapi
from apportion.gate.schema import EMBEDDED, Schema
from apportion.kube import kinds
from apportion.kube.fields import Json
from apportion.kube.manifest import Manifest
from apportion.kube.versions import Versions


class Served(NamedTuple):
    schema: Schema
    ignores_status: bool


class Definition(NamedTuple):
    """A kind. `release` says whose word this is; if it is `complete`, no other version is served."""

    namespaced: bool
    custom: bool
    release: str
    versions: dict[str, Served]
    complete: bool = True
    broken: str = ""


class Catalog:
    def __init__(self, versions: Versions, crds: Sequence[Manifest]) -> None:
        self._versions = versions
        self._crds: dict[tuple[str, str], Manifest] = {
            defined_by(crd.data): crd for crd in crds if crd.type == kinds.CRD
        }
        self._found: dict[tuple[str, str], Definition | None] = {}

    def find(self, kind: tuple[str, str]) -> Definition | None:
        if kind not in self._found:
            crd = self._crds.get(kind)
            self._found[kind] = self._pinned(crd) if crd else _built_in(*kind, self._versions)
        return self._found[kind]

    @cached_property
    def kinds(self) -> list[tuple[str, str]]:
        """All of them, which is slow."""
        built_in = openapi(self._versions.kubernetes).kinds
        return sorted({*self._crds, *definitions.defined_kinds(), *built_in})

    def _pinned(self, crd: Manifest) -> Definition:
        definition = _of_pinned(json.encode(crd.data), self._versions.kubernetes)
        if definition.broken:
            return definition._replace(release=str(crd.origin.locate(()) or crd.ref))
        return definition


@cache
def _built_in(group: str, kind: str, versions: Versions) -> Definition | None:
    if crd := definitions.built_in_crd(group, kind, versions):
        release = definitions.pinned_release(group, versions)
        complete = group not in (kinds.FLUX_GIT_REPOSITORY.group, kinds.FLUX_KUSTOMIZATION.group) and bool(
            release
        )
        return _of_crd(crd["spec"], versions.kubernetes, release)._replace(complete=complete)
    api = openapi(versions.kubernetes)
    served = {
        version: Served(Schema({"$ref": name}, api.resolve), ignores_status=True)
        for version, name in api.versions(group, kind).items()
    }
    return (
        Definition(is_namespaced(kind), False, f"Kubernetes {versions.kubernetes}", served)
        if served
        else None
    )


@lru_cache(maxsize=1024)
def _of_pinned(encoded: bytes, kubernetes: str) -> Definition:
    from apportion.gate.builtin.crd import usable

    try:
        return _of_crd(
            usable(json.decode(encoded), kubernetes)["spec"], kubernetes, "its CustomResourceDefinition"
        )
    except ValueError as error:
        return Definition(True, True, "", {}, broken=str(error))


def _of_crd(spec: Json, kubernetes: str, release: str) -> Definition:
    served = {
        version["name"]: Served(
            Schema(version["schema"]["openAPIV3Schema"] | {EMBEDDED: True}, openapi(kubernetes).resolve),
            "status" in version.get("subresources", ()),
        )
        for version in spec["versions"]
        if version["served"]
    }
    return Definition(spec["scope"] == "Namespaced", True, release, served)

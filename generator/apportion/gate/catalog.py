"""Which kinds a cluster serves, at which versions and with which schemas."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import json

from apportion.gate import definitions
from apportion.gate.openapi import is_namespaced, openapi
from apportion.gate.schema import EMBEDDED, Schema
from apportion.kube.fields import Json
from apportion.kube.versions import Versions


class Served(NamedTuple):
    schema: Schema
    ignores_status: bool


class Definition(NamedTuple):
    """A kind. `release` says whose word it is, for messages."""

    namespaced: bool
    custom: bool
    release: str
    versions: dict[str, Served]


class Catalog:
    def __init__(self, versions: Versions, crds: Sequence[Json]) -> None:
        """`crds` have passed their own schema; later ones win."""
        self._versions = versions
        self._crds = {(crd["spec"]["group"], crd["spec"]["names"]["kind"]): crd for crd in crds}
        self._found: dict[tuple[str, str], Definition | None] = {}

    def find(self, kind: tuple[str, str]) -> Definition | None:
        if kind not in self._found:
            if kind in self._crds:
                self._found[kind] = _of_pinned(
                    json.encode(self._crds[kind]["spec"]), self._versions.kubernetes
                )
            else:
                self._found[kind] = _built_in(*kind, self._versions)
        return self._found[kind]

    def kinds(self) -> list[tuple[str, str]]:
        """All of them, which is slow."""
        return sorted(
            {*self._crds, *definitions.defined_kinds(), *openapi(self._versions.kubernetes).kinds()}
        )


@cache
def _built_in(group: str, kind: str, versions: Versions) -> Definition | None:
    if crd := definitions.built_in_crd(group, kind, versions):
        release = definitions.pinned_release(group, versions) or "the built-in definition"
        return _of_crd(crd["spec"], versions.kubernetes, release)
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
def _of_pinned(spec: bytes, kubernetes: str) -> Definition:
    return _of_crd(json.decode(spec), kubernetes, "its CustomResourceDefinition")


def _of_crd(spec: Json, kubernetes: str, release: str) -> Definition:
    served = {
        version["name"]: Served(
            Schema(version["schema"]["openAPIV3Schema"] | {EMBEDDED: True}, openapi(kubernetes).resolve),
            "status" in version.get("subresources", ()),
        )
        for version in spec["versions"]
        if version.get("served")
    }
    return Definition(spec["scope"] == "Namespaced", True, release, served)

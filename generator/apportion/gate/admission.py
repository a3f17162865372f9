"""One object as the API server and the webhooks judge it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from apportion.gate import kueue, metadata, rules, table
from apportion.gate.catalog import Catalog, Definition, Served
from apportion.gate.faults import Fault, Faults, Request
from apportion.gate.openapi import GROUPS
from apportion.gate.schema import EMBEDDED, Walk
from apportion.gate.updates import counterpart
from apportion.kube import kinds
from apportion.kube.fields import Json
from apportion.kube.findings import Finding, Rule, near_match
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.versions import Versions, release


class Verdict(Struct):
    """`stored` is the object as the cluster would hold it, Kueue's kinds in the shape of v1beta2.

    If it is `typed`, it has passed its schema: its fields have their types and its quantities parse.
    """

    manifest: Manifest
    stored: Manifest
    typed: bool
    findings: list[Finding]


class Gate:
    def __init__(self, versions: Versions, crds: Sequence[Manifest] = ()) -> None:
        """A later CustomResourceDefinition wins over an earlier one, and over a built-in definition."""
        self._versions = versions
        self._catalog = Catalog(versions, crds)

    def identity(self, manifest: Manifest) -> Identity:
        """What makes two manifests the same object in a cluster."""
        return (
            manifest.group,
            manifest.kind,
            _namespace(manifest, self._catalog.find(manifest.type)),
            manifest.name,
        )

    def admit(self, manifest: Manifest, previous: Manifest | None = None) -> Verdict:
        """Judge the creation of an object, or with `previous` its update."""
        if manifest.group == kinds.ARMADA and not manifest.version:
            from apportion.gate import armada

            typed, found = armada.judge(manifest)
            return Verdict(manifest, manifest, typed, _findings(manifest, found, rules.ARMADA_STARTUP))
        if manifest.type == kinds.KUEUE_CONFIGURATION:
            return Verdict(manifest, manifest, False, [])
        definition = self._catalog.find(manifest.type)
        if not definition or manifest.version not in definition.versions:
            return Verdict(manifest, manifest, False, [self._not_served(manifest, definition)])

        served = definition.versions[manifest.version]
        data, walk = _conform(manifest, definition)
        old = self._old(previous, definition, manifest.version) if previous else None
        if walk.faults and manifest.type in (kinds.CLUSTER_QUEUE, kinds.COHORT):
            data, walk.faults = kueue.decoded(data, walk.faults, is_update=bool(previous))
        faults = walk.faults
        if old and faults and definition.custom:
            faults = [self._ratcheted(fault, served, data, old) for fault in faults]
        shaped = not faults or walk.is_shaped
        typed = shaped and all(fault.severity or fault.rule is rules.EXPLICIT_NULL for fault in faults)
        findings = _findings(manifest, faults, rules.INVALID_VALUE)
        version = manifest.version
        if shaped:
            meta = metadata.object_meta(
                data.get("metadata", {}), manifest.type, custom=definition.custom, is_update=bool(old)
            )
            findings += _findings(manifest, meta, rules.METADATA)
        if typed:
            findings += _findings(manifest, self._sites(walk, served, data, old), rules.METADATA)
            if manifest.group == kinds.KUEUE and version != "v1beta2":
                findings += _findings(manifest, kueue.one_list_of_checks(data, self._versions), rules.WEBHOOK)
                data, old, version = kueue.convert(data), old and kueue.convert(old), "v1beta2"
            if entry := table.rules_for(manifest.type):
                findings += _findings(manifest, entry.check(Request(data, old, self._versions)), entry.rule)
        namespace = _namespace(manifest, definition)
        stored = Manifest(
            data, manifest.origin, manifest.group, version, manifest.kind, namespace, manifest.name
        )
        return Verdict(manifest, stored, typed, findings)

    def _old(self, previous: Manifest, definition: Definition, version: str) -> Json | None:
        """The stored object that an update replaces, at the update's version. None if it cannot be read."""
        data, walk = _conform(
            previous, definition, None if previous.version in definition.versions else version
        )
        if not walk.is_shaped:
            return None
        if previous.group == kinds.KUEUE and previous.version != version:
            return kueue.convert(data) if version == "v1beta2" else kueue.revert(data, version)
        return data

    def _sites(self, walk: Walk, served: Served, new: Json, old: Json | None) -> Faults:
        """Judge the embedded objects, and the values that have CEL rules."""
        for site in walk.sites:
            if site.path and site.schema.source.get(EMBEDDED):
                yield from metadata.embedded_meta(site.value, site.path)
            if site.schema.validations:
                from apportion.gate.validations import validate

                before, unchanged = counterpart(served.schema, new, old, site.path) if old else (None, False)
                for fault, is_ratchetable in validate(site, before):
                    yield self._kept(fault) if is_ratchetable and unchanged else fault

    def _ratcheted(self, fault: Fault, served: Served, new: Json, old: Json) -> Fault:
        if fault.rule in (rules.UNKNOWN_FIELD, rules.EXPLICIT_NULL):
            return fault
        path = fault.path[:-1] if fault.rule in (rules.MISSING_FIELD, rules.DUPLICATE_ENTRY) else fault.path
        return self._kept(fault) if counterpart(served.schema, new, old, path).unchanged else fault

    def _kept(self, fault: Fault) -> Fault:
        """From Kubernetes 1.30, an update may keep a bad value that it does not touch."""
        if release(self._versions.kubernetes) < (1, 30):
            return fault
        return fault._replace(severity="warning", hint=f"{fault.hint}; it passes only while it is unchanged")

    def _not_served(self, manifest: Manifest, definition: Definition | None) -> Finding:
        api_version = manifest.data["apiVersion"]
        prefix = f"{manifest.group}/" if manifest.group else ""
        if definition and definition.broken:
            message = f"the CustomResourceDefinition of {manifest.kind} cannot be used: {definition.broken}"
            return rules.BAD_DEFINITION.on(manifest, ("kind",), message, f"correct {definition.release}")
        if definition and definition.complete:
            message = f"{definition.release} does not serve {manifest.kind} at {api_version}"
            choices = " or ".join(prefix + version for version in definition.versions)
            hint = f"use {choices}" if choices else "it serves no version of this kind"
            return rules.API_VERSION.on(manifest, ("apiVersion",), message, hint)
        if not definition and GROUPS.fullmatch(manifest.group):
            message = (
                f"Kubernetes {self._versions.kubernetes} does not serve {manifest.kind} at {api_version}"
            )
            return rules.API_VERSION.on(
                manifest, ("apiVersion",), message, self._nearest(manifest, "remove it")
            )
        message = f"there is no definition of {manifest.kind} at {api_version}"
        hint = "pin its CRD with `apportion schema add FILE`, or pass --ignore-missing-schemas"
        return rules.MISSING_SCHEMA.on(
            manifest, ("kind",), message, f"{self._nearest(manifest, '')} {hint}".strip()
        )

    def _nearest(self, manifest: Manifest, otherwise: str) -> str:
        known = self._catalog.kinds
        if groups := [
            group or "v1" for group, kind in known if kind == manifest.kind and group != manifest.group
        ]:
            return f"did you mean the {manifest.kind} of {' or '.join(groups)}?"
        siblings = (kind for group, kind in known if group == manifest.group and kind != manifest.kind)
        return near_match(manifest.kind, siblings, otherwise)


def _conform(manifest: Manifest, definition: Definition, version: str | None = None) -> tuple[Json, Walk]:
    served, walk = definition.versions[version or manifest.version], Walk()
    data = served.schema.conform(manifest.data, (), walk)
    if "status" in data and served.ignores_status:
        # The server decodes a status, and then drops it.
        decoding = (rules.UNKNOWN_FIELD,) if definition.custom else (rules.UNKNOWN_FIELD, rules.WRONG_TYPE)
        walk.faults = [
            fault for fault in walk.faults if fault.path[:1] != ("status",) or fault.rule in decoding
        ]
        walk.sites = [site for site in walk.sites if site.path[:1] != ("status",)]
    meta = data.get("metadata")
    if isinstance(meta, dict) and "namespace" in meta and not (definition.namespaced and meta["namespace"]):
        data = data | {"metadata": {key: value for key, value in meta.items() if key != "namespace"}}
    return data, walk


def _namespace(manifest: Manifest, definition: Definition | None) -> str:
    if definition is None:
        return manifest.namespace
    return (manifest.namespace or "default") if definition.namespaced else ""


def _findings(manifest: Manifest, faults: Iterable[Fault], rule: Rule) -> list[Finding]:
    return [
        (fault.rule or rule).on(manifest, fault.path, fault.message, fault.hint, severity=fault.severity)
        for fault in faults
    ]

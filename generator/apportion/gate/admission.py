"""Judges one object as the API server and the admission webhooks would, and says how it would be stored."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec import json

from apportion import systems
from apportion.gate import rules
from apportion.gate.catalog import Catalog, Definition
from apportion.gate.faults import FileVerdict
from apportion.gate.verdict import Accepted, Verdict, findings_of
from apportion.kube import kinds
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.memo import Memo
from apportion.kube.traits import traits_of
from apportion.kube.versions import Versions

if TYPE_CHECKING:
    from apportion.gate.stages import Stages

_accepted: Memo[Accepted] = Memo()


class Gate:
    """The API server and webhooks of a cluster that runs certain releases and has certain CRDs."""

    def __init__(self, versions: Versions, crds: Sequence[Manifest] = ()) -> None:
        """A later CustomResourceDefinition wins over an earlier one, and over a built-in definition."""
        self._versions = versions
        self._catalog = Catalog(versions, crds)

    def identity(self, manifest: Manifest) -> Identity:
        """What makes two manifests the same object in a cluster."""
        definition = self._catalog.find(manifest.type)
        namespace = definition.stored_namespace(manifest) if definition else manifest.namespace
        return manifest.group, manifest.kind, namespace, manifest.name

    def admit(self, manifest: Manifest, previous: Manifest | None = None) -> Verdict:
        """Judge the creation of an object, or with `previous` its update."""
        if definition := self._catalog.find(manifest.type):
            if manifest.version in definition.versions:
                if previous:
                    return _stages()(manifest, previous, definition, self._versions).run()
                return self._create(manifest, definition)
        elif manifest.type == kinds.KUEUE_CONFIGURATION:  # a file that Kueue reads, and no API object
            return Verdict(manifest, manifest, False, [])
        elif judged := _judge_system_file(manifest):
            findings = findings_of(manifest, judged.faults, judged.rule)
            return Verdict(manifest, manifest, judged.typed, findings)
        fault = self._catalog.why_not_served(manifest.type, manifest.data["apiVersion"])
        rule, about = fault.rule or rules.API_VERSION, (manifest.data["apiVersion"], manifest.kind)
        finding = rule.on(manifest, fault.path, fault.message, fault.hint, about=about)
        return Verdict(manifest, manifest, False, [finding])

    def _create(self, manifest: Manifest, definition: Definition) -> Verdict:
        """Judge a new object, unless the same definition and releases have accepted an equal one."""
        served, encoded = definition.versions[manifest.version], json.encode(manifest.data)
        key = served.schema, served.relied_on, self._versions, encoded
        if accepted := _accepted.get(key):
            return accepted.verdict_on(manifest)
        verdict = _stages()(manifest, None, definition, self._versions).run()
        if not verdict.findings and _accepted.wants(key, len(encoded)):
            _accepted[key] = Accepted.of(verdict)
        return verdict


@cache
def _stages() -> type["Stages"]:
    """Imported late, as a process may leave all objects to another."""
    from apportion.gate.stages import Stages

    return Stages


def _judge_system_file(manifest: Manifest) -> FileVerdict | None:
    """A system's verdict on one of its own configuration files. None for an API object."""
    if manifest.version or traits_of(manifest.type).api_object:
        return None
    gate = systems.part(systems.of_group(manifest.group), "gate")
    return gate.judge_file(manifest) if gate else None

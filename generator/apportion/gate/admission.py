"""One object as the API server and the webhooks judge it."""

from collections.abc import Sequence

from msgspec import Struct

from apportion.gate import kueue, metadata, rules
from apportion.gate.catalog import Catalog
from apportion.gate.faults import Fault, Request
from apportion.gate.schema import Walk
from apportion.kube import kinds
from apportion.kube.findings import Finding
from apportion.kube.manifest import Identity, Manifest
from apportion.kube.versions import Versions


class Verdict(Struct):
    """`stored` is the object as the cluster would hold it. If it is `typed`, it has passed its schema."""

    manifest: Manifest
    stored: Manifest
    typed: bool
    findings: list[Finding]


class Gate:
    def __init__(self, versions: Versions, crds: Sequence[Manifest] = ()) -> None:
        self._versions = versions
        self._catalog = Catalog(versions, [crd.data for crd in crds])

    def identity(self, manifest: Manifest) -> Identity:
        definition = self._catalog.find(manifest.type)
        namespace = manifest.namespace
        if definition:
            namespace = (namespace or "default") if definition.namespaced else ""
        return manifest.group, manifest.kind, namespace, manifest.name

    def admit(self, manifest: Manifest, previous: Manifest | None = None) -> Verdict:
        if manifest.group == kinds.ARMADA or manifest.type == kinds.KUEUE_CONFIGURATION:
            return Verdict(manifest, manifest, manifest.group == kinds.ARMADA, [])
        definition = self._catalog.find(manifest.type)
        if not definition or manifest.version not in definition.versions:
            finding = rules.MISSING_SCHEMA.on(
                manifest, ("kind",), "no definition", "add one with `apportion schema add`"
            )
            return Verdict(manifest, manifest, False, [finding])
        walk = Walk()
        data = definition.versions[manifest.version].schema.conform(manifest.data, (), walk)
        faults: list[Fault] = walk.faults
        typed = not faults
        version = manifest.version
        if typed:
            if manifest.group == kinds.KUEUE:
                data, version = kueue.convert(data), "v1beta2"
            faults += metadata.object_meta(data.get("metadata", {}), manifest.type, definition.custom)
            checks = {kinds.CLUSTER_QUEUE: kueue.cluster_queue, kinds.COHORT: kueue.cohort}
            if check := checks.get(manifest.type):
                faults += check(Request(data, None, self._versions))
        stored = Manifest(
            data,
            manifest.origin,
            manifest.group,
            version,
            manifest.kind,
            self.identity(manifest)[2],
            manifest.name,
        )
        findings = [(f.rule or rules.INVALID_VALUE).on(manifest, f.path, f.message, f.hint) for f in faults]
        return Verdict(manifest, stored, typed, findings)

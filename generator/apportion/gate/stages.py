"""One object on its way through the API server.

The stages run in the server's order: schema, metadata, CEL rules, then rules in code and webhooks. That
follows Kubernetes 1.36, k8s.io/apiextensions-apiserver: pkg/registry/customresource/strategy.go.
"""

from collections.abc import Iterable

from apportion.gate import kueue, metadata, rules, subresources, table
from apportion.gate.catalog import Definition
from apportion.gate.conforming import conform, conform_to_built_in, stored_before_update
from apportion.gate.faults import Fault, Faults, Request
from apportion.gate.schema import EMBEDDED, DeferredCheck
from apportion.gate.updates import Update
from apportion.gate.validations import validate
from apportion.gate.verdict import Verdict, as_stored, findings_of
from apportion.kube import kinds
from apportion.kube.fields import Json
from apportion.kube.findings import Finding, Rule
from apportion.kube.manifest import Manifest
from apportion.kube.versions import Versions, release

_RATCHETS_SINCE = (1, 30)  # the Kubernetes release that turned on CRDValidationRatcheting
# A ServiceAccount has no rules in code, and a Node is read from a cluster and never applied to one.
_SCHEMA_SUFFICES = (("", "ServiceAccount"), ("", "Node"))


class Stages:
    def __init__(
        self, manifest: Manifest, previous: Manifest | None, definition: Definition, versions: Versions
    ) -> None:
        self.manifest, self.definition, self.versions = manifest, definition, versions
        self.version = manifest.version
        self.served = definition.versions[self.version]
        self.data, self.walk = conform(manifest, definition, self.version)
        self.is_update = previous is not None
        self.findings: list[Finding] = []

        self.old: Json | None = None  # the stored object that an update replaces
        self.update: Update | None = None  # only custom resources are ratcheted
        if previous:
            self.old = stored_before_update(previous, definition, self.version)
        if self.old and definition.custom:
            self.update = Update(self.served.schema, self.data, self.old)

    def run(self) -> Verdict:
        """Run each stage that the faults found so far leave able to run."""
        faults = self._check_schema()
        # A fault that has a severity of its own is one that the server lets through.
        shape_faults = faults and self.walk.misshapen
        decodes = not shape_faults or all(fault.severity for fault in shape_faults)
        passes_schema = decodes and all(map(_lets_rules_run, faults))
        if decodes:
            self._check_metadata()
            self._check_subresources(faults)
        if passes_schema and self.walk.deferred:
            self._report(self._deferred_faults(self.walk.deferred), rules.METADATA)
        typed = passes_schema and not shape_faults and self._has_built_in_shape()
        if typed:
            self._convert()
            self._check_rules_in_code()
        namespace = self.definition.stored_namespace(self.manifest)
        stored = as_stored(self.manifest, self.data, self.version, namespace)
        return Verdict(self.manifest, stored, typed, self.findings)

    def _check_schema(self) -> list[Fault]:
        """Report the faults of the schema walk, and return them as reported."""
        walk = self.walk
        if not walk.faults:
            return []
        if self.manifest.type in (kinds.CLUSTER_QUEUE, kinds.COHORT):
            self.data, walk.faults = kueue.decoded(self.data, walk.faults, is_update=self.is_update)
        faults = [self._ratchet_schema_fault(fault) for fault in walk.faults]
        self._report(faults, rules.INVALID_VALUE)
        return faults

    def _check_metadata(self) -> None:
        meta, kind = self.data.get("metadata", {}), self.manifest.type
        faults = metadata.object_meta(
            meta, kind, self.versions, custom=self.definition.custom, is_update=bool(self.old)
        )
        self._report(faults, rules.METADATA)

    def _check_subresources(self, schema_faults: list[Fault]) -> None:
        if self.served.scale:
            reported = {fault.path for fault in schema_faults}
            faults = subresources.scale(self.data, self.served)
            self._report((fault for fault in faults if fault.path not in reported), rules.INVALID_VALUE)
        if "status" in self.data:
            self._report(subresources.unknown_status(self.manifest, self.definition), rules.UNKNOWN_FIELD)

    def _deferred_faults(self, checks: list[DeferredCheck]) -> Faults:
        """Judge the metadata of embedded objects, and the values that have CEL rules."""
        update = self.update
        for check in checks:
            if check.path and check.schema.source.get(EMBEDDED):
                yield from metadata.embedded_meta(check.value, check.path)
            if not check.schema.validations:
                continue
            for fault, may_ratchet in validate(check, update and update.old(check.path)):
                if may_ratchet and update and update.is_unchanged(check.path):
                    yield self._ratchet(fault)
                else:
                    yield fault

    def _has_built_in_shape(self) -> bool:
        """Whether our rules can read the object. Only a pinned definition can allow one that they cannot."""
        built_in = self.served.relied_on
        if built_in is None:
            return True
        self.data, faults = conform_to_built_in(self.data, built_in)
        self._report(faults, rules.UNFAMILIAR_SHAPE)
        if self.old:
            _, old_faults = conform_to_built_in(self.old, built_in)
            if old_faults:
                self.old = None
        return not faults

    def _convert(self) -> None:
        """Bring an object of Kueue's to v1beta2, the one shape that all later code reads."""
        if self.manifest.group != kinds.KUEUE or self.version == "v1beta2":
            return
        self._report(kueue.one_list_of_checks(self.data, self.versions), rules.WEBHOOK)
        self.data, self.version = kueue.convert(self.data), "v1beta2"
        if self.old:
            self.old = kueue.convert(self.old)

    def _check_rules_in_code(self) -> None:
        if entry := table.rules_for(self.manifest.type):
            self._report(entry.check(Request(self.data, self.old, self.versions)), entry.rule)
        elif not self.definition.custom and self.manifest.type not in _SCHEMA_SUFFICES:
            message = f"{self.manifest.kind} is checked only against its schema and the rules for metadata"
            hint = "try it with kubectl apply --dry-run=server"
            self.findings.append(
                rules.SCHEMA_ONLY.on(self.manifest, (), message, hint, about=self.manifest.type)
            )

    def _ratchet_schema_fault(self, fault: Fault) -> Fault:
        if not self.update or fault.rule in (rules.UNKNOWN_FIELD, rules.EXPLICIT_NULL):
            return fault
        judged_path = fault.path
        if fault.rule in (rules.MISSING_FIELD, rules.DUPLICATE_ENTRY):  # faults of the map or list around
            judged_path = fault.path[:-1]
        if self.update.is_unchanged(judged_path):
            return self._ratchet(fault)
        return fault

    def _ratchet(self, fault: Fault) -> Fault:
        """Validation ratcheting: an update may keep a bad value that it does not touch."""
        if release(self.versions.kubernetes) < _RATCHETS_SINCE:
            return fault
        return fault._replace(severity="warning", hint=f"{fault.hint}; it passes only while it is unchanged")

    def _report(self, faults: Iterable[Fault], default_rule: Rule) -> None:
        if found := list(faults):
            self.findings += findings_of(self.manifest, found, default_rule)


def _lets_rules_run(schema_fault: Fault) -> bool:
    return bool(schema_fault.severity) or schema_fault.rule is rules.EXPLICIT_NULL

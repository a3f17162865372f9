"""What the gate says of one object."""

from collections.abc import Iterable

from msgspec import Struct

from apportion.gate.faults import Fault
from apportion.kube.fields import Json
from apportion.kube.findings import Finding, Rule
from apportion.kube.manifest import Manifest
from apportion.kube.rules import LIMIT
from apportion.kube.source import MAX_FAULTS


class Verdict(Struct):
    manifest: Manifest  # as written
    stored: Manifest  # as the cluster would hold it, with Kueue's kinds in the shape of v1beta2
    typed: bool  # whether it passed its schema, so that its fields have their types and its quantities parse
    findings: list[Finding]


class Accepted(Struct):
    """A verdict with no findings. It has no origin, and so holds wherever the same object is written."""

    data: Json | None  # as stored; None if that is as written
    version: str
    namespace: str
    typed: bool

    @classmethod
    def of(cls, verdict: Verdict) -> "Accepted":
        stored = verdict.stored
        data = None if stored.data is verdict.manifest.data else stored.data
        return cls(data, stored.version, stored.namespace, verdict.typed)

    def verdict_on(self, written: Manifest) -> Verdict:
        stored = as_stored(written, self.data or written.data, self.version, self.namespace)
        return Verdict(written, stored, self.typed, [])


def as_stored(written: Manifest, data: Json, version: str, namespace: str) -> Manifest:
    return Manifest(data, written.origin, written.group, version, written.kind, namespace, written.name)


def findings_of(manifest: Manifest, faults: Iterable[Fault], default_rule: Rule) -> list[Finding]:
    """Turn faults into findings with a file and line. Errors past MAX_FAULTS are only counted."""
    findings: list[Finding] = []
    errors = 0
    for fault in faults:
        rule = fault.rule or default_rule
        if (fault.severity or rule.severity) == "error":
            errors += 1
            if errors > MAX_FAULTS:
                continue
        findings.append(rule.on(manifest, fault.path, fault.message, fault.hint, severity=fault.severity))
    if errors > MAX_FAULTS:
        message = f"this object has {errors:,} errors, of which the first {MAX_FAULTS} are shown"
        findings.append(LIMIT.on(manifest, (), message, "correct those, and run again"))
    return findings

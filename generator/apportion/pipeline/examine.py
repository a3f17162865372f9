"""The gate, then the checks, then the waivers: the one judgement that every command uses."""

import datetime
from collections.abc import Sequence

from msgspec import Struct, structs

from apportion.checks.run import run_checks
from apportion.checks.waivers import apply_waivers
from apportion.cluster.view import Cluster
from apportion.gate.admission import Gate, Verdict
from apportion.gate.rules import MISSING_SCHEMA
from apportion.kube import kinds
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest, of_kind
from apportion.pipeline.inputs import Inputs


class Examination(Struct):
    gate: Gate
    verdicts: list[Verdict]
    cluster: Cluster
    findings: list[Finding]


def admit(inputs: Inputs, previous: Sequence[Manifest] = (), known: Sequence[Verdict] = ()) -> Examination:
    """Put each object through the gate, as an update where `previous` has it, unless its verdict is known."""
    gate = Gate(inputs.context.versions, [*inputs.crds, *of_kind(inputs.manifests, kinds.CRD)])
    before = {gate.identity(manifest): manifest for manifest in previous}
    judged = {id(verdict.manifest): verdict for verdict in known}
    verdicts = [
        judged.get(id(manifest))
        or gate.admit(manifest, before.get(gate.identity(manifest)) if before else None)
        for manifest in inputs.manifests
    ]
    findings = [*inputs.findings, *(finding for verdict in verdicts for finding in verdict.findings)]
    return Examination(
        gate, verdicts, Cluster(verdicts, inputs.context, inputs.context_origin, gate), findings
    )


def examine(
    inputs: Inputs,
    previous: Sequence[Manifest] = (),
    *,
    known: Sequence[Verdict] = (),
    only_server: bool = False,
    ignore_missing_schemas: bool = False,
) -> Examination:
    examination = admit(inputs, previous, known)
    findings, cluster, today = examination.findings, examination.cluster, datetime.date.today()
    if only_server:  # waivers still hold, but none can be called unused
        judged = {finding.rule for finding in findings}
        findings = [finding for finding in apply_waivers(findings, cluster, today) if finding.rule in judged]
    else:
        findings = apply_waivers(findings + run_checks(cluster), cluster, today)
    if ignore_missing_schemas:
        findings = [
            structs.replace(finding, severity="note") if finding.rule == MISSING_SCHEMA.name else finding
            for finding in findings
        ]
    examination.findings = in_environment(inputs.name, findings)
    return examination


def in_environment(name: str | None, findings: Sequence[Finding]) -> list[Finding]:
    return [structs.replace(finding, environment=name) for finding in findings]

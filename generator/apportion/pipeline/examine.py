"""Judging one cluster's manifests as every command does: the gate, then the checks, then the waivers."""

import datetime
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct, structs

from apportion.checks.run import run_checks
from apportion.checks.waivers import apply_waivers
from apportion.cluster.view import Cluster
from apportion.gate.admission import Gate
from apportion.gate.rules import MISSING_SCHEMA
from apportion.gate.verdict import Verdict
from apportion.kube import kinds
from apportion.kube.findings import Finding, Refusal
from apportion.kube.manifest import Manifest, of_kind
from apportion.kube.rules import LIMIT
from apportion.pipeline import unknown
from apportion.pipeline.inputs import Inputs

_SHOWN_OF_TOO_MANY = 10


class Examination(Struct):
    """The gate's verdict on each object, the cluster that they describe, and the findings."""

    gate: Gate
    verdicts: list[Verdict]
    cluster: Cluster
    findings: list[Finding]


def admit(
    inputs: Inputs,
    previous: Sequence[Manifest] = (),
    known: Sequence[Verdict] = (),
    most_errors: int | None = None,
) -> Examination:
    """Put each object through the gate, as an update where `previous` has it, unless its verdict is known."""
    gate = Gate(inputs.context.versions, [*inputs.crds, *of_kind(inputs.manifests, kinds.CRD)])
    before = {gate.identity(manifest): manifest for manifest in previous}
    judged = {id(verdict.manifest): verdict for verdict in known}
    verdicts, errors = [], 0
    for manifest in inputs.manifests:
        verdict = judged.get(id(manifest))
        if verdict is None:
            verdict = gate.admit(manifest, before.get(gate.identity(manifest)) if before else None)
            if verdict.findings and not inputs.is_rendered:  # nothing fills in rendered output
                verdict = unknown.excuse_gate(verdict, inputs)
        verdicts.append(verdict)
        if verdict.findings:
            errors += sum(finding.severity == "error" for finding in verdict.findings)
        if most_errors and errors > most_errors:
            raise _too_many_errors(verdicts, most_errors)
    findings = [*inputs.findings, *(finding for verdict in verdicts for finding in verdict.findings)]
    cluster = Cluster(
        verdicts, inputs.context, inputs.context_origin, gate, inputs.is_rendered, inputs.find_worker
    )
    return Examination(gate, verdicts, cluster, findings)


def _too_many_errors(verdicts: list[Verdict], most_errors: int) -> Refusal:
    first = islice((finding for verdict in verdicts for finding in verdict.findings), _SHOWN_OF_TOO_MANY)
    message = f"there are more than {most_errors:,} errors, so the objects after this one were not judged"
    return Refusal(*first, LIMIT.on(verdicts[-1].manifest, (), message, "correct those shown, and run again"))


def examine(
    inputs: Inputs,
    previous: Sequence[Manifest] = (),
    *,
    known: Sequence[Verdict] = (),
    only_server: bool = False,
    ignore_missing_schemas: bool = False,
    most_errors: int | None = None,
) -> Examination:
    """Admit the objects, run the checks unless `only_server` is set, and apply the waivers."""
    examination = admit(inputs, previous, known, most_errors)
    findings, cluster, today = examination.findings, examination.cluster, datetime.date.today()
    if only_server:  # waivers still hold, but none can be called unused
        judged = {finding.rule for finding in findings}
        findings = [finding for finding in apply_waivers(findings, cluster, today) if finding.rule in judged]
    else:
        checked = run_checks(cluster)
        if not inputs.is_rendered:
            checked = unknown.excuse_checks(checked, examination.verdicts, inputs)
        findings = apply_waivers(findings + checked, cluster, today)
    if ignore_missing_schemas:
        findings = [_missing_schema_as_note(finding) for finding in findings]
    examination.findings = in_environment(inputs.name, findings)
    return examination


def _missing_schema_as_note(finding: Finding) -> Finding:
    if finding.rule == MISSING_SCHEMA.name:
        return structs.replace(finding, severity="note")
    return finding


def in_environment(name: str | None, findings: Sequence[Finding]) -> list[Finding]:
    """The findings, marked with their environment's name."""
    return [structs.replace(finding, environment=name) for finding in findings]

"""What the files leave unknown cannot be wrong.

That is a value that is encrypted or filled in later, and whether a cluster gets what another folder holds.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import structs

from apportion.checks.rules import DUPLICATE_OBJECT, MISSING_REFERENCE, SYNC_HAZARD, UNCHECKED_REFERENCE
from apportion.gate import rules as gate
from apportion.gate.sops import is_encrypted
from apportion.gate.verdict import Verdict
from apportion.kube.fields import FieldPath, dotted
from apportion.kube.findings import Finding
from apportion.kube.manifest import Manifest
from apportion.kube.words import plural
from apportion.pipeline import rules
from apportion.pipeline.inputs import Inputs

_VARIABLE = re.compile(r"(?<!\$)\$\{[A-Za-z_][^}]*\}")
_SOPS_SECTION = "sops"
# These are reported on a map or list, and may depend on any value in it.
_ON_A_WHOLE = {rule.name for rule in (gate.CEL_RULE, gate.WEBHOOK, gate.KUBERNETES, gate.METADATA)}
_BY_A_CRD = {
    rule.name
    for rule in (
        gate.API_VERSION,
        gate.UNKNOWN_FIELD,
        gate.WRONG_TYPE,
        gate.MISSING_FIELD,
        gate.INVALID_VALUE,
        gate.CEL_RULE,
    )
}
_WHATEVER_THE_VALUE = {
    rule.name for rule in (gate.UNKNOWN_FIELD, gate.MISSING_SCHEMA, SYNC_HAZARD, DUPLICATE_OBJECT)
}


def excuse_gate(verdict: Verdict, inputs: Inputs) -> Verdict:
    """A verdict in which one note takes the place of the findings that are about unknown values."""
    fields = set(_unknown_fields(verdict.manifest.data, (), inputs.fills_variables))
    excused = [finding for finding in verdict.findings if _is_about(finding, fields)]
    if not excused:
        return verdict
    first = excused[0]
    message = (
        f"{first.field} is encrypted or filled in later, so {verdict.manifest.ref} is checked only in part"
    )
    hint = "to check it all, pipe in the manifests as your sync tool builds them"
    note = structs.replace(first, rule=rules.UNKNOWN_VALUE.name, severity="note", message=message, hint=hint)
    kept = [finding for finding in verdict.findings if finding not in excused]
    return structs.replace(verdict, findings=[*kept, note])


def excuse_checks(findings: list[Finding], verdicts: Sequence[Verdict], inputs: Inputs) -> list[Finding]:
    """Drop what the checks say of unknown values, and of references that an unknown name may satisfy.

    A cluster with no object of some kind may get those from a neighbour, another build in the same folder.
    """
    if not findings:
        return findings
    objects: dict[str | None, Manifest] = {verdict.stored.ref: verdict.stored for verdict in verdicts}
    unnamed = {
        manifest.kind for manifest in objects.values() if _is_unknown(manifest.name, inputs.fills_variables)
    }
    fields = {
        ref: set(_unknown_fields(objects[ref].data, (), inputs.fills_variables))
        for ref in {finding.object for finding in findings} & objects.keys()
    }
    present = {manifest.kind for manifest in objects.values()}
    return [
        _unless_next_door(finding, present, inputs.neighbours)
        for finding in findings
        if not _is_about(finding, fields.get(finding.object, set()))
        and not (finding.rule == MISSING_REFERENCE.name and unnamed.intersection(finding.about[:1]))
    ]


def _unless_next_door(finding: Finding, kinds: set[str], neighbours: set[tuple[str, str]]) -> Finding:
    if (
        finding.rule != MISSING_REFERENCE.name
        or finding.about[:2] not in neighbours
        or finding.about[0] in kinds
    ):
        return finding
    message = f"{finding.about[0]} {finding.about[1]} is only in another folder, which is judged by itself"
    hint = "make sure that the cluster gets both, or name both folders to have them checked together"
    return structs.replace(
        finding, rule=UNCHECKED_REFERENCE.name, severity="note", message=message, hint=hint
    )


def with_doubts(findings: list[Finding], inputs: Inputs) -> list[Finding]:
    """The findings, with those errors as warnings that depend on how the folders are put together."""
    if not inputs.borrowed and not inputs.is_spare:
        return findings
    return [
        structs.replace(finding, severity="warning", notes=(*finding.notes, doubt))
        if finding.severity == "error" and (doubt := _doubt(finding, inputs))
        else finding
        for finding in findings
    ]


def _doubt(finding: Finding, inputs: Inputs) -> str | None:
    kind = finding.group, (finding.object or "").partition("/")[0]
    if finding.rule in _BY_A_CRD and kind in inputs.borrowed:
        return "judged by a CRD in another folder; pin it with `apportion schema add` to make this an error"
    if inputs.is_spare and finding.rule in (gate.MISSING_FIELD.name, DUPLICATE_OBJECT.name):
        return "no sync object applies this folder, so it may be a patch, or a base that patches complete"
    return None


def in_one_note(findings: list[Finding]) -> list[Finding]:
    """The findings, with only the first note on unknown values, which counts the others."""
    notes = [finding for finding in findings if finding.rule == rules.UNKNOWN_VALUE.name]
    others = len({note.object for note in notes}) - 1
    if others < 1:
        return findings
    first = structs.replace(notes[0], notes=(f"likewise for {plural(others, 'other object')}",))
    return [first, *(finding for finding in findings if finding.rule != first.rule)]


def _is_about(finding: Finding, unknown_fields: set[str]) -> bool:
    field = finding.field
    if field is None or not unknown_fields:
        return False
    if finding.rule in _WHATEVER_THE_VALUE:
        return field == _SOPS_SECTION
    if field in unknown_fields:
        return True
    return finding.rule in _ON_A_WHOLE and any(
        one.startswith((f"{field}.", f"{field}[")) for one in unknown_fields
    )


def _is_unknown(text: str, with_variables: bool) -> bool:
    return is_encrypted(text) or (with_variables and _VARIABLE.search(text) is not None)


def _unknown_fields(value: Any, path: FieldPath, with_variables: bool) -> Iterator[str]:
    if isinstance(value, str):
        if _is_unknown(value, with_variables):
            yield dotted(path)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown_fields(item, (*path, index), with_variables)
    elif isinstance(value, dict):
        for key, item in value.items():
            if _is_unknown(key, with_variables):
                yield dotted((*path, key))
            yield from _unknown_fields(item, (*path, key), with_variables)

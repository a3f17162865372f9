"""Which findings of the gate and the checks a change brings with it."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence

from msgspec import structs

from apportion.checks.rules import MISSING_REFERENCE, UNCHECKED_REFERENCE
from apportion.gate.rules import MISSING_SCHEMA
from apportion.kube.findings import Finding
from apportion.review.comparison import Comparison

_PLACE = re.compile(r"\S+\.(?:ya?ml|json)\b(?::\d+)?|\bline \d+|\[\d+\]")
_FIGURE = re.compile(r"(?<![\w./-])\d[\d,.]*(?:[KMGTPE]i|[mkMG%])?(?![\w/-])")


def new_findings(
    comparison: Comparison, before: Sequence[Finding], after: Sequence[Finding]
) -> list[Finding]:
    """The server judges a changed object afresh, so there even an old fault of the gate counts."""
    updated = {id(update.new) for update in comparison.updated}
    refusals = {
        (finding.rule, finding.object, finding.message)
        for verdict in comparison.new.verdicts
        if id(verdict.stored) in updated
        for finding in verdict.findings
        if finding.severity == "error" and finding.rule != MISSING_SCHEMA.name
    }
    before = [
        finding for finding in before if (finding.rule, finding.object, finding.message) not in refusals
    ]
    undefined = {_kind(finding) for finding in before if finding.rule == MISSING_SCHEMA.name}
    after = [one for one in after if one.rule != MISSING_SCHEMA.name or _kind(one) not in undefined]

    same = dict(_matches(before, after, _wording))
    matched = set(same.values())
    before = [finding for finding in before if finding not in matched]
    after = [finding for finding in after if finding not in same]
    alike = dict(_matches(before, after, _gist))
    pruned = {(gone.kind, gone.name) for gone in comparison.deleted if comparison.is_pruned(gone)}
    return [_restated(one, alike[one]) if one in alike else _dangling(one, pruned) for one in after]


def _dangling(finding: Finding, pruned: set[tuple[str, str]]) -> Finding:
    """What the inputs lack may be installed with something else, but not if this change deletes it."""
    is_lenient = finding.rule == UNCHECKED_REFERENCE.name or (
        finding.rule == MISSING_REFERENCE.name and finding.severity == "warning"
    )
    kind, name, *_ = *finding.message.split(), "", ""  # both rules begin with what is named
    if not is_lenient or (kind, name) not in pruned:
        return finding
    message = f"{kind} {name} is deleted, and {finding.object} still names it"
    hint = "keep it until nothing names it"
    return structs.replace(finding, rule=MISSING_REFERENCE.name, severity="error", message=message, hint=hint)


def _matches(
    before: Sequence[Finding], after: Sequence[Finding], key: Callable[[Finding], Hashable]
) -> Iterator[tuple[Finding, Finding]]:
    """Pairs of a new finding and an old one, each used once."""
    waiting: dict[Hashable, list[Finding]] = {}
    for finding in before:
        waiting.setdefault(key(finding), []).append(finding)
    return ((finding, old.pop()) for finding in after if (old := waiting.get(key(finding))))


def _kind(finding: Finding) -> tuple[str | None, str]:
    return finding.group, (finding.object or "").partition("/")[0]


def _wording(finding: Finding) -> tuple[str | None, ...]:
    """All but where it stands."""
    return finding.rule, finding.severity, finding.group, finding.object, _PLACE.sub("", finding.message)


def _gist(finding: Finding) -> tuple[str | None, ...]:
    *subject, message = _wording(finding)
    return *subject, _FIGURE.sub("", message or "")


def _restated(finding: Finding, old: Finding) -> Finding:
    """The same fault with other figures may be a step towards mending it, so it does not stop the change."""
    severity = "warning" if finding.severity == "error" else finding.severity
    notes = (f"not new: before, {old.message}", *finding.notes)
    return structs.replace(finding, severity=severity, notes=notes)

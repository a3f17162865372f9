"""Objects that fail their schema, made readable for the rules by leaving out the faulty fields.

A live object may have a field that is newer than our definition. The rules read only objects that pass their
schema, so without this one such field would hide every other change to the object.
"""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec import structs

from apportion.cluster.view import Cluster
from apportion.gate.admission import Gate
from apportion.gate.rules import METADATA, MISSING_FIELD, UNKNOWN_FIELD
from apportion.gate.verdict import Verdict
from apportion.kube.fields import FieldPath, dig, dotted
from apportion.kube.manifest import Manifest

_ROUNDS = 4  # leaving out a required field makes a new fault, which the next round repairs


def salvaged(old: Cluster, new: Cluster) -> tuple[Cluster, Cluster]:
    """Both sides, with the faults of the old one repaired. A new fault stays, since it stops the change."""
    if all(verdict.typed for verdict in old.verdicts):
        return old, new
    before, after = ({it.stored.identity: it.manifest for it in side.verdicts} for side in (old, new))

    def salvage_old(verdict: Verdict) -> Verdict:
        return _salvage(verdict, after.get(verdict.stored.identity, verdict.manifest), old.gate)

    def salvage_unchanged(verdict: Verdict) -> Verdict:
        was = before.get(verdict.stored.identity)
        is_unchanged = was and was.data == verdict.manifest.data
        return _salvage(verdict, verdict.manifest, new.gate) if is_unchanged else verdict

    return (
        old.with_verdicts(map(salvage_old, old.verdicts)),
        new.with_verdicts(map(salvage_unchanged, new.verdicts)),
    )


class Salvaged(Verdict):
    """`stored` is the object without what it has written at the paths in `left_out`."""

    left_out: list[FieldPath]


def left_out(verdict: Verdict) -> list[FieldPath]:
    """The written fields that no rule reads: those that were repaired, and unknown ones that passed."""
    passed = {it.field for it in verdict.findings if it.rule == UNKNOWN_FIELD.name and it.severity != "error"}
    unknown = [path for path, _ in _find(verdict.manifest.data, passed)]
    if isinstance(verdict, Salvaged):
        return verdict.left_out + unknown
    return unknown


def _salvage(verdict: Verdict, counterpart: Manifest, gate: Gate) -> Verdict:
    attempt = verdict
    repaired: set[FieldPath] = set()
    for _ in range(_ROUNDS):
        if attempt.typed or not (edits := _repairs(attempt, counterpart)):
            break
        repaired.update(edits)
        attempt = gate.admit(structs.replace(verdict.manifest, data=_edited(attempt.manifest.data, edits)))
    if not repaired or not attempt.typed:
        return verdict
    outermost = [path for path in repaired if not any(path[:end] in repaired for end in range(len(path)))]
    return Salvaged(verdict.manifest, attempt.stored, True, verdict.findings, sorted(outermost, key=dotted))


def _repairs(verdict: Verdict, counterpart: Manifest) -> dict[FieldPath, Any]:
    """Leave out what the gate refuses. Take a missing field from the other side, or leave out its parent."""
    errors = [it for it in verdict.findings if it.severity == "error" and it.rule != METADATA.name]
    missing = {error.field for error in errors if error.field and error.rule == MISSING_FIELD.name}
    taken = dict(_find(counterpart.data, missing))
    parents = {field.rpartition(".")[0] for field in missing - set(map(dotted, taken))}
    refused = ({error.field for error in errors} | parents) - {None, "", "apiVersion", "kind"}
    return {path: None for path, _ in _find(verdict.manifest.data, refused)} | taken


def _find(
    value: Any, fields: Collection[str | None], path: FieldPath = ()
) -> Iterator[tuple[FieldPath, Any]]:
    """The path and value of each of these fields that is there."""
    if dotted(path) in fields:
        yield path, value
    elif fields and isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _find(part, fields, (*path, step))


def _edited(value: Any, edits: dict[FieldPath, Any], path: FieldPath = ()) -> Any:
    """A copy in which each path of `edits` has the value given, or is left out if that is None."""
    if path in edits:
        return edits[path]
    if isinstance(value, list):
        items = (_edited(item, edits, (*path, index)) for index, item in enumerate(value))
        return [item for item in items if item is not None]
    if not isinstance(value, dict):
        return value
    keys = [*value, *(edited[-1] for edited in edits if edited[:-1] == path)]
    parts = ((key, _edited(dig(value, key), edits, (*path, key))) for key in keys)
    return {key: part for key, part in parts if part is not None}

"""What the gate's rules take and yield, and the small checks that they share.

A rule takes a `Request` and yields `Fault`s. A fault has only a path; the gate adds the file and line.
"""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.json import encode

from apportion.gate import rules
from apportion.kube.fields import FieldPath, Json, dig, dotted
from apportion.kube.findings import Rule, Severity, near_match
from apportion.kube.memo import Arguments, Memo
from apportion.kube.versions import Versions


class Fault(NamedTuple):
    """Something wrong with one field."""

    path: FieldPath
    problem: str  # the rest of a sentence that starts with the field's name, such as "is required"
    hint: str
    rule: Rule | None = None  # None for the rule of the stage that found the fault
    severity: Severity | None = None  # None for the rule's own

    @property
    def message(self) -> str:
        return f"{dotted(self.path) or 'the object'} {self.problem}".replace(" :", ":", 1)


Faults = Iterator[Fault]


class Request(Struct, frozen=True):
    """An admission request: an object that has passed its schema, and on an update the stored object."""

    new: Json
    old: Json | None
    versions: Versions

    def mapped(self, function: Callable[[Json], Json]) -> "Request":
        """The request with a function applied to both objects, such as one that fills in defaults."""
        return Request(function(self.new), self.old and function(self.old), self.versions)


class FileVerdict(NamedTuple):
    """What a system says of one of its own configuration files, which no API server checks."""

    typed: bool  # whether the file's fields have their types, so that later stages can read it
    faults: list[Fault]
    rule: Rule  # of each fault that names none


Check = Callable[[Request], Iterable[Fault]]


def remembering_passes(check: Callable[[*Arguments], Faults]) -> Callable[[*Arguments], Iterable[Fault]]:
    """Spare a check the values that it has passed before. It takes JSON values, and then their path."""
    passed: Memo[bool] = Memo()

    @wraps(check)
    def remembering(*arguments: *Arguments) -> Iterable[Fault]:
        everything: tuple[Any, ...] = arguments
        encoded = encode(everything[:-1])
        if encoded in passed:
            return ()
        faults = list(check(*arguments))
        if not faults and passed.wants(encoded, len(encoded)):
            passed[encoded] = True
        return faults

    return remembering


def shown(value: Any) -> str:
    """A value as JSON for a message, cut to 80 characters."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > 80:
        return f"{text[:77]}..."
    return text


def entries(parent: Json, key: str, path: FieldPath) -> list[tuple[FieldPath, Any]]:
    """The items of the list at `parent[key]`, each with its path."""
    return [((*path, key, index), item) for index, item in enumerate(parent.get(key) or ())]


def not_among(value: Any, choices: Collection[Any], path: FieldPath) -> Fault:
    """The fault of a value that is not one of the allowed choices."""
    words = [str(choice) for choice in choices if choice != ""]
    if not words:
        hint = f"define {shown(value)}, or remove this reference to it"
        return Fault(path, f"is {shown(value)}, and none is defined", hint)
    listed = ", ".join(words[:20])
    if len(words) > 20:
        listed += ", ..."
    hint = near_match(str(value), words, f"use one of those, such as {words[0]}")
    return Fault(path, f"is {shown(value)}, which is not one of: {listed}", hint)


def one_of(parent: Json, key: str, choices: Collection[str], path: FieldPath) -> Faults:
    """A field that is set must be among the choices. Include "" where the server takes that."""
    if key in parent and parent[key] not in choices:
        yield not_among(parent[key], choices, (*path, key))


def filled(parent: Json, path: FieldPath, *keys: str) -> Faults:
    """Each of the keys must be set, and not empty."""
    for key in keys:
        if not parent.get(key):
            yield Fault(
                (*path, key), "is required and cannot be empty", f"set {key} to a value that is not empty"
            )


def within(parent: Json, key: str, path: FieldPath, low: int = 0, high: int | None = None) -> Faults:
    """A number that is set must lie in a range."""
    value = parent.get(key)
    if value is not None and (value < low or (high is not None and value > high)):
        allowed = f"{low} or more" if high is None else f"from {low} to {high}"
        yield Fault((*path, key), f"is {value}, which is out of range", f"use a number {allowed}")


def forbidden(parent: Json, path: FieldPath, reason: str, *keys: str) -> Faults:
    """None of the keys may be set. `reason` completes "cannot be set"."""
    for key in keys:
        if parent.get(key) not in (None, "", []):
            yield Fault((*path, key), f"cannot be set {reason}", f"remove {key}")


def exactly_one(parent: Json, keys: Collection[str], path: FieldPath) -> Faults:
    """Exactly one of the keys must be set."""
    present = [key for key in keys if key in parent]
    if len(present) > 1:
        yield Fault(
            (*path, present[1]),
            f"cannot be set together with {present[0]}",
            f"remove {present[0]} or {present[1]}",
        )
    elif not present:
        yield Fault(path, f"needs one of: {', '.join(keys)}", f"set one of them, such as {next(iter(keys))}")


def unique(values: Iterable[tuple[FieldPath, Hashable]]) -> Faults:
    """No value may repeat an earlier one. Each comes with its path."""
    seen: dict[Hashable, FieldPath] = {}
    for path, value in values:
        if (first := seen.setdefault(value, path)) is not path:
            yield Fault(path, f"repeats {shown(value)} from {dotted(first)}", "remove or rename one of them")


def frozen(path: FieldPath) -> Fault:
    """The fault of an update that changes an immutable field."""
    hint = "restore the old value, or make a new object under another name"
    return Fault(path, "cannot change once the object exists", hint, rules.IMMUTABLE_FIELD)


def immutable(request: Request, *paths: FieldPath) -> Faults:
    """An update may not change the value at any of the paths."""
    if not request.old:
        return
    for path in paths:
        if _without_empties(dig(request.new, *path)) != _without_empties(dig(request.old, *path)):
            yield frozen(path)


def _without_empties(value: Any) -> Any:
    """A value as Go's types hold it, where an empty map or list is the same as an absent one."""
    if isinstance(value, dict):
        fields = {key: _without_empties(item) for key, item in value.items()}
        return {key: item for key, item in fields.items() if item is not None} or None
    if isinstance(value, list):
        return [_without_empties(item) for item in value] or None
    return value

"""Reading `KEY=VALUE`. The spec's own shape says where a name with dots ends, and what must be text."""

import re
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import yaml
from msgspec import inspect

from apportion.kube.documents import read_documents
from apportion.kube.fields import FieldPath, dig
from apportion.kube.findings import Finding, Refusal
from apportion.kube.source import Source
from apportion.spec import model
from apportion.spec.shapes import alternatives

_STEP = re.compile(r"""\.?(?:\[(["']?)(.+?)\1\]|(["'])(.+?)\3|((?:\\.|[^.\[\]=\\"'])+))""")
# The maps of a manifest whose keys may hold dots.
_LABELS = ("labels", "annotations", "matchLabels", "nodeLabels", "nodeAnnotations", "nodeSelector", "data")
_RESOURCES = ("limits", "requests")
_NESTED = (inspect.StructType, inspect.DictType, inspect.ListType, inspect.AnyType)

Keys = Callable[[FieldPath], Collection[str]]  # the names that are in use under a path


class Misspelled(ValueError):
    """An argument that is not KEY=VALUE."""


def split_assignment(argument: str) -> tuple[list[str], str]:
    """The parts of the key, and the value's text."""
    words, position = [], 0
    while step := _STEP.match(argument, position):
        words.append(step[2] or step[4] or re.sub(r"\\(.)", r"\1", step[5]).strip())
        position = step.end()
    if not words or not all(words) or argument[position : position + 1] != "=":
        raise Misspelled(f"{argument!r} is not KEY=VALUE")
    return words, argument[position + 1 :].strip()


def read_assignment(words: list[str], text: str, keys: Keys) -> tuple[FieldPath, Any]:
    """The path, with quotas in their long form where it goes into one, and the value."""
    path: FieldPath = ()
    shapes = alternatives(_spec())
    while words:
        step, used, shape = _step(words, shapes, path, keys, text.startswith("{"))
        path, words, shapes = (*path, step), words[used:], alternatives(shape)
    is_label = isinstance(shapes[0], inspect.AnyType) and len(path) > 1 and path[-2] in _LABELS
    value = _value(text, is_label or _is_text(shapes))
    if isinstance(value, dict | list):
        value = _as_typed(value, yaml.load(text, yaml.CBaseLoader), shapes)
    return path, value


@cache
def _spec() -> inspect.Type:
    return inspect.type_info(model.Spec)


def _step(
    words: list[str], shapes: list[Any], path: FieldPath, keys: Keys, is_map: bool
) -> tuple[str | int, int, Any]:
    """The next step of the path, the number of words that it takes, and the shape of what is there."""
    by_type, anything = {type(shape): shape for shape in shapes}, inspect.AnyType()
    known, fields = keys(path), _fields(shapes)
    if re.fullmatch("[0-9]{1,9}", words[0]) and not known:
        if items := by_type.get(inspect.ListType):
            return int(words[0]), 1, items.item_type
        if inspect.AnyType in by_type and path[-1] not in _LABELS:
            return int(words[0]), 1, anything
    if words[0] in fields:
        return words[0], 1, fields[words[0]]
    if "nominal" in fields and (words[0] in ("cpu", "memory") or "/" in "".join(words) or words[0] in known):
        return "nominal", 0, fields["nominal"]
    names = [".".join(words[:count]) for count in range(1, len(words) + 1)]
    shape = by_type[inspect.DictType].value_type if inspect.DictType in by_type else anything
    below = alternatives(shape)
    is_free = isinstance(shape, inspect.AnyType)
    if (is_free and path and path[-1] in _LABELS + _RESOURCES) or not any(
        isinstance(s, _NESTED) for s in below
    ):
        return names[-1], len(words), shape
    counts = [count for count, name in enumerate(names, 1) if name in known][-1:]
    counts += [count for count in range(1, len(words)) if words[count] in _fields(below)]
    count = counts[0] if counts else len(words) if is_map and _fields(below) else 1
    return names[count - 1], count, shape


def _fields(shapes: list[Any]) -> dict[str, Any]:
    structs = (shape for shape in shapes if isinstance(shape, inspect.StructType))
    return {field.encode_name: field.type for struct in structs for field in struct.fields}


def _is_text(shapes: list[Any]) -> bool:
    return all(isinstance(shape, inspect.StrType | inspect.NoneType) for shape in shapes)


def _as_typed(value: Any, typed: Any, shapes: list[Any]) -> Any:
    """Where only text can stand in a map or a list, `y` and `1.30` mean just that, as they do in a file."""
    if not isinstance(value, dict | list):
        return typed if value is not None and isinstance(typed, str) and _is_text(shapes) else value
    inner = (getattr(shape, "value_type", None) or getattr(shape, "item_type", None) for shape in shapes)
    other: Any = next(filter(None, inner), inspect.AnyType())
    fields = _fields(shapes)
    members = {
        key: _as_typed(member, dig(typed, key), alternatives(fields.get(str(key), other)))
        for key, member in (value.items() if isinstance(value, dict) else enumerate(value))
    }
    return members if isinstance(value, dict) else list(members.values())


def _value(text: str, is_text: bool) -> Any:
    """Only a map, a list or quoted text is read as YAML, so that `#` and `: ` need no care."""
    if text in ("null", "~"):
        return None
    is_yaml = text.startswith(('"', "'") if is_text else ('"', "'", "{", "["))
    if not is_yaml and (is_text or not re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", text)):
        return text
    problems: list[Finding] = []
    try:
        documents = read_documents(Source("", text), problems, keys_as_typed=True)
    except Refusal as refusal:
        problems += refusal.findings
    if problems:
        raise Misspelled(f"{text!r} is not a YAML value: {problems[0].message}")
    return documents[0]

"""Changing one value in YAML text, and no other character."""

from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct
from yaml import events

from apportion.kube.documents import to_flow
from apportion.kube.fields import FieldPath, dig
from apportion.spec.edit.layout import lay_out

REMOVED: Any = object()


class _Node(Struct):
    """A value from `start` up to `end`. The members of a list have no key."""

    event: Any
    start: int
    end: int
    members: list[tuple["_Node | None", "_Node"]] = []

    @property
    def is_block(self) -> bool:
        return bool(self.members) and not self.event.flow_style

    def find(self, step: str | int) -> int | None:
        names = [getattr(key.event, "value", None) if key else i for i, (key, _) in enumerate(self.members)]
        return names.index(step) if step in names else None


def updated(data: Any, path: FieldPath, value: Any) -> Any:
    """A copy of `data` with a value set, or REMOVED. Maps that are missing on the way are made."""
    if not path:
        return value
    copy: Any = data.copy() if isinstance(data, dict | list) else {}
    if len(path) == 1 and value is REMOVED:
        del copy[path[0]]
    else:
        copy[path[0]] = updated(dig(data, path[0]), path[1:], value)
    return copy


def splice(text: str, document: int, path: FieldPath, wanted: Any, *, remove: bool = False) -> str:
    """The text of a document that is to read as `wanted`, and so far differs from that only at `path`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    parsed = yaml.parse(text, yaml.CBaseLoader)
    roots = [_read(next(parsed), parsed, text) for e in parsed if isinstance(e, events.DocumentStartEvent)]
    if not roots or not isinstance(roots[document].event, events.MappingStartEvent):
        lines = lay_out(str(path[0]), wanted[path[0]], "", len(path) - 1)
        return text + newline * (text[-1:] not in ("", "\n")) + "".join(line + newline for line in lines)
    key, node = None, roots[document]
    for depth, step in enumerate(path):
        index = node.find(step)
        if index is None and node.members and not remove:
            return _insert(text, node, str(step), dig(wanted, *path[: depth + 1]), len(path) - depth, newline)
        is_last = remove and depth == len(path) - 1
        if index is None or (is_last and len(node.members) == 1):  # an alias, or nothing to hold on to
            return _replace(text, key, node, dig(wanted, *path[:depth]))
        if is_last:
            return _remove(text, node, index)
        key, node = node.members[index]
    return _replace(text, key, node, dig(wanted, *path))


def _read(event: Any, parsed: Iterator[Any], text: str) -> _Node:
    node = _Node(event, event.start_mark.index, event.end_mark.index)
    if isinstance(event, events.CollectionStartEvent):
        while not isinstance(inner := next(parsed), events.CollectionEndEvent):
            first = _read(inner, parsed, text)
            is_key = isinstance(event, events.MappingStartEvent)
            node.members.append((first, _read(next(parsed), parsed, text)) if is_key else (None, first))
        node.end = node.members[-1][1].end if node.is_block else _read(inner, parsed, text).end
    elif getattr(event, "style", None) in ("|", ">"):
        node.end = node.start + len(text[node.start : node.end].rstrip())
    return node


def _replace(text: str, key: _Node | None, node: _Node, value: Any) -> str:
    written, style = to_flow(value), getattr(node.event, "style", None)
    if isinstance(value, str) and style in ("'", '"') and value.isprintable() and not {*value} & {*"'\"\\"}:
        written = f"{style}{value}{style}"
    if key and node.is_block:  # a comment beside the key stays there
        colon = text.index(":", key.end) + 1
        beside = text[colon : _line_end(text, colon)] if not node.event.anchor else ""
        return f"{text[:colon]} {written}{beside}{text[_line_end(text, node.end) :]}"
    return text[: node.start] + " " * (node.start == node.end) + written + text[node.end :]


def _insert(text: str, node: _Node, key: str, value: Any, levels: int, newline: str) -> str:
    last = node.members[-1][1].end
    if not node.is_block:
        return f"{text[:last]}, {to_flow({key: value})[1:-1]}{text[last:]}"
    first, end = node.members[0][0] or node, _line_end(text, last)
    if end < len(text):  # a file may mix its line ends
        newline = text[end : text.index("\n", end) + 1]
    lines = lay_out(key, value, " " * first.event.start_mark.column, levels - 1)
    return text[:end] + "".join(newline + line for line in lines) + text[end:]


def _remove(text: str, node: _Node, index: int) -> str:
    starts = [(key or value).start for key, value in node.members]
    start, end = starts[index], node.members[index][1].end
    line = text.rfind("\n", 0, start) + 1
    lead = text[line:start].split()
    if node.is_block and lead == ([] if node.members[index][0] else ["-"]):
        below = text.find("\n", end) + 1 or len(text)
        return text[:line] + text[below:]
    if index + 1 < len(starts):
        return text[:start] + text[starts[index + 1] :]
    return text[: node.members[index - 1][1].end] + text[end:]


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end - (text[end - 1] == "\r")

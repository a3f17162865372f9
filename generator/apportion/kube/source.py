"""A file's text, the limits on input, and how the line of a field is found when a finding needs it."""

import contextlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from apportion.kube import rules, secrecy
from apportion.kube.fields import FieldPath
from apportion.kube.findings import Finding, Location, Refusal

MAX_FILE_BYTES = 128 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000
MAX_FAULTS = 100  # reported of one kind in one file, or of one object


def read_bytes(path: str | Path, enough: int) -> bytes:
    """A file's or pipe's bytes, up to its end or until there are more than `enough`. Raises OSError.

    `open` would take twice as long, and a fleet has tens of thousands of files.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        data = os.read(descriptor, 1 << 14)
        while len(data) <= enough and (more := os.read(descriptor, len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def too_deep(location: Location) -> Finding:
    """The finding for maps and lists that are nested past MAX_DEPTH."""
    hint = "nest fewer maps and lists, or look for a bracket that is never closed"
    return rules.LIMIT.at(location, f"nested more than {MAX_DEPTH} levels deep", hint)


class Match(NamedTuple):
    """How far a field path leads in a document."""

    depth: int  # the number of steps of the path that exist
    key: Any  # the YAML node of the last key, or None for a list item or the document itself
    node: Any  # the YAML node of the value reached


class Source:
    """The text of a file, with its name. It is parsed for positions only when a line is asked for."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        """Pickle only the text, since a parser that is under way cannot be pickled."""
        return type(self), (self.name, self.text)

    @classmethod
    def decode(cls, name: str, data: bytes) -> Self:
        """Decode UTF-8, UTF-16 or UTF-32. Raises Refusal for other bytes, or too many."""
        if len(data) > MAX_FILE_BYTES:
            message = f"the file is larger than {MAX_FILE_BYTES >> 20} MiB"
            raise Refusal(rules.LIMIT.at(Location(name), message, "split it into several files"))
        try:
            text = data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
            # kubectl allows a byte order mark at the start of each document.
            return cls(name, text.replace("---\n\ufeff", "---\n"))
        except UnicodeDecodeError as error:
            location = Location(name, data.count(b"\n", 0, error.start) + 1)
            message = f"the byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text"
            raise Refusal(rules.UNREADABLE.at(location, message, "save the file as UTF-8")) from None

    @classmethod
    def read(cls, path: str | Path, name: str) -> Self:
        """Read a file or a pipe, and no more of it than shows that it is too large. Raises Refusal."""
        try:
            data = read_bytes(path, MAX_FILE_BYTES)
        except OSError as error:
            message = f"cannot read the file: {error.strerror}"
            raise Refusal(rules.UNREADABLE.at(Location(name), message, "check the path")) from None
        return cls.decode(name, data)

    def at(self, line: int, column: int = 0, width: int = 1) -> Location:
        """The location of a line and column that count from 0. It never quotes a credential."""
        line = min(line, len(self.lines) - 1)
        if self.is_confidential(line):
            return Location(self.name, line + 1, column + 1, width)
        return Location(self.name, line + 1, column + 1, width, self.lines[line])

    def is_confidential(self, line: int) -> bool:
        """Whether a line, counted from 0, belongs to a Secret or sets a password or the like."""
        if line not in self._confidential:  # a line of JSON can be long, and have many findings
            self._confidential[line] = line in self._secret_lines or secrecy.sets_credential(self.lines[line])
        return self._confidential[line]

    def span(self, start: Any, end: Any) -> Location:
        """The location of the text between two YAML marks, or only of its start if it spans lines."""
        if end.line != start.line:
            return self.at(start.line, start.column)
        return self.at(start.line, start.column, max(end.column - start.column, 1))

    def find(self, document: int, path: FieldPath) -> Match | None:
        """Follow a path as far as the document has it."""
        still_to_parse = max(document + 1 - len(self._roots), 0)
        self._roots.extend(islice(self._composer, still_to_parse))
        if document >= len(self._roots):
            return None
        match = Match(0, None, self._roots[document])
        for step in path:
            child = self._children(match.node).get(step)
            if child is None:
                break
            match = Match(match.depth + 1, *child)
        return match

    def locate(self, document: int, path: FieldPath) -> Location:
        """Where a field stands, or else the nearest field around it."""
        match = self.find(document, path)
        if match is None:
            return Location(self.name, 1)
        is_value = match.depth == len(path) and match.node.id == "scalar" and match.node.value
        if is_value or match.key is None:
            return self.span(match.node.start_mark, match.node.end_mark)
        return self.span(match.key.start_mark, match.key.end_mark)

    def _children(self, node: Any) -> dict[str | int, tuple[Any, Any]]:
        """The key node and value node of each child of a YAML node, by key or index."""
        if id(node) in self._indexes:
            return self._indexes[id(node)]
        children = self._indexes[id(node)] = {}
        if node.id == "sequence":
            children.update((index, (None, item)) for index, item in enumerate(node.value))
        elif node.id == "mapping":
            for key, value in node.value:
                if key.value == "<<":
                    merged_maps = value.value if value.id == "sequence" else [value]
                    for merged in merged_maps:
                        children.update(self._children(merged) | children)
                elif key.id == "scalar":
                    children[key.value] = (key, value)
        return children

    @cached_property
    def _indexes(self) -> dict[int, dict[str | int, tuple[Any, Any]]]:
        return {}

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _secret_lines(self) -> set[int]:
        return secrecy.lines_of_secrets(self.lines)

    @cached_property
    def _confidential(self) -> dict[int, bool]:
        return {}

    @cached_property
    def _roots(self) -> list[Any]:
        """The documents that have been composed so far."""
        return []

    @cached_property
    def _composer(self) -> Iterator[Any]:
        return _compose(self.text)


def _compose(text: str) -> Iterator[Any]:
    import yaml

    with contextlib.suppress(yaml.YAMLError):  # some JSON is not YAML
        yield from yaml.compose_all(text, yaml.CBaseLoader)

"""A file's text, the limits on input, and how the line of a field is found when a finding needs it."""

import contextlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

from apportion.kube import rules, secrecy
from apportion.kube.fields import FieldPath
from apportion.kube.findings import Finding, Location, Refusal
from apportion.kube.plain import read_plain
from apportion.kube.plain_lines import LineIndex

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

    def span(self, start: Any, end: Any, lines_above: int = 0) -> Location:
        """The location of the text between two YAML marks, or only of its start if it spans lines."""
        width = max(end.column - start.column, 1) if end.line == start.line else 1
        return self.at(lines_above + start.line, start.column, width)

    def locate(self, document: int, path: FieldPath) -> Location:
        """Where a field stands, or else the nearest field around it."""
        if self._line_index and (line := self._line_index.find(document, path)):
            node = self._marked(self._root_of_line(line.number), line.path)
            return self.span(node.start_mark, node.end_mark, line.number)
        self._roots.extend(islice(self._composer, max(document + 1 - len(self._roots), 0)))
        if document >= len(self._roots):
            return Location(self.name, 1)
        node = self._marked(self._roots[document], path)
        return self.span(node.start_mark, node.end_mark)

    def _marked(self, root: Any, path: FieldPath) -> Any:
        """The YAML node to point at: the scalar at a path, or else the last key or item that it reaches."""
        key, node = None, root
        for step in path:
            child = self._children(node).get(step)
            if child is None:
                return key or node
            key, node = child
        is_value = node.id == "scalar" and node.value
        return node if is_value else key or node

    def _root_of_line(self, number: int) -> Any:
        if number not in self._line_roots:
            self._line_roots[number] = next(_compose(f"{self.lines[number]}\n"))
        return self._line_roots[number]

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
    def _line_index(self) -> LineIndex | None:
        return LineIndex(self.lines) if read_plain(self.text) else None

    @cached_property
    def _line_roots(self) -> dict[int, Any]:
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

"""The line on which a field of plain YAML starts, so that a finding need not have the whole file parsed."""

from typing import NamedTuple

from apportion.kube.fields import FieldPath
from apportion.kube.plain import Entry, entries_on

_Children = dict[str | int, range]  # by key or index, the entries of a child, from its own to its last


class FieldLine(NamedTuple):
    number: int  # from 0
    path: FieldPath  # to the field, if that line is read as a document by itself


class LineIndex:
    """The entries of a text for which `read_plain` succeeds."""

    def __init__(self, lines: list[str]) -> None:
        self._entries: list[Entry] = []
        self._line_of: list[int] = []
        for number, line in enumerate(lines):
            for entry in entries_on(line):
                self._entries.append(entry)
                self._line_of.append(number)
        self._levels = [level for level, _, _ in self._entries]
        self._children_from: dict[int, _Children] = {}
        self._documents = self._split_documents()

    def find(self, document: int, path: FieldPath) -> FieldLine | None:
        """The line of the last step of a path that the document has. None if the document is empty."""
        if document >= len(self._documents) or not self._documents[document]:
            return None
        within, reached = self._documents[document], []
        first = within.start
        for step in path:
            child = self._children(within).get(step)
            if child is None:
                break
            reached.append(child.start)
            within = child[1:]
        line = self._line_of[reached[-1] if reached else first]
        keys = [self._entries[index][1] for index in reached if self._line_of[index] == line]
        return FieldLine(line, (*(0 if key is None else key for key in keys), *path[len(reached) :]))

    def _split_documents(self) -> list[range]:
        marks = [index for index, level in enumerate(self._levels) if level < 0]
        starts, stops = [0, *(mark + 1 for mark in marks)], [*marks, len(self._levels)]
        documents = list(map(range, starts, stops))
        return documents if documents[0] else documents[1:]

    def _children(self, within: range) -> _Children:
        if not within:
            return {}
        if within.start not in self._children_from:
            level = self._levels[within.start]
            starts = [index for index in within if self._levels[index] == level]
            children = self._children_from[within.start] = {}
            for start, stop in zip(starts, [*starts[1:], within.stop], strict=True):
                key = self._entries[start][1]
                children[len(children) if key is None else key] = range(start, stop)
        return self._children_from[within.start]

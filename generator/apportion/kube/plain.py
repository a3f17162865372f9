"""The fast way to read YAML, for text in which every value ends on the line where it starts.

Most lines recur, within a file and across files. So each different line is read once, into entries, and a
document is those entries nested by their indentation. All other text, and all bad input, is left to
`apportion.kube.reader`, the reference. A property test holds the two equal.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any

from msgspec.json import decode, encode

from apportion.kube.fields import without_repeats
from apportion.kube.scalars import PADDED_NUMBER, Scalar, as_value, resolve

# An entry is a key of a map or an item of a list: its level, its key or None, and its value.
# A key's level is twice its column. A dash's is one more, since a list may stand in the column of its key.
Entry = tuple[int, str | None, Any]

_BELOW = object()  # the value of an entry that the following entries may fill
_DOCUMENT: Entry = (-1, None, _BELOW)  # a file is a list of documents

_MOST_CHARACTERS = 1000  # on a line; libyaml takes no longer key
_MOST_BRACKETS = 60  # on a line; with the limits in _LINE, no plain document is deeper than MAX_DEPTH


def _scalar_pattern(character: str) -> str:
    """Quoted text without escapes, or unquoted text of such characters that starts with no indicator."""
    return rf"""(?:"[^"\\]*+"|'[^']*+'|(?:[$(]|[-.]{{0,2}}[\w/]){character}*+(?:(?: ++|:){character}++)*+)"""


_IN_BLOCK = _scalar_pattern("[^ :#]")
_IN_BRACKETS = re.compile(_scalar_pattern(r"[^ :#,?\[\]{}]"))
_LINE = re.compile(
    r"(?P<indent> {0,60}+)(?P<dashes>(?:- ++){0,3}+)"
    rf"(?:(?P<key>{_IN_BLOCK}):(?: ++|$))?"
    rf"(?:(?P<scalar>{_IN_BLOCK})|(?P<brackets>[\[{{](?:{_IN_BRACKETS.pattern}|[\[\]{{}}, ]|: )*+))?"
    r" *+(?:(?<![^ ])#.*)?"
)
_STRICT_JSON = json.JSONDecoder(object_pairs_hook=without_repeats)


def read_plain(text: str) -> list[Any] | None:
    """The documents of `text`, or None if it is not plain."""
    try:
        documents = _nested(chain.from_iterable(map(entries_on, text.split("\n"))))
    except ValueError:
        return None
    if documents[0] is None:  # nothing stands before the first `---`
        del documents[0]
    return documents


def _nested(entries: Iterable[Entry]) -> list[Any]:
    """The documents that the entries form. Raises ValueError if they do not line up, or a key is repeated."""
    documents: list[Any] = [None]
    collection: Any = documents
    level, around = -1, []
    unfilled: str | int | None = -1  # the key or index of the last entry, if its value is below it
    for entry_level, key, value in entries:
        if entry_level != level:
            if entry_level > level and unfilled is not None:
                around.append((level, collection))
                collection[unfilled] = collection = [] if key is None else {}
                level = entry_level
            while entry_level < level:
                level, collection = around.pop()
            if entry_level != level:
                raise ValueError("the indentation fits no entry above")
        unfilled = None
        if value is _BELOW:
            value, unfilled = None, -1 if key is None else key
        elif type(value) is bytes:
            value = decode(value)
        if key is None:
            collection.append(value)
        elif key in collection:
            raise ValueError("repeated key")
        else:
            collection[key] = value
    return documents


@lru_cache(maxsize=1 << 16)
def entries_on(line: str) -> tuple[Entry, ...]:
    """An entry for each dash of a line, and one for its key. Raises ValueError if the line is not plain."""
    if line == "---":
        return (_DOCUMENT,)
    match = len(line) <= _MOST_CHARACTERS and line.isprintable() and _LINE.fullmatch(line)
    if not match:
        raise ValueError("not plain")
    indent, dashes, key, scalar, brackets = match.groups()
    value: Any = _BELOW
    if scalar:
        value = _scalar(scalar)
    elif brackets:
        value = _as_json(brackets)
    entries: list[Entry] = []
    for column, mark in enumerate(dashes, len(indent)):
        if mark == "-":
            entries.append((2 * column + 1, None, _BELOW))
    if key:
        entries.append((2 * match.start("key"), _key(key), value))
    elif entries:
        entries[-1] = (entries[-1][0], None, value)
    elif value is not _BELOW:
        raise ValueError("a value with no key or dash may continue the line above")
    return tuple(entries)


def _scalar(written: str) -> Scalar:
    if written[0] in "\"'":
        return written[1:-1]
    if PADDED_NUMBER.fullmatch(written):
        raise ValueError("its meaning depends on the kind of file")
    return as_value(resolve(written))


@lru_cache(maxsize=4096)
def _key(written: str) -> str:
    key = _scalar(written)
    if not isinstance(key, str):
        raise ValueError("its meaning depends on the kind of file")
    return key


def _as_json(brackets: str) -> bytes:
    """A map or list in brackets, as JSON, from which each document gets its own copy."""
    if brackets.count("[") + brackets.count("{") > _MOST_BRACKETS:
        raise ValueError("too many brackets")
    respelt = _IN_BRACKETS.sub(lambda scalar: _scalar_as_json(scalar[0]), brackets)
    return encode(_STRICT_JSON.decode(respelt))


@lru_cache(maxsize=4096)
def _scalar_as_json(written: str) -> str:
    return encode(_scalar(written)).decode()

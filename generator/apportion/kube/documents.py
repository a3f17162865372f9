"""Reading YAML and JSON as kubectl does, and writing YAML that every reader takes in the same way.

JSON goes to Python's decoder and plain YAML to `plain.py`. All else, and all bad input, goes to `reader.py`.
"""

import json
import re
import textwrap
from typing import Any

from apportion.kube.fields import without_repeats
from apportion.kube.findings import Finding, Refusal
from apportion.kube.plain import read_plain
from apportion.kube.scalars import as_value, spell
from apportion.kube.source import MAX_DEPTH, Source, too_deep

_JSON_START = re.compile(r'\s*\{\s*"')
_COLLECTIONS = (dict, list, tuple)
_SPACE = re.compile(r"\s*")


def read_documents(source: Source, findings: list[Finding], *, keys_as_typed: bool = False) -> list[Any]:
    """The YAML or JSON documents of a source, with None for an empty one.

    Repeated keys go to `findings`; any other fault raises a Refusal. With `keys_as_typed`, for our own
    files, a key such as `y` stays the text that it is, and so does `010` anywhere outside a patch.
    """
    looks_like_json = _JSON_START.match(source.text)
    documents = _read_json(source) if looks_like_json else read_plain(source.text)
    if documents is not None:
        return documents
    from apportion.kube.reader import Reader

    return Reader(source, findings, keys_as_typed).documents()


def _read_json(source: Source) -> list[Any] | None:
    """A stream of JSON objects, or None to leave the text to the YAML reader, which reports any fault."""
    decoder = json.JSONDecoder(
        object_pairs_hook=without_repeats,
        parse_float=lambda text: as_value(float(text)),
        parse_constant=lambda text: as_value(float(text)),
    )
    documents, position = [], 0
    try:
        while (space := _SPACE.match(source.text, position)) and space.end() < len(source.text):
            document, position = decoder.raw_decode(source.text, space.end())
            documents.append(document)
        json.dumps(documents, ensure_ascii=False).encode()  # half a surrogate pair is not text
    except (ValueError, RecursionError):
        return None
    if _is_too_deep(documents):
        raise Refusal(too_deep(source.at(0)))
    return documents


def _is_too_deep(documents: list[Any]) -> bool:
    collections = documents
    for _ in range(MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in collections)
        collections = [member for group in members for member in group if isinstance(member, dict | list)]
    return bool(collections)


def to_yaml(data: Any, indent: str = "") -> str:
    """Block-style YAML that reads back as `data`. Every line but the first is indented."""
    if not data or not isinstance(data, _COLLECTIONS):
        return f"{to_flow(data)}\n"
    inner = f"{indent}  "
    if not isinstance(data, dict):
        return indent.join([f"- {to_yaml(item, inner)}" for item in data])
    entries = []
    for key, value in data.items():
        if type(value) is str and "\n" in value:
            entries.append(f"{spell(key)}: {_literal(value, inner)}\n")
        elif not value or not isinstance(value, _COLLECTIONS):
            entries.append(f"{spell(key)}: {to_flow(value)}\n")
        elif isinstance(value, dict):
            entries.append(f"{spell(key)}:\n{inner}{to_yaml(value, inner)}")
        else:  # as kubectl writes it, a list is not indented below its key
            entries.append(f"{spell(key)}:\n{indent}{to_yaml(value, indent)}")
    return indent.join(entries)


def to_flow(data: Any) -> str:
    """One line of YAML that reads back as `data`. Raises TypeError on anything but plain data."""
    if not isinstance(data, _COLLECTIONS):
        return spell(data)
    if isinstance(data, dict):
        return "{" + ", ".join(f"{spell(key)}: {to_flow(value)}" for key, value in data.items()) + "}"
    return "[" + ", ".join(map(to_flow, data)) + "]"


def _literal(text: str, indent: str) -> str:
    """Several lines as a literal block, if one can hold them exactly."""
    is_regular = text.endswith("\n") and not text.endswith("\n\n") and not text.startswith((" ", "\n"))
    if not is_regular or " \n" in text or not text.replace("\n", "").isprintable():
        return spell(text)
    return "|\n" + textwrap.indent(text[:-1], indent)

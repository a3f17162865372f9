"""Text to data and back, as kubectl reads it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from apportion.kube import rules
from apportion.kube.fields import Json
from apportion.kube.findings import Finding, Refusal
from apportion.kube.plain import read_plain
from apportion.kube.scalars import as_value, spell
from apportion.kube.source import MAX_DEPTH, Source

_JSON_START = re.compile(r'\s*\{\s*"')
_SPACE = re.compile(r"\s*")


def read_documents(source: Source, findings: list[Finding], *, keys_as_typed: bool = False) -> list[Any]:
    """The YAML or JSON documents of a source, with None for an empty one.

    Repeated keys go to `findings`; any other fault raises a Refusal. With `keys_as_typed`, for our own
    files, a key such as `y` or `010` stays the text that it is.
    """
    documents = _read_json(source) if _JSON_START.match(source.text) else read_plain(source.text)
    if documents is not None:
        return documents
    from apportion.kube.reader import Reader

    return Reader(source, findings, keys_as_typed).documents()


def _read_json(source: Source) -> list[Any] | None:
    """A stream of JSON objects, or None if the YAML reader should take it or word its fault."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_without_repeats,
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
    level = documents
    for _ in range(MAX_DEPTH):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for group in members for member in group if isinstance(member, dict | list)]
    if level:
        raise Refusal(rules.LIMIT.at(source.at(0), f"nested more than {MAX_DEPTH} levels deep", "flatten it"))
    return documents


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("repeated key")
    return mapping


def to_yaml(data: Any) -> str:
    """A block-style document that reads back as `data`."""
    return "".join(f"{line}\n" for line in _lines(data, ""))


def to_flow(data: Any) -> str:
    """One line of YAML that reads back as `data`."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{spell(key)}: {to_flow(value)}" for key, value in data.items()) + "}"
    if isinstance(data, list | tuple):
        return "[" + ", ".join(map(to_flow, data)) + "]"
    return spell(data)


def _lines(data: Any, indent: str) -> Iterator[str]:
    if not _is_block(data):
        yield indent + to_flow(data)
    elif isinstance(data, dict):
        for key, value in data.items():
            if _is_block(value):
                yield f"{indent}{spell(key)}:"
                yield from _lines(value, indent + "  " if isinstance(value, dict) else indent)
            elif _is_paragraph(value):
                yield f"{indent}{spell(key)}: |"
                yield from (line and f"{indent}  {line}" for line in value[:-1].split("\n"))
            else:
                yield f"{indent}{spell(key)}: {to_flow(value)}"
    else:
        for item in data:
            lines = _lines(item, indent + "  ")
            yield f"{indent}- {next(lines).lstrip(' ')}"
            yield from lines


def _is_block(data: Any) -> bool:
    return isinstance(data, dict | list | tuple) and bool(data)


def _is_paragraph(value: Any) -> bool:
    """Whether a literal block holds this text exactly."""
    return (
        isinstance(value, str)
        and value.endswith("\n")
        and not value.endswith("\n\n")
        and not value.startswith((" ", "\n"))
        and " \n" not in value
        and value.replace("\n", "").isprintable()
    )

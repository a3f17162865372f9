"""Spec data as a person would lay it out: small maps and lists on one line, the rest as blocks."""

from collections.abc import Iterator
from typing import Any

from apportion.kube.documents import to_flow
from apportion.kube.scalars import spell

WIDTH = 110
_FLOW_DEPTH = 4


def lay_out(key: str, value: Any, indent: str = "", blocks: int = 0) -> Iterator[str]:
    """The lines of one key. The first `blocks` levels of maps are blocks however small they are."""
    head = f"{indent}{spell(key)}:"
    if line := _one_line(head, value, blocks):
        yield line
        return
    yield head
    yield from _block(value, indent + "  ", blocks - 1)


def _block(value: Any, indent: str, blocks: int = 0) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from lay_out(key, item, indent, blocks)
        return
    for item in value:
        if line := _one_line(f"{indent}-", item, 0):
            yield line
        else:
            lines = _block(item, indent + "  ")
            yield f"{indent}- {next(lines).lstrip(' ')}"
            yield from lines


def _one_line(head: str, value: Any, blocks: int) -> str | None:
    if not value or not isinstance(value, dict | list):
        return f"{head} {to_flow(value)}"
    if (blocks > 0 and isinstance(value, dict)) or _depth(value) > _FLOW_DEPTH:
        return None
    line = f"{head} {to_flow(value)}"
    return line if len(line) <= WIDTH else None


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)

"""Paths into JSON-shaped data, and JSON Merge Patch (RFC 7386)."""

import re
from typing import Any

Json = dict[str, Any]
FieldPath = tuple[str | int, ...]

LIST_INDEX = re.compile(r"\[\d+\]")  # in a dotted path
_WORD = re.compile(r"[\w-]+")


def dotted(path: FieldPath) -> str:
    """Spell a path as Kubernetes does: `spec.taints[0].key`, `metadata.labels[example.com/tier]`."""
    return "".join(map(_spell_step, path)).removeprefix(".")


def _spell_step(step: str | int) -> str:
    if isinstance(step, str) and _WORD.fullmatch(step):
        return f".{step}"
    return f"[{step}]"


def dig(data: Any, *path: str | int) -> Any:
    """The value at a path, or None where the path leads nowhere."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """The map of some keys and values, for a JSON decoder. Raises ValueError if a key is repeated."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("repeated key")
    return mapping


def merge_patch(base: Any, patch: Any) -> Any:
    """JSON Merge Patch: maps merge, lists replace, null removes. Neither argument is changed."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged

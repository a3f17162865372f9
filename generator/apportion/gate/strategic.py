"""Strategic merge patches, in which lists merge by a key that their schema names."""

from typing import Any

from apportion.gate.schema import Schema

_MERGE_KEY = "x-kubernetes-patch-merge-key"


def merge(base: Any, patch: Any, schema: Schema | None) -> Any:
    """Neither argument is changed. Raises ValueError for an entry that lacks its list's key."""
    if isinstance(patch, dict):
        directive = patch.get("$patch")
        merged = dict(base) if isinstance(base, dict) and directive not in ("replace", "delete") else {}
        if isinstance(kept := patch.get("$retainKeys"), list):
            merged = {key: value for key, value in merged.items() if key in kept}
        for key, value in patch.items():
            if value is None:
                merged.pop(key, None)
            elif not key.startswith("$") and directive != "delete":
                merged[key] = merge(merged.get(key), value, schema and schema.field(key))
        return merged
    if isinstance(patch, list) and isinstance(base, list) and schema and _MERGE_KEY in schema.source:
        return _merge_entries(base, patch, schema)
    return patch


def _merge_entries(base: list[Any], patch: list[Any], schema: Schema) -> list[Any]:
    key, replace = schema.source[_MERGE_KEY], {"$patch": "replace"}
    merged = [] if replace in patch else list(base)
    for entry in patch:
        if entry == replace:
            continue
        if not isinstance(entry, dict) or key not in entry:
            raise ValueError(f"an entry of a list that merges by {key} has no {key}")
        place = next((index for index, item in enumerate(merged) if item.get(key) == entry[key]), len(merged))
        old = merged[place] if place < len(merged) else None
        merged[place : place + 1] = (
            [] if entry.get("$patch") == "delete" else [merge(old, entry, schema.items)]
        )
    return merged

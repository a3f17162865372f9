"""Matching the parts of an object with those of the one that it replaces."""

from typing import Any, NamedTuple

from apportion.gate.schema import Schema
from apportion.kube.fields import FieldPath, Json


class Counterpart(NamedTuple):
    """`old` is None where the old object has no such part, or lists on the way have no keys to match by."""

    old: Any
    unchanged: bool


def counterpart(schema: Schema | None, new: Json, old: Json | None, path: FieldPath) -> Counterpart:
    """What stood at a path. With no match, `unchanged` speaks of the nearest list around that has one."""
    here: Any = new
    before: Any = old
    for step in path:
        if schema is None or type(here) is not type(before):
            return Counterpart(None, False)
        if isinstance(step, str):
            schema, here, before = schema.field(step), here.get(step), before.get(step)
        elif schema.list_type == "map":
            before = schema.by_key(before).get(schema.key_of(here[step]))
            schema, here = schema.items, here[step]
        else:
            return Counterpart(None, here == before)
    return Counterpart(before, before is not None and here == aligned(schema, before, here))


def aligned(schema: Schema | None, old: Any, new: Any) -> Any:
    """The old value with its sets and keyed lists, whose order means nothing, in the new one's order."""
    if schema is None or type(old) is not type(new) or old == new:
        return old
    if isinstance(old, dict):
        return {key: aligned(schema.field(key), item, new.get(key)) for key, item in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        if (
            schema.list_type in ("map", "set")
            and (known := schema.by_key(old)).keys() == schema.by_key(new).keys()
        ):
            old = [known[schema.key_of(item)] for item in new]
        return [aligned(schema.items, item, other) for item, other in zip(old, new, strict=True)]
    return old

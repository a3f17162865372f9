"""As much of a value as its CEL rules can see. Values that look alike to the rules get the same verdict.

A rule that counts a queue's resources sees none of their amounts, so it need not run for each queue.
"""

from collections.abc import Iterable
from types import GenericAlias
from typing import Any

from msgspec import UNSET, ValidationError, convert, defstruct, json

from apportion.gate.cel.narrowing import Fields, fields_of
from apportion.gate.cel.syntax import escaped
from apportion.gate.schema import Schema


class _Present:
    """Stands for the value of a field that the rules only test with `has`."""


_PRESENT = _Present()
_encode = json.Encoder(enc_hook=bool).encode


class View:
    """What some expressions see of the values of one schema."""

    def __init__(self, schema: Schema, expressions: Iterable[str]) -> None:
        fields = fields_of(" || ".join(f"({expression}\n)" for expression in expressions))
        self._visible: Any = Any if fields is None else _visible_type(schema, fields)

    def of(self, value: Any) -> bytes:
        """The visible part of a value, as JSON."""
        try:
            return _encode(convert(value, self._visible, dec_hook=_only_present))
        except ValidationError:  # an update may keep a value of the wrong type
            return _encode(value)


def _only_present(_type: type, _value: Any) -> _Present:
    return _PRESENT


def _visible_type(schema: Schema | None, fields: Fields) -> Any:
    """The type of a schema's values, without the fields of its objects that are not among `fields`."""
    if schema is None or schema.is_open or schema.values or schema.nullable:
        return Any
    if schema.items:
        return GenericAlias(list, _visible_type(schema.items, fields))
    if not schema.properties:
        return Any
    types = {}
    for key in schema.properties:
        child, spellings = schema.field(key), {key, escaped(key)}
        if spellings & fields.read:
            types[key] = _visible_type(child, fields)
        elif spellings & fields.tested:
            types[key] = Any if child and child.nullable else _Present
    keys = {f"field{index}": key for index, key in enumerate(types)}  # a key need not be an identifier
    return defstruct(
        "Visible", [(name, types[key], UNSET) for name, key in keys.items()], rename=keys, gc=False
    )

"""The schema keywords that limit one value without looking inside it."""

import math
from collections.abc import Callable
from typing import Any

from apportion.gate import patterns, rules
from apportion.gate.faults import Fault, not_among, shown
from apportion.kube import quantity
from apportion.kube.fields import Json

# A fault, with an empty path, if the value breaks the constraint.
Constraint = Callable[[Any], Fault | None]

_NUMBERS = (int, float)
_SIZES = {"Length": (str, "characters"), "Items": (list, "entries"), "Properties": (dict, "keys")}


def constraints(schema: Json) -> list[Constraint]:
    return [_BUILDERS[keyword](keyword, schema) for keyword in schema if keyword in _BUILDERS]


def _enum(_: str, schema: Json) -> Constraint:
    choices = schema["enum"] or ()

    def check(value: Any) -> Fault | None:
        listed = any(
            value == choice and isinstance(value, bool) == isinstance(choice, bool) for choice in choices
        )
        return None if listed or not choices else not_among(value, choices, ())

    return check


def _size(keyword: str, schema: Json) -> Constraint:
    limit, is_upper = schema[keyword], keyword.startswith("max")
    kind, unit = _SIZES[keyword[3:]]

    def check(value: Any) -> Fault | None:
        if type(value) is not kind or (len(value) <= limit if is_upper else len(value) >= limit):
            return None
        bound, advice = ("most", "cut it down") if is_upper else ("least", "fill it in, or leave it out")
        return Fault((), f"has {len(value)} {unit}, and takes at {bound} {limit}", advice)

    return check


def _bound(keyword: str, schema: Json) -> Constraint:
    limit, is_upper = schema[keyword], keyword == "maximum"
    exclusive = schema.get("exclusiveMaximum" if is_upper else "exclusiveMinimum")
    words = ("less than", "at most") if is_upper else ("more than", "at least")

    def check(value: Any) -> Fault | None:
        if type(value) in _NUMBERS and (exclusive if value == limit else (value > limit) == is_upper):
            return Fault((), f"is {value}, which is out of range", f"make it {words[not exclusive]} {limit}")
        return None

    return check


def _multiple(_: str, schema: Json) -> Constraint:
    factor = schema["multipleOf"]

    def check(value: Any) -> Fault | None:
        if type(value) not in _NUMBERS:
            return None
        if factor > 0 and (value % factor == 0 or abs(math.remainder(value, factor)) < factor * 1e-9):
            return None
        return Fault((), f"is {value}, which is not a multiple of {factor}", "round it")

    return check


def _pattern(_: str, schema: Json) -> Constraint:
    pattern = schema["pattern"]

    def check(value: Any) -> Fault | None:
        if type(value) is not str:
            return None
        try:
            matches = patterns.matcher(pattern)(value)
        except ValueError as error:
            return Fault((), f"cannot be checked: {error}", "correct the definition")
        if not matches:
            rule = rules.WRONG_TYPE if pattern == patterns.QUANTITY else None
            return Fault((), f"cannot be {shown(value)}", f"write {patterns.describe(pattern)}", rule)
        # The server takes whatever matches, but the operator's parser is stricter.
        fault = _quantity(value) if pattern == patterns.QUANTITY else None
        return fault and fault._replace(severity="warning")

    return check


def _quantity(value: Any) -> Fault | None:
    try:
        quantity.parse(value)
    except ValueError:
        hint = f"write {patterns.describe(patterns.QUANTITY)}"
        return Fault((), f"is {shown(value)}, which is not a quantity", hint, rules.WRONG_TYPE)
    return None


def _int32(value: Any) -> Fault | None:
    if type(value) is int and not -(2**31) <= value < 2**31:
        hint = f"use a number from {-(2**31)} to {2**31 - 1}"
        return Fault((), f"is {value}, which does not fit in 32 bits", hint, rules.WRONG_TYPE)
    return None


def _format(_: str, schema: Json) -> Constraint:
    name = schema["format"].replace("-", "")
    if name in ("int32", "goquantity"):
        return _int32 if name == "int32" else _quantity

    def check(value: Any) -> Fault | None:
        if type(value) is not str:
            return None
        from apportion.gate.formats import FORMATS

        if name not in FORMATS or FORMATS[name][0](value):
            return None
        # The value is left out: it may be a Secret's.
        rule = rules.WRONG_TYPE if name.startswith("go") else None
        return Fault((), "is not in the format of this field", f"write {FORMATS[name][1]}", rule)

    return check


_BUILDERS: dict[str, Callable[[str, Json], Constraint]] = {
    "enum": _enum,
    "format": _format,
    "pattern": _pattern,
    "minimum": _bound,
    "maximum": _bound,
    "multipleOf": _multiple,
    **{bound + measure: _size for bound in ("min", "max") for measure in _SIZES},
}

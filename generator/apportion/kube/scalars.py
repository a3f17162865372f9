"""Kubernetes' rules for YAML scalars, which are neither YAML 1.1's nor 1.2's.

Follows what kubectl reads with: go.yaml.in/yaml/v2 v2.4.3 (resolve.go) and sigs.k8s.io/yaml v1.6.0 (yaml.go).
"""

import json
import math
import re
import struct
from functools import lru_cache

Scalar = str | int | float | bool | None

# The unquoted words that are no text. The empty word is null.
_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((True, "y,yes,true,on"), (False, "n,no,false,off"), (None, "null,~,"))
    for word in words.split(",")
    for spelling in (word, word.capitalize(), word.upper())
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19})")
_SIGNED_BINARY = re.compile(r"0b[-+][01]+")  # go-yaml v2, resolve.go, takes a sign after the prefix
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
# A word, or a number with a unit whose first letter belongs to no base or exponent.
_TEXT = re.compile(r"([A-Za-z/]|[0-9]+(\.[0-9]+)? ?[g-np-wyzG-NP-WYZ%])( ?[-\w./%=@+]++|:[\w/])*", re.ASCII)
PADDED_NUMBER = re.compile(r"-?0[0-9]+")  # a number to kubectl, and text in our own files
_INT64, _UINT64 = 2**63, 2**64
_FLOAT32_OVERFLOW = 2**128 - 2**103  # the least number that a 32-bit float rounds to infinity


def resolve(text: str) -> Scalar:
    """What kubectl reads for an unquoted scalar, before it becomes JSON."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    digits = _without_underscores(text)
    if match := _INTEGER.fullmatch(digits):
        has_leading_zero = bool(match[2])
        integer = int(digits, 8) if has_leading_zero else int(digits, 0)
        if -_INT64 <= integer < _UINT64:
            return integer
    if _SIGNED_BINARY.fullmatch(digits) and -_INT64 <= (integer := int(digits[2:], 2)) < _INT64:
        return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return number
    return text


def _without_underscores(number: str) -> str:
    """An underscore may stand anywhere in a number, but after a leading dot only between digits."""
    if number.startswith("."):
        return re.sub(r"(?<=[0-9])_(?=[0-9])", "", number)
    return number.replace("_", "")


def as_value(scalar: Scalar) -> Scalar:
    """A resolved scalar as it reaches the API server, in JSON, where `1.0` is an integer."""
    if isinstance(scalar, int) and scalar >= _INT64:
        return float(scalar)
    if isinstance(scalar, float):
        if not math.isfinite(scalar):
            raise ValueError("Kubernetes has no infinite or undefined numbers")
        if scalar.is_integer() and abs(scalar) < _INT64:
            return int(scalar)
    return scalar


def as_key(scalar: Scalar) -> str:
    """The JSON key that kubectl makes of a resolved scalar."""
    if isinstance(scalar, str):
        return scalar
    if isinstance(scalar, float):
        return _single_precision(scalar)
    if scalar is None or scalar >= _INT64:
        raise ValueError("kubectl cannot use this as a key")
    return json.dumps(scalar)


def _single_precision(number: float) -> str:
    """The shortest text that gives the same 32-bit float, laid out like Go's `%g`."""
    if math.isnan(number):
        return ".nan"
    if abs(number) >= _FLOAT32_OVERFLOW:
        return ".inf" if number > 0 else "-.inf"
    bits = struct.pack("f", number)
    single = struct.unpack("f", bits)[0]
    spellings = (f"{single:.{digits}e}" for digits in range(9))
    shortest = next(
        text
        for text in spellings
        if abs(float(text)) < _FLOAT32_OVERFLOW and struct.pack("f", float(text)) == bits
    )
    if -4 <= int(shortest.partition("e")[2]) < 6:
        return repr(float(shortest)).removesuffix(".0")
    return shortest


def is_plain_text(text: str) -> bool:
    """Whether every YAML reader takes this, unquoted, as the same string."""
    return text not in _WORDS and _TEXT.fullmatch(text) is not None


@lru_cache(maxsize=1 << 16, typed=True)
def spell(scalar: Scalar) -> str:
    """One line of YAML that reads back as this scalar, in block and flow context alike."""
    if isinstance(scalar, float):
        mantissa, e, exponent = repr(scalar).partition("e")
        if "." not in mantissa:  # YAML 1.1 reads 1e-09 as text
            mantissa += ".0"
        return f"{mantissa}{e}{exponent}"
    if not isinstance(scalar, str):
        return json.dumps(scalar)
    if is_plain_text(scalar):
        return scalar
    return '"' + "".join(map(_escape, scalar)) + '"'


def _escape(character: str) -> str:
    if character.isprintable() and character not in '"\\':
        return character
    if ord(character) > 0xFFFF:
        return f"\\U{ord(character):08x}"
    return json.dumps(character)[1:-1]

"""Kubernetes quantities as exact integers of billionths, the finest that Kubernetes keeps."""

import re
from functools import lru_cache

Quantity = int
Resources = dict[str, Quantity]

UNIT = 10**9
MILLI = 10**6
MEBI = 2**20 * UNIT

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_SUFFIXES = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_QUANTITY = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,3}|)")
_GPU = re.compile(
    r"nvidia\.com/(gpu|mig-).*|amd\.com/(gpu|[cdqs]px_nps\d)|gpu\.intel\.com/(i915|xe)|(.*/)?gpu"
)
_LARGEST_BINARY = (2**63 - 1) * UNIT


def _parts(written: str | float) -> tuple[str, str, str, str]:
    text = str(written).strip()
    match = _QUANTITY.fullmatch(text) if 0 < len(text) < 1000 else None
    if not match:
        raise ValueError(f"{written!r} is not a quantity")
    return match[1], match[2], match[3] or "", match[4]


@lru_cache(maxsize=1 << 16, typed=True)
def parse(written: str | float) -> Quantity:
    """Read a quantity as Kubernetes does. Raises ValueError."""
    sign, whole, fraction, suffix = _parts(written)
    value = int(whole + fraction or "0") << _BINARY.get(suffix, 0)
    exponent = 0 if suffix in _BINARY else _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])
    shift = exponent + 9 - len(fraction)
    value = value * 10**shift if shift >= 0 else -(-value // 10**-shift)
    if suffix in _BINARY:
        value = min(value, _LARGEST_BINARY)
    return -value if sign == "-" else value


def parse_resources(written: dict[str, str | float] | None) -> Resources:
    return {resource: parse(amount) for resource, amount in (written or {}).items()}


@lru_cache(maxsize=1 << 16, typed=True)
def canonical(written: str | float) -> str:
    """The spelling that Kubernetes stores: `1024Gi` is `1Ti`, and 2000 is `2k`. Raises ValueError."""
    suffix = _parts(written)[3]
    if suffix in _BINARY:
        return _binary(parse(written))
    return _decimal(parse(written), scientific=suffix not in _DECIMAL)


@lru_cache(maxsize=1 << 16)
def spell(resource: str, amount: Quantity) -> str:
    """The canonical string for an amount of a resource: in binary units for bytes, unless it is longer."""
    decimal = _decimal(amount)
    if not is_bytes(resource) or amount % (1024 * UNIT) or abs(amount) > _LARGEST_BINARY:
        return decimal
    binary = _binary(amount)
    return binary if amount % MEBI == 0 and len(binary) <= len(decimal) + 2 else min(binary, decimal, key=len)


@lru_cache(maxsize=1 << 16)
def show(resource: str, amount: Quantity) -> str:
    """An amount for people: `1,984` CPUs rather than `1984`, `1.92Ti` rather than `2015232Mi`."""
    if is_bytes(resource):
        for suffix, bits in reversed(_BINARY.items()):
            if abs(amount) >= UNIT << bits:
                return _rounded(amount, UNIT << bits, 2) + suffix
    return _rounded(amount, UNIT, 3)


@lru_cache(maxsize=1024)
def is_bytes(resource: str) -> bool:
    return resource.endswith(("memory", "storage")) or "hugepages-" in resource


@lru_cache(maxsize=1024)
def is_gpu(resource: str) -> bool:
    """Whether a resource counts GPUs, whole, shared or partitioned."""
    return _GPU.fullmatch(resource) is not None


def gpus_first(resource: str) -> tuple[bool, bool, str]:
    """A sort key for showing resources: GPUs, then CPU and memory, then the rest."""
    return not is_gpu(resource), resource not in ("cpu", "memory"), resource


def _rounded(amount: int, unit: int, places: int) -> str:
    whole, fraction = divmod((abs(amount) * 10**places + unit // 2) // unit, 10**places)
    return f"{'-' if amount < 0 else ''}{whole:,}.{fraction:0{places}}".rstrip("0").rstrip(".")


def _binary(amount: Quantity) -> str:
    if amount % UNIT or abs(amount) < 1024 * UNIT:
        return _decimal(amount)
    whole = amount // UNIT
    for suffix, bits in reversed(_BINARY.items()):
        if whole % (1 << bits) == 0:
            return f"{whole >> bits}{suffix}"
    return str(whole)


def _decimal(amount: Quantity, scientific: bool = False) -> str:
    if amount == 0:
        return "0"
    exponent = -9
    while amount % 1000 == 0 and (scientific or exponent < 18):
        amount //= 1000
        exponent += 3
    return f"{amount}e{exponent}" if scientific and exponent else f"{amount}{_SUFFIXES[exponent]}"

"""Kubernetes quantities as exact integers of billionths, the finest that Kubernetes keeps.

So `parse("500m")` is `UNIT // 2`. Follows Kubernetes 1.36, k8s.io/apimachinery: pkg/api/resource/quantity.go.
"""

import re
from functools import lru_cache

Quantity = int
Resources = dict[str, Quantity]

UNIT = 10**9
MILLI = 10**6
MEBI = 2**20 * UNIT

# The power of ten, or of two, that each suffix stands for.
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_SUFFIXES = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_QUANTITY = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,3}|)")
_GPU = re.compile(
    r"nvidia\.com/(gpu|mig-).*|amd\.com/(gpu|[cdqs]px_nps\d)|gpu\.intel\.com/(i915|xe)|(.*/)?gpu"
)
_LARGEST_BINARY = (2**63 - 1) * UNIT


def _parts(written: str | float) -> tuple[str, str, str, str]:
    """A quantity's sign, whole digits, fractional digits and suffix. Raises ValueError."""
    text = str(written).strip()
    if not 0 < len(text) < 1000 or not (match := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{written!r} is not a quantity")
    return match[1], match[2], match[3] or "", match[4]


@lru_cache(maxsize=1 << 16, typed=True)
def parse(written: str | float) -> Quantity:
    """Read a quantity as Kubernetes does. Raises ValueError."""
    sign, whole, fraction, suffix = _parts(written)
    value = int(whole + fraction or "0") << _BINARY.get(suffix, 0)
    shift = _power_of_ten(suffix) + 9 - len(fraction)
    if shift >= 0:
        value *= 10**shift
    else:  # Kubernetes rounds up what is finer than a billionth
        value = -(-value // 10**-shift)
    if suffix in _BINARY:
        value = min(value, _LARGEST_BINARY)
    return -value if sign == "-" else value


def _power_of_ten(suffix: str) -> int:
    if suffix in _BINARY:
        return 0
    if suffix in _DECIMAL:
        return _DECIMAL[suffix]
    return int(suffix[1:])  # an exponent, as in 1e3


def parse_resources(written: dict[str, str | float] | None) -> Resources:
    """Read a map of resources, such as a container's requests. Raises ValueError."""
    return {resource: parse(amount) for resource, amount in written.items()} if written else {}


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
    if amount % MEBI == 0 and len(binary) <= len(decimal) + 2:
        return binary
    return min(binary, decimal, key=len)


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
    """Whether a resource is measured in bytes."""
    return resource.endswith(("memory", "storage")) or "hugepages-" in resource


@lru_cache(maxsize=1024)
def is_gpu(resource: str) -> bool:
    """Whether a resource counts GPUs, whole, shared or partitioned."""
    return _GPU.fullmatch(resource) is not None


@lru_cache(maxsize=1024)
def gpus_first(resource: str) -> tuple[bool, bool, str]:
    """A sort key for showing resources: GPUs, then CPU and memory, then the rest."""
    return not is_gpu(resource), resource not in ("cpu", "memory"), resource


def _rounded(amount: int, unit: int, places: int) -> str:
    whole, fraction = divmod((abs(amount) * 10**places + unit // 2) // unit, 10**places)
    return f"{'-' if amount < 0 else ''}{whole:,}.{fraction:0{places}}".rstrip("0").rstrip(".")


def _binary(amount: Quantity) -> str:
    """An amount with the largest binary suffix that keeps it exact."""
    if amount % UNIT or abs(amount) < 1024 * UNIT:
        return _decimal(amount)
    whole = amount // UNIT
    for suffix, bits in reversed(_BINARY.items()):
        if whole % (1 << bits) == 0:
            return f"{whole >> bits}{suffix}"
    return str(whole)


def _decimal(amount: Quantity, scientific: bool = False) -> str:
    """An amount with the largest decimal suffix, or exponent, that keeps it exact."""
    if amount == 0:
        return "0"
    exponent = -9
    while amount % 1000 == 0 and (scientific or exponent < 18):
        amount //= 1000
        exponent += 3
    if scientific and exponent:
        return f"{amount}e{exponent}"
    return f"{amount}{_SUFFIXES[exponent]}"

"""The forms of an amount, such as `4 nodes`, `12 gpus`, `50%` and `rest`, and how results are rounded."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Literal, TypeVar

from msgspec import Struct

from apportion.cluster.providers import NODES_PER_RACK
from apportion.kube.quantity import MEBI, MILLI, UNIT, Quantity, Resources, is_bytes

_AMOUNT = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12})\s*(%|node|gpu|rack|)(?:(?<=[a-z])s)?")
Key = TypeVar("Key", bound=tuple[str, ...])


class Portion(Struct, frozen=True, cache_hash=True):
    """An amount that is not a map of quantities."""

    unit: Literal["nodes", "gpus", "%", "rest", "zero"]
    number: Fraction = Fraction(0)


@lru_cache(maxsize=4096)
def parse_portion(written: str | float) -> Portion:
    """Read an amount such as `4 nodes`. Raises ValueError, whose arguments are a message and a hint."""
    text = str(written).strip().lower()
    if text == "rest":
        return Portion("rest")
    match = _AMOUNT.fullmatch(text)
    if not match:
        hint = "write `4 nodes`, `12 gpus`, `50%`, `rest`, 0, or a map such as {cpu: 8, memory: 64Gi}"
        if re.search("[0-9],[0-9]", text):
            hint = "write the number with no commas, and with a point for decimals"
        raise ValueError(f"{written!r} is not an amount", hint)
    number = Fraction(match[1])
    if number == 0:
        return Portion("zero")
    match match[2]:
        case "%":
            return Portion("%", number)
        case "node":
            return Portion("nodes", number)
        case "rack":
            return Portion("nodes", number * NODES_PER_RACK)
        case "gpu" if number.denominator == 1:
            return Portion("gpus", number)
        case "gpu":
            raise ValueError(
                f"{written} is not a whole number of GPUs", "round it, or set `share` on the plugin"
            )
    raise ValueError(
        f"{written} has no unit", f"write `{match[1]} gpus`, `{match[1]} nodes` or `{match[1]}%`"
    )


@lru_cache(maxsize=1024)
def step(resource: str) -> Quantity:
    """What a computed amount is rounded down to. A vendor's memory may well be counted in megabytes."""
    if resource == "cpu":
        return MILLI
    if is_bytes(resource) and "/" not in resource:
        return MEBI
    return UNIT


def scale(resources: Resources, numerator: int, denominator: int) -> Resources:
    """Each resource times a fraction, rounded down."""
    return {
        resource: amount * numerator // (denominator * step(resource)) * step(resource)
        for resource, amount in resources.items()
    }


def largest_remainder(exact: dict[Key, Fraction]) -> dict[Key, int]:
    """Whole numbers that add up to the sum of the exact ones, rounded down. Ties go by key."""
    whole = {key: int(share) for key, share in exact.items()}
    spare = int(sum(exact.values())) - sum(whole.values())
    if spare:
        for key in sorted(exact, key=lambda key: (whole[key] - exact[key], key))[:spare]:
            whole[key] += 1
    return whole

"""Laying the parts of a spec over each other. Maps merge, lists and amounts replace, and null removes."""

from collections.abc import Callable, Iterable, Reversible
from typing import Any

from msgspec import Struct

from apportion.kube.fields import FieldPath, Json, dig, dotted
from apportion.kube.findings import Finding, Location, near_match
from apportion.kube.manifest import FileOrigin
from apportion.spec import rules
from apportion.spec.values import MOST_NEAR_MATCHES

QUOTA_KEYS = ("nominal", "borrow", "lend")
_LIMIT_WORDS = (*QUOTA_KEYS, "nominalQuota", "borrowingLimit", "lendingLimit")
_EMPTY_HINT = "give it a value ({} for an empty entry), or remove the line"


class Layer(Struct):
    """One file of a spec, or a part of a file, such as its `defaults`."""

    origin: FileOrigin
    data: Json  # with every quota in its long form, `{nominal: X}`
    short: set[FieldPath] = set()  # the quotas that the file writes as just `X`

    def reach(self, path: FieldPath) -> tuple[int, Any]:
        """How many steps of a path this layer has, and the value there."""
        value: Any = self.data
        for depth, step in enumerate(path):
            if not _has_step(value, step):
                return depth, value
            value = value[step]
        return len(path), value

    def as_written(self, path: FieldPath) -> FieldPath:
        """A path without the `nominal` step, where the file writes the quota in its short form."""
        for depth, step in enumerate(path):
            if step == "nominal" and path[:depth] in self.short:
                return path[:depth] + path[depth + 1 :]
        return path

    def locate(self, path: FieldPath) -> Location:
        return self.origin.locate(self.as_written(path))

    def within(self, *path: str | int) -> "Layer":
        """The map at a path, as a layer of its own."""
        data = dig(self.data, *path)
        quotas = (("quota", pool) for pool in map_at(data, "quota"))
        return Layer(self.origin.within(*path), data, {key for key in quotas if path + key in self.short})

    def lengthen_quotas(self, entries: Iterable[FieldPath]) -> None:
        """A short quota means `{nominal: X}`, so that it never erases an inherited limit."""
        for entry in entries:
            quotas = map_at(self.data, *entry, "quota")
            for pool, quota in quotas.items():
                if quota is not None and not is_long_quota(quota):
                    quotas[pool] = {"nominal": quota}
                    self.short.add((*entry, "quota", pool))


def deepest(layers: Reversible[Layer], path: FieldPath) -> Layer:
    """The last of the layers that have the most steps of a path."""
    return max(reversed(layers), key=lambda layer: layer.reach(path)[0])


class Merger:
    """Merges layers, and reports each null that removes nothing."""

    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings
        self.complete = True  # false if a file could not be read, which may hold what a null removes

    def merge(
        self, base: Any, layer: Layer, at: FieldPath = (), excused: Callable[[FieldPath], bool] | None = None
    ) -> Json:
        """JSON Merge Patch, except that an amount replaces as a whole and a null must remove something.

        `at` is the layer's place in the spec, and `excused` tells the keys whose null may remove nothing.
        """

        def report(path: FieldPath, beside: Json) -> None:
            if not (excused and excused(path)):
                self.empty_key(path, beside, layer.locate(path[len(at) :]))

        return _merged(base, layer.data, at, report)

    def empty_key(self, path: FieldPath, beside: Iterable[str], location: Location) -> None:
        """Report a null that removes nothing. `beside` has the keys that it could have removed."""
        if is_amount(path[:-1]):
            hint = "write the whole amount, as it replaces an inherited one, and numbers with no commas"
            self.findings.append(rules.BAD_VALUE.at(location, f"{path[-1]} has no quantity", hint))
            return
        hint = _EMPTY_HINT
        if len(self.findings) < MOST_NEAR_MATCHES and (suggestion := near_match(str(path[-1]), beside)):
            hint += f"; {suggestion}"
        self.removes_nothing(location, dotted(path), hint)

    def removes_nothing(self, location: Location, what: str, hint: str) -> None:
        if self.complete:
            message = f"{what} is empty, and there is nothing inherited to remove"
            self.findings.append(rules.NULL_REMOVES_NOTHING.at(location, message, hint))


def _merged(base: Any, over: Json, path: FieldPath, report: Callable[[FieldPath, Json], None]) -> Json:
    """`report` is told of each null that removes nothing, and of the keys beside it."""
    merged = dict(base) if isinstance(base, dict) and not is_amount(path) else {}
    for key, value in over.items():
        if isinstance(value, dict):
            merged[key] = _merged(merged.get(key), value, (*path, key), report)
        elif value is not None:
            merged[key] = value
        elif merged.pop(key, None) is None:
            report((*path, key), merged)
    return merged


def _has_step(value: Any, step: str | int) -> bool:
    if isinstance(value, dict):
        return step in value
    return isinstance(value, list) and step in range(len(value))


def is_amount(path: FieldPath) -> bool:
    """Whether the key at this path holds an amount, such as `4 nodes` or a map of quantities."""
    match path:
        case (_, _, "quota", _, _) | ("defaults", "quota", _, _) | ("cohorts", _, "defaults", "quota", _, _):
            return True
        case (_, _, "setAside") | ("cohorts", _, "budget", _) | ("loans", _, "amount"):
            return True
    return False


def map_at(data: Any, *keys: str | int) -> Json:
    """The map below some keys. Any other value counts as an empty map here, and is reported when typed."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def is_long_quota(quota: Any) -> bool:
    """Whether a quota is `{nominal, borrow, lend}`. A mistyped `nominal` must not pass for a resource."""
    if not isinstance(quota, dict):
        return False
    words = [key for key in quota if "/" not in key and key not in ("cpu", "memory")]
    return not quota or any(map(_is_quota_key, words))


def _is_quota_key(word: str) -> bool:
    if word in QUOTA_KEYS or word.lower().replace("_", "").replace("-", "") == "atleast":
        return True
    return bool(near_match(word, _LIMIT_WORDS))

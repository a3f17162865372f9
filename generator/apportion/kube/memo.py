"""Results that one process remembers, because most of a fleet's objects recur in every environment.

A result must depend on nothing but its key, and is shared, so nobody may change it. None outlives the run.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Generic, Protocol, TypeVar, TypeVarTuple

from msgspec import json

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

KEPT_AT_ONCE = 512
MAX_RESULTS = 4096
MAX_BYTES = 16 * 2**20  # of the inputs whose results are stored
SMALL_BYTES = 4096
_MAX_SEEN = 8 * MAX_RESULTS


class Memo(dict[Hashable, Result], Generic[Result]):
    """A dictionary of bounded size. It starts afresh when it is full."""

    __slots__ = ("_bytes", "_seen")

    def __init__(self) -> None:
        super().__init__()
        self._bytes = 0
        self._seen: set[int] = set()  # the hashes of the keys that have come once

    def wants(self, key: Hashable, input_bytes: int) -> bool:
        """Whether to store a key's result. But for the first small ones, it must have come before."""
        if len(self) < KEPT_AT_ONCE and input_bytes <= SMALL_BYTES:
            return True
        digest, seen = hash(key), self._seen
        if digest in seen:
            self._bytes += input_bytes
            if len(self) >= MAX_RESULTS or self._bytes > MAX_BYTES:
                self.clear()
                self._bytes = input_bytes
            return True
        if len(seen) >= _MAX_SEEN:
            seen.clear()
        seen.add(digest)
        return False


def by_value(function: Callable[[*Arguments], Result]) -> Callable[[*Arguments], Result]:
    """`functools.cache` for a function of JSON values and structs, whose maps and lists cannot be hashed."""
    results: Memo[Result] = Memo()

    @wraps(function)
    def remembering(*arguments: *Arguments) -> Result:
        encoded = json.encode(arguments)
        if encoded in results:
            return results[encoded]
        result = function(*arguments)
        if results.wants(encoded, len(encoded)):
            results[encoded] = result
        return result

    return remembering


class _HasViews(Protocol):
    views: dict[object, Any]


Viewed = TypeVar("Viewed", bound=_HasViews)


def per_object(read: Callable[[Viewed], Result]) -> Callable[[Viewed], Result]:
    """Run a function once for each cluster, or each flavor's quota, and keep the result in its `views`."""

    @wraps(read)
    def cached(viewed: Viewed) -> Result:
        if read not in viewed.views:
            viewed.views[read] = read(viewed)
        view: Result = viewed.views[read]
        return view

    return cached

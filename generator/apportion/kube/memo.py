"""Results that one process remembers, because most of a fleet's objects recur in every environment.

A result must depend on nothing but its key, and is shared, so nobody may change it. None outlives the run.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Generic, TypeVar, TypeVarTuple

from msgspec import json

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

KEPT_AT_ONCE = 512
MAX_RESULTS = 4096
MAX_INPUT_BYTES = 4096
_MAX_SEEN = 8 * MAX_RESULTS


class Memo(dict[Hashable, Result], Generic[Result]):
    """A dictionary of bounded size. It starts afresh when it is full."""

    __slots__ = ("_seen",)

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[int] = set()  # the hashes of the keys that have come once

    def wants(self, key: Hashable, input_bytes: int) -> bool:
        """Whether to store a key's result. Past the first few, only a key that has come before gets room."""
        if input_bytes > MAX_INPUT_BYTES:
            return False
        if len(self) < KEPT_AT_ONCE:
            return True
        digest, seen = hash(key), self._seen
        if digest in seen:
            if len(self) >= MAX_RESULTS:
                self.clear()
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

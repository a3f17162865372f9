"""Looking at a file once for a whole fleet, however many environments name it."""

import contextlib
import os
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

_results: ContextVar[dict[Hashable, Any] | None] = ContextVar("results", default=None)


@contextlib.contextmanager
def read_once() -> Iterator[None]:
    """A block in which the repository's inputs do not change, so that `once` can remember them."""
    outer = _results.get()
    token = _results.set({} if outer is None else outer)
    try:
        yield
    finally:
        _results.reset(token)


def once(key: Hashable, read: Callable[[], Result]) -> Result:
    """The result of `read`, which within `read_once` is called again for a key only if it raised."""
    results = _results.get()
    if results is None:
        return read()
    key = os.getcwd(), key
    if key not in results:
        results[key] = read()
    result: Result = results[key]
    return result

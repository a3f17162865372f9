"""Limits on users' templates, which may come from an untrusted pull request."""

import contextlib
import resource
import signal
import sys
from collections.abc import Iterator

MAX_SECONDS = 5
MAX_MEMORY = 2**29
MAX_OUTPUT = 16 * 2**20


class TimeLimit(BaseException):
    """Not an Exception, which Jinja would swallow while it folds constants."""


@contextlib.contextmanager
def limited() -> Iterator[None]:
    """Raises TimeLimit or MemoryError in code that takes too much of either."""

    def interrupt(*_: object) -> None:
        raise TimeLimit

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    handler = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
    if sys.platform == "linux" and soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (2 * peak + MAX_MEMORY, hard))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))

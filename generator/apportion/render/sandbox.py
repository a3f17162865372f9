"""Limits on users' templates, which may come from an untrusted pull request."""

import contextlib
import resource
import signal
import sys
import time
from collections.abc import Iterator

MAX_SECONDS = 10
MAX_MEMORY = 2**29
MAX_OUTPUT = 64 * 2**20


class TimeLimit(BaseException):
    """Not an Exception, which Jinja would swallow while it folds constants."""


class Budget:
    """What one environment's templates may still spend."""

    def __init__(self) -> None:
        self._seconds, self._bytes = float(MAX_SECONDS), MAX_OUTPUT

    @contextlib.contextmanager
    def limited(self) -> Iterator[None]:
        """Raises TimeLimit or MemoryError in code that takes too much of either."""
        if self._seconds <= 0:
            raise TimeLimit
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if sys.platform == "linux" and soft == resource.RLIM_INFINITY:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
            resource.setrlimit(resource.RLIMIT_DATA, (2 * peak + MAX_MEMORY, hard))
        handler, started = signal.signal(signal.SIGPROF, _interrupt), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, self._seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, handler)
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
            self._seconds -= time.process_time() - started

    def output(self, text: str) -> str:
        """Count a template's output. Raises MemoryError, or UnicodeError on half a surrogate pair."""
        self._bytes -= len(text.encode())
        if self._bytes < 0:
            raise MemoryError
        return text


def _interrupt(*_: object) -> None:
    raise TimeLimit

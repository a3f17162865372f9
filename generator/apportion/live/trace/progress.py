"""Saying on standard error how far a long replay has come. A short one says nothing."""

import mmap
import sys
import time

from apportion.kube.words import printable

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN = {True: 0.2, False: 10.0}  # in a terminal, and in a log


class Progress:
    """The progress of a replay's parts. Each may run in a process of its own, which is forked later."""

    def __init__(self, label: str, total: int, parts: int) -> None:
        self._label, self._total = printable(label), total
        self._is_terminal = sys.stderr.isatty()
        self._submitted, self._finished, self._due = _shared(parts), _shared(parts), _shared(1)
        self._due[0] = time.monotonic() + _QUIET_SECONDS

    def update(self, part: int, submitted: int, finished: int) -> None:
        self._submitted[part], self._finished[part] = submitted, finished
        if time.monotonic() < self._due[0]:
            return
        self._due[0] = time.monotonic() + _SECONDS_BETWEEN[self._is_terminal]
        submitted, finished = int(sum(self._submitted)), int(sum(self._finished))
        line = f"{self._label}: {submitted:,} of {self._total:,} jobs submitted, {finished:,} finished"
        print(line, end="\r" if self._is_terminal else "\n", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Clear the line in a terminal."""
        if self._is_terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def _shared(numbers: int) -> "memoryview[float]":
    """Zeros in memory that forked processes share."""
    return memoryview(mmap.mmap(-1, 8 * max(1, numbers))).cast("d")

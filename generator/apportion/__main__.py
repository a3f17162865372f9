"""The `apportion` program."""

import contextlib
import os
import sys

from apportion.cli import main


def run() -> None:
    """Run a command, and leave without taking Python apart, which only frees memory."""
    try:
        main()
    except SystemExit as leaving:
        if not isinstance(leaving.code, int):
            raise
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with contextlib.suppress(OSError):  # each write was flushed, and reported if it failed
                stream.flush()
        os._exit(leaving.code)


if __name__ == "__main__":
    run()

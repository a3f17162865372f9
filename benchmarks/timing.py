"""Timing commands as whole processes."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    arguments: Sequence[str]
    folder: Path
    prepare: Callable[[], object] = lambda: None  # before each run, off the clock


class Timing(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


def emptying(folder: Path) -> Callable[[], None]:
    def empty() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()

    return empty


def run(command: Command) -> Timing:
    """A command that fails has not done the work, so that ends the benchmark."""
    command.prepare()
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command.arguments, cwd=command.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{' '.join(command.arguments)} failed:\n{output.read(4000).decode(errors='replace')}")
    return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def side_by_side(commands: Sequence[Command], runs: int) -> list[Timing]:
    """The median of each command. They take turns, so that noise reaches all alike."""
    rounds = [[run(command) for command in commands] for _ in range(runs)]
    return [
        Timing(*map(statistics.median, zip(*timings, strict=True))) for timings in zip(*rounds, strict=True)
    ]

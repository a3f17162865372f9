"""A process per core, for several environments, or for the files or cohort trees of one large cluster."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from apportion.kube.atomic import uninterrupted
from apportion.kube.findings import Refusal
from apportion.pipeline import rules

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 0.5
FEWEST_TO_SHARE = 5_000  # files; with fewer, starting the workers takes longer than they save
_BATCH = 500
_MOST_UNCOLLECTED = 300_000  # objects; between two items, most of them are garbage

_is_worker = False
_inherited: list[Callable[[int], Any]] = []  # the work in hand, which a forked worker has without pickling


def each(
    function: Callable[[Item], Result], items: Sequence[Item], unit: str | None = "environments"
) -> list[Result]:
    """`function` of every item, in order. The results must pickle.

    `unit` names the items in the progress. With None, no progress is shown.
    """

    def work_on(index: int) -> Result:
        if index and gc.get_count()[0] > _MOST_UNCOLLECTED:
            gc.collect(0)
        return function(items[index])

    processes = min(free_cores(), len(items))
    if processes < 2:
        return list(_with_progress(map(work_on, range(len(items))), len(items), unit))
    with _in_workers(work_on, len(items), processes) as results:
        return list(_with_progress(results, len(items), unit))


def both(here: Callable[[], Item], elsewhere: Callable[[], Result], is_worth_it: bool) -> tuple[Item, Result]:
    """The results of two functions, which run at once if that is worth a process. The second must pickle."""
    if not is_worth_it or free_cores() < 2:
        return here(), elsewhere()
    with _in_workers(lambda _: elsewhere(), 1, 1) as results:
        return here(), next(results)


def is_worth_sharing(items: Sequence[object]) -> bool:
    """Whether the files of one cluster are best given to workers, in `batches`."""
    return len(items) >= FEWEST_TO_SHARE and free_cores() > 1


def batches(items: Sequence[Item]) -> list[Sequence[Item]]:
    return [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]


def free_cores() -> int:
    """How many processes can work at once. A worker has only its own core."""
    return 1 if _is_worker else _usable_cores()


def _usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _in_workers(work_on: Callable[[int], Result], count: int, processes: int) -> Iterator[Iterator[Result]]:
    """Start work on each number below `count`, and yield the results as they come, in order."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_worker)
    _inherited.append(work_on)
    try:
        with uninterrupted():  # the workers inherit this
            results = pool.map(_work_on, range(count))
        yield results
    except BrokenProcessPool:
        hint = "run again, with more memory or fewer environments at a time"
        raise Refusal(rules.WORKER_DIED.at(None, "a worker process was killed", hint)) from None
    finally:
        _inherited.pop()
        with uninterrupted():
            pool.shutdown(cancel_futures=True)


def _work_on(index: int) -> Any:
    """Ctrl-C ends an item at once. Between items it is held back, as it would break the pool."""
    try:
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
            return _inherited[-1](index)
        finally:
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)  # it stays pending, for an item that is already on its way here
        raise


def _start_worker() -> None:
    """A worker must not outlive its parent, whose lock on the repository it shares."""
    import multiprocessing

    global _is_worker
    _is_worker = True
    gc.freeze()  # collecting what it inherited would copy every page of that

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _with_progress(results: Iterable[Result], total: int, unit: str | None) -> Iterator[Result]:
    if not unit or not sys.stderr.isatty():
        yield from results
        return
    started = time.monotonic()
    try:
        for done, result in enumerate(results, 1):
            if time.monotonic() - started > _QUIET_SECONDS:
                print(f"\r{done} of {total} {unit}", end="", file=sys.stderr, flush=True)
            yield result
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

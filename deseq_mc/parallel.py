"""How many threads the package may use, and work through blocks on them. NumPy and Arrow release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from deseq_mc.errors import UsageError

THREADS_VARIABLE = "DESEQ_MC_THREADS"
DEFAULT_MOST = 4


class _ThisThread(threading.local):
    is_worker = False
    started: Future[Any] | None = None  # by `meanwhile`


_this_thread = _ThisThread()


def thread_count() -> int:
    """Return `DESEQ_MC_THREADS`, or else the number of usable CPUs up to four."""
    chosen = os.environ.get(THREADS_VARIABLE)
    if not chosen:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(usable or 1, DEFAULT_MOST)
    if not chosen.isdecimal() or int(chosen) < 1:
        raise UsageError(f"{THREADS_VARIABLE} is '{chosen}'. Set it to a whole number of at least 1.")
    return int(chosen)


Block = TypeVar("Block")
Done = TypeVar("Done")


def map_in_order(work: Callable[[Block], Done], blocks: Iterable[Block]) -> Iterator[Done]:
    """Like `map`. `Executor.map` would first take all the blocks into memory."""
    threads = _free_threads()
    if threads == 1:
        yield from map(work, blocks)
        return
    with _pool(threads) as pool:
        running: deque[Future[Done]] = deque()
        for block in blocks:
            running.append(pool.submit(work, block))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def meanwhile(work: Callable[[], Done]) -> Iterator[Callable[[], Done]]:
    """Gives a function that returns the result of `work`, which starts at once if there are threads."""
    if _free_threads() == 1:
        yield work
        return
    with _pool(1) as helper:
        _this_thread.started = started = helper.submit(work)
        try:
            yield started.result
        finally:
            _this_thread.started = None


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=lambda: setattr(_this_thread, "is_worker", True))


def _free_threads() -> int:
    """What is left of the limit for this thread's work, inside a pool or beside a helper."""
    if _this_thread.is_worker:
        return 1
    return thread_count() - (_this_thread.started is not None and not _this_thread.started.done())

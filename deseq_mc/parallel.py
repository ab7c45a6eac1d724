"""How many threads the package may use, and work through blocks on them. NumPy and Arrow release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from deseq_mc.errors import UsageError

THREADS_VARIABLE = "DESEQ_MC_THREADS"
DEFAULT_MOST = 4

_this_thread = threading.local()


def thread_count() -> int:
    """`DESEQ_MC_THREADS`, or the usable CPUs up to four."""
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
    threads = thread_count()
    if threads == 1 or getattr(_this_thread, "is_worker", False):  # A pool in a pool would pass the limit.
        yield from map(work, blocks)
        return
    with ThreadPoolExecutor(threads, initializer=lambda: setattr(_this_thread, "is_worker", True)) as pool:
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
    with ThreadPoolExecutor(1) as helper:
        yield work if thread_count() == 1 else helper.submit(work).result

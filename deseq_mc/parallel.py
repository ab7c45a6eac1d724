"""How many threads the package may use, and work through blocks on them. NumPy and Arrow release the GIL."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from deseq_mc.errors import UsageError
from deseq_mc.progress import holding_messages, release_messages, report_progress

THREADS_VARIABLE = "DESEQ_MC_THREADS"
DEFAULT_MOST = 4
JOBS_PER_THREAD = 2  # With fewer, threads would stand idle beside the longest job.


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


def side_by_side(
    work: Callable[[Block], Done], jobs: Sequence[Block]
) -> Generator[Callable[[], Done], None, None]:
    """Give, for each job in turn, a function that logs its messages and returns or raises its outcome.

    Many jobs get a thread each. A few are done one after another, so that each can use all the threads.
    """
    if not 1 < _free_threads() <= len(jobs) / JOBS_PER_THREAD:
        yield from (partial(work, job) for job in jobs)
        return
    for done, outcome in enumerate(map_in_order(partial(_held_back, work), jobs), 1):
        yield partial(_released, *outcome)
        report_progress(done, len(jobs))


def _held_back(work: Callable[[Block], Done], job: Block) -> tuple[list[logging.LogRecord], Future[Done]]:
    outcome: Future[Done] = Future()
    with holding_messages() as messages:
        try:
            outcome.set_result(work(job))
        except Exception as error:
            outcome.set_exception(error)
    return messages, outcome


def _released(messages: list[logging.LogRecord], outcome: Future[Done]) -> Done:
    release_messages(messages)
    return outcome.result()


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

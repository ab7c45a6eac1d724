"""Lets long computations say how far they are, to whoever listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def report_progress(done: int, total: int) -> None:
    """Tell whoever is watching how much of a long step is done."""
    if listener := _listener.get():
        listener(done, total)


@contextmanager
def watching_progress(listener: Listener) -> Iterator[None]:
    """Send the progress of the steps within the block to this listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

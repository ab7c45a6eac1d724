"""Lets long computations say how far they are, and hold back their messages, each thread for itself."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_held: ContextVar[list[logging.LogRecord] | None] = ContextVar("held_messages", default=None)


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


@contextmanager
def holding_messages() -> Iterator[list[logging.LogRecord]]:
    """Keep the notes and warnings that this thread logs within the block in a list, and show none."""
    # A logger's own filters never see what its children log, so the filter goes on the handlers.
    for handler in (*logging.getLogger(__package__).handlers, *logging.root.handlers, logging.lastResort):
        if handler is not None:
            handler.addFilter(_is_shown)
    held: list[logging.LogRecord] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def release_messages(held: Iterable[logging.LogRecord]) -> None:
    """Log the messages that were held back."""
    for record in held:
        logging.getLogger(record.name).handle(record)


def _is_shown(record: logging.LogRecord) -> bool:
    held = _held.get()
    if held is None or record.name.partition(".")[0] != __package__:
        return True
    if record not in held[-1:]:  # Each handler asks.
        held.append(record)
    return False

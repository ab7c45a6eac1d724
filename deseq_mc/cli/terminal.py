"""Notes and warnings on standard error. Any module sends them with `logging`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from deseq_mc.errors import DataError


class MessageHandler(logging.Handler):
    def __init__(self, command: str, quiet: bool, strict: bool) -> None:
        super().__init__(logging.WARNING if quiet else logging.INFO)
        self.command = command
        self.strict = strict

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        if is_warning and self.strict:
            raise DataError(f"{record.getMessage()} (--strict makes this warning an error.)")
        say(self.command, "warning" if is_warning else "note", record.getMessage())


def say(command: str, kind: str, message: str) -> None:
    click.echo(f"deseq-mc {command}: {kind}: {message}", err=True)


@contextmanager
def listening(handler: logging.Handler) -> Iterator[None]:
    """Send the package's notes and warnings to `handler`."""
    logger = logging.getLogger("deseq_mc")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)

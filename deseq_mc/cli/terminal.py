"""What a command says on standard error: the notes and warnings that any module logs, and progress."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

import click

from deseq_mc.errors import DataError
from deseq_mc.progress import watching_progress

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BEFORE_SHOWN, SECONDS_BETWEEN_LINES = 0.5, 10
# Quoted names as `errors.listing` joins them, with the marks around them.
NAME = r"'[^'\n]*'"
NAMES = re.compile(rf" (\(?{NAME}(?:, {NAME}){{2,}}(?: and [\d,]+ more)?[.,;:)]*) ?")
WIDTH = 80


class MessageHandler(logging.Handler):
    """Prints the steps' notes and warnings. Under `--strict` a warning becomes an error."""

    def __init__(self, command: str, quiet: bool, strict: bool) -> None:
        super().__init__(logging.WARNING if quiet else logging.INFO)
        self.command = command
        self.strict = strict

    def emit(self, record: logging.LogRecord) -> None:
        """Print one message."""
        is_warning = record.levelno >= logging.WARNING
        if is_warning and self.strict:
            raise DataError(f"{record.getMessage()} (--strict makes this warning an error.)")
        say(self.command, "warning" if is_warning else "note", record.getMessage())


def say(command: str, kind: str, message: str) -> None:
    """Print a message. The work goes on when nobody listens any more, as after `2>&1 | head`."""
    try:
        click.echo(f"deseq-mc {command}: {kind}: {NAMES.sub(_set_apart, message).rstrip()}", err=True)
    except OSError:
        abandon(sys.stderr)


def _set_apart(names: re.Match[str]) -> str:
    """Put a long list on indented lines of its own, so that the sentences around it can be found."""
    if len(names[1]) <= WIDTH:
        return names[0]
    lines = [""]
    for name in re.split(r"(?<=',) (?=')", names[1]):
        if lines[-1] and len(lines[-1]) + len(name) >= WIDTH:
            lines.append("")
        lines[-1] += f" {name}"
    return "".join(f"\n   {line}" for line in lines) + "\n  "


def abandon(stream: TextIO) -> None:
    """Give up a broken stream, whose flush at exit would fail again and change the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_watched() -> bool:
    """Tell whether a person sees the messages on a terminal."""
    is_quiet = click.get_current_context().params["quiet"]
    return sys.stderr is not None and sys.stderr.isatty() and not is_quiet


@contextmanager
def listening(handler: logging.Handler) -> Iterator[None]:
    """Send the package's notes and warnings to `handler`."""
    logger = logging.getLogger("deseq_mc")
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Bar:
    """Gone when its pass ends, so that it never mixes with the table, or with the next step of a pipe."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.started = 0.0
        self.shown: Progress | None = None

    def update(self, done: int, total: int) -> None:
        if done == total:
            self.close()
        elif done == 1:
            self.started = time.monotonic()
        elif time.monotonic() - self.started > SECONDS_BEFORE_SHOWN:
            self.shown = self.shown or self._open()
            self.shown.update(self.shown.task_ids[0], completed=done, total=total)

    def close(self) -> None:
        if self.shown is not None:
            self.shown.stop()
        self.shown = None

    def _open(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        progress.add_task(self.label)
        progress.start()
        return progress


class _Log:
    """For a log file: a line now and then."""

    def __init__(self) -> None:
        self.said = time.monotonic()

    def update(self, done: int, total: int) -> None:
        if done < total and time.monotonic() - self.said > SECONDS_BETWEEN_LINES:
            self.said = time.monotonic()
            logging.getLogger(__name__).info(f"Still working: {done / total:.0%} of this pass is done.")


@contextmanager
def showing_progress(command: str) -> Iterator[None]:
    """Show the progress of a long step: as a bar on a terminal, and otherwise in lines."""
    bar = _Bar(f"deseq-mc {command}")
    try:
        with watching_progress(bar.update if is_watched() else _Log().update):
            yield
    finally:
        bar.close()


class WarningList(logging.Handler):
    """Collects the warnings, for the report and the record of a run."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        """Keep one warning."""
        self.messages.append(record.getMessage())

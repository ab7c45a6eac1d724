"""What every command shares: its general options, and the one place where errors become exit codes."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click

from deseq_mc.cli.terminal import MessageHandler, listening, say, showing_progress
from deseq_mc.errors import DeseqMcError, UsageError
from deseq_mc.parallel import THREADS_VARIABLE, thread_count

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]

BAD_DATA, BAD_USAGE, INTERRUPTED = 1, 2, 130


def stacked(*decorators: Decorator) -> Decorator:
    """Several Click options as one decorator, shown in the order given."""
    return lambda callback: functools.reduce(lambda inner, outer: outer(inner), decorators[::-1], callback)


general_options = stacked(
    click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors."),
    click.option("--strict", is_flag=True, help="Turn warnings into errors."),
    click.option(
        "--threads",
        type=click.IntRange(min=1),
        metavar="N",
        help=f"Use at most this many threads. [default: {THREADS_VARIABLE}, or the usable CPUs up to 4]",
    ),
    click.option("--debug", is_flag=True, help="Show the traceback of an error."),
)


def handled(callback: Callback) -> Callback:
    """The innermost decorator of every command.

    A command imports NumPy and the steps inside its body: `--help` stays fast, and the thread
    limits are set before the libraries read them.
    """

    @general_options
    @functools.wraps(callback)
    def run(quiet: bool, strict: bool, threads: int | None, debug: bool, **options: Any) -> None:
        name = click.get_current_context().command.name or ""
        progress = showing_progress(name) if sys.stderr.isatty() and not quiet else nullcontext()
        with _exiting_on_error(name, debug), listening(MessageHandler(name, quiet, strict)), progress:
            _limit_threads(threads or thread_count())
            callback(**options)
            sys.stdout.flush()

    return run


def _limit_threads(threads: int) -> None:
    # Arrow sizes its pool by OMP_NUM_THREADS. BLAS gets one, since our own threads run the blocks.
    os.environ.update(dict.fromkeys((THREADS_VARIABLE, "OMP_NUM_THREADS", "ARROW_IO_THREADS"), str(threads)))
    os.environ.update(
        dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
    )


@contextmanager
def _exiting_on_error(command: str, debug: bool) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # The reader has what it wanted. Without this, the flush at exit would fail again, aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if debug or isinstance(error, click.ClickException):
            raise
        say(command, "error", _explain(error))
        sys.exit(BAD_USAGE if isinstance(error, UsageError) else BAD_DATA)


def _explain(error: Exception) -> str:
    if isinstance(error, DeseqMcError):
        return str(error)
    if isinstance(error, OSError):
        place = f"'{error.filename}': " if error.filename else ""
        return f"{place}{error.strerror or error}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use a larger machine, or drop genes with `filter --min-count`."
    return f"Unexpected {type(error).__name__}: {error}. This is a bug; --debug shows where it happened."

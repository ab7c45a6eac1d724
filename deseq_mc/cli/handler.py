"""What every command shares: its general options, and the one place where errors become exit codes."""

import functools
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

import click

from deseq_mc.cli.options import INPUTS, OUTPUT, Callback, stacked
from deseq_mc.cli.terminal import MessageHandler, abandon, listening, say, showing_progress
from deseq_mc.errors import DeseqMcError, UsageError
from deseq_mc.io.streams import STANDARD_OUTPUT
from deseq_mc.parallel import THREADS_VARIABLE, thread_count

BAD_DATA, BAD_USAGE, INTERRUPTED = 1, 2, 130
# Our own threads run the blocks, and those of BLAS would only spin beside them.
ONE_BLAS_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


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


def handled(callback: Callback, in_place: bool = False) -> Callback:
    """Give a command its common options, and turn its errors into messages. It is the innermost decorator.

    A command imports NumPy and the steps inside its body: `--help` stays fast, and the thread
    limits are set before the libraries read them.
    """

    @general_options
    @functools.wraps(callback)
    def run(quiet: bool, strict: bool, threads: int | None, debug: bool, **options: Any) -> None:
        name = click.get_current_context().command.name or ""
        progress = showing_progress(name)
        with _exiting_on_error(name, debug), listening(MessageHandler(name, quiet, strict)), progress:
            _limit_threads(threads or thread_count())
            _defer_unused_modules()
            inputs = input_files(with_arguments=not in_place).values()
            refuse_overwriting(_files((OUTPUT,)).values(), inputs)
            callback(**options)

    return run


# For a step that writes the kind of table that it reads. Raw counts are still never replaced.
handled_in_place = functools.partial(handled, in_place=True)


def input_files(with_arguments: bool = True) -> dict[str, str]:
    """List the files that the current command reads, by option."""
    return _files(INPUTS if with_arguments else INPUTS[:1])


def refuse_overwriting(
    outputs: Iterable[str | os.PathLike[str]], inputs: Iterable[str] | None = None
) -> None:
    """Refuse outputs that are the same files as any of the inputs."""
    inputs = list(input_files().values() if inputs is None else inputs)
    for output in filter(os.path.isfile, outputs):
        for source in inputs:
            with suppress(OSError):  # A missing input gets its own message.
                if os.path.samestat(os.stat(0 if source == "-" else source), os.stat(output)):
                    raise UsageError(
                        f"'{output}' is an input, and the output would overwrite it. Choose another -o."
                    )


def are_one_place(first: str | None, second: str | os.PathLike[str]) -> bool:
    """Tell whether two outputs would go to one place, however their paths are spelled."""
    return first is not None and os.path.realpath(first) == os.path.realpath(second)


def _files(metavars: tuple[str, ...]) -> dict[str, str]:
    context = click.get_current_context()
    files: dict[Any, str] = {}
    for parameter in context.command.params:
        if parameter.metavar in metavars and (paths := context.params[parameter.name or ""]):
            files |= {parameter.name: paths} if isinstance(paths, str) else {path: path for path in paths}
    return files


def _limit_threads(threads: int) -> None:
    # Arrow sizes its pool by OMP_NUM_THREADS.
    os.environ.update(dict.fromkeys((THREADS_VARIABLE, "OMP_NUM_THREADS", "ARROW_IO_THREADS"), str(threads)))
    os.environ.update(ONE_BLAS_THREAD)


def _defer_unused_modules() -> None:
    """SciPy touches every attribute of NumPy, and loading these takes a tenth of a short run."""
    import numpy

    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])


@contextmanager
def _exiting_on_error(command: str, debug: bool) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if isinstance(error, OSError) and error.filename == STANDARD_OUTPUT:
            abandon(sys.stdout)
            if isinstance(error, BrokenPipeError):  # The reader has what it wanted.
                sys.exit(0)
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

"""Options for the tables that a command reads and writes."""

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from deseq_mc.cli.handler import Callback, stacked
from deseq_mc.errors import UsageError

if TYPE_CHECKING:
    from deseq_mc.io.options import ReadOptions
    from deseq_mc.model.counts import CountTable
    from deseq_mc.model.results import Results

# Commands call this once their imports are done, so that start-up overlaps the previous step of a pipe.
LoadCounts = Callable[[], "CountTable"]
LoadTable = Callable[[], "CountTable | Results"]

DECIMAL_MARKS = {"point": ".", "comma": ","}
EXPERIMENT_OPTIONS = ("samples", "conditions", "design", "numeric", "factor", "collapse")
READING_OPTIONS = ("transpose", "sum_duplicates", "assume_counts", "decimal")


def refuse_terminal(context: click.Context, parameter: click.Parameter, source: str) -> str:
    """Show the usage rather than wait for a table to be typed."""
    if source == "-" and not context.resilient_parsing and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("No input. Name a file, or pipe a table in.", context)
    return source


input_argument = click.argument("source", metavar="[FILE]", default="-", callback=refuse_terminal)

output_options = stacked(
    click.option("-o", "--output", metavar="PATH", default="-", help="Write here, not to standard output."),
    click.option(
        "--format",
        "file_format",
        type=click.Choice(["tsv", "csv", "parquet"]),
        help="Output format. [default: by the extension of -o, or tsv]",
    ),
)

experiment_options = stacked(
    click.option("-s", "--samples", metavar="FILE", help="Sample sheet. Only its samples are analysed."),
    click.option("--conditions", metavar="A,A,B,B", help="In place of a sheet: one label per sample column."),
    click.option("--design", metavar="FORMULA", help="Sums and interactions. [default: ~ condition]"),
    click.option("--numeric", metavar="COLUMN", multiple=True, help="This variable is a number. Repeatable."),
    click.option("--factor", metavar="COLUMN", help="Variable under test. [default: the last main effect]"),
    click.option("--collapse", metavar="COLUMN", help="Sum technical replicates that share this value."),
)


reading_options = stacked(
    click.option("--transpose", is_flag=True, help="The samples are in rows and the genes in columns."),
    click.option("--sum-duplicates", is_flag=True, help="Add up the rows of a repeated gene id."),
    click.option("--assume-counts", is_flag=True, help="Accept values that look like TPM, logged or scaled."),
    click.option(
        "--decimal",
        type=click.Choice(list(DECIMAL_MARKS)),
        help="The decimal mark, where a number such as 1,234 leaves it open.",
    ),
)


def count_input(callback: Callback) -> Callback:
    """Add the file argument and the reading and experiment options. The command receives `load`."""
    return _with_input(callback, _load_counts)


def table_input(callback: Callback) -> Callback:
    """The same for a command that also takes results."""
    return _with_input(callback, _load_table)


def _with_input(callback: Callback, loader: Callable[..., object]) -> Callback:
    @input_argument
    @experiment_options
    @reading_options
    @functools.wraps(callback)
    def run(source: str, **options: Any) -> None:
        experiment = {name: options.pop(name) for name in EXPERIMENT_OPTIONS}
        reading = {name: options.pop(name) for name in READING_OPTIONS}
        callback(load=functools.partial(loader, source, reading, **experiment), **options)

    return run


def read_options(decimal: str | None, **flags: Any) -> "ReadOptions":
    """From the values of `reading_options`."""
    from deseq_mc.io.options import ReadOptions

    return ReadOptions(decimal=DECIMAL_MARKS[decimal] if decimal else None, **flags)


def _load_counts(
    source: str, reading: dict[str, Any], samples: str | None, **experiment: Any
) -> "CountTable":
    from deseq_mc.io.inputs.sample_sheet import read_sheet
    from deseq_mc.io.read import read_counts
    from deseq_mc.steps.experiment.attach import set_experiment

    if source == samples == "-":
        raise UsageError("The counts and the sample sheet cannot both come from standard input. Name a file.")
    sheet = None if samples is None else read_sheet(samples)
    table = read_counts(source, read_options(**reading, samples=sheet.samples if sheet else ()))
    return set_experiment(table, sheet, **experiment)


def _load_table(source: str, reading: dict[str, Any], **experiment: Any) -> "CountTable | Results":
    """Without an experiment no sample is analysed yet, so none is refused."""
    from deseq_mc.io.read import read_table

    if any(value not in (None, ()) for value in experiment.values()):
        return _load_counts(source, reading, **experiment)
    return read_table(source, read_options(**reading))

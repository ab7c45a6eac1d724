"""Options of the commands that present finished tables: `plot`, `report`, `export` and `run`."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from deseq_mc.cli.handler import Callback, stacked
from deseq_mc.cli.options import (
    EXPERIMENT_OPTIONS,
    READING_OPTIONS,
    experiment_options,
    read_options,
    reading_options,
    refuse_terminal,
)
from deseq_mc.errors import UsageError, listing

if TYPE_CHECKING:
    from deseq_mc.model.counts import CountTable
    from deseq_mc.model.results import Results


class Tables(NamedTuple):
    counts: "CountTable | None"
    results: dict[str, "Results"]  # by file name


LoadTables = Callable[[], Tables]

HIT_OPTIONS = ("alpha", "fold_change", "lfc", "min_mean")
FILE_OPTIONS = ("source", "samples", "control_genes", "genes", "exclude_genes")

size_options = stacked(
    click.option(
        "--fold-change", type=float, metavar="X", help="A hit also has this fold change, up or down."
    ),
    click.option("--lfc", type=float, metavar="X", help="The same, as a log2 fold change."),
    click.option("--min-mean", type=float, metavar="X", help="A hit also has a baseMean of at least this."),
)
hit_options = stacked(
    click.option(
        "--alpha", "--padj", type=float, metavar="P", help="A hit has padj below this. [default: 0.05]"
    ),
    size_options,
)
contrast_option = click.option(
    "--contrast",
    metavar="NAME",
    multiple=True,
    help="Only this contrast, as the results name it. Repeatable.",
)
title_option = click.option("--title", metavar="TEXT", help="The heading of the report.")
sources_argument = click.argument(
    "sources",
    metavar="[FILE]...",
    nargs=-1,
    callback=lambda context, parameter, sources: [
        refuse_terminal(context, parameter, s) for s in sources or "-"
    ],
)


def tables_input(callback: Callback) -> Callback:
    """Files in any order: at most one count table, and results. The command receives `load`."""

    @sources_argument
    @experiment_options
    @reading_options
    @functools.wraps(callback)
    def run(sources: list[str], **options: Any) -> None:
        experiment = {name: options.pop(name) for name in EXPERIMENT_OPTIONS}
        reading = {name: options.pop(name) for name in READING_OPTIONS}
        callback(load=functools.partial(load_tables, sources, reading, experiment), **options)

    return run


def load_tables(sources: list[str], reading: dict[str, Any], experiment: dict[str, Any]) -> Tables:
    from deseq_mc.io.inputs.sample_sheet import read_sheet
    from deseq_mc.io.read import read_table
    from deseq_mc.model.results import Results
    from deseq_mc.steps.experiment.attach import set_experiment

    sheet_path = experiment.pop("samples", None)
    if len({*sources, sheet_path}) <= len(sources):
        raise UsageError("A file, or standard input, is given twice. Give each once.")
    sheet = None if sheet_path is None else read_sheet(sheet_path)
    options = read_options(**{"decimal": None} | reading, samples=sheet.samples if sheet else ())
    tables = {"results" if source == "-" else source: read_table(source, options) for source in sources}
    results = {name: table for name, table in tables.items() if isinstance(table, Results)}
    counts = {name: table for name, table in tables.items() if not isinstance(table, Results)}
    if len(counts) > 1:
        raise UsageError(f"There are several count tables: {listing(counts)}. Give one.")
    if not counts and (sheet or any(experiment.values()) or any(reading.values())):
        raise UsageError("The options for samples and raw counts apply to a count table, and none is given.")
    return Tables(
        next((set_experiment(table, sheet, **experiment) for table in counts.values()), None), results
    )


def input_files() -> dict[str, str]:
    """What the current command reads, by option."""
    given = click.get_current_context().params
    files = {name: given[name] for name in FILE_OPTIONS if given.get(name)}
    return files | {source: source for source in given.get("sources", ())}


def refuse_overwriting(outputs: Iterable[str | os.PathLike[str]]) -> None:
    for output in filter(os.path.isfile, outputs):
        for source in input_files().values():
            with suppress(OSError):  # A missing input gets its own message.
                if os.path.samestat(
                    os.stat(sys.stdin.fileno() if source == "-" else source), os.stat(output)
                ):
                    raise UsageError(
                        f"'{output}' is an input, and the output would overwrite it. Choose another -o."
                    )


def refuse_inapplicable(subject: str, options: dict[str, Any], applicable: Iterable[str]) -> None:
    for name, value in options.items():
        if name not in applicable and value is not None and value is not False and value != ():
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {subject}. Leave it out.")

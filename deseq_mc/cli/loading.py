"""Load the tables that the current command names, with its reading and experiment options."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import click
import numpy as np

from deseq_mc.cli.handler import refuse_overwriting
from deseq_mc.cli.options import parsed
from deseq_mc.errors import UsageError, listing
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.read import read_counts, read_table, with_sheet
from deseq_mc.io.streams import open_source
from deseq_mc.io.tabular.formats import is_r_file
from deseq_mc.model.counts import CountTable
from deseq_mc.model.power import PowerCurve
from deseq_mc.model.results import Results
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions

Table = CountTable | Results


class Tables(NamedTuple):
    """A command's inputs, sorted into counts and results."""

    counts: CountTable | None
    results: dict[str, Results]  # by file name


def load_counts() -> CountTable:
    """Read the command's count table, with its experiment."""
    (table,) = _load(read_counts).values()
    return cast(CountTable, table)


def load_table() -> Table:
    """Read counts or results. Without an experiment no sample is analysed yet, so none is refused."""
    (table,) = (_load(read_counts) if _has_experiment() else _load(read_table, attach=False)).values()
    return table


def load_tables() -> Tables:
    """Read results and at most one count table, which may be given both before and after its fit."""
    from deseq_mc.io.outputs.run_record import with_recorded_history

    tables = _load(read_table)
    results = {
        "results" if name == "-" else name: with_recorded_history(table, name)
        for name, table in tables.items()
        if isinstance(table, Results)
    }
    counts = {name: table for name, table in tables.items() if isinstance(table, CountTable)}
    if not counts and (_has_experiment() or parsed(ReadOptions).given()):
        raise UsageError("The options for samples and raw counts apply to a count table, and none is given.")
    latest = max(counts.values(), key=lambda table: len(table.history), default=None)
    if latest and not all(_leads_to(table, latest) for table in counts.values()):
        raise UsageError(f"There are several count tables: {listing(counts)}. Give one.")
    return Tables(latest, results)


def load_power_curves() -> list[PowerCurve]:
    """Load the one table of `power` that the command names."""
    from deseq_mc.io.inputs.power import read_power_curves

    sources = click.get_current_context().params["sources"]
    if len(sources) > 1 or _has_experiment() or parsed(ReadOptions).given():
        raise UsageError("plot power draws one table of `deseq-mc power`, and takes no options for counts.")
    return read_power_curves(sources[0])


def _load(read: Callable[[str, ReadOptions], Table], attach: bool = True) -> dict[str, Table]:
    given = click.get_current_context().params
    sources, sheet_path = given.get("sources") or [given["source"]], given.get("samples")
    # A workspace of R may hold both the counts and their sheet.
    if len(set(sources)) < len(sources) or (sheet_path in sources and not _is_r_file(str(sheet_path))):
        raise UsageError("A file, or standard input, is given twice. Give each once.")
    reading = replace(parsed(ReadOptions), keeps_fractions=bool(given.get("lengths")))
    if sheet_path is not None:
        reading = with_sheet(reading, sheet_path, sources)
    tables = {source: read(source, reading) for source in sources}
    for source, table in tables.items():
        if isinstance(table, CountTable):
            if table.normalization is None:
                refuse_overwriting([given["output"]], [source])
            if attach or table.bundled:
                tables[source] = set_experiment(table, reading.sheet, parsed(ExperimentOptions))
    return tables


def _is_r_file(path: str) -> bool:
    if not os.path.isfile(path):  # A pipe can be read only once.
        return False
    with open_source(path) as source:
        return is_r_file(source)


def _has_experiment() -> bool:
    return bool(click.get_current_context().params.get("samples") or parsed(ExperimentOptions).given())


def _leads_to(table: CountTable, later: CountTable) -> bool:
    is_earlier = table.history == later.history[: len(table.history)] and table.experiment == later.experiment
    return table is later or (is_earlier and np.array_equal(table.counts, later.counts))

"""Put several result tables, which may have different columns, one below the other."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from deseq_mc.errors import DataError
from deseq_mc.model.columns import arrow_of, codes_of, labels_of, repeated_text
from deseq_mc.model.history import Step
from deseq_mc.model.results import Results, TestRecord, mean_columns, rows_by_contrast

log = logging.getLogger(__name__)


def stack(tables: Sequence[Results], names: Sequence[str]) -> Results:
    """Join the tables, which `names` label, so that `contrast` tells each one's rows from the others'."""
    if len(tables) == 1:
        return tables[0]
    if len({table.is_of_sets for table in tables}) > 1:
        raise DataError("Some of the tables hold genes, and some gene sets. Adjust each kind by itself.")
    if len({table.by for table in tables}) > 1:
        raise DataError("The tables were not all tested --by the same column. Adjust them one at a time.")
    labelled = [
        table
        if table.has("contrast")
        else table.with_column("contrast", repeated_text(name, len(table.table)))
        for table, name in zip(tables, names, strict=True)
    ]
    stacked = concatenated(labelled)
    sources = np.repeat(np.arange(len(tables)), [table.table.num_rows for table in tables])
    stacked = _with_distinct_contrasts(stacked, sources, names)
    return replace(stacked, records=_records(labelled, stacked, sources))


def _records(tables: Sequence[Results], stacked: Results, sources: np.ndarray) -> dict[str, TestRecord]:
    """Under the contrasts' new names. Pieces of one contrast that were tested differently have none."""
    found: dict[str, list[TestRecord | None]] = {}
    for source, table in enumerate(tables):
        start = int(np.searchsorted(sources, source))
        renamed = rows_by_contrast(stacked.with_table(stacked.table.slice(start, table.table.num_rows)))
        for name, new_name in zip(rows_by_contrast(table), renamed, strict=True):
            found.setdefault(new_name, []).append(table.records.get(name))
    return {name: each[0] for name, each in found.items() if each[0] and each.count(each[0]) == len(each)}


def concatenated(tables: Sequence[Results]) -> Results:
    """Join the tables' rows and histories. A column that a table lacks is missing in its rows."""
    kinds: dict[str, bool] = {}
    for field in chain.from_iterable(table.table.schema for table in tables):
        is_number = pa.types.is_floating(field.type)
        if kinds.setdefault(field.name, is_number) != is_number:
            raise DataError(
                f"Column '{field.name}' holds numbers in one table and text in another. Rename one."
            )
    if "highest" in kinds:  # The means of conditions that only later tables have join the others.
        means = {name: True for table in tables for name in mean_columns(table.table.column_names)}
        kinds = dict(list(kinds.items())[: list(kinds).index("highest")]) | means | kinds
    filled = [
        pa.table({name: _column_or_missing(table, name, is_number) for name, is_number in kinds.items()})
        for table in tables
    ]
    history: list[Step] = []
    for table in tables:
        history += [step for step in table.history if step not in history]
    return Results(pa.concat_tables(filled, promote_options="permissive"), tuple(history), by=tables[0].by)


def _column_or_missing(table: Results, name: str, is_number: bool) -> pa.Array:
    if table.has(name):
        return table.column(name)
    return (
        arrow_of(np.full(table.table.num_rows, np.nan))
        if is_number
        else repeated_text("NA", len(table.table))
    )


def _with_distinct_contrasts(stacked: Results, sources: np.ndarray, names: Sequence[str]) -> Results:
    """Tables that test the same genes under one contrast name are different analyses, and get renamed."""
    contrasts, labels = codes_of(stacked.column("contrast"))
    parts, part_of_row = np.unique(sources * len(labels) + contrasts, return_inverse=True)
    if len(parts) == len(labels):
        return stacked
    genes, ids = codes_of(stacked.table.column(0))
    tests = contrasts.astype(np.int64) * len(ids) + genes
    repeated = np.sort(np.unique(tests * len(names) + sources) // len(names))
    clashing = set((repeated[1:][np.diff(repeated) == 0] // len(ids)).tolist())
    if not clashing:
        log.info("The tables share a contrast name but no gene, so they count as pieces of one table.")
        return stacked
    renamed = [
        f"{names[source]}:{labels[label]}" if label in clashing else labels[label]
        for source, label in zip(*np.divmod(parts, len(labels)), strict=True)
    ]
    log.info(
        "The tables share a contrast name and genes, so each such contrast now starts with its table's name."
    )
    return stacked.with_column("contrast", labels_of(part_of_row, renamed))

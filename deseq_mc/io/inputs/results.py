"""Read a result table: one of ours, or another tool's with a column of p-values."""

import logging
from collections.abc import Sequence

import pyarrow as pa

from deseq_mc.errors import DataError
from deseq_mc.io.stored import restore_results
from deseq_mc.io.tabular.grid import Grid, number_matrix, text_table
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import (
    LABEL_COLUMNS,
    NUMBER_COLUMNS,
    SET,
    SET_NUMBER_COLUMNS,
    Results,
    mean_columns,
)

log = logging.getLogger(__name__)


def read_result_table(grid: Grid, number_columns: Sequence[str] = ()) -> Results:
    names = made_unique(grid.header)
    numbers = [c for c in range(len(names)) if names[c] in number_columns or _is_number_column(grid, c)]
    texts = [column for column in range(len(names)) if column not in numbers]
    batches = list(grid.bounded(grid.batches(texts, numbers), grid.check_cells))
    _check_ending(grid)
    columns = dict(zip(texts, text_table(batches, [names[c] for c in texts]).columns, strict=True))
    columns |= zip(numbers, map(arrow_of, number_matrix(batches, len(numbers))), strict=True)
    table = pa.Table.from_arrays([columns[column] for column in range(len(names))], names)
    return restore_results(grid.metadata, table if _holds_sets(names) else _with_gene_first(table))


def _holds_sets(header: Sequence[str]) -> bool:
    return header[0] == SET and "gene" not in header


def _is_number_column(grid: Grid, column: int) -> bool:
    name = grid.header[column]
    is_ours = name in (SET_NUMBER_COLUMNS if _holds_sets(grid.header) else mean_columns(grid.header))
    # Gene ids are text even where a frame holds them as integers.
    return (
        name in NUMBER_COLUMNS or is_ours or (column > 0 and name != "gene" and grid.holds_fractions(column))
    )


def _check_ending(grid: Grid) -> None:
    if not grid.ends_inside_row:
        return
    message = (
        f"The last line of {grid.name} has no end, so the table may be cut short inside a row. "
        "Make it again; if it is whole, end it with a newline."
    )
    if grid.header[0] in ("gene", SET):
        raise DataError(message)
    log.warning(message)  # Some spreadsheets save this way.


def _with_gene_first(table: pa.Table) -> pa.Table:
    names = table.column_names
    if "gene" in names:
        rest = [name for name in names if name != "gene"]
        return table.select(["gene", *rest]).rename_columns(["gene", *(name or "row" for name in rest)])
    if names[0] in LABEL_COLUMNS or not pa.types.is_string(table.column(0).type):
        raise DataError(f"The table starts with column '{names[0]}'. Put the gene ids in the first column.")
    return table.rename_columns(["gene", *names[1:]])

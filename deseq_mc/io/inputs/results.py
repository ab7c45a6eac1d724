"""Read a result table: one of ours, or another tool's with a column of p-values."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from deseq_mc.errors import DataError
from deseq_mc.io.stored import restore_results
from deseq_mc.io.tabular.grid import Grid, number_matrix, text_table
from deseq_mc.model.columns import arrow_of, codes_of
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import (
    LABEL_COLUMNS,
    NUMBER_COLUMNS,
    OWN_COLUMNS,
    SET,
    SET_NUMBER_COLUMNS,
    Results,
    mean_columns,
)

log = logging.getLogger(__name__)


def read_result_table(grid: Grid, number_columns: Sequence[str] = ()) -> Results:
    """Read results, with our columns and `number_columns` as numbers and any column of `--by` known."""
    names = made_unique(grid.header)
    numbers = [c for c in range(len(names)) if names[c] in number_columns or _is_number_column(grid, c)]
    texts = [column for column in range(len(names)) if column not in numbers]
    batches = list(grid.bounded(grid.batches(texts, numbers), grid.check_cells))
    _check_ending(grid)
    columns = dict(zip(texts, text_table(batches, [names[c] for c in texts]).columns, strict=True))
    columns |= zip(numbers, map(arrow_of, number_matrix(batches, len(numbers))), strict=True)
    table = pa.Table.from_arrays([columns[column] for column in range(len(names))], names)
    results = restore_results(grid.metadata, table if _holds_sets(names) else _with_gene_first(table))
    return results if results.by else replace(results, by=_level_column(results))


def _level_column(results: Results) -> str | None:
    """Find the column of `--by` in a table that does not record it.

    It is the one at whose every value a gene is tested anew, wherever it stands. A list of hits may no
    longer show that, and is read as the format lays it out: the level follows `contrast`.
    """
    names = results.table.column_names
    added = [
        field.name
        for field in list(results.table.schema)[1:]
        if field.name not in OWN_COLUMNS and pa.types.is_string(field.type)
    ]
    if "contrast" not in names or not added or not results.table.num_rows:
        return None
    (genes, ids), (contrasts, labels) = map(codes_of, (results.table.column(0), results.column("contrast")))
    tests = contrasts.astype(np.int64) * len(ids) + genes
    repeats = np.bincount(tests, minlength=len(labels) * len(ids)).reshape(len(labels), -1).max(axis=1)

    def repeats_genes(name: str) -> bool:
        levels, values = codes_of(results.column(name))
        if len(values) > repeats.sum() or len(np.unique(tests * len(values) + levels)) < len(tests):
            return False
        pairs = np.unique(contrasts.astype(np.int64) * len(values) + levels)
        return np.array_equal(np.bincount(pairs // len(values)), repeats)

    placed = [name for name in added if names[names.index(name) - 1] == "contrast"]
    if repeats.max() > 1 and (found := next(filter(repeats_genes, [*placed, *added]), None)):
        return found
    is_ours = results.has("method") or results.has("status")
    if placed and is_ours and (results.has("padj") or repeats.max() > 1 or repeats_genes(placed[0])):
        return placed[0]
    return None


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

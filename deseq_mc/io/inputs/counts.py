"""Read a table of raw counts as a counter, a spreadsheet or a data frame has it."""

import logging
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs import gene_ids
from deseq_mc.io.inputs.column_roles import Roles, find_roles, note_left_out
from deseq_mc.io.inputs.headings import names_samples, text_column_names
from deseq_mc.io.inputs.scale import refuse_scaled
from deseq_mc.io.inputs.stored_counts import compact
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.grid import Batch, Grid, lines_of, number_matrix, text_table
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.names import match_samples
from deseq_mc.model.sample_file import ESTIMATE_COLUMNS

log = logging.getLogger(__name__)

LARGEST_COUNT = 1e15  # Up to here a count survives the division by its size factor.
MOST_TEXT_COLUMNS = 100
STABLE_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}|FBgn\d{7}|WBGene\d{8}|AT\dG\d{5}|Y[A-P][LR]\d{3}[CW]")


@dataclass(frozen=True)
class Matrix:
    """The table as read, before it is known to be sound."""

    genes: pa.Table
    samples: list[str]
    values: NDArray[np.float64]  # samples × genes
    lines: NDArray[np.int64]

    def without(self, rows: NDArray[np.intp]) -> Self:
        kept = np.delete(np.arange(len(self.lines)), rows)
        genes = self.genes.take(arrow_of(kept))
        return replace(self, genes=genes, values=self.values.take(kept, axis=1), lines=self.lines[kept])


def read_raw_counts(grid: Grid, options: ReadOptions) -> CountTable:
    _check_size(grid, 0, len(grid.header) - MOST_TEXT_COLUMNS, options)  # before any work per column
    if not grid.preview:
        raise DataError(
            f"The input is empty: {grid.name} has a header and no genes. Check the step that made it."
        )
    if any(set(names) <= set(grid.header) for names in ESTIMATE_COLUMNS.values()):
        raise DataError(
            f"{grid.name} holds one sample's estimates. Join the samples' files with `deseq-mc import`."
        )
    matrix = _without_totals(_oriented_matrix(grid, options), grid.name)
    genes, values = matrix.genes, matrix.values
    gene_ids.warn_of_dates(genes.column(0), grid.name)
    if options.sum_duplicates:
        genes, values = gene_ids.sum_duplicates(genes, values)
    else:
        remedy = "Make the ids unique, or add their rows up with --sum-duplicates."
        gene_ids.refuse_duplicates(genes.column(0), matrix.lines, grid, remedy)
    return CountTable(genes, tuple(matrix.samples), _whole_counts(values, matrix.samples, grid.name, options))


def _oriented_matrix(grid: Grid, options: ReadOptions) -> Matrix:
    if options.transpose:
        return _transposed(_read_matrix(grid, find_roles(grid, ()), options), grid, options)
    _refuse_transposed(grid, options)
    matrix = _read_matrix(grid, find_roles(grid, options.samples), options)
    columns, rows = matrix.values.shape
    if not options.samples and columns > max(1000, 10 * rows):
        raise _transposed_error(grid, f"it has {columns:,} columns and {rows:,} rows")
    return matrix


def _without_totals(matrix: Matrix, source_name: str) -> Matrix:
    """Rows of unassigned reads, and a spreadsheet's row of sums, are no genes."""
    ids, values = matrix.genes.column(0), matrix.values
    sums = gene_ids.matching(ids, r"(?i)^(?:grand |column )?(?:total|sum)s?:?$")
    sums = sums[[np.allclose(2 * values[:, row], values.sum(axis=1), rtol=1e-6) for row in sums]]
    totals = np.union1d(gene_ids.matching(ids, gene_ids.COUNTER_TOTAL), sums)
    if not len(totals):
        return matrix
    log.info(
        f"Removed rows of {source_name} that are totals, not genes: {listing(gene_ids.ids_at(ids, totals))}."
    )
    return matrix.without(totals)


def check_counts(grid: Grid, batch: Batch, columns: list[int]) -> None:
    values = batch.numbers
    if not values.size or (values.min() >= 0 and values.max() <= LARGEST_COUNT):
        return
    row, sample = np.argwhere(~((values >= 0) & (values <= LARGEST_COUNT)).T)[0]
    value = values[sample, row]
    if np.isnan(value):
        cause, remedy = "A count is empty or missing", "Write 0 if no read was counted, or remove the gene."
    elif value < 0:
        cause, remedy = f"A count is negative ({value:g})", "Give raw counts, not logged or corrected values."
    else:
        cause, remedy = f"A count is above the limit of {LARGEST_COUNT:g} ({value:g})", "Correct that cell."
    raise grid.cell_error(cause, batch.texts[0][row].as_py(), columns[sample], batch.lines[row], remedy)


def _read_matrix(grid: Grid, roles: Roles, options: ReadOptions) -> Matrix:
    batches = []
    read = grid.batches(roles.texts, roles.samples, guess_style=True)
    for batch in grid.bounded(read, lambda rows: _check_size(grid, rows, len(roles.samples), options)):
        check_counts(grid, batch, roles.samples)
        is_whole = (batch.numbers == np.rint(batch.numbers)).all()
        batches.append(
            replace(batch.stripped(), numbers=compact(batch.numbers) if is_whole else batch.numbers)
        )
    genes = text_table(batches, ["gene", *text_column_names([grid.header[c] for c in roles.texts[1:]])])
    matrix = Matrix(genes, roles.sample_names, number_matrix(batches, len(roles.samples)), lines_of(batches))
    _check_rows(grid, matrix)
    return matrix


def _check_rows(grid: Grid, matrix: Matrix) -> None:
    if grid.declared_rows not in (None, len(matrix.lines)):
        raise DataError(
            f"The second line of {grid.name} announces {grid.declared_rows:,} genes, and the file has "
            f"{len(matrix.lines):,}. It may be cut short; fetch it again, or correct that line."
        )
    if len(unnamed := gene_ids.matching(matrix.genes.column(0), "^$")):
        raise DataError(
            f"{grid.unit.capitalize()} {matrix.lines[unnamed[0]]} of {grid.name} has counts but no gene id. "
            "Give it one, or remove it."
        )


def _check_size(grid: Grid, rows: int, columns: int, options: ReadOptions) -> None:
    genes, samples = (columns, rows) if options.transpose else (rows, columns)
    limits.check_limit(grid.name, genes, limits.MOST_GENES, "genes")
    remedy = "" if options.transpose else "If the table is transposed, with samples in rows, add --transpose."
    limits.check_limit(grid.name, samples, limits.MOST_SAMPLES, "samples", remedy)
    limits.check_limit(grid.name, genes * samples, limits.MOST_CELLS, "cells")


def _refuse_transposed(grid: Grid, options: ReadOptions) -> None:
    header, ids = [name.strip() for name in grid.header], [row[0].strip() for row in grid.preview]
    if any(position is not None for position in match_samples(options.samples, header[1:])):
        return
    if set(ids) & set(options.samples):
        evidence = "the sheet's samples are in its first column"
    elif 2 * sum(1 for name in header[:100] if STABLE_GENE_ID.match(name)) > len(header[:100]):
        evidence = f"its columns are named like genes ({listing(header[1:3])})"
    elif names_samples(header[0]) and len(ids) < min(len(header), 60):
        evidence = f"its first column is named '{header[0]}'"
    else:
        return
    raise _transposed_error(grid, evidence)


def _transposed_error(grid: Grid, evidence: str) -> DataError:
    return DataError(
        f"The table in {grid.name} looks transposed, with samples in rows: {evidence}. Add --transpose, "
        "or give a sample sheet that names the columns."
    )


def _transposed(matrix: Matrix, grid: Grid, options: ReadOptions) -> Matrix:
    names = matrix.genes.column(0).to_pylist()
    if len(set(names)) < len(names):
        lines = [line for line, name in zip(matrix.lines, names, strict=True) if names.count(name) > 1]
        raise DataError(f"Duplicate sample names in {grid.name}: {grid.unit}s {listing(lines)}. Rename them.")
    rows = match_samples(options.samples, names)
    kept = sorted(row for row in rows if row is not None) if rows and None not in rows else range(len(names))
    if len(kept) < len(names):
        note_left_out([name for row, name in enumerate(names) if row not in kept])
    genes = pa.Table.from_arrays([text_of(matrix.samples)], ["gene"])
    values = np.ascontiguousarray(matrix.values.T[list(kept)])
    return Matrix(genes, [names[row] for row in kept], values, np.ones(genes.num_rows, dtype=np.int64))


def _whole_counts(
    values: NDArray[np.float64], samples: list[str], source_name: str, options: ReadOptions
) -> NDArray[np.float64]:
    fractional = sum(np.count_nonzero(sample != np.rint(sample)) for sample in values)
    if not options.assume_counts:
        refuse_scaled(values, bool(fractional), samples, source_name)
    if fractional:
        log.info(
            f"Rounded {fractional:,} fractional counts in {source_name}, taking them for estimated counts."
        )
        np.rint(values, out=values)
    return values

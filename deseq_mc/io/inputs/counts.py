"""Read a table of raw counts as a counter, a spreadsheet or a data frame has it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs import gene_ids
from deseq_mc.io.inputs.column_roles import Roles, column_names, find_roles, note_left_out
from deseq_mc.io.inputs.long_counts import long_columns, refuse_long_header, refuse_long_rows, widened
from deseq_mc.io.inputs.stored_counts import compact
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.grid import Batch, Grid, lines_of, number_matrix, text_table
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.counts import CountTable, Unassigned
from deseq_mc.model.design.sheet import names_among
from deseq_mc.model.headings import STABLE_GENE_ID, names_samples
from deseq_mc.model.names import pair_samples
from deseq_mc.model.sample_file import ESTIMATE_COLUMNS, GDC_COLUMNS
from deseq_mc.model.scale import refuse_scaled, rounded

log = logging.getLogger(__name__)

LARGEST_COUNT = 1e15  # Up to here a count survives the division by its size factor.
MOST_TEXT_COLUMNS = 100
RECOUNT3 = re.compile(r"##annotation=.*\n##date\.generated=")


@dataclass(frozen=True)
class RawCounts:
    """The table as read, before it is known to be sound."""

    genes: pa.Table
    samples: list[str]
    values: NDArray[np.float64]  # samples × genes
    lines: NDArray[np.int64]
    measure_names: tuple[str, ...] = ()  # of the last columns of `genes`, which are not to be written

    def without(self, rows: NDArray[np.intp]) -> Self:
        """Return the table without the genes at these rows."""
        kept = np.delete(np.arange(len(self.lines)), rows)
        genes = self.genes.take(arrow_of(kept))
        return replace(self, genes=genes, values=self.values.take(kept, axis=1), lines=self.lines[kept])


def read_raw_counts(grid: Grid, options: ReadOptions, roles: Roles | None = None) -> CountTable:
    """Read and check the counts. `roles` is for a source that says itself which columns are samples."""
    _check_size(grid, 0, len(grid.header) - MOST_TEXT_COLUMNS, options)  # before any work per column
    if not grid.preview:
        raise DataError(
            f"The input is empty: {grid.name} has a header and no genes. Check the step that made it."
        )
    _refuse_other_files(grid, options)
    matrix = _read_matrix(grid, roles, options) if roles else _oriented_matrix(grid, options)
    matrix, unassigned = _without_totals(matrix, grid.name)
    genes, values = matrix.genes, matrix.values
    gene_ids.warn_of_dates(genes.column(0), grid.name)
    if options.sum_duplicates:
        genes, values = gene_ids.sum_duplicates(genes, values)
    else:
        remedy = "Make the ids unique, or add their rows up with --sum-duplicates."
        gene_ids.refuse_duplicates(genes.column(0), matrix.lines, grid, remedy)
    if not options.assume_counts:
        refuse_scaled(values, matrix.samples, grid.name)
    counts = values if options.keeps_fractions else rounded(values, grid.name)
    texts = genes.num_columns - len(matrix.measure_names)
    measures = dict(zip(matrix.measure_names, genes.columns[texts:], strict=True))
    genes = genes.select(range(texts))
    return CountTable(genes, tuple(matrix.samples), counts, unassigned=unassigned, measures=measures)


def _refuse_other_files(grid: Grid, options: ReadOptions) -> None:
    if any(set(names) <= set(grid.header) for names in (*ESTIMATE_COLUMNS.values(), GDC_COLUMNS)):
        raise DataError(f"{grid.name} holds one sample. Join the samples' files with `deseq-mc import`.")
    if RECOUNT3.match("\n".join(grid.preamble)) and not options.assume_counts:
        raise DataError(
            f"The values in {grid.name} are not raw counts: recount3 sums bases, not reads. Divide each "
            "sample by its average mapped read length, as recount3's compute_read_counts does. "
            "If that is done already, add --assume-counts."
        )


def _oriented_matrix(grid: Grid, options: ReadOptions) -> RawCounts:
    if options.long:
        return _read_long(grid, options.long, options)
    if options.transpose:
        return _transposed(_read_matrix(grid, find_roles(grid, ()), options), grid, options)
    wanted = names_among(options.sheet, column_names(grid))
    refuse_long_header(grid, wanted)
    _refuse_transposed(grid, wanted, options)
    matrix = _read_matrix(grid, find_roles(grid, wanted), options)
    columns, rows = matrix.values.shape
    if not wanted and columns > max(1000, 10 * rows):
        raise _transposed_error(grid, f"it has {columns:,} columns and {rows:,} rows")
    return matrix


def _read_long(grid: Grid, names: Sequence[str], options: ReadOptions) -> RawCounts:
    columns, batches = long_columns(grid, names), []
    texts = [columns.gene, columns.sample, *columns.facts]
    for batch in grid.bounded(grid.batches(texts, [columns.value], guess_style=True), grid.check_cells):
        check_counts(grid, batch, [columns.value])
        batches.append(batch.stripped())
    table = text_table(batches, [grid.header[column].strip() for column in texts])
    wide = widened(grid, table, number_matrix(batches, 1)[0], lines_of(batches), options.sum_duplicates)
    kept = _listed_samples(wide.samples, options)
    return RawCounts(wide.genes, [wide.samples[row] for row in kept], wide.values[kept], wide.lines)


def _without_totals(matrix: RawCounts, source_name: str) -> tuple[RawCounts, Unassigned]:
    ids = matrix.genes.column(0)
    rows, by_kind = gene_ids.totals(ids, matrix.values)
    if not len(rows):
        return matrix, {}
    log.info(
        f"Removed rows of {source_name} that are totals, not genes: {listing(gene_ids.ids_at(ids, rows))}."
    )
    unassigned = {
        sample: {kind: round(reads[position]) for kind, reads in by_kind.items()}
        for position, sample in enumerate(matrix.samples if by_kind else ())
    }
    return matrix.without(rows), unassigned


def check_counts(grid: Grid, batch: Batch, columns: list[int], holds_factors: bool = False) -> None:
    """Refuse the first value that is missing, negative or too large, and name its cell."""
    values = batch.numbers
    if not values.size or (values.min() >= 0 and values.max() <= LARGEST_COUNT):
        return
    row, sample = np.argwhere(~((values >= 0) & (values <= LARGEST_COUNT)).T)[0]
    value = values[sample, row]
    if holds_factors:
        cause = "A factor is empty or missing" if np.isnan(value) else f"A factor is {value:g}"
        remedy = (
            "Give numbers above 0. Offsets, as edgeR and cqn have them, are logs: take exp() of them first."
        )
    elif np.isnan(value):
        cause, remedy = "A count is empty or missing", "Write 0 if no read was counted, or remove the gene."
    elif value < 0:
        cause, remedy = f"A count is negative ({value:g})", "Give raw counts, not logged or corrected values."
    else:
        cause, remedy = f"A count is above the limit of {LARGEST_COUNT:g} ({value:g})", "Correct that cell."
    raise grid.cell_error(cause, batch.texts[0][row].as_py(), columns[sample], batch.lines[row], remedy)


def _read_matrix(grid: Grid, roles: Roles, options: ReadOptions) -> RawCounts:
    batches = []
    read = grid.batches([*roles.texts, *roles.measures], roles.samples, guess_style=True)
    for batch in grid.bounded(read, lambda rows: _check_size(grid, rows, len(roles.samples), options)):
        check_counts(grid, batch, roles.samples, options.holds_factors)
        is_whole = (batch.numbers == np.rint(batch.numbers)).all()
        batches.append(
            replace(batch.stripped(), numbers=compact(batch.numbers) if is_whole else batch.numbers)
        )
    headings, texts = [grid.header[column] for column in (*roles.texts, *roles.measures)], len(roles.texts)
    columns = text_table(batches, headings).columns
    if len(roles.samples) == 1 and not options.transpose:
        refuse_long_rows(grid, headings[:texts], columns[:texts], roles.sample_names[0])
    genes = gene_ids.gene_table(headings[:texts], columns[:texts], grid.name)
    measure_names = tuple(heading.strip() for heading in headings[texts:])
    genes = pa.Table.from_arrays([*genes.columns, *columns[texts:]], [*genes.column_names, *measure_names])
    values = number_matrix(batches, len(roles.samples))
    matrix = RawCounts(genes, roles.sample_names, values, lines_of(batches), measure_names)
    _check_rows(grid, matrix)
    return matrix


def _check_rows(grid: Grid, matrix: RawCounts) -> None:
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


def _refuse_transposed(grid: Grid, wanted: Sequence[str], options: ReadOptions) -> None:
    header, ids = [name.strip() for name in grid.header], [row[0].strip() for row in grid.preview]
    if any(position is not None for position in pair_samples(wanted, column_names(grid)[1:])):
        return
    if len(set(ids)) < len(ids) and len(header) < len(ids):  # Samples repeat in a long table.
        return
    if set(ids) & set(names_among(options.sheet, ids)):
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


def _transposed(matrix: RawCounts, grid: Grid, options: ReadOptions) -> RawCounts:
    names = matrix.genes.column(0).to_pylist()
    if len(set(names)) < len(names):
        lines = [line for line, name in zip(matrix.lines, names, strict=True) if names.count(name) > 1]
        raise DataError(f"Duplicate sample names in {grid.name}: {grid.unit}s {listing(lines)}. Rename them.")
    kept = _listed_samples(names, options)
    genes = pa.Table.from_arrays([text_of(matrix.samples)], ["gene"])
    values = np.ascontiguousarray(matrix.values.T[kept])
    return RawCounts(genes, [names[row] for row in kept], values, np.ones(genes.num_rows, dtype=np.int64))


def _listed_samples(names: Sequence[str], options: ReadOptions) -> list[int]:
    """Return the places of the sheet's samples, or of all if some of the sheet's are not among them."""
    rows = pair_samples(names_among(options.sheet, names), names)
    kept = sorted(row for row in rows if row is not None)
    if not kept or len(set(kept)) < len(rows):
        return list(range(len(names)))
    if len(kept) < len(names):
        note_left_out([name for row, name in enumerate(names) if row not in kept])
    return kept

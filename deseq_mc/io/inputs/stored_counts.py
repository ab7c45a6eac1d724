"""Read a count table that deseq-mc wrote, and recover its raw counts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.gene_ids import refuse_duplicates
from deseq_mc.io.stored import Metadata, column_names, digest_of, factors_of, restore_counts
from deseq_mc.io.tabular.grid import Batch, Grid, lines_of, number_matrix, text_table
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.normalization import ABUNDANCE

REMEDY = "Make it again from the raw counts; `deseq-mc filter` selects genes, and -s selects samples."
# Dividing and multiplying by a size factor costs two roundings.
ROUNDING = 1e-13


def read_stored_counts(grid: Grid, metadata: Metadata, whole: bool = True) -> CountTable:
    """Read a count table that a step wrote, and refuse one that was cut short or edited.

    Unless `whole`, the caller vouches for the rows, which may be only some.
    """
    _check_header(grid, metadata)
    texts, samples = len(metadata["text_columns"]), len(metadata["samples"])
    counted, fitted = [], []
    for batch in grid.bounded(grid.batches(range(texts), range(texts, len(grid.header))), grid.check_genes):
        counted.append(replace(batch, numbers=_raw_counts(grid, batch, metadata)))
        fitted.append(replace(batch, numbers=batch.numbers[samples:].copy()))
    genes, counts = text_table(counted, metadata["text_columns"]), number_matrix(counted, samples)
    fit_columns = number_matrix(fitted, len(grid.header) - texts - samples)
    table = restore_counts(metadata, genes, counts, list(fit_columns))
    if whole:
        _check_whole(grid, metadata, table)
    else:
        refuse_duplicates(genes.column(0), lines_of(counted), grid, REMEDY)
    # Curves keep the values that they follow, so that they can be fitted again for other samples.
    curves = table.normalization.curves if table.normalization else ()
    measures = {curve.name: arrow_of(curve.values) for curve in curves if curve.name != ABUNDANCE}
    if "measures" in metadata and (whole or digest_of(table) == metadata["digest"]):
        measures = {name: text_of(values) for name, values in metadata["measures"].items()}
    return replace(table, measures=measures)


def compact(counts: NDArray[np.float64]) -> np.ndarray:
    """Return whole counts in the smallest type that holds them, to save memory while a table is read."""
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))


def _check_header(grid: Grid, metadata: Metadata) -> None:
    expected = column_names(metadata)
    if grid.header != expected:
        raise DataError(
            f"The count table in {grid.name} was cut short or edited: its columns are "
            f"{listing(grid.header) or 'missing'}, and it was written with {listing(expected)}. {REMEDY}"
        )


def _raw_counts(grid: Grid, batch: Batch, metadata: Metadata) -> np.ndarray:
    samples = len(metadata["samples"])
    with np.errstate(all="ignore"):
        scaled = batch.numbers[:samples] * factors_of(metadata, batch.numbers[samples:])
        counts = np.rint(scaled)
        sound = (np.abs(scaled - counts) <= ROUNDING * counts) & (counts < 2.0**53)
    if not sound.all():
        row, sample = np.argwhere(~sound.T)[0].tolist()
        cause = "The count table was cut short or edited: a value is not a raw count over its size factor"
        raise grid.cell_error(
            cause, batch.texts[0][row].as_py(), len(batch.texts) + sample, batch.lines[row], REMEDY
        )
    return compact(counts)


def _check_whole(grid: Grid, metadata: Metadata, table: CountTable) -> None:
    genes, totals = table.genes.num_rows, np.array(metadata["totals"], dtype=float)
    if grid.ends_inside_row:
        fault = "was cut short: its last line has no end"
    elif genes != metadata["genes"]:
        fault = f"was cut short or edited: it has {genes:,} of its {metadata['genes']:,} genes"
    elif not np.allclose(table.counts.sum(axis=1), totals, rtol=1e-14, atol=0):
        fault = "was damaged or edited: the samples' totals are not those that it was written with"
    elif digest_of(table) != metadata["digest"]:
        fault = (
            "was damaged, sorted or edited: its genes, fit or factors are not those that it was written with"
        )
    else:
        return
    raise DataError(f"The count table in {grid.name} {fault}. {REMEDY}")

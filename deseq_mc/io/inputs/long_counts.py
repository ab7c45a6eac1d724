"""`--long`: read a table that has a row for each gene and sample, and know one when it comes without."""

import logging
import shlex
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.grid import Grid
from deseq_mc.model.columns import Column, arrow_of, codes_of, text_of
from deseq_mc.model.headings import (
    ANNOTATION,
    LONG_COUNT_HEADING,
    LONG_SAMPLE_HEADING,
    MEASURE,
    names_ids,
    plain_name,
    text_column_names,
)
from deseq_mc.model.names import folded
from deseq_mc.model.numbers import is_number

log = logging.getLogger(__name__)


class LongColumns(NamedTuple):
    """The places of a long table's columns."""

    gene: int
    sample: int
    value: int
    facts: list[int]  # those that may describe the genes


class Wide(NamedTuple):
    """A long table, with a row for each gene and a column for each sample."""

    genes: pa.Table
    samples: list[str]
    values: Floats  # samples × genes
    lines: NDArray[np.int64]  # each gene's first


def long_columns(grid: Grid, names: Sequence[str]) -> LongColumns:
    """Find the columns that `--long` names. Case is passed over where no heading fits exactly."""
    header, places = [name.strip() for name in grid.header], []
    for name in names:
        found = [place for place, each in enumerate(header) if each == name]
        found = found or [place for place, each in enumerate(header) if folded(each) == folded(name)]
        if len(found) != 1:
            raise UsageError(
                f"--long: {grid.name} has {'several columns' if found else 'no column'} '{name}'. "
                f"Its columns are {listing(header, most=30)}."
            )
        places += found
    if len(set(places)) != 3 or len(places) != 3:
        raise UsageError("--long needs three different columns: of the genes, the samples and the counts.")

    def describes_genes(place: int) -> bool:
        name = plain_name(header[place])
        is_text = not any(is_number(row[place]) for row in grid.preview)
        return bool(
            name
            and place not in places
            and not MEASURE.fullmatch(name)
            and (is_text or ANNOTATION.fullmatch(name))
        )

    return LongColumns(places[0], places[1], places[2], list(filter(describes_genes, range(len(header)))))


def widened(grid: Grid, texts: pa.Table, counts: Floats, lines: NDArray[np.int64], add_up: bool) -> Wide:
    """Lay out the counts by sample and gene. `texts` has the genes, the samples, and then other columns."""
    (gene_codes, genes), (sample_codes, samples) = codes_of(texts.column(0)), codes_of(texts.column(1))
    for kind, codes, names in (("gene id", gene_codes, genes), ("sample", sample_codes, samples)):
        if "" in names:
            line = lines[np.argmax(codes == names.index(""))]
            raise DataError(f"{grid.unit.capitalize()} {line} of {grid.name} has no {kind}. Give it one.")
    order = "--long takes the genes' column first, and then the samples'."
    limits.check_limit(grid.name, len(samples), limits.MOST_SAMPLES, "samples", order)
    limits.check_limit(grid.name, len(genes), limits.MOST_GENES, "genes")
    limits.check_limit(grid.name, len(genes) * len(samples), limits.MOST_CELLS, "cells")

    shape = len(samples), len(genes)
    cells = np.ravel_multi_index((sample_codes, gene_codes), shape)
    rows = np.bincount(cells, minlength=len(samples) * len(genes))

    def pair(cell: np.intp) -> str:
        return f"gene '{genes[cell % len(genes)]}' in sample '{samples[cell // len(genes)]}'"

    if rows.max() > 1 and not add_up:
        cell = np.argmax(rows > 1)
        places = ", ".join(map(str, lines[cells == cell][:6]))
        raise DataError(
            f"{grid.name} has several counts of {pair(cell)}: {grid.unit}s {places}. "
            "Name the column that tells all the samples apart. If the rows are lanes or transcripts, "
            "add them up with --sum-duplicates."
        )
    if missing := np.count_nonzero(rows == 0):
        example = pair(np.argmin(rows))
        lack = f"{grid.name} has no row for {missing:,} of its {len(rows):,} counts, such as {example}."
        if counts.min() == 0:
            raise DataError(
                f"{lack} Other zeros are listed, so the file may be cut short. Make it again; if the "
                "missing counts are zeros, remove the other rows of 0 too."
            )
        log.warning(f"{lack} It lists no zeros, so those counts are taken for 0.")
    values = np.bincount(cells, counts, len(rows)).astype(float, copy=False).reshape(shape)
    firsts = np.unique(gene_codes, return_index=True)[1]
    return Wide(_gene_table(texts, genes, gene_codes, firsts), samples, values, lines[firsts])


def _gene_table(
    texts: pa.Table, genes: list[str], gene_codes: NDArray[np.int32], firsts: Integers
) -> pa.Table:
    """Keep the columns that have one value for each gene, and not the same for all."""

    def describes_genes(column: Column) -> bool:
        codes, values = codes_of(column)
        return len(values) > 1 and np.array_equal(codes[firsts][gene_codes], codes)

    kept = texts.select(
        [place for place in range(2, texts.num_columns) if describes_genes(texts.column(place))]
    )
    columns = [text_of(genes), *kept.take(arrow_of(firsts)).columns]
    return pa.Table.from_arrays(columns, ["gene", *text_column_names(kept.column_names)])


def refuse_long_header(grid: Grid, listed_samples: Sequence[str]) -> None:
    """Refuse a table that has a column of samples and a column of counts, by their headings."""
    header = [name.strip() for name in grid.header if name.strip() not in listed_samples]
    counts = [name for name in header if LONG_COUNT_HEADING.fullmatch(plain_name(name))]
    samples = [name for name in header if LONG_SAMPLE_HEADING.fullmatch(plain_name(name))]
    genes = [name for name in header if name and name not in (*counts, *samples) and names_ids(name)]
    if counts and samples and genes:
        raise _long_error(grid, genes[0], samples[0], counts[0])


def refuse_long_rows(grid: Grid, headings: Sequence[str], texts: Sequence[Column], count: str) -> None:
    """Refuse a table of one column of counts in which two columns of text cross, as genes and samples do."""
    sizes = [len(column.unique()) for column in texts]
    by_size = [place for place in np.argsort(sizes, kind="stable")[::-1] if 1 < sizes[place] < len(texts[0])]
    for sample in by_size[1:]:
        first, second = (codes_of(texts[place])[0].astype(np.int64) for place in (by_size[0], sample))
        is_full = 2 * len(first) >= sizes[by_size[0]] * sizes[sample]
        if is_full and len(np.unique(first * sizes[sample] + second)) == len(first):
            raise _long_error(grid, headings[by_size[0]], headings[sample], count)


def _long_error(grid: Grid, *columns: str) -> DataError:
    return DataError(
        f"{grid.name} has a row for each gene and sample, where a row for each gene is expected. "
        f"Name its columns of genes, samples and counts: --long {shlex.join(columns)}"
    )

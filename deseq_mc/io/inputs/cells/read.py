"""Open single cells in any format, and join a table about them by barcode."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.cells.matrix_market import cells_in_matrix_market, matrix_in
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.formats import HDF5_START, MATRIX_MARKET_START
from deseq_mc.io.tabular.grid import Grid, text_table
from deseq_mc.model.cells import Cells, Labels, labels_of_values
from deseq_mc.model.columns import Column, arrow_of, codes_of, numpy_of, text_of
from deseq_mc.model.names import made_unique

log = logging.getLogger(__name__)


@contextmanager
def open_cells(path: FilePath) -> Iterator[Cells]:
    if Path(path).is_dir():
        path = matrix_in(Path(path))
    with open_source(path) as source:
        if source.head.startswith(MATRIX_MARKET_START):
            yield cells_in_matrix_market(Path(path), source.head)
        elif source.head.startswith(HDF5_START):
            yield from _hdf5_cells(source)
        else:
            raise DataError(
                f"{source.name} is not a .h5ad, .h5 or .mtx file of single cells. "
                "To sum the columns of a count table, use --collapse."
            )


def _hdf5_cells(source: Source) -> Iterator[Cells]:
    import h5py
    from isal import isal_zlib

    from deseq_mc.io.inputs.cells.hdf5 import cells_in_hdf5

    try:
        with h5py.File(source.random_access()) as file:
            yield cells_in_hdf5(file, source.name)
    except (OSError, KeyError, isal_zlib.error) as error:  # type: ignore[misc]  # by a faulty stub
        raise DataError(
            f"Cannot read {source.name} ({error}). If it is cut short, copy it again; otherwise save it "
            "again with anndata, compressed by gzip or not at all."
        ) from error


def with_cell_table(cells: Cells, grid: Grid) -> Cells:
    """The barcodes are in the column that has the most of them. A cell without a row has no values."""
    batches = [batch.stripped() for batch in grid.batches(range(len(grid.header)), [])]
    table = text_table(batches, made_unique(name.strip() for name in grid.header))
    barcodes = _without_suffix(text_of(cells.barcodes()))
    matched = [pc.is_in(barcodes, _without_suffix(column)).true_count for column in table.columns]
    if not any(matched):
        raise DataError(
            f"No column of {grid.name} holds the barcodes of {cells.name}, which are like "
            f"{listing(cells.barcodes()[:2])}. Add a column of them."
        )
    key = matched.index(max(matched))
    listed = _without_suffix(table.column(key))
    for name, ids in ((cells.name, barcodes), (grid.name, listed)):
        if len(ids.unique()) < len(ids):
            raise DataError(
                f"Barcodes repeat in {name}, so the cells cannot be told apart. Make them unique."
            )
    if absent := len(listed) - max(matched):
        log.warning(f"{absent:,} of the {len(listed):,} cells in {grid.name} are not in {cells.name}.")
    rows = np.nan_to_num(numpy_of(pc.index_in(barcodes, listed)), nan=-1).astype(np.int64)
    names = [name for position, name in enumerate(table.column_names) if position != key and name]
    return replace(cells, columns=cells.columns | {n: partial(_labels, table.column(n), rows) for n in names})


def _without_suffix(barcodes: Column) -> Column:
    """Cell Ranger ends the barcodes of a first library in `-1`, and Seurat may drop that."""
    return pc.replace_substring_regex(barcodes, "-1$", "")


def _labels(column: Column, rows: np.ndarray, cells: slice) -> Labels:
    rows = rows[cells]
    codes, names = codes_of(column.take(arrow_of(rows.clip(0))))
    levels = np.array(names)
    ordered = labels_of_values(levels, missing=levels == "NA")
    return Labels(np.where(rows < 0, -1, ordered.codes[codes]), ordered.levels)

"""Open single cells in any format, and join a table about them by barcode."""

import codecs
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.io.inputs.cells.matrices import text_labels
from deseq_mc.io.inputs.cells.matrix_market import cells_in_folder, cells_in_matrix_market
from deseq_mc.io.inputs.sample_sheet import named_header
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.formats import HDF5_START, MATRIX_MARKET_START, is_r_file, open_grid
from deseq_mc.io.tabular.grid import Grid, ObjectChoice, text_table
from deseq_mc.model.cells import ALL, Cells, Labels
from deseq_mc.model.columns import Column, arrow_of, codes_of, places_in, text_of
from deseq_mc.model.names import made_unique

log = logging.getLogger(__name__)


@contextmanager
def open_cells(path: FilePath, objects: Sequence[str] = ()) -> Iterator[Cells]:
    """Open a file or folder of cells. `objects` chooses within a file of R."""
    with nullcontext() if Path(path).is_dir() else open_source(path) as source:
        if source and is_r_file(source):
            from deseq_mc.io.inputs.cells.r_objects import cells_in_r_file

            yield cells_in_r_file(source, objects)
        elif objects:
            raise UsageError(
                f"--object {objects[0]} chooses within a file of R, and '{path}' is none. Leave it out."
            )
        elif source is None:
            yield cells_in_folder(Path(path))
        elif source.head.startswith(HDF5_START):
            yield from _hdf5_cells(source)
        elif not source.head.removeprefix(codecs.BOM_UTF8).startswith(MATRIX_MARKET_START):
            raise DataError(
                f"{source.name} is not a .h5ad, .h5, .mtx or .rds file of single cells. "
                "To sum the columns of a count table, use --collapse."
            )
        elif Path(path).is_file():
            yield cells_in_matrix_market(Path(path))
        else:
            raise UsageError("A .mtx needs the lists that lie beside it, so give its path and not a pipe.")


@contextmanager
def open_cell_table(
    path: FilePath, cells_path: FilePath | None, objects: Sequence[str]
) -> Iterator[tuple[Grid, list[str]]]:
    """Open the table of --cells. Also give the names of --object that are left for the cells themselves."""
    with open_grid(path, named_header, choice=ObjectChoice(objects, path == cells_path)) as grid:
        yield grid, [name for name in objects if name != grid.object_name]


def _hdf5_cells(source: Source) -> Iterator[Cells]:
    try:
        import h5py
    except ImportError:
        raise DataError(
            f"Reading {source.name} needs the package h5py, which is left out under Python 3.15 or later. "
            f"Add it with `{sys.executable} -m pip install h5py`. If that fails, h5py is not ready for this "
            "Python: install deseq-mc with Python 3.14, or with conda from environment.yml."
        ) from None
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
    """Add a table's columns to the cells, by the column that has the most of their barcodes."""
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
    rows = places_in(barcodes, listed)
    names = [name for position, name in enumerate(table.column_names) if position != key and name]
    added = {name: partial(_labels, table.column(name), grid.level_orders.get(name), rows) for name in names}
    return replace(cells, columns={**cells.columns, **added})


def _without_suffix(barcodes: Column) -> Column:
    """Cell Ranger ends the barcodes of a first library in `-1`, and Seurat may drop that."""
    return pc.replace_substring_regex(barcodes, "-1$", "")


def _labels(column: Column, order: Sequence[str] | None, rows: np.ndarray, cells: slice) -> Labels:
    """`rows` has each cell's row of the table, or -1 for a cell that it lacks, which gets no value."""
    rows = rows[cells]
    codes, names = codes_of(column.take(arrow_of(rows.clip(0))))
    distinct = text_labels(names, ALL)
    if order:
        places = {level: place for place, level in enumerate(order)}
        distinct = Labels(
            np.array([places.get(name, -1) for name in names]), np.array(order), is_ordered=True
        )
    return distinct._replace(codes=np.where(rows < 0, -1, distinct.codes[codes]))

"""What the single-cell formats share: sparse and dense matrices in blocks, and the genes' columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.model.cells import ALL, Columns
from deseq_mc.model.columns import text_of
from deseq_mc.parallel import map_in_order

# An array in memory or in an HDF5 file, of which a slice is a NumPy array.
Array = Any
Blocks = Iterator[tuple[Integers, np.ndarray]]

BLOCK = 1 << 17  # entries, which then stay in the processor's cache
# Our columns, and what scanpy, CELLxGENE and Seurat call them.
GENE_COLUMNS = {
    "gene_id": ("gene_ids", "gene_id"),
    "gene_name": ("gene_name", "feature_name", "gene_symbols", "gene_symbol", "symbol"),
    "feature_type": ("feature_types", "feature_type"),
}


def sparse_entries(
    data: Array, indices: Array, indptr: Array, by_cell: bool, genes: int, starts: Integers
) -> Blocks:
    """Of a compressed sparse matrix, in which `indptr` bounds each cell's entries, or each gene's."""
    bounds = np.asarray(indptr[:], dtype=np.int64)
    major, minor = (len(starts), genes) if by_cell else (genes, len(starts))
    is_whole = len(bounds) == major + 1 and bounds[0] == 0 and bounds[-1] <= min(len(data), len(indices))
    if not is_whole or (np.diff(bounds) < 0).any():
        raise damaged()
    step = _step(data, BLOCK)

    def block(start: int) -> tuple[Integers, np.ndarray]:
        stop = min(start + step, bounds[-1])
        first, last = np.searchsorted(bounds, start, "right") - 1, np.searchsorted(bounds, stop)
        lengths = np.diff(bounds[first : last + 1].clip(start, stop))
        others = indices[start:stop]
        if others.min() < 0 or others.max() >= minor:
            raise damaged()
        positions = np.repeat(starts[first:last] if by_cell else np.arange(first, last), lengths)
        np.add(positions, others if by_cell else starts[others], out=positions, casting="unsafe")
        return positions, data[start:stop]

    return map_in_order(block, range(0, bounds[-1], step))


def dense_entries(matrix: Array, genes: int, starts: Integers) -> Blocks:
    """Of a matrix with a row for each cell."""
    if matrix.shape != (len(starts), genes):
        raise damaged()
    step = _step(matrix, 8 * BLOCK // max(genes, 1))
    for start in range(0, len(starts), step):
        block = np.asarray(matrix[start : start + step]).ravel()
        filled = np.flatnonzero(block != 0)
        cells = filled // genes
        yield starts[start + cells] + filled - cells * genes, block[filled]


def _step(array: Array, rows: int) -> int:
    """About this many rows, in whole chunks, so that none is decompressed twice."""
    chunk = (getattr(array, "chunks", None) or (1,))[0]
    return max(rows // chunk, 1) * chunk


def damaged() -> DataError:
    return DataError("The matrix does not fit its lists of cells and genes. Copy or make the files again.")


def gene_table(ids: list[str], columns: Columns) -> pa.Table:
    texts = {"gene": ids}
    for ours, names in GENE_COLUMNS.items():
        if found := [name for name in names if name in columns]:
            texts[ours] = columns[found[0]](ALL).texts()
    if len(set(ids)) < len(ids) and len(set(texts.get("gene_id", ()))) == len(ids):
        # scanpy lists the genes by their symbols, of which a few repeat.
        texts["gene"], texts["gene_name"] = texts.pop("gene_id"), ids
    return pa.Table.from_arrays([text_of(values) for values in texts.values()], list(texts))

"""What the single-cell formats share: matrices in blocks, matrices in parts, and the genes' columns."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.model.cells import ALL, CellMatrix, Cells, Columns, Entries, Labels, labels_of_values
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.headings import plain_name, text_column_names
from deseq_mc.model.names import made_unique
from deseq_mc.parallel import map_in_order

log = logging.getLogger(__name__)

# An array in memory or in an HDF5 file, of which a slice is a NumPy array.
Array = Any
Blocks = Iterator[tuple[Integers, np.ndarray]]

BLOCK = 1 << 17  # entries, which then stay in the processor's cache
RAW_ALIASES = {"raw.X": "raw", "raw/X": "raw"}  # of AnnData
LIBRARY_COLUMN = "library"
# Our columns, and the `plain_name` of what scanpy, CELLxGENE, Seurat and DropletUtils call them.
GENE_COLUMNS = {
    "gene_id": ("gene_ids", "gene_id", "id"),
    "gene_name": ("gene_name", "feature_name", "gene_symbols", "gene_symbol", "symbol"),
    "feature_type": ("feature_types", "feature_type", "modality", "type"),
}


def sparse_entries(
    data: Array, indices: Array, indptr: Array, by_cell: bool, genes: int, starts: Integers
) -> Blocks:
    """Yield the entries of a compressed matrix, whose `indptr` bounds each cell's, or each gene's."""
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
    """Yield the entries of a matrix with a row for each cell."""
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


class Part(NamedTuple):
    """A matrix of some of the cells, with the places of its genes and cells in the whole."""

    entries: Entries
    genes: Integers  # -1 for one that is left out
    cells: Integers


def joined_entries(parts: Sequence[Part], starts: Integers) -> Blocks:
    """Yield the entries of all the parts, as those of one matrix."""
    for entries, genes, cells in parts:
        own_starts = starts[cells]
        if np.array_equal(genes, np.arange(len(genes))):
            yield from entries(own_starts)
            continue
        for positions, values in entries(np.arange(len(cells)) * len(genes)):
            cell, gene = np.divmod(positions, len(genes))
            kept = genes[gene] >= 0
            yield (own_starts[cell] + genes[gene])[kept], values[kept]


def joined_libraries(name: str, libraries: dict[str, Cells]) -> Cells:
    """Join libraries as Seurat's merge does: each barcode gets its library's name before it."""
    each = list(libraries.values())
    sizes = [cells.count for cells in each]
    codes = np.repeat(np.arange(len(each)), sizes)

    def barcodes() -> list[str]:
        return [
            f"{library}_{barcode}" for library, cells in libraries.items() for barcode in cells.barcodes()
        ]

    def column(heading: str, rows: slice) -> Labels:
        return text_labels([text for cells in each for text in cells.columns[heading](ALL).texts()], rows)

    columns: Columns = {LIBRARY_COLUMN: lambda rows: Labels(codes[rows], np.array(list(libraries)))}
    columns |= {h: partial(column, h) for h in each[0].columns if all(h in cells.columns for cells in each)}
    layers = [layer for layer in each[0].matrices if all(layer in cells.matrices for cells in each)]
    log.info(f"Joined the {len(each)} matrices in {name}. The column '{LIBRARY_COLUMN}' says which is which.")
    return Cells(name, sum(sizes), barcodes, columns, {n: partial(_shared_genes, each, n) for n in layers})


def _shared_genes(libraries: list[Cells], layer: str) -> CellMatrix:
    """A gene that one list lacks was not counted there, so zeros for it would look like a change."""
    matrices = [cells.matrices[layer]() for cells in libraries]
    lists = [made_unique(matrix.genes.column(0).to_pylist()) for matrix in matrices]
    shared = set(lists[0]).intersection(*lists)
    if not shared:
        raise DataError("The matrices have no gene in common. Sum each one by itself, by naming its file.")
    if lost := len(set().union(*lists)) - len(shared):
        log.warning(f"The matrices list different genes. Left out the {lost:,} that some of them lack.")
    rows = [row for row, gene in enumerate(lists[0]) if gene in shared]
    places = {lists[0][row]: place for place, row in enumerate(rows)}
    ends = np.cumsum([cells.count for cells in libraries])
    parts = [
        Part(
            matrix.entries,
            np.array([places.get(gene, -1) for gene in ids]),
            np.arange(end - cells.count, end),
        )
        for matrix, ids, cells, end in zip(matrices, lists, libraries, ends, strict=True)
    ]
    return CellMatrix(matrices[0].genes.take(arrow_of(np.array(rows))), partial(joined_entries, parts))


def text_labels(texts: Sequence[str], rows: slice) -> Labels:
    """Return some rows of a column that was written as text."""
    values = np.array(texts[rows])
    return labels_of_values(values, missing=values == "NA")


def damaged() -> DataError:
    """Return the error for a matrix with entries outside its own shape."""
    return DataError("The matrix does not fit its lists of cells and genes. Copy or make the files again.")


def gene_table(ids: list[str], columns: Columns, keeps_others: bool = False) -> pa.Table:
    """Return the genes with their ids, symbols and kinds under our names, and any other columns if asked."""
    texts, others = {"gene": ids}, dict(columns)
    headings = {plain_name(name): name for name in columns}
    for ours, names in GENE_COLUMNS.items():
        if found := [headings[name] for name in names if name in headings]:
            texts[ours] = others.pop(found[0])(ALL).texts()
    if len(set(ids)) < len(ids) and len(set(texts.get("gene_id", ()))) == len(ids):
        # scanpy lists the genes by their symbols, of which a few repeat.
        texts["gene"], texts["gene_name"] = texts.pop("gene_id"), ids
    if keeps_others:
        renamed = made_unique(text_column_names(list(others)), taken=texts)
        texts |= {name: read(ALL).texts() for name, read in zip(renamed, others.values(), strict=True)}
    return pa.Table.from_arrays([text_of(values) for values in texts.values()], list(texts))

"""Read AnnData's `.h5ad`, as every version and SeuratDisk write it, and Cell Ranger's `.h5`."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import h5py
import numpy as np
from isal import isal_zlib

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.cells.matrices import RAW_ALIASES, dense_entries, gene_table, sparse_entries
from deseq_mc.model.cells import (
    ALL,
    MAIN_MATRIX,
    CellMatrix,
    Cells,
    Columns,
    Entries,
    Labels,
    labels_of_values,
)

Node: TypeAlias = h5py.Group | h5py.Dataset

CATEGORIES = "__categories"


class Inflated:
    """A compressed vector. HDF5 unpacks for one thread at a time, and that is most of the work."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._kind, self.chunks = dataset, dataset.dtype, dataset.chunks

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, rows: slice) -> np.ndarray:
        size = self.chunks[0]
        parts = []
        for start in range(rows.start - rows.start % size, rows.stop, size):
            is_plain, chunk = self._dataset.id.read_direct_chunk((start,))
            unpacked_bytes = size * self._kind.itemsize
            parts.append(chunk if is_plain else isal_zlib.decompress(chunk, bufsize=unpacked_bytes))
        return np.frombuffer(b"".join(parts), self._kind)[rows.start % size :][: rows.stop - rows.start]


def cells_in_hdf5(file: h5py.File, name: str) -> Cells:
    """Read the cells of an open file, whose groups show which tool wrote it."""
    if "obs" in file:
        return _anndata(file, name)
    # Before version 3, Cell Ranger wrote a group for each genome.
    groups = [node for node in file.values() if isinstance(node, h5py.Group) and "indptr" in node]
    if len(groups) != 1 or "barcodes" not in groups[0]:
        raise DataError(
            f"{name} is neither an AnnData file nor one matrix from Cell Ranger: it holds "
            f"{listing(file) or 'nothing'}. Save the cells as .h5ad."
        )
    return _cell_ranger(groups[0], name)


def _cell_ranger(group: h5py.Group, name: str) -> Cells:
    paths = {"gene_name": "features/name", "feature_type": "features/feature_type"}
    if "features" not in group:
        paths = {"gene_name": "gene_names"}
    ids = _labels(group["features/id" if "features" in group else "genes"]).texts()
    genes = gene_table(ids, {ours: partial(_labels, group[path]) for ours, path in paths.items()})
    matrix = CellMatrix(genes, _sparse(group, by_cell=True, genes=len(ids)))
    barcodes = group["barcodes"]
    return Cells(name, len(barcodes), lambda: _labels(barcodes).texts(), {}, {MAIN_MATRIX: lambda: matrix})


def _anndata(file: h5py.File, name: str) -> Cells:
    places = {MAIN_MATRIX: ("X", "var")}
    places |= {layer: (f"layers/{layer}", "var") for layer in file.get("layers", ())}
    places["raw.X" if "raw" in places else "raw"] = (
        ("raw.X", "raw.var") if "raw.X" in file else ("raw/X", "raw/var")
    )
    matrices: dict[str, Callable[[], CellMatrix]] = {
        layer: partial(_matrix, file[values], file[genes])
        for layer, (values, genes) in places.items()
        if values in file and _text(file[values].attrs.get("encoding-type", "")) != "null"
    }
    count, index, columns = _frame(file["obs"])
    return Cells(name, count, lambda: index().texts(), columns, matrices, RAW_ALIASES)


def _matrix(node: Node, var: Node) -> CellMatrix:
    count, index, columns = _frame(var)
    genes = gene_table(index().texts(), columns)
    if isinstance(node, h5py.Dataset):
        return CellMatrix(genes, partial(dense_entries, node, count))
    # SeuratDisk may not say how it is compressed, and always does so by cell.
    by_cell = _text(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format", "csr"))).startswith(
        "csr"
    )
    return CellMatrix(genes, _sparse(node, by_cell, count))


def _sparse(group: h5py.Group, by_cell: bool, genes: int) -> Entries:
    data, indices = (
        Inflated(vector) if _is_only_gzip(vector) else vector for vector in (group["data"], group["indices"])
    )
    return partial(sparse_entries, data, indices, group["indptr"], by_cell, genes)


def _is_only_gzip(dataset: h5py.Dataset) -> bool:
    return dataset.compression == "gzip" and dataset.id.get_create_plist().get_nfilters() == 1


def _frame(node: Node) -> tuple[int, Callable[[], Labels], Columns]:
    """The number of rows, the index, and the other columns."""
    if isinstance(node, h5py.Dataset):
        index, *names = node.dtype.names
        return len(node), partial(_field, node, index), {name: partial(_field, node, name) for name in names}
    index = node[_text(node.attrs.get("_index", "_index"))]
    # SeuratDisk states no order for the columns of `raw`, and a single column's name stands without a list.
    listed = map(_text, np.atleast_1d(node.attrs.get("column-order", list(node))))
    names = [name for name in listed if name in node and node[name] != index and name != CATEGORIES]
    rows = index if isinstance(index, h5py.Dataset) else index["codes" if "codes" in index else "values"]
    return len(rows), partial(_labels, index), {name: partial(_labels, node[name]) for name in names}


def _field(records: h5py.Dataset, name: str, rows: slice = ALL) -> Labels:
    """Before anndata 0.7, a frame was an array of records, with its categories in `uns`."""
    categories = records.file.get(f"uns/{name}_categories")
    values = records[name, rows]
    if categories is None or values.dtype.kind != "i":
        return labels_of_values(values)
    return Labels(values, np.atleast_1d(categories[()]))


def _labels(node: Node, rows: slice = ALL) -> Labels:
    if isinstance(node, h5py.Dataset):
        if "categories" in node.attrs:  # anndata 0.7
            return Labels(node[rows], node.file[node.attrs["categories"]][()])
        if (levels := node.parent.get(f"{CATEGORIES}/{node.name.rpartition('/')[2]}")) is not None:
            return _factor(node[()], np.atleast_1d(levels[()]), rows)
        return labels_of_values(node[rows])
    if "codes" in node:
        categories = node["categories"]
        levels = categories if isinstance(categories, h5py.Dataset) else categories["values"]
        return Labels(node["codes"][rows], levels[()])
    return labels_of_values(node["values"][rows], node["mask"][rows] if "mask" in node else False)


def _factor(codes: np.ndarray, levels: np.ndarray, rows: slice) -> Labels:
    """SeuratDisk writes a factor's levels beside it, with no link. Early versions count them from 1."""
    first = int(codes.max(initial=0) == len(levels))
    return Labels((codes[rows].astype(np.int64) - first).clip(-1), levels, is_ordered=True)


def _text(attribute: str | bytes | np.ndarray) -> str:
    text = attribute.item() if isinstance(attribute, np.ndarray) else attribute  # R has only vectors.
    return text.decode() if isinstance(text, bytes) else str(text)

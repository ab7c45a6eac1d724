"""Single cells from an AnnData object, for the Python API. anndata itself is not imported."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from deseq_mc.io.inputs.cells.matrices import RAW_ALIASES, dense_entries, gene_table, sparse_entries
from deseq_mc.model.cells import MAIN_MATRIX, CellMatrix, Cells, Columns, Labels


def cells_in_memory(data: Any) -> Cells:
    """Read the cells of an AnnData, without copying its matrices."""
    places = {MAIN_MATRIX: (data.X, data.var)}
    places |= {name: (values, data.var) for name, values in data.layers.items() if name}
    if data.raw is not None:
        places["raw.X" if "raw" in places else "raw"] = (data.raw.X, data.raw.var)
    matrices: dict[str, Callable[[], CellMatrix]] = {
        name: partial(_matrix, values, var) for name, (values, var) in places.items() if values is not None
    }
    return Cells(
        "the AnnData", len(data.obs), data.obs.index.tolist, _columns(data.obs), matrices, RAW_ALIASES
    )


def _matrix(values: Any, var: pd.DataFrame) -> CellMatrix:
    genes = gene_table(var.index.tolist(), _columns(var))
    if hasattr(values, "to_memory"):  # opened with backed="r"
        values = values.to_memory()
    if not hasattr(values, "indptr"):
        return CellMatrix(genes, partial(dense_entries, values, len(var)))
    parts = values.data, values.indices, values.indptr
    return CellMatrix(genes, partial(sparse_entries, *parts, values.format == "csr", len(var)))


def _columns(frame: pd.DataFrame) -> Columns:
    return {str(name): partial(_labels, values) for name, values in frame.items()}


def _labels(values: pd.Series, rows: slice) -> Labels:
    codes, levels = pd.factorize(values.iloc[rows], sort=True)
    return Labels(codes, levels.to_numpy())

"""Objects in memory to and from the model, for the Python API: pandas frames, and an AnnData.

They get the same checks as a file. anndata itself is not imported.
"""

import base64
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.io.inputs.cells.matrices import RAW_ALIASES, dense_entries, gene_table, sparse_entries
from deseq_mc.io.inputs.gene_sets import table_of_sets
from deseq_mc.io.inputs.lengths import AS_THEY_ARE, read_factors
from deseq_mc.io.inputs.sample_sheet import sheet_of
from deseq_mc.io.options import ReadOptions, read_option_file
from deseq_mc.io.read import DEFAULT_OPTIONS, counts_of, results_of
from deseq_mc.io.stored import COUNTS, METADATA_KEY, Metadata, column_names, from_json, layout_of
from deseq_mc.io.tabular.grid import TypedGrid, arrow_grid
from deseq_mc.model.cells import MAIN_MATRIX, CellMatrix, Cells, Columns, Labels
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.gene_sets import GMT, SetTable
from deseq_mc.model.headings import names_ids, names_samples, text_column_names
from deseq_mc.model.results import Results
from deseq_mc.options import GENE_LIST

NAME = "the data frame"
# pandas keeps `attrs` through arithmetic and editing, so each row's numbers are stored as a hash.
HASHES_KEY = "deseq-mc rows"
REMEDY = "Select rows only, or start again from the raw counts; a sample sheet selects samples."


def frame_of(table: CountTable | Results | pa.Table) -> pd.DataFrame:
    """Turn a table into a frame. Results stay a long table, and matrices are indexed by gene."""
    layout = layout_of(table)
    frame = pa.Table.from_arrays(layout.columns(slice(0, layout.rows)), layout.names).to_pandas()
    if not isinstance(table, Results) and layout.names[0] == "gene":
        frame = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0], name="gene"))
    if layout.metadata:
        frame.attrs[METADATA_KEY] = json.dumps(layout.metadata)
    if isinstance(table, CountTable):
        hashes = _row_hashes(frame.iloc[:, table.genes.num_columns - 1 :])
        frame.attrs[HASHES_KEY] = base64.b64encode(hashes.tobytes()).decode()
    return frame


def counts_from_frame(frame: pd.DataFrame, options: ReadOptions = DEFAULT_OPTIONS) -> CountTable:
    """Read raw counts, with the gene ids as the index or first column, or a frame that a step gave."""
    metadata, columns = _metadata(frame), _with_ids(frame)
    if metadata and metadata["table"] == COUNTS:
        columns, metadata = _as_stored(columns, metadata, frame.attrs.get(HASHES_KEY, ""))
    return counts_of(_grid(columns, metadata), options, whole=False)


def results_from_frame(frame: pd.DataFrame, number_columns: Sequence[str] = ()) -> Results:
    """Read results, with our own columns and `number_columns` as numbers."""
    columns = frame if "gene" in frame.columns else _with_ids(frame)
    return results_of(_grid(columns, _metadata(frame)), number_columns)


def plain_from_frame(frame: pd.DataFrame) -> pa.Table:
    """Turn a frame into a plain table, without asking what its numbers are."""
    return _arrow_table(_with_ids(frame))


def sheet_from_frame(frame: pd.DataFrame) -> SampleSheet:
    """Read a sheet, whose samples are in a column `sample`, the index, or the first column."""
    is_named = any(names_samples(str(column)) for column in frame.columns)
    if not _numbers_rows(frame.index):
        frame = _index_first(frame, "" if is_named else "sample")
    return sheet_of(_grid(frame, None))


def indexed_grid(frame: pd.DataFrame) -> TypedGrid:
    """Return a frame as a grid, with its index first unless that only numbers the rows."""
    return _grid(frame if _numbers_rows(frame.index) else _index_first(frame, ""), None)


def content_of(option: str, reader: str, given: Any) -> Any:
    """Give what an option's file would hold, from its path or from what stands for it in memory."""
    if isinstance(given, str | os.PathLike):
        return read_option_file(reader, given)
    if reader == GENE_LIST:
        return given
    if option == "sets" and isinstance(given, pd.DataFrame | Mapping):
        return sets_from(given)
    from_frame: dict[str, Callable[[pd.DataFrame], Any]] = {
        "lengths": partial(counts_from_frame, options=AS_THEY_ARE),
        "normalization_factors": partial(read_factors, read=counts_from_frame),
        "table": partial(_as_text, index_name="gene_id"),
    }
    if option in from_frame and isinstance(given, pd.DataFrame):
        return from_frame[option](given)
    raise UsageError(f"`{option}` cannot be a {type(given).__name__}. Give the path of its file.")


def sets_from(sets: pd.DataFrame | Mapping[str, Iterable[str]]) -> SetTable:
    """Take gene sets from a frame of genes and terms, or each set's genes by its name."""
    if isinstance(sets, Mapping):
        pairs = [(name, gene) for name, genes in sets.items() for gene in genes]
        return SetTable(_set_columns(pd.DataFrame(pairs, columns=["set", "gene"])), GMT)
    return table_of_sets(_set_columns(sets))


def _set_columns(sets: pd.DataFrame) -> pa.Table:
    if sets.empty:
        raise DataError("The input is empty: `sets` holds no genes.")
    return _as_text(sets, "index")


def _as_text(frame: pd.DataFrame, index_name: str) -> pa.Table:
    columns = frame if _numbers_rows(frame.index) else _index_first(frame, index_name)
    return _arrow_table(columns.convert_dtypes().astype("string").fillna(""))


def _metadata(frame: pd.DataFrame) -> Metadata | None:
    stored = frame.attrs.get(METADATA_KEY)
    return from_json(stored, NAME) if stored else None


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its gene ids as the first column."""
    if frame.shape[1] and _numbers_rows(frame.index):
        first = frame.iloc[:, 0]
        if not is_numeric_dtype(first) or names_ids(str(first.name)):
            return frame
    return _index_first(frame, "gene")


def _numbers_rows(index: pd.Index) -> bool:
    return index.name is None and is_numeric_dtype(index)


def _index_first(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    own = frame.index.name
    if (frame.columns == own).sum() == 1 and frame.index.equals(pd.Index(frame[own])):
        frame = frame.drop(columns=[own])  # after set_index(drop=False)
    return frame.reset_index(names=[level or name for level in frame.index.names], allow_duplicates=True)


def _as_stored(columns: pd.DataFrame, metadata: Metadata, hashes: str) -> tuple[pd.DataFrame, Metadata]:
    """Rows may be selected or sorted, columns reordered, and text changed, but no number."""
    numbers = column_names(metadata)[len(metadata["text_columns"]) :]
    ids, rest = columns.iloc[:, :1], columns.iloc[:, 1:]
    texts = rest.drop(columns=numbers, errors="ignore")
    changed = [name for name in numbers if list(rest.columns).count(name) != 1]
    if changed := changed or [str(name) for name, kind in texts.dtypes.items() if is_numeric_dtype(kind)]:
        raise DataError(f"Columns of {NAME} were removed, renamed or added: {listing(changed)}. {REMEDY}")
    stored = np.frombuffer(base64.b64decode(hashes), np.uint64)
    altered = ~np.isin(_row_hashes(rest[numbers]), stored, kind="sort")
    if altered.any():
        raise DataError(
            f"Numbers in {NAME} were changed after deseq-mc made it, so its raw counts and fit are lost: "
            f"genes {listing(ids.iloc[altered, 0], most=3)}. {REMEDY}"
        )
    metadata = {**metadata, "text_columns": ["gene", *text_column_names([str(name) for name in texts])]}
    return pd.concat([ids, texts, rest[numbers]], axis=1).set_axis(column_names(metadata), axis=1), metadata


def _row_hashes(numbers: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(numbers, index=False).to_numpy()


def _arrow_table(frame: pd.DataFrame) -> pa.Table:
    if not frame.shape[1]:
        raise DataError(f"The input is empty: {NAME} has no columns.")
    columns = [_arrow_column(values) for _, values in frame.items()]
    return pa.Table.from_arrays(columns, [str(name) for name in frame.columns])


def _grid(frame: pd.DataFrame, metadata: Metadata | None) -> TypedGrid:
    return arrow_grid(_arrow_table(frame), NAME, metadata)


def _arrow_column(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    is_number = is_numeric_dtype(values) and not is_bool_dtype(values)
    return pa.array(values if is_number else values.astype("string"), from_pandas=True)


def cells_in_memory(data: Any) -> Cells:
    """Read the cells of an AnnData, without copying its matrices."""
    places = {MAIN_MATRIX: (data.X, data.var)}
    places |= {name: (values, data.var) for name, values in data.layers.items() if name}
    if data.raw is not None:
        places["raw.X" if "raw" in places else "raw"] = (data.raw.X, data.raw.var)
    matrices: dict[str, Callable[[], CellMatrix]] = {
        name: partial(_cell_matrix, values, var)
        for name, (values, var) in places.items()
        if values is not None
    }
    return Cells(
        "the AnnData", len(data.obs), data.obs.index.tolist, _cell_columns(data.obs), matrices, RAW_ALIASES
    )


def _cell_matrix(values: Any, var: pd.DataFrame) -> CellMatrix:
    genes = gene_table(var.index.tolist(), _cell_columns(var))
    if hasattr(values, "to_memory"):  # opened with backed="r"
        values = values.to_memory()
    if not hasattr(values, "indptr"):
        return CellMatrix(genes, partial(dense_entries, values, len(var)))
    parts = values.data, values.indices, values.indptr
    return CellMatrix(genes, partial(sparse_entries, *parts, values.format == "csr", len(var)))


def _cell_columns(frame: pd.DataFrame) -> Columns:
    return {str(name): partial(_labels, values) for name, values in frame.items()}


def _labels(values: pd.Series, rows: slice) -> Labels:
    codes, levels = pd.factorize(values.iloc[rows], sort=True)
    return Labels(codes, levels.to_numpy())

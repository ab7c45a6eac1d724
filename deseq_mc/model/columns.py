"""Move columns between NumPy and Arrow.

`pa.array`, `pa.scalar`, `to_numpy` and `to_pandas_dtype` import pandas, which takes longer than most
steps, so these functions go through the buffers.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Column: TypeAlias = pa.Array | pa.ChunkedArray


def arrow_of(values: np.ndarray) -> pa.Array:
    """Wrap numbers or flags as an Arrow column. A missing number stays NaN."""
    if values.dtype == np.bool_:
        kind, data = pa.bool_(), np.packbits(values, bitorder="little")
    else:
        kind, data = pa.from_numpy_dtype(values.dtype), np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def text_of(texts: Sequence[str]) -> pa.Array:
    """Make an Arrow column of these texts."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def labels_of(codes: np.ndarray, names: Sequence[str]) -> pa.Array:
    """Make the text column `names[codes]`."""
    return text_of(names).take(arrow_of(codes))


def repeated_text(text: str, rows: int) -> pa.Array:
    """Make a column that holds the same text in every row."""
    return labels_of(np.zeros(rows, dtype=np.int8), [text])


def numpy_of(column: Column) -> np.ndarray:
    """View a column of numbers or flags as a read-only array. A null becomes NaN, or False."""
    array = single_chunk(column)
    if pa.types.is_boolean(array.type):
        return numpy_of(array.cast(pa.uint8())) == 1
    kind = np.dtype(f"float{array.type.bit_width}" if pa.types.is_floating(array.type) else str(array.type))
    if len(array) == 0:
        return np.empty(0, kind)
    values = np.frombuffer(array.buffers()[1], kind, len(array), array.offset * kind.itemsize)
    return np.where(numpy_of(array.is_valid()), values, np.nan) if array.null_count else values


def codes_of(column: Column) -> tuple[NDArray[np.int32], list[str]]:
    """Split a text column into codes and names, the names in order of first appearance."""
    encoded = single_chunk(column)
    if not pa.types.is_dictionary(encoded.type):
        encoded = encoded.dictionary_encode(null_encoding="encode")
    return numpy_of(encoded.indices), encoded.dictionary.to_pylist()


def flags_of(column: Column, test: Callable[[str], bool]) -> NDArray[np.bool_]:
    """Mark the rows of a text column that pass a test, which sees each distinct text once."""
    codes, names = codes_of(column)
    return np.array([test(name) for name in names], dtype=bool)[codes]


def places_in(values: Column, known: Column) -> NDArray[np.int64]:
    """Return the first row of `known` that holds each value, or -1 where none does."""
    return np.nan_to_num(numpy_of(pc.index_in(values, single_chunk(known))), nan=-1).astype(np.int64)


def single_chunk(column: Column) -> pa.Array:
    """Return a column as one array, copying it only if it is in pieces."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)

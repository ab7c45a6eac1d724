"""Format a table as delimited text.

Arrow's CSV writer quotes either all text or none, and cannot spell NA and Inf. Its cast and join
kernels, which are what that writer runs, can.
"""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.io.stored import Layout, comment_lines, with_nulls
from deseq_mc.model.columns import Column, numpy_of, single_chunk, text_of
from deseq_mc.parallel import map_in_order

BLOCK_CELLS = 100_000
MISSING = "NA"


def write_text(layout: Layout, file: BinaryIO, delimiter: str) -> None:
    header = _quoted(text_of(layout.names), delimiter).to_pylist()
    file.write((comment_lines(layout.metadata) + delimiter.join(header) + "\n").encode())
    for text in map_in_order(
        lambda rows: _lines(layout.columns(rows), delimiter), layout.slices(BLOCK_CELLS)
    ):
        file.write(text)


def _lines(columns: Sequence[Column], delimiter: str) -> memoryview:
    separator, newline, nothing = text_of([delimiter, "\n", ""])
    fields = [_fields(column, delimiter) for column in columns]
    fields[-1] = _joined(fields[-1], nothing, newline)
    return _content(single_chunk(_joined(*fields, separator)))


def _fields(column: Column, delimiter: str) -> pa.Array:
    """Arrow writes the fewest digits that read back as the same number."""
    fields = single_chunk(with_nulls(column)).cast(pa.string())
    if pa.types.is_floating(column.type):
        return pc.replace_substring(fields, "inf", "Inf") if np.isinf(numpy_of(column)).any() else fields
    return _quoted(fields, delimiter)


def _quoted(texts: pa.Array, delimiter: str) -> pa.Array:
    """Quotes around only those texts that could not be read without."""
    content = bytes(_content(texts))
    if not any(sign in content for sign in (delimiter.encode(), b'"', b"\n", b"\r")):
        return texts
    escaped = pc.replace_substring(texts, '"', '""')
    return pc.replace_substring_regex(escaped, f'(?s)^.*[{delimiter}"\r\n].*$', r'"\0"')


def _joined(*fields_then_separator: pa.Array | pa.Scalar) -> pa.Array:
    options = pc.JoinOptions(null_handling="replace", null_replacement=MISSING)
    return pc.call_function("binary_join_element_wise", fields_then_separator, options)


def _content(texts: pa.Array) -> memoryview:
    """The texts' bytes, end to end, as Arrow holds them."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)
    return memoryview(data or b"")[bounds[texts.offset] : bounds[texts.offset + len(texts)]]

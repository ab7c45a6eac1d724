"""Write a count table, results or a plain table as TSV, CSV or Parquet.

Arrow's CSV writer quotes either all text or none, and cannot spell NA and Inf. Its cast and join
kernels, which are what that writer runs, can.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.errors import UsageError, listing
from deseq_mc.io.stored import Layout, comment_lines, layout_of, with_nulls
from deseq_mc.io.streams import STANDARD_STREAM, FilePath, atomic_output
from deseq_mc.model.columns import Column, numpy_of, single_chunk, text_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.results import Results
from deseq_mc.parallel import map_in_order

DELIMITERS = {"tsv": "\t", "csv": ","}
FORMATS = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}
UNWRITTEN_EXTENSIONS = (".xlsx", ".xls", ".zip", ".zst")
TABLE_SUFFIXES = (".tsv", ".tab", ".txt", ".gz", ".bz2", ".xz", *FORMATS, *UNWRITTEN_EXTENSIONS)

BLOCK_CELLS = 100_000
MISSING = "NA"


def write_table(
    table: CountTable | Results | pa.Table, path: FilePath = STANDARD_STREAM, file_format: str | None = None
) -> None:
    """Write a table in the given format, or else in that of the path's extension."""
    file_format = format_for(path, file_format)
    layout = layout_of(table)
    with atomic_output(path) as file, _compressed(file, os.fspath(path).lower()) as stream:
        if file_format == "parquet":
            _write_parquet(layout, stream)
        else:
            write_text(layout, stream, DELIMITERS[file_format])


def format_for(path: FilePath, file_format: str | None) -> str:
    """Choose the format to write: the given one, or else that of the path's extension."""
    if file_format:
        if file_format not in (*DELIMITERS, "parquet"):
            raise UsageError(f"Unknown format '{file_format}'. Choose {listing((*DELIMITERS, 'parquet'))}.")
        return file_format
    name = os.fspath(path).lower()
    extension = os.path.splitext(name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz"))[1]
    if extension in UNWRITTEN_EXTENSIONS:
        raise UsageError(
            f"Cannot write '{path}' as {extension}. Use .tsv, .csv, .tsv.gz or .parquet; "
            "`deseq-mc export --as xlsx` writes a workbook."
        )
    return FORMATS.get(extension, "tsv")


@contextmanager
def _compressed(file: BinaryIO, name: str) -> Iterator[BinaryIO]:
    if name.endswith(".gz"):
        # No name and no time in the header, so that the same table gives the same bytes.
        stream = import_module("gzip").GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0)
    elif name.endswith((".bz2", ".xz")):
        stream = import_module("bz2" if name.endswith(".bz2") else "lzma").open(file, "wb")
    else:
        yield file
        return
    with stream:
        yield cast(BinaryIO, stream)


def _write_parquet(layout: Layout, file: BinaryIO) -> None:
    from deseq_mc.io.tabular.parquet import write_parquet

    if file.isatty():
        raise UsageError(
            "Parquet is binary and is not written to a terminal. Add -o FILE.parquet, or a pipe."
        )
    write_parquet(layout, file)


def write_text(layout: Layout, file: BinaryIO, delimiter: str) -> None:
    """Write a table as delimited text, below any `#` lines of its description."""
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

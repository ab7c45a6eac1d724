"""Write a count table, results or a plain table as TSV, CSV or Parquet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import BinaryIO, cast

import pyarrow as pa

from deseq_mc.errors import UsageError, listing
from deseq_mc.io.stored import Layout, layout_of
from deseq_mc.io.streams import STANDARD_STREAM, FilePath, atomic_output
from deseq_mc.io.tabular.text_output import write_text
from deseq_mc.model.counts import CountTable
from deseq_mc.model.results import Results

DELIMITERS = {"tsv": "\t", "csv": ","}
FORMATS = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}
UNWRITTEN_EXTENSIONS = (".xlsx", ".xls", ".zip", ".zst")
TABLE_SUFFIXES = (".tsv", ".tab", ".txt", ".gz", ".bz2", ".xz", *FORMATS, *UNWRITTEN_EXTENSIONS)


def write_table(
    table: CountTable | Results | pa.Table, path: FilePath = STANDARD_STREAM, file_format: str | None = None
) -> None:
    """The format is that of the path's extension unless it is given. A `pa.Table` is written plain."""
    file_format = format_for(path, file_format)
    layout = layout_of(table)
    with atomic_output(path) as file, _compressed(file, os.fspath(path).lower()) as stream:
        if file_format == "parquet":
            _write_parquet(layout, stream)
        else:
            write_text(layout, stream, DELIMITERS[file_format])


def format_for(path: FilePath, file_format: str | None) -> str:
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

"""Know a table's format by its content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deseq_mc.errors import DataError
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.delimited import DelimitedGrid
from deseq_mc.io.tabular.dialect import HeaderFinder, header_above_numbers
from deseq_mc.io.tabular.grid import Grid

PARQUET_START = b"PAR1\x15"  # the signature and the first byte of a page header or of the footer
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
HDF5_START, MATRIX_MARKET_START = b"\x89HDF\r\n", b"%%MatrixMarket"


@contextmanager
def open_grid(
    path: FilePath, find_header: HeaderFinder = header_above_numbers, decimal: str | None = None
) -> Iterator[Grid]:
    if os.path.isdir(path) and any(Path(path).glob("*.mtx*")):
        raise _single_cells(f"'{path}'")
    with open_source(path) as source:
        yield grid_of(source, find_header, decimal)


def grid_of(source: Source, find_header: HeaderFinder, decimal: str | None = None) -> Grid:
    if source.head.startswith((HDF5_START, MATRIX_MARKET_START)):
        raise _single_cells(source.name)
    if is_parquet(source):
        from deseq_mc.io.tabular.parquet import parquet_grid

        return parquet_grid(source)
    if source.head.startswith(WORKBOOK_STARTS):
        from deseq_mc.io.tabular.excel import workbook_grid

        return workbook_grid(source, find_header, decimal)
    return DelimitedGrid(source, find_header, decimal)


def _single_cells(source_name: str) -> DataError:
    return DataError(
        f"{source_name} is no table: it has a format of single cells. Sum the cells into samples first, "
        f"as in `deseq-mc pseudobulk FILE --group donor --group cell_type`."
    )


def is_parquet(source: Source) -> bool:
    return source.head.startswith(PARQUET_START)

"""Know a table's format by its content."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deseq_mc.errors import DataError
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.delimited import DelimitedGrid
from deseq_mc.io.tabular.dialect import HeaderFinder, header_above_numbers
from deseq_mc.io.tabular.grid import ANY_OBJECT, Grid, ObjectChoice

PARQUET_START = b"PAR1\x15"  # the signature and the first byte of a page header or of the footer
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
HDF5_START, MATRIX_MARKET_START = b"\x89HDF\r\n", b"%%MatrixMarket"
# A workspace has a line of its own before the encoding, binary or text, and the format's version.
R_START = re.compile(rb"(?:RD[XA][23]\r?\n)?(?:X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n\d{6}\r?\n)")


@contextmanager
def open_grid(
    path: FilePath,
    find_header: HeaderFinder = header_above_numbers,
    decimal: str | None = None,
    choice: ObjectChoice = ANY_OBJECT,
) -> Iterator[Grid]:
    """Open a table in any format."""
    with open_table_source(path) as source:
        yield grid_of(source, find_header, decimal, choice)


@contextmanager
def open_table_source(path: FilePath) -> Iterator[Source]:
    """Open a file that should hold a table, and not a folder of single cells."""
    if os.path.isdir(path) and any(Path(path).glob("*.mtx*")):
        raise _single_cells(f"'{path}'")
    with open_source(path) as source:
        yield source


def grid_of(
    source: Source, find_header: HeaderFinder, decimal: str | None = None, choice: ObjectChoice = ANY_OBJECT
) -> Grid:
    """Read a table in the format that its first bytes show."""
    if is_r_file(source):
        from deseq_mc.io.r.objects import table_grid

        return table_grid(source, choice)
    if source.head.startswith((HDF5_START, MATRIX_MARKET_START)):
        raise _single_cells(source.name)
    if source.head.startswith(PARQUET_START):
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


def is_r_file(source: Source) -> bool:
    """Say whether it is a .rds, .rda or .RData."""
    return bool(R_START.match(source.head))


def is_binary_table(source: Source) -> bool:
    """Say whether it is a Parquet file or a workbook, and so has no lines to read."""
    return source.head.startswith((PARQUET_START, *WORKBOOK_STARTS))

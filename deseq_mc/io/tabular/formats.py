"""Know a table's format by its content."""

from collections.abc import Iterator
from contextlib import contextmanager

from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.delimited import DelimitedGrid
from deseq_mc.io.tabular.dialect import HeaderFinder, header_above_numbers
from deseq_mc.io.tabular.grid import Grid

PARQUET_START = b"PAR1\x15"  # the signature and the first byte of a page header or of the footer
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_grid(
    path: FilePath, find_header: HeaderFinder = header_above_numbers, decimal: str | None = None
) -> Iterator[Grid]:
    with open_source(path) as source:
        yield grid_of(source, find_header, decimal)


def grid_of(source: Source, find_header: HeaderFinder, decimal: str | None = None) -> Grid:
    if is_parquet(source):
        from deseq_mc.io.tabular.parquet import parquet_grid

        return parquet_grid(source)
    if source.head.startswith(WORKBOOK_STARTS):
        from deseq_mc.io.tabular.excel import workbook_as_text

        return DelimitedGrid(workbook_as_text(source), find_header, decimal or ".")
    return DelimitedGrid(source, find_header, decimal)


def is_parquet(source: Source) -> bool:
    return source.head.startswith(PARQUET_START)

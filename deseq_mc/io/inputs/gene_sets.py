"""Read gene sets as a table of text: a GMT, or a table of genes and terms as it stands."""

import io
import os
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.dialect import Row, find_delimiter
from deseq_mc.io.tabular.formats import WORKBOOK_STARTS, grid_of, is_parquet
from deseq_mc.io.tabular.grid import lines_of, text_table
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.columns import arrow_of, numpy_of, text_of
from deseq_mc.model.headings import SET_TABLE_HEADING
from deseq_mc.model.names import made_unique

GMT_NAME = re.compile(r"\.gmt(?:\.txt)?(?:\.(?:gz|bz2|xz|zst))?$", re.IGNORECASE)
GMT_FORM = "A GMT has a set on each line: its name, a description and its genes, parted by tabs."
FORMS = f"A table has a gene and a term on each line. {GMT_FORM}"
HEAD_LINES, TITLE_LINES = 200, 5


def read_gene_sets(path: FilePath) -> pa.Table:
    """A GMT gives the columns `set`, `description` and `gene`."""
    with open_source(path) as source:
        if is_parquet(source) or source.head.startswith(WORKBOOK_STARTS):
            return _table(source)[0]
        content = b"".join(line_blocks(source))
    lines = [line.decode() for line in content.splitlines()]
    head = list(islice((line for line in lines if line.strip() and line[:2] != "##"), HEAD_LINES))
    if GMT_NAME.search(os.fspath(path)) or _looks_like_gmt(head):
        return _gmt(lines, source.name)
    table, numbers = _table(Source(source.name, io.BytesIO(content)))
    delimiter = find_delimiter("\n".join(head))
    for number in numbers.tolist():
        if delimiter not in (line := lines[number - 1]) and '"' not in line:
            raise DataError(f"Line {number} of {source.name} ('{line[:60]}') has one field. {FORMS}")
    return table


def _looks_like_gmt(lines: Sequence[str]) -> bool:
    """A table has a header, or else a few columns in every row."""
    rows = [Row(0, line.split("\t")) for line in lines]
    widths = {row.width for row in rows if row.width > 1}
    if not widths or any(map(_is_header, rows[:TITLE_LINES])):
        return False
    return max(widths) > 4 or (len(widths) > 1 and min(widths) > 2)


def _is_header(row: Row) -> bool:
    cells = [cell.strip(' "') for cell in row.cells[: row.width]]
    headings = sum(bool(SET_TABLE_HEADING.fullmatch(cell)) for cell in cells)
    return len(cells) > 1 and headings > any(re.search(r"\d", cell) for cell in cells)


def _header_if_any(rows: Sequence[Row]) -> int | None:
    """A title is narrower than the rows."""
    found = [place for place, row in enumerate(rows) if _is_header(row)]
    return next((place for place in found if rows[place].width >= rows[-1].width - 1), None)


def _table(source: Source) -> tuple[pa.Table, Integers]:
    """The table, and each row's line."""
    grid = grid_of(source, _header_if_any)
    if len(grid.header) < 2:
        raise DataError(f"Line 1 of {source.name} has one field. {FORMS}")
    names = made_unique(name.strip() or f"column{place}" for place, name in enumerate(grid.header, 1))
    batches = [
        each.stripped() for each in grid.bounded(grid.batches(range(len(names)), []), grid.check_cells)
    ]
    if not len(numbers := lines_of(batches)):
        raise DataError(f"The input is empty: {source.name} holds no sets. {FORMS}")
    return text_table(batches, names), numbers


def _gmt(lines: Sequence[str], source_name: str) -> pa.Table:
    sets: dict[str, tuple[int, str, str]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or (line.startswith("#") and "\t" not in line.rstrip()):
            continue
        name, *rest = line.split("\t", 2)
        place, name = f"Line {number} of {source_name}", _unquoted(name)
        if not name:
            raise DataError(f"{place} has no name for its set. {GMT_FORM}")
        if len(rest) < 2 or not rest[1].strip():
            raise DataError(f"{place} ('{name[:60]}') has no genes. {GMT_FORM}")
        if name in sets and sets[name][2].split() != rest[1].split():
            raise DataError(f"{place} names the set '{name}', as does line {sets[name][0]}. Rename one.")
        sets[name] = number, _unquoted(rest[0]), rest[1]
    if not sets:
        raise DataError(f"The input is empty: {source_name} holds no sets. {GMT_FORM}")
    _, descriptions, genes = zip(*sets.values(), strict=True)
    lists = pc.split_pattern(text_of(genes), "\t")
    of_rows = arrow_of(np.repeat(np.arange(len(sets), dtype=np.int32), np.diff(numpy_of(lists.offsets))))
    columns = {
        "set": pa.DictionaryArray.from_arrays(of_rows, text_of(list(sets))),
        "description": pa.DictionaryArray.from_arrays(of_rows, text_of(descriptions)),
        "gene": pc.utf8_trim(lists.flatten(), ' "\xa0'),
    }
    return pa.table(columns)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell

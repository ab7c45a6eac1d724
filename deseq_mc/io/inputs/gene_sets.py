"""Read gene sets as a table of text: a GMT, a tool's file, or any table of genes and terms.

A tool's file is known by its marks, which `model/gene_sets.py` lists.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.io.streams import PACKED_ENDING, FilePath, Source, open_source
from deseq_mc.io.tabular.dialect import (
    QUOTED_CELL,
    Row,
    find_delimiter,
    full_rows,
    split_rows,
    without_quoted_tabs,
)
from deseq_mc.io.tabular.formats import grid_of, is_binary_table
from deseq_mc.io.tabular.limits import check_limit
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.columns import arrow_of, numpy_of, text_of
from deseq_mc.model.gene_sets import FORMATS, GMT, TABLE, SetFormat, SetTable
from deseq_mc.model.headings import SET_TABLE_HEADING, SURE_SET_TABLE_HEADING
from deseq_mc.model.names import made_unique

GMT_NAME = re.compile(rf"\.gmt(?:\.txt)?{PACKED_ENDING}$", re.IGNORECASE)
GMT_MARK = re.compile(r"https?://.*|na|", re.IGNORECASE)  # what MSigDB and Enrichr give as a description
GENE_WEIGHT = r",-?\d*\.?\d+(?:[eE][-+]?\d+)?$"  # as in Enrichr's `TP53,1.0`
GMT_FORM = "A GMT has a set on each line: its name, a description and its genes, parted by tabs."
FORMS = f"A table has a gene and a term on each line. {GMT_FORM}"
HEAD_LINES, TITLE_LINES = 200, 5

MOST_ROWS = 10_000_000
ONE_ORGANISM = "Keep only your organism's rows; for NCBI's human genes, `zgrep '^9606\\s' gene2go.gz`."
MARKED_WITHIN = 20  # lines
NO_ROW = r'^"?[#!]|^[\s"]*$'  # a comment, or a blank line


def read_gene_sets(path: FilePath) -> SetTable:
    """Read a file of gene sets. A GMT gives the columns `set`, `description` and `gene`."""
    return _read(path)._replace(file=os.path.basename(path))


def _read(path: FilePath) -> SetTable:
    with open_source(path) as source:
        if is_binary_table(source):
            return table_of_sets(_table(source)[0])
        blocks = line_blocks(source)
        first = next(blocks, b"")
        head, blocks = _head(first), chain([first], blocks)
        is_named_gmt, delimiter = GMT_NAME.search(os.fspath(path)), find_delimiter("\n".join(head))
        if not is_named_gmt and (mark := find_mark(head)):
            return read_tool_file(blocks, mark, source.name)
        if not is_named_gmt and (mark := find_mark(_with_tabs("\n".join(head), delimiter))):
            # The tool's file has been through R or a spreadsheet.
            blocks = ("\n".join([*_with_tabs(block.decode(), delimiter), ""]).encode() for block in blocks)
            return read_tool_file(blocks, mark, source.name)
        content = b"".join(blocks)
    lines = [line.decode() for line in content.splitlines()]
    if is_named_gmt or _looks_like_gmt(head):
        return SetTable(_gmt(lines, source.name), GMT)
    table, numbers = _table(Source(source.name, io.BytesIO(content)))
    for number in numbers.tolist():
        if delimiter not in (line := lines[number - 1]) and '"' not in line:
            raise DataError(f"Line {number} of {source.name} ('{line[:60]}') has one field. {FORMS}")
    return table_of_sets(table)


def _head(block: bytes) -> list[str]:
    lines = (
        line for line in block.splitlines() if line.strip() and not line.startswith((b"##", b"!", b'"!'))
    )
    return [line.decode() for line in islice(lines, HEAD_LINES)]


def _with_tabs(text: str, delimiter: str) -> Iterator[str]:
    """Rewrite delimited text as the tools write theirs, with no tab or line end inside a cell."""
    for row in split_rows(text, delimiter):
        yield "\t".join(cell.replace("\t", " ") for cell in row.cells).replace("\n", " ")


def _looks_like_gmt(lines: Sequence[str]) -> bool:
    """A table has a header, or else a few columns in every row."""
    mended = list(map(without_quoted_tabs, lines))
    # A tab in a table's cell is rare, whereas R may quote all the genes of each set as one cell.
    lines = mended if 2 * len(set(mended) - set(lines)) < len(lines) else lines
    rows = [row for line in lines if (row := Row(0, line.split("\t"))).width > 1]
    widths = {row.width for row in rows}
    if not rows or (min(widths) > 2 and all(GMT_MARK.fullmatch(row.cells[1].strip()) for row in rows)):
        return bool(rows)
    for row in filter(_may_be_header, rows[:TITLE_LINES]):
        cells = [cell for cell in _cells(row) if cell != "SET"]  # That is a gene.
        if any(map(SURE_SET_TABLE_HEADING.fullmatch, cells)) or 2 * _headings(cells) >= len(cells):
            return False
    return max(widths) > 4 or (len(widths) > 1 and min(widths) > 2)


def _cells(row: Row) -> list[str]:
    return [cell.strip(' "') for cell in row.cells[: row.width]]


def _headings(cells: Iterable[str]) -> int:
    return sum(bool(SET_TABLE_HEADING.fullmatch(cell)) for cell in cells)


def _may_be_header(row: Row) -> bool:
    cells = _cells(row)
    return len(cells) > 1 and _headings(cells) > any(re.search(r"\d", cell) for cell in cells)


def _header_if_any(rows: Sequence[Row]) -> int | None:
    """A header is the first full row, or has only a few titles above it, and no row repeats a part of it."""
    full = full_rows(rows)
    first = next((place for place in full if not rows[place].is_comment), 0)
    for place in full:
        header = _cells(rows[place])
        is_placed = place <= first or (place < first + TITLE_LINES and _headings(header) > 1)
        if is_placed and _may_be_header(rows[place]):
            others = (cells for cells in map(_cells, rows) if cells != header)
            if not any(a and a == b for cells in others for a, b in zip(header, cells, strict=False)):
                return place
    return None


def _table(source: Source) -> tuple[pa.Table, Integers]:
    """The table, and each row's line."""
    grid = grid_of(source, _header_if_any)
    if len(grid.header) < 2:
        raise DataError(f"Line 1 of {source.name} has one field. {FORMS}")
    table, numbers = grid.as_text(grid.check_cells)
    if not len(numbers):
        raise DataError(f"The input is empty: {source.name} holds no sets. {FORMS}")
    return table, numbers


def _gmt(lines: Sequence[str], source_name: str) -> pa.Table:
    sets: dict[str, tuple[int, str, str]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or (line.startswith("#") and "\t" not in line.rstrip()):
            continue
        name, *rest = _gmt_fields(line)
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
        "gene": _unweighted(pc.utf8_trim(lists.flatten(), ' "\xa0')),
    }
    return pa.table(columns)


def _gmt_fields(line: str) -> list[str]:
    """Split a line into the name, the description and all the genes. A quoted description may hold tabs."""
    name, *rest = line.split("\t", 1)
    if rest and (quoted := QUOTED_CELL.match(rest[0])) and rest[0].startswith("\t", quoted.end()):
        return [name, quoted[0], rest[0][quoted.end() + 1 :]]
    return line.split("\t", 2)


def _unweighted(genes: pa.Array) -> pa.Array:
    has_weights = numpy_of(pc.match_substring_regex(genes[:HEAD_LINES], GENE_WEIGHT)).any()
    return pc.replace_substring_regex(genes, GENE_WEIGHT, "") if has_weights else genes


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


class Mark(NamedTuple):
    """A format, as one file shows it."""

    format: SetFormat
    columns: list[str]
    fewest_fields: int  # of a whole row. The tools leave out empty fields at the end.
    header: str = ""  # the line, if it names the columns


def find_mark(lines: Iterable[str]) -> Mark | None:
    """Return the first format whose mark is on one of the first lines."""
    lines = [line for line in lines if "\t" in line][:MARKED_WITHIN]
    for each in FORMATS:
        for match in filter(None, (re.match(each.mark, line) for line in lines)):
            if each.columns:
                return Mark(each, list(each.columns), max(match[0].count("\t"), 2))
            names = [name.strip(' "') for name in match.string.lstrip("#").rstrip().split("\t")]
            return Mark(each, made_unique(names), max(len(names) - 1, 2), match.string)
    return None


def table_of_sets(table: pa.Table) -> SetTable:
    """Name the format of a table that came from a workbook, a data frame or the like."""
    rows = zip(*(column[:MARKED_WITHIN].to_pylist() for column in table.columns), strict=True)
    if not (mark := find_mark("\t".join(row) for row in [table.column_names, *rows])):
        return SetTable(table, TABLE)
    names = mark.columns[: table.num_columns]
    return SetTable(table.select(range(len(names))).rename_columns(names), mark.format)


def read_tool_file(blocks: Iterable[bytes], mark: Mark, source_name: str) -> SetTable:
    """Read fields between tabs. These tools quote nothing, so a `"` opens no cell."""
    read = {name: place for place, name in enumerate(mark.columns) if name not in mark.format.unread}
    parts, rows = [], 0
    for fields in _rows(blocks, mark, source_name):
        check_limit(source_name, rows := rows + len(fields), MOST_ROWS, "rows of gene sets", ONE_ORGANISM)
        offsets, cells = numpy_of(fields.offsets), pa.concat_arrays([fields.values, text_of([""])])
        places = (offsets[:-1] + place for place in read.values())
        columns = (cells.take(arrow_of(np.where(at < offsets[1:], at, len(cells) - 1))) for at in places)
        parts.append(pa.table([pc.utf8_trim(column, ' "\xa0') for column in columns], list(read)))
    if not rows:
        raise DataError(
            f"The input is empty: {source_name} has the header of {mark.format.name}, and no rows."
        )
    return SetTable(pa.concat_tables(parts), mark.format)


def _rows(blocks: Iterable[bytes], mark: Mark, source_name: str) -> Iterator[pa.ListArray]:
    """Yield each block's rows, as lists of fields, without comments, headers and any titles above."""
    first_line, has_begun = 1, False
    for block in blocks:
        text = block.decode().replace("\r\n", "\n").replace("\r", "\n")
        lines = pc.split_pattern(text_of([_without_spare_tabs(text, mark)]), "\n").flatten()
        fields = pc.split_pattern(lines, "\t")
        is_row = ~numpy_of(pc.match_substring_regex(lines, NO_ROW))
        if mark.header:
            is_row &= ~numpy_of(pc.starts_with(lines, mark.header))
        is_whole = np.diff(numpy_of(fields.offsets)) >= mark.fewest_fields
        is_row &= has_begun | np.logical_or.accumulate(is_row & is_whole)
        for place in np.flatnonzero(is_row & ~is_whole)[:1]:
            raise DataError(
                f"Line {first_line + place} of {source_name} ('{lines[place].as_py()[:60]}') has too few "
                f"fields for a row of {mark.format.name}. The file may be cut short; fetch or make it again."
            )
        if is_row.any():
            yield fields.filter(arrow_of(is_row))
        first_line, has_begun = first_line + len(lines) - 1, has_begun or bool(is_row.any())


def _without_spare_tabs(text: str, mark: Mark) -> str:
    """Mend the rows that have too many fields because a spreadsheet has quoted a cell with a tab in it."""
    if '"' not in text:
        return text
    width = len(mark.columns)
    lines = text.split("\n")
    return "\n".join(without_quoted_tabs(line) if line.count("\t") >= width else line for line in lines)

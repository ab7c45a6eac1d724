"""Know a tool's file of gene sets by its marks, and read it. `model/set_formats.py` lists the formats."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.errors import DataError
from deseq_mc.io.tabular.limits import check_limit
from deseq_mc.model.columns import arrow_of, numpy_of, text_of
from deseq_mc.model.names import made_unique
from deseq_mc.model.set_formats import FORMATS, TABLE, SetFormat, SetTable

MOST_ROWS = 10_000_000
ONE_ORGANISM = "Keep only your organism's rows; for NCBI's human genes, `zgrep '^9606\\s' gene2go.gz`."
MARKED_WITHIN = 20  # lines
NO_ROW = r'^"?[#!]|^[\s"]*$'  # a comment, or a blank line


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
        lines = pc.split_pattern(text_of([text]), "\n").flatten()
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

"""Read a sample sheet. Every value stays text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from deseq_mc.errors import DataError, listing
from deseq_mc.io.streams import FilePath
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.dialect import Row, full_rows, most_common
from deseq_mc.io.tabular.formats import open_grid
from deseq_mc.io.tabular.grid import Grid
from deseq_mc.model.design.sheet import SheetRows
from deseq_mc.model.headings import counts_off, names_ids, names_samples, plain_name


def read_sheet(path: FilePath) -> SheetRows:
    """Read a sample sheet from a file in any format."""
    with open_grid(path, named_header) as grid:
        return sheet_of(grid)


def sheet_of(grid: Grid) -> SheetRows:
    """Read a grid as a sample sheet.

    Until the counts show otherwise, the samples are in a column such as `sample`, or else in the first.
    """
    header, rows = [_tidy(name) for name in grid.header], _rows(grid)
    columns = [tuple(_tidy(row.cells[column]) for row in rows) for column in range(len(header))]
    _refuse_missing_header(grid, header, columns)
    filled = _filled_columns(header, columns)
    names = {column: header[column].removeprefix("#") or f"column{column + 1}" for column in filled}
    if repeated := [name for name, times in Counter(names.values()).items() if times > 1]:
        raise DataError(
            f"The sample sheet {grid.name} has two columns named {listing(repeated)}. Rename one."
        )
    first = min(
        (c for c in filled if names_samples(header[c])), key=lambda c: len(header[c]), default=filled[0]
    )
    variables = {names[column]: columns[column] for column in filled if column != first}
    places = tuple(f"{grid.unit} {row.line}" for row in rows)
    return SheetRows(
        columns[first], variables, names[first], grid.name, places, level_orders=dict(grid.level_orders)
    )


def named_header(rows: Sequence[Row]) -> int:
    """Find a sheet's header: the first row with a usual heading, or else the first full row."""
    usual = most_common(row.width for row in rows)
    for position, row in enumerate(rows[:-1]):
        # One cell is a title, unless it is R's header for a sheet of one variable.
        is_title = row.width < usual - 1 or (
            row.width == 1 < usual and plain_name(row.cells[0]) != "condition"
        )
        is_sample = position and rows[position - 1].width >= max(usual, 2) and not names_samples(row.cells[0])
        if any(map(_is_usual_heading, row.cells)) and not is_title and not is_sample:
            return position
    first = next((place for place in full_rows(rows) if not rows[place].is_comment), 0)
    if first and usual == 2 and len(rows[first - 1].cells) == 1:
        is_level = rows[first].cells[1] in (row.cells[-1] for row in rows[first + 1 :])
        return first - 1 if is_level else first
    return first


def _rows(grid: Grid) -> list[Row]:
    rows = list(islice(grid.rows(), limits.MOST_SAMPLES + 1))
    limits.check_limit(grid.name, len(rows), limits.MOST_SAMPLES, "samples", "Is this the sample sheet?")
    if not rows:
        raise DataError(
            f"The sample sheet {grid.name} lists no samples. It needs a header, then a row a sample."
        )
    return rows


def _tidy(cell: str) -> str:
    return cell.strip().strip("\u200b\ufeff")


def _filled_columns(header: list[str], columns: list[tuple[str, ...]]) -> list[int]:
    """Without blank ones, and without the row numbers that R and pandas add."""
    filled = [column for column, name in enumerate(header) if name or any(columns[column])]
    values = columns[filled[0]]
    names_follow = len(filled) > 2 and any(
        names_samples(header[column]) or len(set(columns[column])) == len(values) for column in filled[1:]
    )
    is_numbered = not header[filled[0]] and counts_off(values)
    return filled[1:] if is_numbered and names_follow else filled


def _refuse_missing_header(grid: Grid, header: list[str], columns: list[tuple[str, ...]]) -> None:
    """Otherwise the first sample would be left out, as if on purpose."""
    if any(map(_is_usual_heading, header)):
        return
    repeats_below = any(name and name in values for name, values in zip(header, columns, strict=True))
    if repeats_below or (re.search(r"\d", header[0]) and not names_ids(header[0])):
        raise DataError(
            f"The sample sheet {grid.name} seems to have no header: it starts with "
            f"{listing(header, most=4)}. "
            "Add a first line that names the columns, such as 'sample' and 'condition'."
        )


def _is_usual_heading(name: str) -> bool:
    return names_samples(name) or plain_name(name) == "condition"

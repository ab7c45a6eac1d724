"""Find the delimiter and the header in the first lines of a text table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from deseq_mc.io.tabular.limits import LONGEST_LINE
from deseq_mc.model.numbers import is_number

SPACES = " "
SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
QUOTED_CELL = re.compile(r'(?<![^\t;,\r\n])"[^"\r\n]*(?:""[^"\r\n]*)*"(?![^\t;,\r\n])')
COMMENT_STARTS = ("#", "!", "sep=", "```")  # also GEO's, Excel's, and the fence of a table from a README

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Row:
    """The cells of one row, and the line on which it starts."""

    line: int
    cells: list[str]
    lines: int = 1  # more where a quoted cell holds line ends

    @property
    def width(self) -> int:
        """The number of cells, up to the last one that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    @cached_property
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def is_comment(self) -> bool:
        """Whether the row starts as a comment does."""
        return bool(self.cells) and self.cells[0].startswith(COMMENT_STARTS)

    @property
    def is_remark(self) -> bool:
        """Whether it is a comment among the rows. `#7` with counts beside it is a gene."""
        return self.is_comment and self.width == 1

    @property
    def has_numbers(self) -> bool:
        """Whether any cell after the first is a number, or NA."""
        return any(cell == "NA" or is_number(cell) for cell in self.cells[1:])


# Given the first rows that are not blank, the position of the header among them; None if there is none.
HeaderFinder = Callable[[Sequence[Row]], int | None]


def split_rows(text: str, delimiter: str, first_line: int = 1, exact: bool = False) -> Iterator[Row]:
    """Split text into rows of cells.

    Unless `exact`, a quoted cell may follow a space, as in `a, "b"`, and have R's escapes.
    """
    if not exact and '\\"' in text:
        text = _with_doubled_quotes(text, delimiter)
    lines = io.StringIO(text, newline="")
    if delimiter == SPACES:
        for number, line in enumerate(lines, first_line):
            yield Row(
                number, [bare or quoted.replace('""', '"') for quoted, bare in SPACED_CELL.findall(line)]
            )
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=not exact and f'{delimiter} "' in text)
    done = 0
    for cells in reader:
        yield Row(first_line + done, cells, reader.line_num - done)
        done = reader.line_num


def _with_doubled_quotes(text: str, delimiter: str) -> str:
    """R's write.table puts a backslash before a quote. Elsewhere, a backslash may end a quoted cell."""
    end = rf"(?:[{delimiter}\r\n]|$)"
    escape = re.compile(r'\\"' if delimiter == SPACES else rf'\\"(?="{end}|(?!"|{end}))')
    return re.sub(r'(?<![^\r\n])"[^\r\n]*', lambda line: escape.sub('""', line[0]), text)


def without_quoted_tabs(text: str) -> str:
    """Turn the tabs inside quoted cells into spaces, whichever sign parts the cells."""
    return QUOTED_CELL.sub(lambda cell: cell[0].replace("\t", " "), text) if '"' in text else text


def find_delimiter(text: str) -> str:
    """Find the delimiter: a tab if that splits the lines, or else the sign that splits them most evenly.

    Where none does, it is spaces.
    """
    text, evenness = without_quoted_tabs(text), {}
    for delimiter in "\t;,":
        rows = [row for row in split_rows(text, delimiter) if row.filled]
        widths = [len(row.cells) for row in rows if not row.is_comment] or [len(row.cells) for row in rows]
        if widths and (usual := most_common(widths)) > 1:
            evenness[delimiter] = (delimiter == "\t", widths.count(usual) + widths.count(usual - 1) / 2)
    return max(evenness, key=evenness.__getitem__, default=SPACES)


def header_above_numbers(rows: Sequence[Row]) -> int | None:
    """Find the header of a table of numbers.

    It is the first row that is about as full as the data, unless a fuller one follows before the data.
    """
    usual = most_common(row.filled for row in rows if row.has_numbers or row is rows[-1])
    full = [i for i, row in enumerate(rows) if row.filled >= max(usual - 1, (usual + 1) // 2)]
    first = next((i for i in full if not rows[i].is_comment), full[0])
    if first and rows[first].has_numbers and not (above := rows[first - 1]).has_numbers:
        # A header may start with `#`, and htseq-count names only the samples.
        is_flush_right = above.width == rows[first].width and all(above.cells[: above.width][-above.filled :])
        if first - 1 in full or is_flush_right:
            return first - 1
    header = first
    for i in range(first + 1, len(rows)):
        if rows[i].has_numbers:
            return header
        if rows[i].filled > rows[header].filled and not rows[i].is_comment:
            header = i
    return first


def full_rows(rows: Sequence[Row]) -> list[int]:
    """Return the places of the rows that are wide enough for a header. R's lacks its first cell."""
    usual = most_common(row.width for row in rows)
    return [place for place, row in enumerate(rows) if row.width >= max(usual - 1, 2)]


def most_common(widths: Iterable[int]) -> int:
    """Return the commonest width. Of equally common ones it is the greater, since titles are narrow."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))

"""A table in delimited text.

Arrow parses each block of lines. A block that it rejects, or in which rows and lines differ, is read
again row by row, which either tidies it or finds the place to name in the message.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
from pyarrow import csv

from deseq_mc.errors import DataError
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.dialect import HeaderFinder, Row, split_rows
from deseq_mc.io.tabular.grid import Batch, Grid, stacked_numbers
from deseq_mc.io.tabular.opening import offset_of_line, read_opening
from deseq_mc.io.tabular.text_input import count_lines, line_blocks
from deseq_mc.model.columns import text_of
from deseq_mc.model.numbers import MISSING, decimal_mark, parse_number
from deseq_mc.parallel import map_in_order


@dataclass(frozen=True)
class Block:
    """Whole lines of a file, and where they stand in it."""

    text: bytes
    first_line: int
    lines: int


class DelimitedGrid(Grid):
    """The grid of a TSV, a CSV or other delimited text."""

    unit = "line"

    def __init__(
        self,
        source: Source,
        find_header: HeaderFinder,
        decimal: str | None = None,
        mixes_styles: bool = False,
    ) -> None:
        """With `mixes_styles`, 1234 and 1.234 may be one number in two spellings."""
        self.name, self._source, self._mixes_styles = source.name, source, mixes_styles
        self._later_blocks = line_blocks(source)
        self._first_block = next(self._later_blocks, b"")
        self._opening = opening = read_opening(self._first_block, find_header, self.name)
        self._delimiter, self._fields = opening.delimiter, opening.fields
        self._decimal = "." if opening.metadata else decimal
        self.header, self.metadata = opening.header, opening.metadata
        self.declared_rows, self.declared_texts = opening.declared_rows, opening.declared_texts
        self.preamble = opening.preamble
        self.preview = [self._fitted(row).cells for row in opening.rows]

    def row_counts(self) -> Iterator[int]:
        """Count the lines below the header, chunk by chunk."""
        return chain([1 - self._opening.body_line], self._source.line_counts())

    def batches(
        self, texts: Sequence[int], numbers: Sequence[int], guess_style: bool = False
    ) -> Iterator[Batch]:
        """Parse the columns at these positions, a block of lines at a time."""

        def parsed(block: Block) -> Batch | Block:
            batch = self._parse_with_arrow(block, texts, numbers)
            return block if batch is None or (guess_style and self._may_be_thousands(batch)) else batch

        # Untidy blocks are read here, in order, since the first one settles the decimal mark.
        for done in map_in_order(parsed, self._blocks()):
            yield done if isinstance(done, Batch) else self._parse_by_row(done, texts, numbers)

    def rows(self) -> Iterator[Row]:
        """Yield every row as text, with as many cells as the header has."""
        return (self._fitted(row) for block in self._blocks() for row in self._tidy_rows(block))

    def _blocks(self) -> Iterator[Block]:
        line, blank_lines = self._opening.body_line, 0
        first = self._first_block[offset_of_line(self._first_block, line) :]
        self.ends_inside_row = not self._first_block.endswith((b"\n", b"\r"))
        for text in filter(None, chain([first], self._later_blocks)):
            self.ends_inside_row = not text.endswith((b"\n", b"\r"))
            lines = count_lines(text) + self.ends_inside_row
            if text.lstrip(b" \r\n" + self._delimiter.encode()):
                yield Block(text, line, lines)
            else:
                blank_lines += lines
                limits.check_limit(self.name, blank_lines, limits.MOST_GENES, "empty rows")
            line += lines

    def _parse_with_arrow(self, block: Block, texts: Sequence[int], numbers: Sequence[int]) -> Batch | None:
        if b"\\" in block.text and b'\\"' in block.text and not self._opening.is_own:
            return None
        names = [str(column) for column in range(self._fields)]
        try:
            table = csv.read_csv(
                pa.BufferReader(block.text),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block.text) + 1),
                csv.ParseOptions(delimiter=self._delimiter),
                self._conversion(texts, numbers),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != block.lines:
            return None
        (rows,) = table.combine_chunks().to_batches()
        values = stacked_numbers(rows.select(range(len(texts), len(texts) + len(numbers))))
        empty_row = self._delimiter.encode() * (self._fields - 1)
        if (not numbers or np.isnan(values[0]).any()) and empty_row in block.text:
            return None
        lines = np.arange(block.first_line, block.first_line + block.lines)
        return Batch([rows.column(i) for i in range(len(texts))], values, lines)

    def _conversion(self, texts: Sequence[int], numbers: Sequence[int]) -> csv.ConvertOptions:
        unnamed = range(len(self.header), self._fields)  # after trailing separators, so they must be empty
        kinds = ((texts, pa.string()), (numbers, pa.float64()), (unnamed, pa.null()))
        types = {str(column): kind for columns, kind in kinds for column in columns}
        return csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=MISSING,
            decimal_point=self._decimal or ".",
        )

    def _may_be_thousands(self, batch: Batch) -> bool:
        values = batch.numbers
        is_open = not self._decimal and (self._mixes_styles or values.max(initial=0) < 1000)
        return bool(is_open and (values != np.rint(values)).any())

    def _tidy_rows(self, block: Block) -> Iterator[Row]:
        is_own = self._opening.is_own
        for row in split_rows(block.text.decode(), self._delimiter, block.first_line, exact=is_own):
            is_long = row.width > len(self.header)
            if is_long and (row.has_numbers or not row.is_comment):
                raise self._row_error(row, f"has {row.width} fields, and the header names {len(self.header)}")
            if row.lines > 1 and not is_own and self._swallows_rows(row):
                raise self._row_error(row, "opens a quotation mark that it does not close")
            if row.width and not row.is_remark and not is_long:
                yield row

    def _swallows_rows(self, row: Row) -> bool:
        """Whether the lines that a quoted cell spans hold a whole row's delimiters."""
        swallowed = sum(cell.count(self._delimiter) for cell in row.cells if "\n" in cell or "\r" in cell)
        return swallowed >= len(self.header) - 1

    def _parse_by_row(self, block: Block, texts: Sequence[int], numbers: Sequence[int]) -> Batch:
        # By hand, people leave out the separators before empty text at the end of a row.
        needed = len(self.header) if self._opening.is_own else max(numbers, default=0) + 1
        rows = []
        for row in self._tidy_rows(block):
            if len(row.cells) < needed:
                raise self._row_error(
                    row, f"is cut short: it ends before column '{self.header[len(row.cells)]}'"
                )
            rows.append(self._fitted(row))
        decimal = self._decimal or self._settle_decimal(rows, numbers)
        values = [[self._number(row, column, decimal, texts) for row in rows] for column in numbers]
        return Batch(
            [text_of([row.cells[column] for row in rows]) for column in texts],
            np.array(values, dtype=float).reshape(len(numbers), len(rows)),
            np.array([row.line for row in rows], dtype=np.int64),
        )

    def _fitted(self, row: Row) -> Row:
        spare = len(self.header) - len(row.cells)
        return Row(row.line, (row.cells + [""] * spare)[: len(self.header)]) if spare else row

    def _number(self, row: Row, column: int, decimal: str, texts: Sequence[int]) -> float:
        value = parse_number(row.cells[column], decimal)
        if value is None:
            raise self.not_a_number(row.cells[column], row.cells[texts[0] if texts else 0], column, row.line)
        return value

    def _settle_decimal(self, rows: list[Row], numbers: Sequence[int]) -> str:
        cells = [[row.cells[column] for column in numbers] for row in rows]
        mark, example = decimal_mark(cells, "," if self._delimiter == ";" else ".", self._mixes_styles)
        if mark is None and self._delimiter == "," and "," in example:
            mark = "."  # A spreadsheet that separates by commas has a decimal point.
        if mark is None:
            line = next((row for row in rows if example in "".join(row.cells)), rows[0]).line
            raise DataError(
                f"'{example}' on line {line} of {self.name} may have decimals or thousands. "
                "Say which mark is the decimal one: --decimal point or --decimal comma."
            )
        self._decimal = mark if example else None
        return mark

    def _row_error(self, row: Row, fault: str) -> DataError:
        return DataError(
            f"Line {row.line} of {self.name} ('{row.cells[0][:60]}') {fault}. "
            "Correct that line, or make the file again if it is incomplete."
        )

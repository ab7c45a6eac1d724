"""Rows and columns from any format, before anything is known about what they mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from deseq_mc.errors import DataError
from deseq_mc.io.stored import Metadata
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.dialect import Row
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.names import made_unique
from deseq_mc.model.numbers import parse_number

PREVIEW_ROWS = 60
CELLS_BEFORE_COUNTING = 8_000_000


@dataclass(frozen=True)
class Batch:
    """Some rows of the columns that were asked for."""

    texts: list[pa.Array]
    numbers: NDArray[np.float64]  # columns × rows; NaN for a missing one
    lines: NDArray[np.int64]  # where each row is in the file

    def stripped(self) -> "Batch":
        """Remove stray spaces around the texts, and store their accents in one way."""
        texts = [pc.utf8_normalize(pc.utf8_trim_whitespace(column), "NFC") for column in self.texts]
        return replace(self, texts=texts)


class ObjectChoice(NamedTuple):
    """What --object says about a table that is read from a file of R."""

    names: Sequence[str] = ()  # one of which may be meant for the counts
    with_counts: bool = False  # whether the counts come from the same file


ANY_OBJECT = ObjectChoice()


class Grid(ABC):
    """A table's header and first rows, and a way to read its columns in batches."""

    name: str  # of the source, as messages give it
    header: list[str]
    preview: list[list[str]]  # the first rows, as text
    metadata: Metadata | None = None  # of a table that deseq-mc wrote
    preamble: Sequence[str] = ()  # the first cell of each line above the header
    unit = "row"  # what `Batch.lines` counts
    declared_texts = 1  # the leading columns that the format says are no samples
    declared_rows: int | None = None
    level_orders: Mapping[str, tuple[str, ...]] = {}  # by column, where the format states them
    object_name: str | None = None  # in a file of R
    ends_inside_row = False  # known once the batches are read

    @abstractmethod
    def batches(
        self, texts: Sequence[int], numbers: Sequence[int], guess_style: bool = False
    ) -> Iterator[Batch]:
        """Yield the columns at these positions. With `guess_style`, 1.234 may turn out to be 1234."""

    @abstractmethod
    def row_counts(self) -> Iterator[int]:
        """Yield numbers that add up to the rows, as far as those can be counted without holding them."""

    def bounded(self, batches: Iterator[Batch], check_rows: Callable[[int], None]) -> Iterator[Batch]:
        """Check the rows so far. Once a table proves large, count all its rows before holding any more."""
        rows, counted = 0, False
        for batch in batches:
            rows += len(batch.lines)
            check_rows(rows)
            if not counted and rows * len(self.header) > CELLS_BEFORE_COUNTING:
                counted = True
                for total in accumulate(self.row_counts()):
                    check_rows(total)
            yield batch

    def check_genes(self, genes: int) -> None:
        """Refuse this number of genes if it, or the number of their cells, is past the limit."""
        limits.check_limit(self.name, genes, limits.MOST_GENES, "genes")
        self.check_cells(genes)

    def check_cells(self, rows: int) -> None:
        """Refuse this number of rows if their cells are past the limit."""
        limits.check_limit(self.name, rows * (len(self.header) - 1), limits.MOST_CELLS, "cells")

    def rows(self) -> Iterator[Row]:
        """Yield every row as text, which suits a small table."""
        for batch in self.batches(range(len(self.header)), []):
            columns = (column.to_pylist() for column in batch.texts)
            for line, *cells in zip(batch.lines.tolist(), *columns, strict=True):
                yield Row(line, cells)

    def as_text(self, check_rows: Callable[[int], None]) -> tuple[pa.Table, NDArray[np.int64]]:
        """Read every column as text, under distinct names. Also return each row's line."""
        names = made_unique(name.strip() or f"column{place}" for place, name in enumerate(self.header, 1))
        batches = [each.stripped() for each in self.bounded(self.batches(range(len(names)), []), check_rows)]
        return text_table(batches, names), lines_of(batches)

    def holds_numbers(self, column: int) -> bool:
        """Tell whether the format itself says that a column holds numbers."""
        return False

    def holds_fractions(self, column: int) -> bool:
        """Tell whether the format itself says that a column's numbers need not be whole."""
        return False

    def cell_error(self, cause: str, gene: str, column: int, line: int, remedy: str) -> DataError:
        """Make the error for a faulty cell, which names its gene, column and line."""
        place = f"gene '{gene}', column '{self.header[column]}', {self.unit} {line} of {self.name}"
        return DataError(f"{cause}: {place}. {remedy}")

    def not_a_number(self, cell: str, gene: str, column: int, line: int) -> DataError:
        """Make the error for a cell that holds text where a number should be."""
        return self.cell_error(f"'{cell[:60]}' is not a number", gene, column, line, "Correct that cell.")


def text_table(batches: Sequence[Batch], names: Sequence[str]) -> pa.Table:
    """Join the batches' columns of text into a table."""
    columns = [
        pa.chunked_array([batch.texts[i] for batch in batches], pa.string()) for i in range(len(names))
    ]
    return pa.Table.from_arrays(columns, list(names))


def lines_of(batches: Sequence[Batch]) -> NDArray[np.int64]:
    """Return the line of each row of the batches."""
    return np.concatenate([np.empty(0, np.int64), *(batch.lines for batch in batches)])


def number_matrix(batches: Sequence[Batch], columns: int) -> NDArray[np.float64]:
    """Join the batches' numbers into one matrix, columns × rows."""
    matrix = np.empty((columns, sum(len(batch.lines) for batch in batches)))
    if batches:
        np.concatenate([batch.numbers for batch in batches], axis=1, out=matrix)
    return matrix


def stacked_numbers(columns: pa.RecordBatch) -> NDArray[np.float64]:
    """Turn Arrow's columns into a matrix, columns × rows, with NaN for a missing number."""
    if not columns.num_columns or not columns.num_rows:
        return np.empty((columns.num_columns, columns.num_rows))
    return columns.to_tensor(null_to_nan=True, row_major=False).to_numpy().T


class TypedGrid(Grid):
    """The grid of a table whose columns have types: a Parquet file or a data frame."""

    def __init__(
        self,
        name: str,
        schema: pa.Schema,
        rows: int,
        read: Callable[[int], Iterable[pa.RecordBatch]],
        metadata: Metadata | None,
    ) -> None:
        """`read` gives the table from its start, in batches of about the given number of rows."""
        self.name, self.header, self.metadata = name, schema.names, metadata
        self._types, self._rows, self._read = schema.types, rows, read

    @cached_property
    def preview(self) -> list[list[str]]:  # type: ignore[override]
        """The first rows, as text."""
        first = next(iter(self._read(PREVIEW_ROWS)), None)
        columns = [self._text(first, i).to_pylist() for i in range(len(self.header))] if first else []
        return [list(row) for row in zip(*columns, strict=True)]

    def holds_numbers(self, column: int) -> bool:
        """Tell whether a column's type is one of numbers."""
        kind = self._types[column]
        return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)

    def holds_fractions(self, column: int) -> bool:
        """Tell whether a column's type is floating-point."""
        return pa.types.is_floating(self._types[column])

    def row_counts(self) -> Iterator[int]:
        """Yield the number of rows, which the format states."""
        yield self._rows

    def batches(
        self, texts: Sequence[int], numbers: Sequence[int], guess_style: bool = False
    ) -> Iterator[Batch]:
        """Yield the columns at these positions, converted to text or to numbers."""
        done = 0
        for rows in self._read(max(2_000_000 // len(self.header), 1000)):
            lines = np.arange(done + 1, done + 1 + rows.num_rows)
            columns = [self._numbers(rows, column, done) for column in numbers]
            values = stacked_numbers(pa.RecordBatch.from_arrays(columns, [""] * len(columns)))
            values = values.reshape(len(numbers), rows.num_rows)
            yield Batch([self._text(rows, column) for column in texts], values, lines)
            done += rows.num_rows

    def _text(self, rows: pa.RecordBatch, column: int) -> pa.Array:
        try:
            texts = rows.column(column).cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DataError(
                f"Column '{self.header[column]}' of {self.name} holds neither text nor numbers. Remove it."
            ) from error
        return texts.fill_null(text_of([""])[0]) if texts.null_count else texts

    def _numbers(self, rows: pa.RecordBatch, column: int, done: int) -> pa.Array:
        if self.holds_numbers(column):
            values = rows.column(column)
            return values if values.type == pa.float64() else values.cast(pa.float64(), safe=False)
        cells = self._text(rows, column).to_pylist()
        parsed = [parse_number(cell, ".") if "," not in cell else None for cell in cells]
        if None in parsed:
            row = parsed.index(None)
            raise self.not_a_number(cells[row], self._text(rows, 0)[row].as_py(), column, done + row + 1)
        return arrow_of(np.array(parsed, dtype=float))


def arrow_grid(table: pa.Table, name: str, metadata: Metadata | None = None) -> TypedGrid:
    """Return the grid of a table that is in memory."""
    return TypedGrid(name, table.schema, table.num_rows, table.to_batches, metadata)

"""A table whose columns have types: a Parquet file or a data frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from deseq_mc.errors import DataError
from deseq_mc.io.stored import Metadata
from deseq_mc.io.tabular.grid import PREVIEW_ROWS, Batch, Grid, stacked_numbers
from deseq_mc.model.columns import arrow_of, text_of
from deseq_mc.model.numbers import parse_number


class TypedGrid(Grid):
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
        first = next(iter(self._read(PREVIEW_ROWS)), None)
        columns = [self._text(first, i).to_pylist() for i in range(len(self.header))] if first else []
        return [list(row) for row in zip(*columns, strict=True)]

    def holds_numbers(self, column: int) -> bool:
        kind = self._types[column]
        return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)

    def holds_fractions(self, column: int) -> bool:
        return pa.types.is_floating(self._types[column])

    def row_counts(self) -> Iterator[int]:
        yield self._rows

    def batches(
        self, texts: Sequence[int], numbers: Sequence[int], guess_style: bool = False
    ) -> Iterator[Batch]:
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

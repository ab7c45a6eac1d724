"""A table as it is stored: its columns in order, and what travels beside them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.io.stored import column_names, describe_counts, describe_results
from deseq_mc.model.columns import Column, arrow_of, numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.results import Results


@dataclass(frozen=True)
class Layout:
    names: list[str]
    rows: int
    columns: Callable[[slice], list[Column]]  # of some rows, so that no second matrix is ever held
    metadata: dict[str, Any] | None = None

    def slices(self, cells: int) -> Iterator[slice]:
        """Blocks of about this many cells, and tall enough to be worth a call per column."""
        step = max(cells // len(self.names), 1000)
        return (slice(start, start + step) for start in range(0, self.rows, step))


def layout_of(table: CountTable | Results | pa.Table) -> Layout:
    if isinstance(table, CountTable):
        return _count_layout(table)
    plain = table.table if isinstance(table, Results) else table
    metadata = describe_results(table) if isinstance(table, Results) else None
    return Layout(plain.column_names, plain.num_rows, lambda rows: plain[rows].columns, metadata)


def _count_layout(table: CountTable) -> Layout:
    def columns(rows: slice) -> list[Column]:
        normalized = table.counts[:, rows] / table.size_factors[:, None]
        fitted = [values[rows] for values in table.fit.columns.values()] if table.fit else []
        return [*table.genes[rows].columns, *map(arrow_of, [*normalized, *fitted])]

    metadata = describe_counts(table)
    return Layout(column_names(metadata), table.genes.num_rows, columns, metadata)


def with_nulls(column: Column) -> Column:
    """NaN becomes null, which is what a file's other readers take for a missing number."""
    if not pa.types.is_floating(column.type):
        return column
    values = numpy_of(column)
    missing = np.isnan(values)
    if not missing.any():
        return column
    buffers = [arrow_of(~missing).buffers()[1], pa.py_buffer(values)]
    return pa.Array.from_buffers(column.type, len(values), buffers)

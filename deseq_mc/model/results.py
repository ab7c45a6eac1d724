"""The result table: one row per gene and contrast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import Column, arrow_of, codes_of, numpy_of
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.history import History, Step
from deseq_mc.model.numbers import plain_number

MEAN_PREFIX = "mean_"
# The smallest normal float. Below it some versions of awk take a number for text.
SMALLEST_PVALUE = np.finfo(float).tiny
NUMBER_COLUMNS = (
    "baseMean",
    "log2FoldChange",
    "lfcSE",
    "maxLog2FoldChange",
    "stat",
    "pvalue",
    "log10Pvalue",
    "mcError",
    "log2FoldChangeShrunk",
    "lfcSEShrunk",
    "lfcLow",
    "lfcHigh",
    "padj",
    "padjLatent",
    "leaveOneOut",
)
SET, SET_NUMBER_COLUMNS = "set", ("size", "effect")
LABEL_COLUMNS = (
    "contrast",
    "numerator",
    "denominator",
    "highest",
    "lowest",
    "method",
    "status",
    "outlier",
    "alternative",
)
OWN_COLUMNS = (*NUMBER_COLUMNS, *SET_NUMBER_COLUMNS, *LABEL_COLUMNS)


class Status(IntEnum):
    """Why a number is missing or doubtful. The `status` column holds the name in lower case."""

    OK = 0
    ALL_ZERO = 1
    LOW_COUNT = 2
    OUTLIER = 3
    ZERO_GROUP = 4
    BOTH_ZERO = 5
    NOT_CONVERGED = 6


class Loss(IntEnum):
    """How sure it is that adjusted results have lost rows."""

    NONE = 0
    POSSIBLE = 1  # another tool, or `--scope staged`, would explain the padj as well
    LIKELY = 2
    CERTAIN = 3


STATUS_NAMES = tuple(status.name.lower() for status in Status)


@dataclass(frozen=True)
class TestRecord:
    """What a test knew of one contrast, so that no later step has to guess it."""

    hypothesis: Hypothesis
    settings: dict[str, Any]  # the method and its options, defaults included
    fit_digest: str | None = None  # see `CountTable.fit_digest`


class ContrastRows(NamedTuple):
    """One contrast of a result table: where its rows are, and what is known of its test."""

    rows: Integers
    record: TestRecord


@dataclass(frozen=True)
class Results:
    """A result table. Numbers are float64, with NaN for a missing one; the rest is text, without nulls."""

    table: pa.Table
    history: History = ()
    records: Mapping[str, TestRecord] = field(default_factory=dict)  # by `contrast_key`; a TSV has none
    by: str | None = None  # the column that holds the levels of `--by`, each an analysis of its own

    @cached_property
    def contrasts(self) -> dict[str, ContrastRows]:
        """The table's contrasts by name, each with its test's record or else with what its columns say."""
        return {
            name: ContrastRows(rows, self.records.get(name) or _record_from_columns(self, name, rows))
            for name, rows in (rows_by_contrast(self) or {"": np.arange(0)}).items()
        }

    @property
    def is_of_sets(self) -> bool:
        """Whether the rows are gene sets, as `enrich` writes them, and not genes."""
        return self.table.column_names[0] == SET

    def has(self, name: str) -> bool:
        """Tell whether the table has this column."""
        return name in self.table.column_names

    def column(self, name: str) -> Column:
        """Return a column, or refuse with the names of those that there are."""
        if not self.has(name):
            choices = listing(self.table.column_names, most=30)
            raise DataError(f"The table has no column '{name}'. Its columns are {choices}.")
        return self.table.column(name)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Return a column of numbers as an array."""
        return numpy_of(self.column(name))

    def with_table(self, table: pa.Table) -> Self:
        """Return other rows or columns under the same history and records."""
        return replace(self, table=table)

    def with_column(self, name: str, values: Column) -> Self:
        """Replace the column in its place, or add it at the end."""
        if self.has(name):
            table = self.table.set_column(self.table.column_names.index(name), name, values)
            return replace(self, table=table)
        return replace(self, table=self.table.append_column(name, values))

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Return these rows, in this order."""
        return replace(self, table=self.table.take(arrow_of(rows)))

    def after(self, step: str, **settings: Any) -> Self:
        """Return the results with one more step in their history."""
        return replace(self, history=(*self.history, Step(step, settings)))


def numbers_in(results: Results, name: str) -> Floats:
    """Return a column as numbers. The readers leave a column that they do not know as text."""
    column = results.column(name)
    if pa.types.is_floating(column.type):
        return results.numbers(name)
    codes, texts = codes_of(column)
    values = np.full(len(texts), np.nan)
    for code, text in enumerate(texts):
        if (number := plain_number(text)) is None:
            gene = gene_at(results, int(np.argmax(codes == code)))
            raise DataError(f"Column '{name}' must hold numbers, but has '{text}' for gene '{gene}'.")
        values[code] = number
    return values[codes]


def numbers_or_missing(results: Results, name: str) -> Floats:
    """Return a column as numbers, or all NaN if the table lacks it."""
    return numbers_in(results, name) if results.has(name) else np.full(results.table.num_rows, np.nan)


def gene_at(results: Results, row: int | np.integer) -> str:
    """Return the id of a row's gene, or the name of its gene set."""
    return str(results.table.column(0)[row].as_py())


def contrast_key(level: str, contrast: str) -> str:
    """Name a contrast at one level of `--by`."""
    return f"{level}:{contrast}"


def rows_by(results: Results, column: str | None) -> dict[str, Integers]:
    """Group the rows by a column's values, in order of first appearance. Without one, all go by ''."""
    if column is None:
        return {"": np.arange(results.table.num_rows)}
    codes, names = codes_of(results.column(column))
    pieces = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    return dict(zip(names, pieces[:-1], strict=True))


def rows_by_contrast(results: Results) -> dict[str, Integers]:
    """Group the rows by contrast. Under `--by`, each level has contrasts of its own."""
    contrasts = rows_by(results, "contrast" if results.has("contrast") else None)
    if results.by is None:
        return contrasts
    codes, levels = codes_of(results.column(results.by))
    keyed = {
        contrast_key(levels[code], name): rows[codes[rows] == code]
        for name, rows in contrasts.items()
        for code in np.unique(codes[rows])
    }
    return dict(sorted(keyed.items(), key=lambda item: item[1][0]))


def mean_columns(header: Sequence[str]) -> list[str]:
    """List the columns of means that `test-multi` wrote. An annotation may have the same prefix."""
    if "baseMean" not in header or "highest" not in header:
        return []
    between = header[header.index("baseMean") : header.index("highest")]
    return [name for name in between if name.startswith(MEAN_PREFIX)]


def _record_from_columns(results: Results, name: str, rows: Integers) -> TestRecord:
    """Describe a contrast of a plain table by the columns that it fills. All else stays unknown."""
    labels = {
        column: text
        for column in ("numerator", "denominator", "method", "alternative")
        if results.has(column) and len(rows) and (text := results.column(column)[rows[0]].as_py()) != "NA"
    }
    settings: dict[str, Any] = {
        column: labels[column] for column in ("method", "alternative") if column in labels
    }
    header = results.table.column_names
    if not _has_direction(results, rows, is_pair="numerator" in labels):
        levels = tuple(column.removeprefix(MEAN_PREFIX) for column in mean_columns(header))
        filled = [level for level in levels if not len(rows) or _fills(results, MEAN_PREFIX + level, rows)]
        return TestRecord(Hypothesis(name, Kind.JOINT, sides=tuple(filled)), settings)
    sides = labels.get("numerator", ""), labels.get("denominator", "")
    is_of_levels = all(sides) and "_vs_".join(sides) in name
    return TestRecord(
        Hypothesis(name, Kind.LEVELS if is_of_levels else Kind.COEFFICIENT, sides=sides), settings
    )


def _has_direction(results: Results, rows: Integers, is_pair: bool) -> bool:
    """A table that `adjust` stacked has the columns of both tests, and each contrast fills only its own."""
    return results.has("log2FoldChange") and (
        is_pair or not len(rows) or _fills(results, "log2FoldChange", rows)
    )


def _fills(results: Results, column: str, rows: Integers) -> bool:
    return not np.isnan(numbers_in(results, column)[rows]).all()

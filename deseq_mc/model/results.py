"""The result table: one row per gene and contrast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import Column, arrow_of, codes_of, numpy_of
from deseq_mc.model.design.hypothesis import Hypothesis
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
)
SET, SET_NUMBER_COLUMNS = "set", ("size", "effect")
AFTER_CONTRAST = ("numerator", "baseMean", "size")
LABEL_COLUMNS = ("contrast", "numerator", "denominator", "highest", "lowest", "method", "status", "outlier")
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

    @classmethod
    def from_json(cls, hypothesis: dict[str, Any], **rest: Any) -> Self:
        return cls(Hypothesis.from_json(hypothesis), **rest)


@dataclass(frozen=True)
class Results:
    """Numbers are float64, with NaN for a missing one. Every other column is text, without nulls."""

    table: pa.Table
    history: History = ()
    records: Mapping[str, TestRecord] = field(default_factory=dict)  # by contrast; a TSV has none

    @property
    def is_of_sets(self) -> bool:
        """Whether the rows are gene sets, as `enrich` writes them, and not genes."""
        return self.table.column_names[0] == SET

    def has(self, name: str) -> bool:
        return name in self.table.column_names

    def column(self, name: str) -> Column:
        if not self.has(name):
            choices = listing(self.table.column_names, most=30)
            raise DataError(f"The table has no column '{name}'. Its columns are {choices}.")
        return self.table.column(name)

    def numbers(self, name: str) -> NDArray[np.float64]:
        return numpy_of(self.column(name))

    def with_table(self, table: pa.Table) -> Self:
        return replace(self, table=table)

    def with_column(self, name: str, values: Column) -> Self:
        """Replace the column in its place, or add it at the end."""
        if self.has(name):
            table = self.table.set_column(self.table.column_names.index(name), name, values)
            return replace(self, table=table)
        return replace(self, table=self.table.append_column(name, values))

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, table=self.table.take(arrow_of(rows)))

    def after(self, step: str, **settings: Any) -> Self:
        return replace(self, history=(*self.history, Step(step, settings)))


def numbers_in(results: Results, name: str) -> Floats:
    """A column as numbers. The readers leave a column that they do not know as text."""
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
    return numbers_in(results, name) if results.has(name) else np.full(results.table.num_rows, np.nan)


def gene_at(results: Results, row: int | np.integer) -> str:
    return str(results.table.column(0)[row].as_py())


def level_column(results: Results) -> str | None:
    """That of `--by`. Our tests put it between `contrast` and the column that otherwise comes next."""
    names = results.table.column_names
    after = names[names.index("contrast") + 1 :] if {"contrast", "method", "status"} <= set(names) else []
    is_ours = len(after) > 1 and after[1] in AFTER_CONTRAST and after[0] not in OWN_COLUMNS
    return after[0] if is_ours and not pa.types.is_floating(results.column(after[0]).type) else None


def contrast_key(level: str, contrast: str) -> str:
    return f"{level}:{contrast}"


def rows_by(results: Results, column: str | None) -> dict[str, Integers]:
    """In order of first appearance. Without a column, all rows go by ''."""
    if column is None:
        return {"": np.arange(results.table.num_rows)}
    codes, names = codes_of(results.column(column))
    pieces = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    return dict(zip(names, pieces[:-1], strict=True))


def rows_by_contrast(results: Results) -> dict[str, Integers]:
    """Under `--by`, each level has contrasts of its own."""
    contrasts = rows_by(results, "contrast" if results.has("contrast") else None)
    if (column := level_column(results)) is None:
        return contrasts
    codes, levels = codes_of(results.column(column))
    keyed = {
        contrast_key(levels[code], name): rows[codes[rows] == code]
        for name, rows in contrasts.items()
        for code in np.unique(codes[rows])
    }
    return dict(sorted(keyed.items(), key=lambda item: item[1][0]))


def mean_columns(header: Sequence[str]) -> list[str]:
    """Those of `test-multi`. An annotation's column may have the same prefix."""
    if "baseMean" not in header or "highest" not in header:
        return []
    between = header[header.index("baseMean") : header.index("highest")]
    return [name for name in between if name.startswith(MEAN_PREFIX)]

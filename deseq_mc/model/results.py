"""The result table: one row per gene and contrast."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.model.columns import Column, arrow_of, codes_of, numpy_of
from deseq_mc.model.history import History, Step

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
    "padj",
)
LABEL_COLUMNS = ("contrast", "numerator", "denominator", "highest", "lowest", "method", "status")


class Status(IntEnum):
    """Why a number is missing or doubtful. The `status` column holds the name in lower case."""

    OK = 0
    ALL_ZERO = 1
    LOW_COUNT = 2
    OUTLIER = 3
    ZERO_GROUP = 4
    BOTH_ZERO = 5
    NOT_CONVERGED = 6


STATUS_NAMES = tuple(status.name.lower() for status in Status)


@dataclass(frozen=True)
class Results:
    """Numbers are float64, with NaN for a missing one. Every other column is text, without nulls."""

    table: pa.Table
    history: History = ()

    @property
    def was_filtered(self) -> bool:
        """Whether the history says that the rows were chosen for their outcome."""
        return any(step.name == "filter" and step.settings.get("on_outcome") for step in self.history)

    def has(self, name: str) -> bool:
        return name in self.table.column_names

    def column(self, name: str) -> Column:
        if not self.has(name):
            choices = listing(self.table.column_names, most=30)
            raise DataError(f"The table has no column '{name}'. Its columns are {choices}.")
        return self.table.column(name)

    def numbers(self, name: str) -> NDArray[np.float64]:
        return numpy_of(self.column(name))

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


MISSING_TEXTS = ("", "NA", "N/A", "#N/A")
# No complete analysis has every p-value below this, short of a handful of genes.
HITS_ONLY_BELOW = 0.1
ROUNDING = 0.01


def numbers_in(results: Results, name: str) -> Floats:
    """A column as numbers. The readers leave a column that they do not know as text."""
    column = results.column(name)
    if pa.types.is_floating(column.type):
        return results.numbers(name)
    codes, texts = codes_of(column)
    values = np.full(len(texts), np.nan)
    for code, text in enumerate(texts):
        try:
            if text.strip() not in MISSING_TEXTS:
                values[code] = float(text.replace(",", "."))
        except ValueError:
            gene = gene_at(results, int(np.argmax(codes == code)))
            raise DataError(
                f"Column '{name}' must hold numbers, but has '{text}' for gene '{gene}'."
            ) from None
    return values[codes]


def numbers_or_missing(results: Results, name: str) -> Floats:
    return numbers_in(results, name) if results.has(name) else np.full(results.table.num_rows, np.nan)


def gene_at(results: Results, row: int | np.integer) -> str:
    return str(results.table.column(0)[row].as_py())


def rows_by_contrast(results: Results) -> dict[str, Integers]:
    """In order of first appearance. A table with no `contrast` column is one contrast, named ''."""
    if not results.has("contrast"):
        return {"": np.arange(results.table.num_rows)}
    codes, names = codes_of(results.column("contrast"))
    pieces = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    return dict(zip(names, pieces[:-1], strict=True))


def seems_selected(results: Results, column: str = "pvalue") -> bool:
    """Whether rows seem to have been dropped after adjusting. A TSV has no history to say so."""
    if not results.has("padj"):
        return False
    padj, pvalues = numbers_in(results, "padj"), numbers_or_missing(results, column)
    if np.all(padj < HITS_ONLY_BELOW):
        return True
    # In a whole family, the largest p-value is adjusted to itself or less, or else to 1.
    last = np.argmax(np.where(np.isnan(pvalues) | np.isnan(padj), -1, pvalues))
    return bool(pvalues[last] * (1 + ROUNDING) < padj[last] < 1)

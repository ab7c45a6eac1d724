"""The results of one contrast, and which of its genes are hits."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.columns import codes_of
from deseq_mc.model.results import MEAN_PREFIX, SMALLEST_PVALUE, Results

MULTI_SUFFIX = ".multi"  # of the name of a multi-condition test, where a contrast has the same


@dataclass(frozen=True)
class HitRule:
    """The limits of `filter`."""

    padj: float = 0.05  # below
    lfc: float | None = None  # at least, in either direction
    min_mean: float | None = None


@dataclass(frozen=True)
class Outcome:
    """`test` and `adjustment` hold the settings of those steps, as far as they are known."""

    name: str
    results: Results
    rule: HitRule
    seems_filtered: bool  # by its numbers, where there is no history to say
    test: dict[str, Any] = field(default_factory=dict)
    adjustment: dict[str, Any] = field(default_factory=dict)

    def numbers(self, column: str) -> Floats:
        """All missing, if there is no such column."""
        if self.results.has(column):
            return self.results.numbers(column)
        return np.full(self.results.table.num_rows, np.nan)

    def label(self, column: str) -> str | None:
        """The value of a column that is the same in every row, such as `numerator`."""
        has_value = self.results.has(column) and self.results.table.num_rows
        return self.results.column(column)[0].as_py() if has_value else None

    @cached_property
    def statuses(self) -> tuple[NDArray[np.int32], list[str]]:
        """Codes and names. Another tool's rows are all `ok`."""
        if self.results.has("status"):
            return codes_of(self.results.column("status"))
        return np.zeros(self.results.table.num_rows, dtype=np.int32), ["ok"]

    def has_status(self, *wanted: str) -> Flags:
        codes, names = self.statuses
        return np.array([name in wanted for name in names], dtype=bool)[codes]

    @property
    def is_multi(self) -> bool:
        """Whether it tests several conditions at once, and so has no direction."""
        return not self.results.has("log2FoldChange")

    @property
    def is_directed(self) -> bool:
        """Whether a hit went up or down. A hit of `less-abs` is a gene that stayed put."""
        return not self.is_multi and self.test.get("alternative") != "less-abs"

    @property
    def levels(self) -> tuple[str, ...]:
        """The conditions of a multi-condition test."""
        names = self.results.table.column_names
        between = names[names.index("baseMean") :] if "baseMean" in names else []
        return tuple(name.removeprefix(MEAN_PREFIX) for name in between if name.startswith(MEAN_PREFIX))

    @property
    def changes(self) -> Floats:
        return self.numbers("maxLog2FoldChange" if self.is_multi else "log2FoldChange")

    @cached_property
    def log10_pvalues(self) -> Floats:
        if self.results.has("log10Pvalue") and not np.isnan(exact := self.numbers("log10Pvalue")).all():
            return exact
        return np.log10(np.maximum(self.numbers("pvalue"), SMALLEST_PVALUE))

    @cached_property
    def hits(self) -> Flags:
        hits = self.tested & (self.numbers("padj") < self.rule.padj)
        return hits if self.rule.lfc is None else hits & (np.abs(self.changes) >= self.rule.lfc)

    @property
    def tested(self) -> Flags:
        """The genes that could have been hits."""
        adjusted = ~np.isnan(self.numbers("padj"))
        return (
            adjusted
            if self.rule.min_mean is None
            else adjusted & (self.numbers("baseMean") >= self.rule.min_mean)
        )

    @property
    def up(self) -> Flags:
        return self.hits & (self.changes > 0)

    @property
    def down(self) -> Flags:
        return self.hits & (self.changes < 0)

    def ranked(self, chosen: Flags) -> Integers:
        """The chosen rows, the most significant first. The statistic parts p-values that underflowed."""
        rows = np.flatnonzero(chosen)
        return rows[np.lexsort((-np.abs(self.numbers("stat")[rows]), self.log10_pvalues[rows]))]

    def tally(self) -> dict[str, int]:
        sets = {"tested": self.tested, "hits": self.hits}
        sets |= {"up": self.up, "down": self.down} if self.is_directed else {}
        return {name: int(np.count_nonzero(genes)) for name, genes in sets.items()}

"""The one rule for what is a hit, the one ranking, and the results of one contrast under them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import UsageError
from deseq_mc.methods import METHODS, Method
from deseq_mc.model.ambient import AMBIENT
from deseq_mc.model.columns import arrow_of, codes_of, numpy_of
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.results import SMALLEST_PVALUE, Loss, Results, numbers_in, numbers_or_missing

DEFAULT_PADJ = 0.05
MULTI_SUFFIX = ".multi"  # of the name of a multi-condition test, where a contrast has the same


@dataclass(frozen=True)
class HitRule:
    """The limits that a row must pass to be a hit. None means no limit."""

    padj: float | None = DEFAULT_PADJ  # below
    lfc: float | None = None  # at least, in either direction
    min_mean: float | None = None

    @classmethod
    def of(
        cls, padj: float | None, fold_change: float | None, lfc: float | None, min_mean: float | None
    ) -> "HitRule":
        """Make a rule whose size limit is given as a fold change or as its log2."""
        if fold_change is not None and lfc is not None:
            raise UsageError("--fold-change and --lfc set the same limit. Give one of them.")
        return cls(padj, lfc if fold_change is None else math.log2(fold_change), min_mean)

    def eligible(self, results: Results) -> Flags:
        """Mark the rows whose mean count is high enough."""
        if self.min_mean is None:
            return np.ones(results.table.num_rows, dtype=bool)
        return numbers_in(results, "baseMean") >= self.min_mean

    def tests(self, results: Results) -> list[Flags]:
        """Mark, for each other limit, the rows that pass it. A hit is eligible and passes them all."""
        tests = [] if self.padj is None else [numbers_or_missing(results, "padj") < self.padj]
        return tests if self.lfc is None else [*tests, _sizes_of_change(results) >= self.lfc]


def by_significance(results: Results, rows: Integers) -> Integers:
    """Sort rows from the most significant to the missing. Later keys part p-values that underflowed."""
    keys = {name: numbers_or_missing(results, name)[rows] for name in ("padj", "pvalue", "log10Pvalue")}
    keys["stat"] = -np.abs(numbers_or_missing(results, "stat")[rows])
    columns = {name: arrow_of(values) for name, values in keys.items()}
    table = pa.table(columns | {"gene": results.table.column(0).take(arrow_of(rows))})
    order = pc.sort_indices(table, sort_keys=[(name, "ascending") for name in table.column_names])
    return rows[numpy_of(order)]


def signs_of_sets(results: Results) -> Floats:
    """Return 1 for a set that goes up, -1 for one that goes down, and 0 for any other."""
    codes, names = codes_of(results.column("direction"))
    return np.array([{"up": 1.0, "down": -1.0}.get(name, 0.0) for name in names])[codes]


def _sizes_of_change(results: Results) -> Floats:
    if results.is_of_sets:
        return np.abs(numbers_in(results, "effect"))
    if not results.has("maxLog2FoldChange"):
        return np.abs(numbers_in(results, "log2FoldChange"))
    return np.fmax(
        numbers_in(results, "maxLog2FoldChange"), np.abs(numbers_or_missing(results, "log2FoldChange"))
    )


@dataclass(frozen=True)
class ContrastResults:
    """One contrast's rows under a rule for hits, with the settings of its test and `adjust`, if known."""

    name: str  # tells it from the other contrasts on show
    results: Results
    hypothesis: Hypothesis
    rule: HitRule
    loss: Loss
    test: dict[str, Any] = field(default_factory=dict)
    adjustment: dict[str, Any] = field(default_factory=dict)
    fit_digest: str | None = None

    def numbers(self, column: str) -> Floats:
        """Return a column as numbers, or all NaN if there is no such column."""
        return numbers_or_missing(self.results, column)

    @cached_property
    def statuses(self) -> tuple[NDArray[np.int32], list[str]]:
        """Each row's status, as codes and their names. Another tool's rows are all `ok`."""
        if self.results.has("status"):
            return codes_of(self.results.column("status"))
        return np.zeros(self.results.table.num_rows, dtype=np.int32), ["ok"]

    def has_status(self, *wanted: str) -> Flags:
        """Mark the rows that have one of these statuses."""
        codes, names = self.statuses
        return np.array([name in wanted for name in names], dtype=bool)[codes]

    @property
    def method(self) -> Method | None:
        """The test's method, if it is known and one of ours."""
        return METHODS.get(self.test.get("method", ""))

    @property
    def is_multi(self) -> bool:
        """Whether the hypothesis is a joint one, as `test-multi` tests, which has no direction."""
        return self.hypothesis.kind == Kind.JOINT

    @property
    def is_directed(self) -> bool:
        """Whether a hit went up or down. A hit of `less-abs` is a gene that stayed put."""
        if self.results.is_of_sets:
            return bool(signs_of_sets(self.results).any())
        return not self.is_multi and self.test.get("alternative") != "less-abs"

    @property
    def levels(self) -> tuple[str, ...]:
        """The conditions of a multi-condition test."""
        return self.hypothesis.sides if self.is_multi else ()

    @property
    def changes(self) -> Floats:
        """The size of each row's effect in log2, with its sign if it has one."""
        if self.results.is_of_sets:
            return signs_of_sets(self.results) * np.abs(self.numbers("effect"))
        return self.numbers("maxLog2FoldChange" if self.is_multi else "log2FoldChange")

    @cached_property
    def log10_pvalues(self) -> Floats:
        """The p-values in log10, from the column that does not underflow if there is one."""
        if not np.isnan(exact := self.numbers("log10Pvalue")).all():
            return exact
        return np.log10(np.maximum(self.numbers("pvalue"), SMALLEST_PVALUE))

    @cached_property
    def hits(self) -> Flags:
        """The rows that pass the rule."""
        return np.all([self.tested, *self.rule.tests(self.results)], axis=0)

    @property
    def tested(self) -> Flags:
        """The genes that could have been hits."""
        return ~np.isnan(self.numbers("padj")) & self.rule.eligible(self.results)

    @property
    def up(self) -> Flags:
        """The hits that are higher in the numerator."""
        return self.hits & (self.changes > 0)

    @property
    def down(self) -> Flags:
        """The hits that are lower in the numerator."""
        return self.hits & (self.changes < 0)

    def ranked(self, chosen: Flags) -> Integers:
        """Return the chosen rows, the most significant first."""
        return by_significance(self.results, np.flatnonzero(chosen))

    @property
    def is_ambient(self) -> Flags:
        """The rows whose change ambient RNA from another level of `--by` explains."""
        return self.has_status(*(name for name in self.statuses[1] if name.startswith(AMBIENT)))

    def tally(self) -> dict[str, int]:
        """Count the tested rows, the hits and those up and down. Hits of ambient RNA are counted apart."""
        own = ~self.is_ambient
        sets = {"tested": self.tested, "hits": self.hits & own}
        sets |= {"up": self.up & own, "down": self.down & own} if self.is_directed else {}
        sets |= {"ambient": self.hits & ~own} if (self.hits & ~own).any() else {}
        return {name: int(np.count_nonzero(genes)) for name, genes in sets.items()}

"""The `filter` step: keep some rows of a result table or a count table."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.columns import arrow_of, codes_of, numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import find_genes
from deseq_mc.model.results import Results, numbers_in, numbers_or_missing, seems_selected
from deseq_mc.steps.options import require_choice, require_range

log = logging.getLogger(__name__)

DEFAULT_PADJ = 0.05
DIRECTIONS = {"up": 1, "down": -1}
COUNT_OPTIONS = ("min_count", "min_samples")
Genes = Sequence[str] | None


@dataclass(frozen=True)
class Criteria:
    """What a row of results must meet. None means not asked for."""

    padj: float | None = None  # below
    fold_change: float | None = None  # at least, in either direction
    lfc: float | None = None  # the same, in log2
    direction: str | None = None
    min_mean: float | None = None
    top: int | None = None
    sort: bool = False
    per_gene: bool = False

    def __post_init__(self) -> None:
        require_range("--padj", self.padj, 0, 1)
        require_range("--fold-change", self.fold_change, 1)
        require_range("--lfc", self.lfc, 0)
        require_range("--min-mean", self.min_mean, 0)
        require_range("--top", self.top, 1)
        require_choice("--direction", self.direction or "up", DIRECTIONS)
        if self.fold_change is not None and self.lfc is not None:
            raise UsageError("--fold-change and --lfc set the same limit. Give one of them.")

    @property
    def smallest_lfc(self) -> float | None:
        return self.lfc if self.fold_change is None else float(np.log2(self.fold_change))

    @property
    def on_outcome(self) -> bool:
        limits = (self.padj, self.smallest_lfc, self.direction, self.top)
        return self.per_gene or any(limit is not None for limit in limits)


def filter_table(
    table: CountTable | Results, genes: Genes = None, exclude_genes: Genes = None, **options: Any
) -> CountTable | Results:
    """Filter whichever kind of table it is, refusing the options of the other kind."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    is_counts = isinstance(table, CountTable)
    for name in given:
        if (name in COUNT_OPTIONS) != is_counts:
            wanted, got = ("results", "a count table") if is_counts else ("a count table", "results")
            remedy = (
                "Run a test and `adjust` first" if is_counts else "Filter before the test, or use --min-mean"
            )
            raise UsageError(f"--{name.replace('_', '-')} applies to {wanted}, but this is {got}. {remedy}.")
    if isinstance(table, CountTable):
        return filter_counts(table, genes=genes, exclude_genes=exclude_genes, **given)
    return filter_results(table, genes, exclude_genes, **given)


def filter_results(
    results: Results, genes: Genes = None, exclude_genes: Genes = None, **options: Any
) -> Results:
    """The options are the fields of `Criteria`. With no criterion, `padj` must be below 0.05."""
    criteria = Criteria(**options)
    if (
        replace(criteria, sort=False, per_gene=False) == Criteria()
        and genes is None
        and exclude_genes is None
    ):
        criteria = replace(criteria, padj=DEFAULT_PADJ)
    if criteria.on_outcome and not results.has("padj"):
        raise DataError(
            "The table has no padj. Choosing rows by their outcome before adjusting makes false discoveries, "
            "so run `deseq-mc adjust` first. Only --min-mean, --genes and --exclude-genes can come before it."
        )
    eligible = _listed(results.table, genes, exclude_genes, expect_all=not seems_selected(results))
    rows = _passing_rows(results, criteria, eligible)
    if criteria.sort or criteria.top is not None:
        rows = _by_significance(results, rows)[: criteria.top]
    unjudged = criteria.on_outcome and criteria.padj is None
    caveat = ", significant or not: add --padj for that" if unjudged else ""
    log.info(f"Kept {len(rows):,} of {results.table.num_rows:,} rows{caveat}.")
    settings = asdict(criteria) | _list_sizes(genes, exclude_genes)
    return results.take(rows).after("filter", **settings, on_outcome=criteria.on_outcome)


def filter_counts(
    table: CountTable,
    min_count: float | None = None,
    min_samples: int | None = None,
    genes: Genes = None,
    exclude_genes: Genes = None,
) -> CountTable:
    """Genes with a raw count of `min_count` (default 1) or more in `min_samples` (default 1) or more."""
    require_range("--min-count", min_count, 0)
    require_range("--min-samples", min_samples, 1, len(table.samples))
    if all(option is None for option in (min_count, min_samples, genes, exclude_genes)):
        raise UsageError("For a count table, give --min-count, --min-samples, --genes or --exclude-genes.")
    kept = _listed(table.genes, genes, exclude_genes, expect_all=True)
    if min_count is not None or min_samples is not None:
        min_count, min_samples = 1 if min_count is None else min_count, min_samples or 1
        kept &= np.count_nonzero(table.counts >= min_count, axis=0) >= min_samples
    log.info(f"Kept {np.count_nonzero(kept):,} of {len(kept):,} genes.")
    settings = {"min_count": min_count, "min_samples": min_samples} | _list_sizes(genes, exclude_genes)
    return table.take(np.flatnonzero(kept)).after("filter", **settings)


def _list_sizes(genes: Genes, exclude_genes: Genes) -> dict[str, Any]:
    lists = {"genes": genes, "exclude_genes": exclude_genes}
    return {option: None if names is None else len(names) for option, names in lists.items()}


def _listed(table: pa.Table, genes: Genes, exclude_genes: Genes, expect_all: bool) -> Flags:
    """A list may outrun a table. One that misses a whole table altogether has the wrong kind of ids."""
    kept = np.ones(table.num_rows, dtype=bool)
    for option, names, wanted in (("--genes", genes, True), ("--exclude-genes", exclude_genes, False)):
        if names is None:
            continue
        found = find_genes(table, names)
        if found.unknown and expect_all and not found.rows.any():
            raise DataError(f"{option}: {found.complaint}. Use the same kind of ids in both.")
        if found.unknown:
            log.info(f"{option}: {found.complaint}.")
        kept &= found.rows == wanted
    return kept


def _passing_rows(results: Results, criteria: Criteria, eligible: Flags) -> Integers:
    if criteria.min_mean is not None:
        eligible = eligible & (numbers_in(results, "baseMean") >= criteria.min_mean)
    if criteria.direction is not None:
        eligible = eligible & (_signed_changes(results) * DIRECTIONS[criteria.direction] > 0)
    tests = []
    if criteria.padj is not None:
        tests.append(numbers_in(results, "padj") < criteria.padj)
    if criteria.smallest_lfc is not None:
        tests.append(_sizes_of_change(results) >= criteria.smallest_lfc)
    if not criteria.per_gene:
        return np.flatnonzero(np.all([eligible, *tests], axis=0))
    genes, ids = codes_of(results.table.column(0))
    for passed in tests:
        eligible = eligible & (np.bincount(genes[eligible & passed], minlength=len(ids)) > 0)[genes]
    ranked = _by_significance(results, np.flatnonzero(eligible))
    best_rows = np.unique(genes[ranked], return_index=True)[1]
    return ranked[best_rows]


def _signed_changes(results: Results) -> Floats:
    if not results.has("log2FoldChange"):
        raise UsageError(
            "--direction needs a log2FoldChange, which a test of several conditions lacks. "
            "Use test-pairwise, or select on the columns `highest` and `lowest`."
        )
    return numbers_in(results, "log2FoldChange")


def _sizes_of_change(results: Results) -> Floats:
    if not results.has("maxLog2FoldChange"):
        return np.abs(numbers_in(results, "log2FoldChange"))
    return np.fmax(
        numbers_in(results, "maxLog2FoldChange"), np.abs(numbers_or_missing(results, "log2FoldChange"))
    )


def _by_significance(results: Results, rows: Integers) -> Integers:
    """Missing values come last. The later keys part p-values that are equal because they underflowed."""
    keys = {name: numbers_or_missing(results, name)[rows] for name in ("padj", "pvalue", "log10Pvalue")}
    keys["stat"] = -np.abs(numbers_or_missing(results, "stat")[rows])
    columns = {name: arrow_of(values) for name, values in keys.items()}
    table = pa.table(columns | {"gene": results.table.column(0).take(arrow_of(rows))})
    return rows[
        numpy_of(pc.sort_indices(table, sort_keys=[(name, "ascending") for name in table.column_names]))
    ]

"""The `filter` step: keep some rows of a result table or a count table."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.ambient import AMBIENT
from deseq_mc.model.columns import arrow_of, codes_of, flags_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.genes import find_genes
from deseq_mc.model.history import is_chosen_list
from deseq_mc.model.hits import DEFAULT_PADJ, HitRule, by_significance, signs_of_sets
from deseq_mc.model.results import Loss, Results, numbers_in, rows_by_contrast
from deseq_mc.options import flag_of, require_range
from deseq_mc.steps.adjust.completeness import lost_rows
from deseq_mc.steps.options.results import (
    CountFilterOptions,
    FilterOptions,
    GeneListOptions,
    ResultFilterOptions,
)

log = logging.getLogger(__name__)


def filter_table(table: CountTable | Results, options: FilterOptions) -> CountTable | Results:
    """Filter whichever kind of table it is, refusing the options of the other kind."""
    is_counts = isinstance(table, CountTable)
    own = (CountFilterOptions if is_counts else ResultFilterOptions).taken_from(options).given()
    for name in options.given():
        if name not in own:
            wanted, got = ("results", "a count table") if is_counts else ("a count table", "results")
            remedy = (
                "Run a test and `adjust` first" if is_counts else "Filter before the test, or use --min-mean"
            )
            raise UsageError(f"{flag_of(name)} applies to {wanted}, but this is {got}. {remedy}.")
    return filter_counts(table, options) if isinstance(table, CountTable) else filter_results(table, options)


def filter_results(results: Results, options: ResultFilterOptions) -> Results:
    """Keep the rows that meet every criterion. With no criterion, `padj` must be below 0.05."""
    if set(options.given()) <= {"sort", "per_gene", "per_group"}:
        options = replace(options, padj=DEFAULT_PADJ)
    on_outcome = not set(options.given()) <= {"sort", "min_mean", "genes", "exclude_genes"}
    rule = HitRule.of(options.padj, options.fold_change, options.lfc, options.min_mean)
    if on_outcome and not results.has("padj"):
        raise DataError(
            "The table has no padj. Choosing rows by their outcome before adjusting makes false discoveries, "
            "so run `deseq-mc adjust` first. Only --min-mean, --genes and --exclude-genes can come before it."
        )

    listed = _listed(results.table, options, is_whole=lambda: lost_rows(results) < Loss.LIKELY)
    rows = _passing_rows(results, rule, options, listed & rule.eligible(results))
    if options.per_group:
        rows = _best_of_groups(results, rows)
    if options.sort or options.top is not None:
        rows = by_significance(results, rows)[: options.top]
    caveat = ", significant or not: add --padj for that" if on_outcome and options.padj is None else ""
    log.info(f"Kept {len(rows):,} of {results.table.num_rows:,} rows{caveat}.")
    if on_outcome and (ambient := _count_ambient(results, rows)):
        log.info(
            f"Ambient RNA explains the change in {ambient:,} of them, whose status says so. To drop those, "
            f"pass the text through `grep -v {AMBIENT}`."
        )
    settings = vars(ResultFilterOptions.taken_from(options)) | _list_sizes(options)
    return results.take(rows).after("filter", **settings, on_outcome=on_outcome)


def _count_ambient(results: Results, rows: Integers) -> int:
    if not results.has("status"):
        return 0
    return int(flags_of(results.column("status"), lambda status: str(status).startswith(AMBIENT))[rows].sum())


def filter_counts(table: CountTable, options: CountFilterOptions) -> CountTable:
    """Keep the genes that meet every criterion, with any size factors and fit that all genes gave."""
    kept, settings = chosen_genes(table, options)
    return table.take(np.flatnonzero(kept)).after("filter", **settings)


def chosen_genes(table: CountTable, options: CountFilterOptions) -> tuple[Flags, dict[str, Any]]:
    """Mark the genes of a count table that meet every criterion, and give the settings for its history."""
    min_count, min_cpm, min_samples = options.min_count, options.min_cpm, options.min_samples
    require_range("--min-samples", min_samples, 1, len(table.samples))
    if not options.given():
        raise UsageError(
            "For a count table, give --min-count, --min-cpm, --min-samples, --genes or --exclude-genes."
        )

    kept = _listed(table.genes, options, is_whole=lambda: True)
    listed_share = _share_of_well_counted(table, kept)
    if min_count is None and min_cpm is None and min_samples is not None:
        min_count = 1
    if min_count is not None or min_cpm is not None:
        min_samples = min_samples or 1
        least = np.maximum(min_count or 0, 0 if min_cpm is None else _counts_at(min_cpm, table))
        is_counted = np.count_nonzero(table.counts >= least, axis=0) >= min_samples
        # A limit that takes much of the reads does more than clear away the near-empty genes.
        listed_share *= (
            float(np.average(is_counted, weights=table.counts.sum(axis=0))) if table.counts.any() else 1
        )
        kept &= is_counted
    log.info(f"Kept {np.count_nonzero(kept):,} of {len(kept):,} genes.")
    settings = {"min_count": min_count, "min_samples": min_samples} | _list_sizes(options)
    return kept, settings | {"listed_share": listed_share} | ({} if min_cpm is None else {"min_cpm": min_cpm})


def _counts_at(cpm: float, table: CountTable) -> Floats:
    """Return, as a column, the count that is so many per million of each sample's reads."""
    if is_chosen_list(table.history):
        raise DataError(
            "--min-cpm needs each sample's total reads, and this table was cut down to a list of genes. "
            "Give --min-cpm before the list, or in the same `filter`."
        )
    return cpm * table.counts.sum(axis=1, keepdims=True) / 1e6


def _share_of_well_counted(table: CountTable, kept: Flags) -> float:
    """Measure a choice on the upper half of the genes with reads, since the estimates rest on those."""
    totals = table.counts.sum(axis=0)
    return float(kept[totals >= np.median(totals[totals > 0])].mean()) if totals.any() else 1.0


def with_tests_of(results: Results, genes: Flags | None) -> Results:
    """Blank the tests of all other genes, so that `adjust` sees these alone and every row keeps its place.

    Each contrast of the results has a row for every gene.
    """
    if genes is None:
        return results
    rows = np.resize(genes, results.table.num_rows)
    for name in ("pvalue", "baseMean"):
        results = results.with_column(name, arrow_of(np.where(rows, results.numbers(name), np.nan)))
    return results


def _list_sizes(options: GeneListOptions) -> dict[str, Any]:
    lists = {"genes": options.genes, "exclude_genes": options.exclude_genes}
    return {option: None if names is None else len(names) for option, names in lists.items()}


def _listed(table: pa.Table, options: GeneListOptions, is_whole: Callable[[], bool]) -> Flags:
    """A list may outrun a table. One that misses a whole table altogether has the wrong kind of ids."""
    kept = np.ones(table.num_rows, dtype=bool)
    for option, names, wanted in (
        ("--genes", options.genes, True),
        ("--exclude-genes", options.exclude_genes, False),
    ):
        if names is None:
            continue
        found = find_genes(table, names)
        if found.unknown and not found.rows.any() and is_whole():
            raise DataError(f"{option}: {found.complaint}. Use the same kind of ids in both.")
        if found.unknown:
            log.info(f"{option}: {found.complaint}.")
        kept &= found.rows == wanted
    return kept


def _passing_rows(results: Results, rule: HitRule, options: ResultFilterOptions, eligible: Flags) -> Integers:
    if options.direction is not None:
        eligible = eligible & (_signed_changes(results) * (1 if options.direction == "up" else -1) > 0)
    tests = rule.tests(results)
    if not options.per_gene:
        return np.flatnonzero(np.all([eligible, *tests], axis=0))
    genes, ids = codes_of(results.table.column(0))
    if results.by:  # Each level is an analysis of its own.
        genes = genes + len(ids) * codes_of(results.column(results.by))[0].astype(np.int64)
    for passed in tests:
        eligible = (
            eligible & (np.bincount(genes[eligible & passed], minlength=genes.max(initial=0) + 1) > 0)[genes]
        )
    ranked = by_significance(results, np.flatnonzero(eligible))
    best_rows = np.unique(genes[ranked], return_index=True)[1]
    return ranked[best_rows]


def _best_of_groups(results: Results, rows: Integers) -> Integers:
    if not results.is_of_sets:
        raise UsageError("--per-group applies to the gene sets of `enrich`. For genes there is --per-gene.")
    codes, names = codes_of(results.column("group"))
    groups = codes.astype(np.int64)
    for place, of_contrast in enumerate(rows_by_contrast(results).values()):
        groups[of_contrast] += place * len(names)
    ranked = by_significance(results, rows)
    return np.sort(ranked[np.unique(groups[ranked], return_index=True)[1]])


def _signed_changes(results: Results) -> Floats:
    if results.is_of_sets:
        return signs_of_sets(results)
    if not results.has("log2FoldChange"):
        raise UsageError(
            "--direction needs a log2FoldChange, which a test of several conditions lacks. "
            "Use test-pairwise, or select on the columns `highest` and `lowest`."
        )
    return numbers_in(results, "log2FoldChange")

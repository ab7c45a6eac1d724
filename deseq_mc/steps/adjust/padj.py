"""The `adjust` step: p-values to `padj`."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.methods import METHODS
from deseq_mc.model.ambient import AMBIENT
from deseq_mc.model.columns import arrow_of, codes_of, flags_of, labels_of
from deseq_mc.model.results import (
    STATUS_NAMES,
    Loss,
    Results,
    Status,
    contrast_key,
    gene_at,
    numbers_in,
    numbers_or_missing,
    rows_by,
    rows_by_contrast,
)
from deseq_mc.stats.multiplicity.independent_filtering import FilteringCurve, most_expected, most_rejections
from deseq_mc.stats.multiplicity.procedures import PROCEDURES, adjusted
from deseq_mc.steps.adjust.completeness import lost_rows
from deseq_mc.steps.adjust.stacking import stack
from deseq_mc.steps.adjust.staged import Stages
from deseq_mc.steps.options.results import AdjustOptions

log = logging.getLogger(__name__)

# The others promise their error rate in the worst case, which a threshold picked for its hits would void.
FILTERED_BY_DEFAULT = ("bh", "qvalue")
ALL_CONTRASTS = "all contrasts"


def adjust(tables: Sequence[Results], options: AdjustOptions, names: Sequence[str] | None = None) -> Results:
    """Run the `adjust` step: add `padj`, and say how many tests pass."""
    results = with_padj(tables, options, names)
    say_outcome(results, options)
    return results


def with_padj(
    tables: Sequence[Results], options: AdjustOptions, names: Sequence[str] | None = None
) -> Results:
    """Return all rows of all tables, in order, with `padj`. `names` label the tables, as their files do.

    Independent filtering is by default on for `bh` and `qvalue`, where there is a `baseMean`.
    """
    _check_options(options)
    names = _table_names(tables, names)
    results = stack(
        [_checked(*named, options.column, options.replace) for named in zip(tables, names, strict=True)],
        names,
    )
    _warn_of_repeats(results)
    levels = rows_by(results, results.by)
    if len(levels) > 1:
        parts = [_adjusted(results.take(rows), options, level) for level, rows in levels.items()]
        joined = results.with_table(pa.concat_tables(part.table for part, _ in parts))
        results = joined.take(np.argsort(np.concatenate(list(levels.values()))))
        thresholds = {name: threshold for _, each in parts for name, threshold in each.items()}
    else:
        results, thresholds = _adjusted(results, options)
    settings = {name: getattr(options, name) for name in ("column", "method", "scope", "alpha")}
    return results.after("adjust", **settings, independent_filtering=bool(thresholds), thresholds=thresholds)


def _adjusted(results: Results, options: AdjustOptions, level: str = "") -> tuple[Results, dict[str, float]]:
    """Return one analysis with `padj`, and each family's threshold of independent filtering."""
    pvalues, families = numbers_in(results, options.column), _families(results, options.scope)
    if level and options.scope == "pooled":
        families = {contrast_key(level, name): rows for name, rows in families.items()}
    curves = _curves(results, families, pvalues, options.method, options.alpha, options.independent_filtering)
    faint = _below_thresholds(results, families, curves) & ~np.isnan(pvalues)
    padj = _by_family(np.where(faint, np.nan, pvalues), families, options.method)
    if results.has("status"):
        results = _with_status(results, Status.LOW_COUNT, faint)
    if options.scope == "staged":
        stages = Stages(results)
        padj = stages.padj(pvalues, padj[stages.screen])
        results = _with_status_of(results, stages.screening_rows, where=np.isnan(padj) & ~np.isnan(pvalues))
    return results.with_column("padj", arrow_of(padj)), {
        name: each.threshold for name, each in curves.items()
    }


def filtering_curves(results: Results, options: AdjustOptions) -> dict[str, FilteringCurve]:
    """Show how `adjust` with these options picks each family's threshold, for a table before or after it."""
    _check_options(options)
    families, pvalues = _families(results, options.scope), numbers_in(results, options.column)
    return _curves(results, families, pvalues, options.method, options.alpha, wanted=True)


def _check_options(options: AdjustOptions) -> None:
    if not 0 < options.alpha < 1:
        raise UsageError(f"--alpha cannot be {options.alpha:g}. Give a level between 0 and 1, such as 0.05.")
    if options.column == "padj":
        raise UsageError("--column padj would adjust twice. Name the column of raw p-values.")
    if options.scope == "staged" and options.method != "bh":
        raise UsageError(
            f"--scope staged screens with bh and confirms with holm, so leave out {options.method_flag}."
        )


def _table_names(tables: Sequence[Results], names: Sequence[str] | None) -> Sequence[str]:
    if not tables:
        raise UsageError("There is no table to adjust. Give at least one.")
    if names and len(set(names)) < len(names):
        raise UsageError(f"'{max(names, key=list(names).count)}' is given twice. Give each table once.")
    return names or [f"table {number + 1}" for number in range(len(tables))]


def _checked(results: Results, name: str, column: str, replace: bool) -> Results:
    """Return the table as its test wrote it, once it is known to hold every test's p-value."""
    if not results.has(column):
        raise DataError(
            f"{name} has no column '{column}'. Name the p-values with --column; "
            f"its columns are {listing(results.table.column_names, most=30)}."
        )
    pvalues = numbers_in(results, column)
    for row in np.flatnonzero((pvalues < 0) | (pvalues > 1))[:1]:
        raise DataError(
            f"'{column}' is {pvalues[row]:g} for gene '{gene_at(results, row)}' in {name}, which is no "
            "p-value. Name a column of values from 0 to 1 with --column."
        )
    if not results.has("padj"):
        return results
    _check_replaceable(results, name, column, replace)
    return _without_low_counts(results.with_table(results.table.drop_columns("padj")))


def _check_replaceable(results: Results, name: str, column: str, replace: bool) -> None:
    danger = "Adjusting rows that were chosen for their outcome makes false discoveries."
    loss = lost_rows(results, column)
    if loss == Loss.CERTAIN:
        raise DataError(
            f"{name} has lost rows, as after going through `filter`. {danger} Adjust the whole table."
        )
    if not replace:
        raise DataError(f"{name} already has padj. {danger} If it still holds every row, add --replace.")
    if loss == Loss.LIKELY:
        log.warning(f"The padj of {name} suggests that it has lost rows, as after `filter`. {danger}")


def _warn_of_repeats(results: Results) -> None:
    """Several analyses that nothing tells apart would be adjusted as one, unnoticed."""
    genes = codes_of(results.table.column(0))[0]
    tallies = (np.bincount(genes[rows]) for rows in rows_by_contrast(results).values())
    if any(2 * np.count_nonzero(tally > 1) > np.count_nonzero(tally) for tally in tallies):
        log.warning(
            "Most genes have several rows, and all of them are adjusted together. If they come from separate "
            "analyses, keep the column `contrast` and that of --by, or adjust each analysis by itself."
        )


def _families(results: Results, scope: str) -> dict[str, Integers]:
    if scope == "staged":
        stages = Stages(results)
        return {stages.screen_name: stages.screen}
    if scope == "pooled":
        return {ALL_CONTRASTS: np.arange(results.table.num_rows)}
    return rows_by_contrast(results)


def _curves(
    results: Results,
    families: dict[str, Integers],
    pvalues: Floats,
    method: str,
    alpha: float,
    wanted: bool | None,
) -> dict[str, FilteringCurve]:
    if wanted is False or (wanted is None and method not in FILTERED_BY_DEFAULT):
        return {}
    means = numbers_or_missing(results, "baseMean")
    # The estimated share of nulls is noisy, and must not be one more thing to pick the threshold by.
    procedure = PROCEDURES["bh" if method == "qvalue" else method]
    curves, is_ours = {}, _has_own_method(results)
    for name, rows in families.items():
        known = np.isfinite(means[rows])
        if known.any() and np.isnan(pvalues[rows[~known]]).all():
            choose = most_expected if is_ours[rows].any() else most_rejections
            curves[name] = choose(pvalues[rows[known]], means[rows[known]], alpha, procedure)
        elif wanted and len(rows):
            raise DataError(
                "Independent filtering needs a baseMean beside every p-value, and some have none."
            )
    return curves


def _has_own_method(results: Results) -> Flags:
    """Which rows are not DESeq2's or another tool's. Those keep R's filtering, and so R's `padj`."""
    if not results.has("method"):
        return np.zeros(results.table.num_rows, dtype=bool)
    return flags_of(results.column("method"), lambda name: name in METHODS and not METHODS[name].is_deseq2)


def _below_thresholds(
    results: Results, families: dict[str, Integers], curves: dict[str, FilteringCurve]
) -> Flags:
    thresholds = np.full(results.table.num_rows, -np.inf)
    for name, curve in curves.items():
        thresholds[families[name]] = curve.threshold
    return numbers_or_missing(results, "baseMean") < thresholds


def _by_family(pvalues: Floats, families: dict[str, Integers], method: str) -> Floats:
    padj = np.full(len(pvalues), np.nan)
    for rows in families.values():
        padj[rows] = adjusted(pvalues[rows], PROCEDURES[method])
    return padj


def say_outcome(results: Results, options: AdjustOptions) -> None:
    """Note how many of the adjusted tests pass."""
    pvalues, padj, alpha = numbers_in(results, options.column), results.numbers("padj"), options.alpha
    names = [name for name in rows_by_contrast(results) if name]
    asked = f" in {len(names):,} contrasts" if len(names) > 1 else "".join(f" of '{name}'" for name in names)
    hits, tests = np.count_nonzero(padj < alpha), np.count_nonzero(~np.isnan(padj))
    left_out = np.count_nonzero(~np.isnan(pvalues)) - tests
    aside = f"; {left_out:,} more were filtered out and have no padj" if left_out else ""
    log.info(f"{hits:,} of {tests:,} tests{asked} have padj < {alpha:g}{aside}.")
    if results.has("status"):
        codes, statuses = codes_of(results.column("status"))
        found = dict(zip(statuses, np.bincount(codes[padj < alpha], minlength=len(statuses)), strict=True))
        if ambient := {name: count for name, count in found.items() if count and name.startswith(AMBIENT)}:
            log.info(
                f"Ambient RNA from {listing(name.removeprefix(AMBIENT) for name in ambient)} explains "
                f"{sum(ambient.values()):,} of them, whose status says so. That leaves "
                f"{hits - sum(ambient.values()):,}."
            )


def _without_low_counts(results: Results) -> Results:
    """`low_count` hid the test's own status. The numbers show what can be known of it."""
    if not results.has("status"):
        return results
    hidden = flags_of(results.column("status"), lambda name: name == STATUS_NAMES[Status.LOW_COUNT])
    spread, change, stat = (
        numbers_or_missing(results, name) for name in ("maxLog2FoldChange", "log2FoldChange", "stat")
    )
    nothing = (np.fmax(spread, change) == 0) & (stat == 0)
    restored = np.select([nothing, np.isinf(spread)], [Status.BOTH_ZERO, Status.ZERO_GROUP], Status.OK)
    return _with_status(results, restored, hidden)


def _with_status_of(results: Results, rows: Integers, where: Flags) -> Results:
    """Give some rows the status of others."""
    if not results.has("status"):
        return results
    sources = np.where(where, rows, np.arange(len(rows)))
    return results.with_column("status", results.column("status").take(arrow_of(sources)))


def _with_status(results: Results, status: Status | Integers, where: Flags) -> Results:
    codes, names = codes_of(results.column("status"))
    codes = np.where(where, len(names) + status, codes)
    return results.with_column("status", labels_of(codes, [*names, *STATUS_NAMES]))

"""The `test-multi` step."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats
from deseq_mc.errors import UsageError
from deseq_mc.model.columns import labels_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import Reduced, from_formula, with_levels_merged, without_factor
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.results import MEAN_PREFIX, Results, Status
from deseq_mc.steps.dispersion import COLUMN, PRIOR, ensure_fitted
from deseq_mc.steps.options import require_choice
from deseq_mc.steps.testing.deseq2 import fit_without_outliers
from deseq_mc.steps.testing.moderated import moderated_evidence
from deseq_mc.steps.testing.rows import Evidence, result_rows
from deseq_mc.steps.testing.sampling import EXACT_METHODS, MOST_CONDITIONS, SamplingOptions

log = logging.getLogger(__name__)

DISPERSION_READ_BY = {"exact": PRIOR, "classic": COLUMN, "moderated": PRIOR, "lrt": COLUMN}


@dataclass(frozen=True, kw_only=True)
class MultiOptions(SamplingOptions):
    method: str | None = None
    reduced: str | None = None
    level: Sequence[str] = ()


def compare_conditions(table: CountTable, options: MultiOptions) -> Results:
    design = tested_design(table)
    levels = _tested_levels(design, options)
    reduced = _reduced(design, options, levels)
    method = _method(design, options, reduced, len(levels))
    table = ensure_fitted(table, [DISPERSION_READ_BY[method]])
    log.info(f"Testing {reduced.meaning}, by the {method} method.")
    if method == "lrt":
        fit = fit_without_outliers(table, design.matrix)
        table, evidence = fit.table, fit.likelihood_ratio_evidence(reduced.matrix)
    elif method == "moderated":
        evidence = moderated_evidence(table, design.matrix, reduced.matrix)
    else:
        (evidence,) = options.evidences(table, design, method, [levels])
    shown = (
        [design.levels[level] for level in levels] if options.level else design.sheet.levels(reduced.shown)
    )
    means = _level_means(table, design.sheet.values(reduced.shown), shown)
    evidence = _with_zero_groups(evidence, means)
    effects = {"baseMean": table.base_mean(), **_effects(means, shown, evidence)}
    rows = result_rows(table.genes, {"contrast": reduced.tested}, effects, evidence, method)
    return Results(rows, table.history).after(
        "test-multi",
        method=method,
        design=design.formula,
        reduced=options.reduced,
        levels=list(shown),
        meaning=reduced.meaning,
        **options.sampling_settings(method),
    )


def _tested_levels(design: Design, options: MultiOptions) -> list[int]:
    if not options.level:
        return list(range(len(design.levels)))
    if options.reduced is not None:
        raise UsageError("--level and --reduced each say what to test. Give one of them.")
    if design.is_numeric(design.factor):
        raise UsageError(f"'{design.factor}' is a number, so it has no levels to choose with --level.")
    levels = sorted({design.level_index(design.factor, level) for level in options.level})
    if len(levels) < 2:
        raise UsageError("A test needs at least two conditions. Give --level once for each.")
    return levels


def _reduced(design: Design, options: MultiOptions, levels: Sequence[int]) -> Reduced:
    if options.reduced is not None:
        return from_formula(design, options.reduced)
    return with_levels_merged(design, levels) if len(levels) < len(design.levels) else without_factor(design)


def _method(design: Design, options: MultiOptions, reduced: Reduced, conditions: int) -> str:
    if options.method in EXACT_METHODS and options.reduced is not None:
        raise UsageError(f"--reduced applies to --method moderated and lrt, not {options.method}.")
    is_exact = design.is_one_factor and (options.reduced is None or reduced.matrix.rank == 1)
    method = options.method or ("exact" if is_exact and conditions <= MOST_CONDITIONS else "moderated")
    require_choice("--method", method, DISPERSION_READ_BY)
    options.check_sampling(method, design, conditions)
    return method


def _level_means(table: CountTable, labels: Sequence[str], levels: Sequence[str]) -> Floats:
    """Levels × genes: the means of the normalised counts."""
    return np.array(
        [table.base_mean([i for i, label in enumerate(labels) if label == level]) for level in levels]
    )


def _with_zero_groups(evidence: Evidence, means: Floats) -> Evidence:
    nothing = (evidence.status != Status.ALL_ZERO) & ~means.any(axis=0)
    unbounded = (evidence.status == Status.OK) & ~means.all(axis=0)
    status = np.select([nothing, unbounded], [Status.BOTH_ZERO, Status.ZERO_GROUP], evidence.status)
    stat, log_pvalue = np.where(nothing, 0, [evidence.stat, evidence.log_pvalue])
    return Evidence(stat, log_pvalue, status, evidence.mc_error)


def _effects(means: Floats, levels: Sequence[str], evidence: Evidence) -> dict[str, Floats | pa.Array]:
    highest, lowest = means.max(axis=0), means.min(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.where(evidence.status == Status.BOTH_ZERO, 0, np.log2(highest / lowest))
    names = [*levels, "NA"]
    return {
        **{MEAN_PREFIX + level: values for level, values in zip(levels, means, strict=True)},
        "highest": labels_of(np.where(highest > 0, means.argmax(axis=0), len(levels)), names),
        "lowest": labels_of(np.where(highest > 0, means.argmin(axis=0), len(levels)), names),
        "maxLog2FoldChange": spread,
    }

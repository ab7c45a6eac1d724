"""The `test-pairwise` step."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats
from deseq_mc.errors import UsageError
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import (
    Contrast,
    coefficient_contrast,
    interaction_contrast,
    level_contrast,
)
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.results import Results, Status
from deseq_mc.stats.adaptive_shrinkage import shrink
from deseq_mc.stats.deseq2.wald import ALTERNATIVES, wald_test
from deseq_mc.steps.dispersion import COLUMN, PRIOR, ensure_fitted
from deseq_mc.steps.options import require_choice, require_range
from deseq_mc.steps.testing.deseq2 import fit_model, fit_without_outliers
from deseq_mc.steps.testing.rows import Evidence, result_rows
from deseq_mc.steps.testing.sampling import EXACT_METHODS, SamplingOptions

log = logging.getLogger(__name__)

METHODS = ("wald", *EXACT_METHODS)
MOST_EXPLAINED = 6


@dataclass(frozen=True, kw_only=True)
class PairwiseOptions(SamplingOptions):
    method: str = "wald"
    reference: str | None = None
    contrast: Sequence[tuple[str, str]] = ()  # (numerator, denominator)
    within: Mapping[str, str] = field(default_factory=dict)  # column: level
    interaction: tuple[str, str, str] | None = None  # (column, level, other level)
    coef: Sequence[str] = ()
    lfc_threshold: float | None = None
    alternative: str | None = None
    shrink: bool = False


def compare_pairs(table: CountTable, options: PairwiseOptions) -> Results:
    design = tested_design(table)
    _check(options, design)
    contrasts = contrasts_of(design, options)
    table = ensure_fitted(table, [COLUMN, PRIOR] if options.method == "exact" else [COLUMN])
    _explain(contrasts)
    fit = (fit_without_outliers if options.method == "wald" else fit_model)(table, design.matrix)
    estimates, errors = fit.log2_fold_changes(np.array([contrast.weights for contrast in contrasts]))
    threshold, alternative = options.lfc_threshold or 0.0, options.alternative or ALTERNATIVES[0]
    evidences: Iterable[Evidence]
    if options.method == "wald":
        tests = (wald_test(*fold, threshold, alternative) for fold in zip(estimates, errors, strict=True))
        evidences = (fit.evidence(*test) for test in tests)
    else:
        pairs = [[design.levels.index(level) for level in (c.denominator, c.numerator)] for c in contrasts]
        evidences = options.evidences(table, design, options.method, pairs)
    rows = _Rows(fit.table, options)
    parts = [rows.of(*each) for each in zip(contrasts, estimates, errors, evidences, strict=True)]
    return Results(pa.concat_tables(parts), table.history).after(
        "test-pairwise",
        method=options.method,
        design=design.formula,
        contrasts={contrast.name: contrast.meaning for contrast in contrasts},
        lfc_threshold=threshold,
        alternative=alternative,
        shrink=options.shrink,
        **options.sampling_settings(options.method),
    )


def contrasts_of(design: Design, options: PairwiseOptions) -> list[Contrast]:
    if options.coef:
        return [coefficient_contrast(design, name) for name in dict.fromkeys(options.coef)]
    within = {design.sheet.column_name(column): level for column, level in options.within.items()}
    if options.interaction is None:
        contrasts = [level_contrast(design, pair, within) for pair in _pairs(design, options)]
    else:
        interaction = design.sheet.column_name(options.interaction[0]), *options.interaction[1:]
        contrasts = [
            interaction_contrast(design, pair, within, interaction) for pair in _pairs(design, options)
        ]
    # Levels that hold "_vs_" can give two contrasts one name, and `adjust` would pool them.
    names = [contrast.name for contrast in contrasts]
    if len(set(names)) < len(names):
        return [replace(c, name=f"({c.numerator})_vs_({c.denominator})") for c in contrasts]
    return contrasts


def _pairs(design: Design, options: PairwiseOptions) -> Sequence[tuple[str, str] | None]:
    if options.contrast:
        return list(dict.fromkeys((numerator, denominator) for numerator, denominator in options.contrast))
    if design.is_numeric(design.factor):
        if options.reference is not None:
            raise UsageError(f"'{design.factor}' is a number, so it has a slope and no --reference level.")
        return [None]
    if options.reference is None:
        return [(later, earlier) for earlier, later in combinations(design.levels, 2)]
    design.level_index(design.factor, options.reference)
    return [(level, options.reference) for level in design.levels if level != options.reference]


def _check(options: PairwiseOptions, design: Design) -> None:
    require_choice("--method", options.method, METHODS)
    options.check_sampling(options.method, design, conditions=2)
    if sum([options.reference is not None, bool(options.contrast), bool(options.coef)]) > 1:
        raise UsageError("--reference, --contrast and --coef each choose the comparisons. Give one of them.")
    if options.coef and (options.within or options.interaction):
        raise UsageError("--coef names a whole comparison, so leave out --within and --interaction.")
    if options.method != "wald" and (
        options.coef or options.alternative or options.lfc_threshold is not None
    ):
        raise UsageError(
            f"--coef, --lfc-threshold and --alternative apply to --method wald, not {options.method}."
        )
    require_choice("--alternative", options.alternative or ALTERNATIVES[0], ALTERNATIVES)
    require_range("--lfc-threshold", options.lfc_threshold, 0)
    if options.alternative == "less-abs" and not options.lfc_threshold:
        raise UsageError(
            "--alternative less-abs tests for a small change: say how small with --lfc-threshold."
        )


def _explain(contrasts: Sequence[Contrast]) -> None:
    shown = contrasts if len(contrasts) <= MOST_EXPLAINED else contrasts[:1]
    rest = f" The other {len(contrasts) - 1} contrasts read likewise." * (len(shown) < len(contrasts))
    for contrast in shown:
        log.info(f"{contrast.name} is {contrast.meaning}.{rest}")


class _Rows:
    """Each contrast's rows, with the rules for groups that have no reads."""

    def __init__(self, table: CountTable, options: PairwiseOptions) -> None:
        self.genes, self.base_mean, self.has_read = table.genes, table.base_mean(), table.counts > 0
        self.options = options

    def of(self, contrast: Contrast, estimates: Floats, errors: Floats, evidence: Evidence) -> pa.Table:
        status = evidence.status.copy()
        for group in contrast.groups:
            status[(status == Status.OK) & ~self.has_read[group].any(axis=0)] = Status.ZERO_GROUP
        both_zero = np.zeros(len(status), dtype=bool)
        if contrast.compared is not None:
            both_zero = (status != Status.ALL_ZERO) & ~self.has_read[contrast.compared].any(axis=0)
        status[both_zero] = Status.BOTH_ZERO
        estimates, stat, log_pvalue = np.where(both_zero, 0, [estimates, evidence.stat, evidence.log_pvalue])
        rows = result_rows(
            self.genes,
            {"contrast": contrast.name, "numerator": contrast.numerator, "denominator": contrast.denominator},
            {"baseMean": self.base_mean, "log2FoldChange": estimates, "lfcSE": errors},
            Evidence(stat, log_pvalue, status, evidence.mc_error),
            self.options.method,
        )
        if self.options.shrink:
            for name, values in zip(
                ("log2FoldChangeShrunk", "lfcSEShrunk"), shrink(estimates, errors), strict=True
            ):
                rows = rows.append_column(name, arrow_of(values))
        return rows

"""The `test-pairwise` step."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats
from deseq_mc.errors import UsageError
from deseq_mc.methods import COLUMN, METHODS
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.contrasts import (
    Contrast,
    coefficient_contrast,
    interaction_contrast,
    level_contrast,
)
from deseq_mc.model.design.hypothesis import Hypothesis
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.results import Results, Status, TestRecord
from deseq_mc.stats.adaptive_shrinkage import shrink
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.options.testing import ContrastOptions, PairwiseOptions
from deseq_mc.steps.testing.dispatch import checked_method, settings_of
from deseq_mc.steps.testing.rows import Significance, result_rows

log = logging.getLogger(__name__)

# Beyond this many rows, results no longer fit in the memory of a usual machine.
MOST_ROWS, MOST_CONTRASTS = 50_000_000, 2_000
MOST_EXPLAINED = 6


def compare_pairs(table: CountTable, options: PairwiseOptions) -> Results:
    design, method = tested_design(table), options.method or "wald"
    options = replace(options, method=method)
    runner = checked_method(options, design, conditions=2)
    if options.alternative == "less-abs" and not options.lfc_threshold:
        raise UsageError(
            "--alternative less-abs tests for a small change: say how small with --lfc-threshold."
        )
    contrasts = contrasts_of(design, options, table.genes.num_rows)
    table = ensure_fitted(table, [COLUMN, METHODS[method].needs])
    _explain(contrasts)

    table, tests = runner.test_contrasts(table, design, contrasts, options)
    rows = _Rows(table, method, options.shrink)
    parts = [rows.of(contrast, *test) for contrast, test in zip(contrasts, tests, strict=True)]
    settings = settings_of(options, design) | {
        "lfc_threshold": options.lfc_threshold or 0.0,
        "alternative": options.alternative or "greater-abs",
        "shrink": options.shrink,
    }
    digest = table.fit_digest()
    records = {each.name: TestRecord(_with_weights(each, design), settings, digest) for each in contrasts}
    meanings = {contrast.name: contrast.hypothesis.meaning for contrast in contrasts}
    results = Results(pa.concat_tables(parts), table.history, records)
    return results.after("test-pairwise", **settings, contrasts=meanings)


def contrasts_of(design: Design, options: ContrastOptions, genes: int) -> list[Contrast]:
    _check(options)
    if options.coef:
        return [coefficient_contrast(design, name) for name in dict.fromkeys(options.coef)]
    within = {design.sheet.column_name(column): level for column, level in (options.within or {}).items()}
    if options.interaction is None:
        contrasts = [level_contrast(design, pair, within) for pair in _pairs(design, options, genes)]
    else:
        interaction = design.sheet.column_name(options.interaction[0]), *options.interaction[1:]
        contrasts = [
            interaction_contrast(design, pair, within, interaction) for pair in _pairs(design, options, genes)
        ]
    # Levels that hold "_vs_" can give two contrasts one name, and `adjust` would pool them.
    names = [contrast.name for contrast in contrasts]
    if len(set(names)) < len(names):
        return [c.renamed(f"({c.numerator})_vs_({c.denominator})") for c in contrasts]
    return contrasts


def _pairs(design: Design, options: ContrastOptions, genes: int) -> Sequence[tuple[str, str] | None]:
    if options.contrast:
        return list(dict.fromkeys((numerator, denominator) for numerator, denominator in options.contrast))
    if design.is_numeric(design.factor):
        if options.reference is not None:
            raise UsageError(f"'{design.factor}' is a number, so it has a slope and no --reference level.")
        return [None]
    if options.reference is None:
        _refuse_too_many(design, math.comb(len(design.levels), 2), genes)
        return [(later, earlier) for earlier, later in combinations(design.levels, 2)]
    design.level_index(design.factor, options.reference)
    return [(level, options.reference) for level in design.levels if level != options.reference]


def _check(options: ContrastOptions) -> None:
    if sum([options.reference is not None, bool(options.contrast), bool(options.coef)]) > 1:
        raise UsageError("--reference, --contrast and --coef each choose the comparisons. Give one of them.")
    if options.coef and (options.within or options.interaction):
        raise UsageError("--coef names a whole comparison, so leave out --within and --interaction.")


def _refuse_too_many(design: Design, pairs: int, genes: int) -> None:
    if pairs > len(design.levels) and (pairs > MOST_CONTRASTS or pairs * genes > MOST_ROWS):
        raise UsageError(
            f"The {len(design.levels):,} levels of '{design.factor}' make {pairs:,} pairs and "
            f"{pairs * genes:,} rows; the limits are {MOST_CONTRASTS:,} and {MOST_ROWS:,}. Compare each "
            f"level with one, as in --reference '{design.levels[0]}', or name pairs with --contrast."
        )


def _with_weights(contrast: Contrast, design: Design) -> Hypothesis:
    weights = {design.matrix.coefficients[i].name: contrast.weights[i] for i in contrast.weights.nonzero()[0]}
    return replace(contrast.hypothesis, weights=weights)


def _explain(contrasts: Sequence[Contrast]) -> None:
    shown = contrasts if len(contrasts) <= MOST_EXPLAINED else contrasts[:1]
    rest = f" The other {len(contrasts) - 1} contrasts read likewise." * (len(shown) < len(contrasts))
    for contrast in shown:
        log.info(f"{contrast.name} is {contrast.hypothesis.meaning}.{rest}")


class _Rows:
    """Each contrast's rows, with the rules for groups that have no reads."""

    def __init__(self, table: CountTable, method: str, shrinks: bool) -> None:
        self.genes, self.base_mean, self.has_read = table.genes, table.base_mean(), table.counts > 0
        self.method, self.shrinks = method, shrinks

    def of(
        self, contrast: Contrast, estimates: Floats, errors: Floats, significance: Significance
    ) -> pa.Table:
        status = significance.status.copy()
        for group in contrast.groups:
            status[(status == Status.OK) & ~self.has_read[group].any(axis=0)] = Status.ZERO_GROUP
        both_zero = np.zeros(len(status), dtype=bool)
        if contrast.compared is not None:
            both_zero = (status != Status.ALL_ZERO) & ~self.has_read[contrast.compared].any(axis=0)
        status[both_zero] = Status.BOTH_ZERO
        estimates, stat, log_pvalue = np.where(
            both_zero, 0, [estimates, significance.stat, significance.log_pvalue]
        )
        rows = result_rows(
            self.genes,
            {"contrast": contrast.name, "numerator": contrast.numerator, "denominator": contrast.denominator},
            {"baseMean": self.base_mean, "log2FoldChange": estimates, "lfcSE": errors},
            Significance(stat, log_pvalue, status, significance.mc_error),
            self.method,
        )
        if self.shrinks:
            for name, values in zip(
                ("log2FoldChangeShrunk", "lfcSEShrunk"), shrink(estimates, errors), strict=True
            ):
                rows = rows.append_column(name, arrow_of(values))
        return rows

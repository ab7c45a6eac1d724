"""The `test-pairwise` step."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from deseq_mc.errors import UsageError
from deseq_mc.methods import METHODS
from deseq_mc.model.columns import repeated_text
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.hypothesis import Hypothesis
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.history import refuse_chosen_list
from deseq_mc.model.results import Results, Status, TestRecord
from deseq_mc.stats.adaptive_shrinkage import shrink
from deseq_mc.steps.by_level import at_each_level
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.experiment.audit import audit_covariates
from deseq_mc.steps.latent import require_adjusted
from deseq_mc.steps.normalize import ensure_normalized_for
from deseq_mc.steps.options.testing import PairwiseOptions
from deseq_mc.steps.testing.dispatch import checked_method, settings_of
from deseq_mc.steps.testing.questions import contrasts_of
from deseq_mc.steps.testing.rows import ContrastTest, outlier_note, result_rows

log = logging.getLogger(__name__)

MOST_EXPLAINED = 6


@at_each_level
def compare_pairs(table: CountTable, options: PairwiseOptions) -> Results:
    """Run `test-pairwise`: estimate and test each contrast in each gene."""
    design, method = tested_design(table), options.method or "moderated"
    options = replace(options, method=method)
    runner = checked_method(options, design, conditions=2)
    if options.alternative == "less-abs" and not options.lfc_threshold:
        raise UsageError(
            "--alternative less-abs tests for a small change: say how small with --lfc-threshold."
        )
    if options.shrink:
        refuse_chosen_list(table.history, "the prior of --shrink")
    contrasts = contrasts_of(design, options, table.genes.num_rows)
    require_adjusted(design, [contrast.weights for contrast in contrasts])
    audit_covariates(table, design, [contrast.hypothesis for contrast in contrasts])
    table = ensure_fitted(ensure_normalized_for(table, method), [METHODS[method].needs])
    _explain(contrasts)

    table, tests = runner.test_contrasts(table, design, contrasts, options)
    rows = _Rows(table, options)
    parts = [rows.of(contrast, test) for contrast, test in zip(contrasts, tests, strict=True)]
    settings = settings_of(options, design) | {
        "lfc_threshold": options.lfc_threshold or 0.0,
        "alternative": options.alternative or "greater-abs",
        "shrink": options.shrink,
    }
    digest = table.fit_digest()
    records = {each.name: TestRecord(_with_weights(each, design), settings, digest) for each in contrasts}
    meanings = {contrast.name: contrast.hypothesis.meaning for contrast in contrasts}
    results = Results(pa.concat_tables(parts), table.history, records)
    if note := outlier_note(results):
        log.info(note)
    return results.after("test-pairwise", **settings, contrasts=meanings)


def _with_weights(contrast: Contrast, design: Design) -> Hypothesis:
    weights = {
        each.name: weight * each.unit(design.variables)
        for each, weight in zip(design.matrix.coefficients, contrast.weights, strict=True)
        if weight
    }
    return replace(contrast.hypothesis, weights=weights)


def _explain(contrasts: Sequence[Contrast]) -> None:
    shown = contrasts if len(contrasts) <= MOST_EXPLAINED else contrasts[:1]
    rest = f" The other {len(contrasts) - 1} contrasts read likewise." * (len(shown) < len(contrasts))
    for contrast in shown:
        log.info(f"{contrast.name} is {contrast.hypothesis.meaning}.{rest}")


class _Rows:
    """Each contrast's rows, with the rules for groups that have no reads."""

    def __init__(self, table: CountTable, options: PairwiseOptions) -> None:
        self.table, self.base_mean, self.has_read = table, table.base_mean(), table.counts > 0
        self.options = options

    def of(self, contrast: Contrast, test: ContrastTest) -> pa.Table:
        significance, status = test.significance, test.significance.status.copy()
        for group in contrast.groups:
            status[(status == Status.OK) & ~self.has_read[group].any(axis=0)] = Status.ZERO_GROUP
        both_zero = np.zeros(len(status), dtype=bool)
        if contrast.compared is not None:
            both_zero = (status != Status.ALL_ZERO) & ~self.has_read[contrast.compared].any(axis=0)
        status[both_zero] = Status.BOTH_ZERO
        estimates, stat, log_pvalue = np.where(
            both_zero, 0, [test.estimates, significance.stat, significance.log_pvalue]
        )
        # New columns come last, so that those before them keep their places.
        appended = {}
        if self.options.shrink:
            appended["log2FoldChangeShrunk"], appended["lfcSEShrunk"] = shrink(estimates, test.errors)
        if test.interval:
            appended["lfcLow"], appended["lfcHigh"] = np.where(both_zero, np.nan, test.interval)
        rows = result_rows(
            self.table,
            {"contrast": contrast.name, "numerator": contrast.numerator, "denominator": contrast.denominator},
            {"baseMean": self.base_mean, "log2FoldChange": estimates, "lfcSE": test.errors},
            significance._replace(stat=stat, log_pvalue=log_pvalue, status=status),
            self.options.method or "",
            appended,
        )
        if self.options.alternative != "less-abs":
            return rows
        # These hits are the genes that stay put, and a plain table has no other way to say so.
        return rows.append_column("alternative", repeated_text("less-abs", len(rows)))

"""The `test-multi` step."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats, Integers
from deseq_mc.methods import METHODS
from deseq_mc.model.columns import codes_of, labels_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.contrasts import Reduced
from deseq_mc.model.design.resolved import Design, tested_design
from deseq_mc.model.results import MEAN_PREFIX, Results, Status, TestRecord
from deseq_mc.steps.by_level import at_each_level
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.experiment.audit import audit_covariates
from deseq_mc.steps.latent import require_adjusted
from deseq_mc.steps.normalize import ensure_normalized_for
from deseq_mc.steps.options.testing import MultiOptions
from deseq_mc.steps.testing.dispatch import checked_method, fits_exact_test, settings_of
from deseq_mc.steps.testing.effects import Effects, effects_of
from deseq_mc.steps.testing.questions import null_model_of
from deseq_mc.steps.testing.rows import Significance, outlier_note, result_rows

log = logging.getLogger(__name__)


@at_each_level
def compare_conditions(table: CountTable, options: MultiOptions) -> Results:
    design = tested_design(table)
    reduced = null_model_of(design, options)
    hypothesis, typed_null = reduced.hypothesis, options.reduced
    is_plain = not options.compare and (typed_null is None or reduced.matrix.rank == 1)
    if options.method is None and is_plain and fits_exact_test(design, len(hypothesis.sides)):
        options = replace(options, method="exact", reduced=None)
    method = options.method or "moderated"
    options = replace(options, method=method)
    runner = checked_method(options, design, len(hypothesis.sides))
    require_adjusted(design, reduced.matrix)
    audit_covariates(table, design, [hypothesis])
    table = ensure_fitted(ensure_normalized_for(table, method), [METHODS[method].needs])
    against = f" against '{hypothesis.null_design}'" if hypothesis.null_design else ""
    log.info(f"Testing {hypothesis.meaning}: the design '{design.formula}'{against}, by the {method} method.")

    table, significance = runner.test_jointly(table, design, reduced, options)
    settings = settings_of(options, design) | {"reduced": typed_null}
    results = _results(table, design, reduced, significance, settings)
    if note := outlier_note(results):
        log.info(note)
    return results


def as_joint_test(table: CountTable, pairwise: Results) -> Results:
    """The moderated test of a factor with one contrast is that contrast's, without its sign."""
    design = tested_design(table)

    def places(column: str, among: Sequence[str]) -> Integers:
        codes, names = codes_of(pairwise.column(column))
        return np.array([among.index(name) if name in among else -1 for name in names])[codes]

    statuses = np.where(table.expressed(), Status.OK, Status.ALL_ZERO).astype(np.int8)
    outliers = places("outlier", table.samples)
    significance = Significance(
        pairwise.numbers("stat") ** 2, np.log(pairwise.numbers("pvalue")), statuses, None, outliers
    )
    options = MultiOptions(method="moderated")
    return _results(
        table,
        design,
        null_model_of(design, options),
        significance,
        settings_of(options, design) | {"reduced": None},
    ).with_column("status", pairwise.column("status"))


def _results(
    table: CountTable, design: Design, reduced: Reduced, significance: Significance, settings: dict[str, Any]
) -> Results:
    hypothesis = reduced.hypothesis
    found = effects_of(table, design, reduced)
    significance = _with_zero_groups(significance, found.means)
    effects = {"baseMean": table.base_mean(), **_columns(found, hypothesis.sides, significance)}
    rows = result_rows(table, {"contrast": hypothesis.name}, effects, significance, settings["method"], {})
    settings = settings | {"levels": list(hypothesis.sides)}
    records = {hypothesis.name: TestRecord(hypothesis, settings, table.fit_digest())}
    return Results(rows, table.history, records).after("test-multi", **settings, meaning=hypothesis.meaning)


def _with_zero_groups(significance: Significance, means: Floats) -> Significance:
    nothing = (significance.status != Status.ALL_ZERO) & ~means.any(axis=0)
    unbounded = (significance.status == Status.OK) & ~means.all(axis=0)
    status = np.select([nothing, unbounded], [Status.BOTH_ZERO, Status.ZERO_GROUP], significance.status)
    stat, log_pvalue = np.where(nothing, 0, [significance.stat, significance.log_pvalue])
    return significance._replace(stat=stat, log_pvalue=log_pvalue, status=status)


def _columns(
    effects: Effects, levels: Sequence[str], significance: Significance
) -> dict[str, Floats | pa.Array]:
    has_reads, names = effects.means.any(axis=0), [*levels, "NA"]
    return {
        **{MEAN_PREFIX + level: values for level, values in zip(levels, effects.means, strict=True)},
        "highest": labels_of(np.where(has_reads, effects.highest, len(levels)), names),
        "lowest": labels_of(np.where(has_reads, effects.lowest, len(levels)), names),
        "maxLog2FoldChange": np.where(significance.status == Status.BOTH_ZERO, 0, effects.change),
    }

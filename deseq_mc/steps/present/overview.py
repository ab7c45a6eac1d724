"""Gather the numbers of the report."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import MOST_DRAWN, Filtering, HeatMap, Overview
from deseq_mc.model.hits import Outcome
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import ALL_CONTRASTS, filtering_curves
from deseq_mc.steps.dispersion import ensure_dispersions
from deseq_mc.steps.experiment.sample_checks import check_samples
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.present.contrasts import require_columns
from deseq_mc.steps.present.expression import Expression, variances_of
from deseq_mc.steps.present.groupings import conditions_of, covariate_grouping, tested_grouping
from deseq_mc.steps.present.provenance import gene_rows, with_confirmed_fit, with_evident_adjustments

log = logging.getLogger(__name__)


def overview_of(table: CountTable, outcomes: Sequence[Outcome]) -> Overview:
    """Results that do not belong to the table are refused."""
    require_columns(outcomes, "baseMean", "pvalue", "padj")
    came_fitted, table = table.fit is not None, ensure_normalized(table)
    rows = {outcome.name: gene_rows(table, outcome) for outcome in outcomes}
    table = ensure_dispersions(table)
    outcomes = [with_confirmed_fit(table, outcome, rows[outcome.name]) for outcome in outcomes]
    outcomes = sorted(with_evident_adjustments(outcomes), key=lambda outcome: not outcome.is_multi)
    for outcome in outcomes:
        _require_whole(outcome, table)
    expression = Expression(table)
    with_hits = [outcome for outcome in outcomes if outcome.is_multi and outcome.hits.any()]
    return Overview(
        table=table,
        is_fit_of_results=came_fitted or any("design" in outcome.test for outcome in outcomes),
        conditions=conditions_of(table),
        covariate=covariate_grouping(table),
        check=check_samples(expression),
        projections=tuple(filter(None, [expression.projection(), expression.adjusted_projection()])),
        distances=expression.distances(),
        variances=variances_of(table),
        outcomes=tuple(outcomes),
        gene_rows=rows,
        heat_maps={o.name: _heat_map(expression, o, rows[o.name]) for o in with_hits},
        filterings=tuple(filterings_of(outcomes, MOST_DRAWN)),
    )


def _heat_map(expression: Expression, outcome: Outcome, rows: Integers) -> HeatMap:
    hits = rows[outcome.ranked(outcome.hits)]
    return expression.heat_map(hits, tested_grouping(expression.table, outcome), outcome.levels)


def filterings_of(
    outcomes: Sequence[Outcome], most: int | None = None, alpha: float | None = None
) -> list[Filtering]:
    """One for each family of tests that was filtered, or may have been."""
    families: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        scope = outcome.adjustment.get("scope")
        if outcome.adjustment.get("independent_filtering") is not False and (
            scope != "staged" or outcome.is_multi
        ):
            pool = ALL_CONTRASTS if scope == "pooled" and not outcome.is_multi else outcome.name
            families.setdefault(pool, []).append(outcome)
    return [_filtering(name, family, alpha) for name, family in list(families.items())[:most]]


def _filtering(name: str, family: Sequence[Outcome], alpha: float | None) -> Filtering:
    first = family[0]
    method, level = first.adjustment.get("method", "bh"), first.adjustment.get("alpha", first.rule.padj)
    tests = Results(
        pa.concat_tables(outcome.results.table.select(["gene", "baseMean", "pvalue"]) for outcome in family)
    )
    curves = filtering_curves(tests, method=method, scope="pooled", alpha=alpha or level)
    if not curves:
        raise DataError(f"The results of '{name}' have no rows. Give the whole table that the test wrote.")
    curve, means = curves[ALL_CONTRASTS], tests.numbers("baseMean")
    threshold = curve.threshold
    adjusted = ~np.isnan(np.concatenate([outcome.numbers("padj") for outcome in family]))
    # The table shows which threshold was used, even where that was tuned for another --alpha.
    if adjusted.any() and np.any((means >= threshold) != adjusted, where=~np.isnan(tests.numbers("pvalue"))):
        threshold = means[adjusted].min()
    return Filtering(
        name, curve.quantiles, curve.rejections, curve.smooth, float(np.mean(means < threshold)), threshold
    )


def _require_whole(outcome: Outcome, table: CountTable) -> None:
    rows, genes = outcome.results.table.num_rows, table.genes.num_rows
    if outcome.results.was_filtered or (rows < genes and outcome.seems_filtered):
        raise DataError(
            f"The results of '{outcome.name}' have been through `filter`, so the report's figures and totals "
            "would be wrong. Give the whole table from `adjust`, and the limits as --alpha and --fold-change."
        )
    if rows < genes and not outcome.adjustment:
        log.warning(
            f"The results of '{outcome.name}' have only {rows:,} of the {genes:,} genes, and the report "
            "counts those alone. If rows were removed after `adjust`, give the whole table."
        )

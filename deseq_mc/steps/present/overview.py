"""Gather the numbers of the report."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError
from deseq_mc.methods import COLUMN
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import MOST_DRAWN, Filtering, HeatMap, Overview
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import DEFAULT_PADJ, ContrastResults
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import ALL_CONTRASTS, filtering_curves
from deseq_mc.steps.dispersion import ensure_dispersions, estimate_dispersion
from deseq_mc.steps.experiment.sample_checks import check_samples
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.present.contrasts import require_columns
from deseq_mc.steps.present.expression import Expression, variances_of
from deseq_mc.steps.present.groupings import conditions_of, covariate_grouping, tested_grouping
from deseq_mc.steps.present.provenance import gene_rows, require_same_fit, require_whole


def overview_of(table: CountTable, contrasts: Sequence[ContrastResults]) -> Overview:
    """Results that do not belong to the table are refused."""
    require_columns(contrasts, "baseMean", "pvalue", "padj")
    table = ensure_normalized(table)
    rows = {contrast.name: gene_rows(table, contrast) for contrast in contrasts}
    if table.fit is None and (fitted := last_settings(contrasts[0].results.history, "dispersion")):
        table = estimate_dispersion(table, DispersionOptions(**fitted), [COLUMN])
    table = ensure_dispersions(table)
    for contrast in contrasts:
        require_same_fit(table, contrast)
        require_whole(table, contrast, rows[contrast.name])
    contrasts = sorted(contrasts, key=lambda contrast: not contrast.is_multi)
    expression = Expression(table)
    with_hits = [contrast for contrast in contrasts if contrast.is_multi and contrast.hits.any()]
    return Overview(
        table=table,
        is_fit_of_results=all(contrast.fit_digest for contrast in contrasts),
        conditions=conditions_of(table),
        covariate=covariate_grouping(table),
        check=check_samples(expression),
        projections=tuple(filter(None, [expression.projection(), expression.adjusted_projection()])),
        distances=expression.distances(),
        variances=variances_of(table),
        contrasts=tuple(contrasts),
        gene_rows=rows,
        heat_maps={o.name: _heat_map(expression, o, rows[o.name]) for o in with_hits},
        filterings=tuple(filterings_of(contrasts, MOST_DRAWN)),
    )


def _heat_map(expression: Expression, contrast: ContrastResults, rows: Integers) -> HeatMap:
    hits = rows[contrast.ranked(contrast.hits)]
    return expression.heat_map(hits, tested_grouping(expression.table, contrast), contrast.levels)


def filterings_of(
    contrasts: Sequence[ContrastResults], most: int | None = None, alpha: float | None = None
) -> list[Filtering]:
    """One for each family of tests that was filtered, or may have been."""
    families: dict[str, list[ContrastResults]] = {}
    for contrast in contrasts:
        scope = contrast.adjustment.get("scope")
        if contrast.adjustment.get("independent_filtering") is not False and (
            scope != "staged" or contrast.is_multi
        ):
            pool = ALL_CONTRASTS if scope == "pooled" and not contrast.is_multi else contrast.name
            families.setdefault(pool, []).append(contrast)
    return [_filtering(name, family, alpha) for name, family in list(families.items())[:most]]


def _filtering(name: str, family: Sequence[ContrastResults], alpha: float | None) -> Filtering:
    first = family[0]
    method, level = (
        first.adjustment.get("method", "bh"),
        first.adjustment.get("alpha", first.rule.padj or DEFAULT_PADJ),
    )
    columns = [column for column in ("gene", "baseMean", "pvalue", "method") if first.results.has(column)]
    tests = Results(pa.concat_tables(contrast.results.table.select(columns) for contrast in family))
    curves = filtering_curves(tests, AdjustOptions(method=method, scope="pooled", alpha=alpha or level))
    if not curves:
        raise DataError(f"The results of '{name}' have no rows. Give the whole table that the test wrote.")
    curve, means = curves[ALL_CONTRASTS], tests.numbers("baseMean")
    threshold = curve.threshold
    adjusted = ~np.isnan(np.concatenate([contrast.numbers("padj") for contrast in family]))
    # The table shows which threshold was used, even where that was tuned for another --alpha.
    if adjusted.any() and np.any((means >= threshold) != adjusted, where=~np.isnan(tests.numbers("pvalue"))):
        threshold = means[adjusted].min()
    return Filtering(
        name, curve.quantiles, curve.rejections, curve.smooth, float(np.mean(means < threshold)), threshold
    )

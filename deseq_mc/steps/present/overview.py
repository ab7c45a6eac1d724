"""Gather the numbers of the report."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.errors import DataError, listing
from deseq_mc.methods import COLUMN, METHODS, PRIOR
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Filtering, Overview, Profiles, SharedVariation
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import DEFAULT_PADJ, ContrastResults
from deseq_mc.model.power import FEW_HITS, Reach
from deseq_mc.model.results import Results
from deseq_mc.steps.adjust.padj import ALL_CONTRASTS, filtering_curves
from deseq_mc.steps.dispersion import ensure_dispersions, estimate_dispersion
from deseq_mc.steps.experiment.sample_checks import check_samples
from deseq_mc.steps.latent import for_display, is_latent, shared_variation
from deseq_mc.steps.moderation import noisy_samples, weight_notes
from deseq_mc.steps.normalize import ensure_normalized, ensure_normalized_for
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.present.contrasts import require_columns
from deseq_mc.steps.present.courses import courses_of, subjects_of
from deseq_mc.steps.present.expression import Expression, as_measured, variances_of
from deseq_mc.steps.present.groupings import conditions_of, covariate_grouping, tested_grouping
from deseq_mc.steps.present.provenance import gene_rows, require_same_fit, require_whole
from deseq_mc.steps.testing.rows import outlier_note


def overview_of(
    table: CountTable,
    contrasts: Sequence[ContrastResults],
    sets: Sequence[ContrastResults] = (),
    shared: SharedVariation | None = None,
    whole: CountTable | None = None,
) -> Overview:
    """Gather the numbers of a report. Results that do not belong to the table are refused.

    `shared` saves learning it again. If the table is a chosen list, the `whole` one judges the samples.
    """
    for column in filter(None, (contrast.results.by for contrast in contrasts)):
        raise DataError(
            f"These results are separate analyses, one for each '{column}', and a report shows one. "
            f"`deseq-mc run --by '{column}'` writes a report for each."
        )
    require_columns(contrasts, "baseMean", "pvalue", "padj")
    require_columns(sets, "padj", "genes")
    if stray := [each.name for each in sets if all(each.name != contrast.name for contrast in contrasts)]:
        raise DataError(
            f"There are gene sets of {listing(stray)}, but results for genes only of "
            f"{listing(contrast.name for contrast in contrasts)}. Give `enrich` and `test-pairwise` the same "
            "contrasts, each once, or choose among them with --contrast."
        )
    method = contrasts[0].test.get("method")
    table = ensure_normalized_for(table, method) if method in METHODS else ensure_normalized(table)
    rows = {contrast.name: gene_rows(table, contrast) for contrast in contrasts}
    if table.fit is None and (fitted := last_settings(contrasts[0].results.history, "dispersion")):
        table = estimate_dispersion(table, DispersionOptions(**fitted), [COLUMN])
    table = ensure_dispersions(table)
    for contrast in (*contrasts, *sets):
        require_same_fit(table, contrast)
    for contrast in contrasts:
        require_whole(table, contrast, rows[contrast.name])
    contrasts = sorted(contrasts, key=lambda contrast: not contrast.is_multi)
    expression, shared = Expression(as_measured(table)), shared or shared_variation(table)
    is_adjusted = is_latent(table) and not shared.unchanged_because
    as_tested = Expression(table) if is_adjusted else expression
    profiles, profile_places = _profiles(as_tested, contrasts)
    if whole is not None:
        expression = Expression(as_measured(whole))
        as_tested = Expression(whole) if is_adjusted else expression
    uses_prior = any(contrast.method and contrast.method.needs == PRIOR for contrast in contrasts)
    return Overview(
        table=table,
        is_fit_of_results=all(contrast.fit_digest for contrast in contrasts),
        conditions=conditions_of(table),
        covariate=covariate_grouping(table),
        subjects=subjects_of(table),
        courses=tuple(courses_of(table)),
        check=check_samples(expression),
        projections=tuple(filter(None, [expression.projection(), as_tested.adjusted_projection(expression)])),
        distances=expression.distances(),
        variances=variances_of(table, uses_prior),
        contrasts=tuple(contrasts),
        gene_rows=rows,
        profiles=profiles,
        profile_places=profile_places,
        filterings=filterings_of(contrasts),
        sets=tuple(sets),
        shared=shared,
        without_factors=for_display(table).counts if is_adjusted else None,
        notes=(*(weight_notes(table) if uses_prior else ()), *_outlier_notes(contrasts)),
        noisy=noisy_samples(table) if uses_prior else {},
        reaches=_reaches(table, contrasts),
    )


def _outlier_notes(contrasts: Sequence[ContrastResults]) -> list[str]:
    """Returns the note on extreme counts of the contrast that has most, if they are many."""
    note = outlier_note(max(contrasts, key=lambda each: each.has_status("outlier").sum()).results)
    return [note] if note else []


def _reaches(table: CountTable, contrasts: Sequence[ContrastResults]) -> dict[str, Reach]:
    """Estimate the change that could have been found, for the tests that found few hits or none.

    A test of several conditions gets the estimate for the first pair.
    """
    pairs = {
        each.name: each.hypothesis
        for each in contrasts
        if not each.is_multi and not each.test.get("lfc_threshold")
    }
    first = next(iter(pairs.values()), None)
    weak = {
        each.name: pair
        for each in contrasts
        if each.hits.sum() < FEW_HITS and (pair := first if each.is_multi else pairs.get(each.name))
    }
    if not weak:
        return {}
    from deseq_mc.steps.power.reach import reaches_of

    return reaches_of(table, weak, contrasts[0].rule.padj or DEFAULT_PADJ)


def _profiles(
    expression: Expression, contrasts: Sequence[ContrastResults]
) -> tuple[tuple[Profiles, ...], dict[str, int]]:
    """Those of all genes, once for each way in which the contrasts group the samples."""
    table, places = expression.table, {}
    made: dict[tuple[str, frozenset[str]], Profiles] = {}
    conditions = conditions_of(table)
    for contrast in contrasts:
        grouping = tested_grouping(table, contrast) if contrast.is_multi else conditions
        levels = frozenset(contrast.levels if set(contrast.levels) < set(grouping.levels) else ())
        if (key := (grouping.name, levels)) not in made:
            made[key] = expression.profiles(np.arange(table.genes.num_rows), grouping, contrast.levels)
        places[contrast.name] = list(made).index(key)
    return tuple(made.values()), places


def filterings_of(contrasts: Sequence[ContrastResults], alpha: float | None = None) -> dict[str, Filtering]:
    """Returns the curve of each contrast that may have been filtered. Those adjusted together share one."""
    families: dict[str, list[ContrastResults]] = {}
    for contrast in contrasts:
        scope = contrast.adjustment.get("scope")
        if contrast.adjustment.get("independent_filtering") is not False and (
            scope != "staged" or contrast.is_multi
        ):
            pool = ALL_CONTRASTS if scope == "pooled" and not contrast.is_multi else contrast.name
            families.setdefault(pool, []).append(contrast)
    curves = {name: _filtering(name, family, alpha) for name, family in families.items()}
    return {contrast.name: curves[name] for name, family in families.items() for contrast in family}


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

"""The `transform` step: counts on a log-like scale, for plots and clustering and never for tests."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, UsageError
from deseq_mc.methods import COLUMN
from deseq_mc.model.counts import CountTable, expressed_data, plain_table, spread
from deseq_mc.model.design.confounding import require_separable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.history import is_chosen_list, last_settings
from deseq_mc.priors import Trend
from deseq_mc.stats.samples.transforms import (
    regularized_log,
    stabilized,
    stabilized_numerically,
    without_effects,
)
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.dispersion_columns import blind_trend
from deseq_mc.steps.latent import for_display, is_latent
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.fitting import DispersionOptions, TransformOptions

log = logging.getLogger(__name__)


def transform(table: CountTable, options: TransformOptions) -> pa.Table:
    """Put the counts on a log-like scale, as a plain table for other programs."""
    if options.method != "log2" and options.blind and is_chosen_list(table.history):
        raise DataError(
            f"`filter` has left only a chosen list of genes, and the trend of {options.method} must come "
            "from all of them. Transform the whole table and take your rows from that, or give --no-blind "
            "after `dispersion | filter`."
        )
    if is_latent(table):
        log.info("As --latent asks, the values are without the hidden factors. Do not test them.")
    return plain_table(table, transformed(table, options))


def transformed(table: CountTable, options: TransformOptions) -> Floats:
    """Return the transformed counts, samples × genes, in log2 units."""
    if options.method == "log2" and (options.fit or not options.blind):
        raise UsageError(
            "--fit and --no-blind shape the dispersion trend of vst and rlog; log2 has none. Leave them out."
        )
    model = None if options.remove_batch is None else _batch_model(table, options.remove_batch)
    table = ensure_normalized(table)
    shown = for_display(table)
    if options.method == "log2":
        values = np.log2(shown.normalized() + 1)
    else:
        values = (stabilized_by if options.method == "vst" else _regularized)(_trend(table, options), shown)
    return values if model is None else without_effects(values, *model)


def _trend(table: CountTable, options: TransformOptions) -> Trend:
    """A blind trend ignores the design, so that a plot of the values cannot be made to show it."""
    if len(table.samples) < 2:
        raise DataError(
            f"--method {options.method} needs at least two samples to see the variance. Use --method log2."
        )
    fit = options.fit or (last_settings(table.history, "dispersion") or {}).get("fit")
    if options.blind:
        return blind_trend(table, fit)
    shrinkage = table.fit.shrinkage if table.fit and not options.fit else None
    if shrinkage is None:
        fitted = estimate_dispersion(table, DispersionOptions(fit=fit), [COLUMN]).fit
        assert fitted is not None and fitted.shrinkage is not None
        shrinkage = fitted.shrinkage
    return shrinkage.trend


def _regularized(trend: Trend, table: CountTable) -> Floats:
    """A gene without reads is 0, as in DESeq2."""
    expressed, data = expressed_data(table)
    dispersions = trend(table.base_mean()[expressed])
    return spread(regularized_log(data, dispersions), expressed, missing=0)


def stabilized_by(trend: Trend, table: CountTable) -> Floats:
    """Apply the variance-stabilising transform of a dispersion trend."""
    if trend.kind == "local":
        return stabilized_numerically(table.normalized(), trend, float(np.mean(1 / table.factors)))
    return stabilized(table.normalized(), trend.intercept, trend.slope)


def _batch_model(table: CountTable, column: str) -> tuple[Floats, Floats]:
    """The model columns to protect, and those to remove, centred so that the values keep their level."""
    if table.experiment is None:
        raise UsageError("--remove-batch names a column of the sample sheet. Give the sheet with -s.")
    column = table.experiment.sheet.column_name(column)
    design = design_of(table)
    if design.terms.variables == (column,):
        raise UsageError(
            f"'{column}' is all that the design {design.formula} describes. Say what to keep with --design, "
            "or give --design '~ 1' to keep nothing."
        )
    terms = (tuple(name for name in term if name != column) for term in design.terms.terms)
    formula = replace(design.terms.with_terms([*terms, (column,)]), subject=())
    model = design_of(replace(table, experiment=replace(table.experiment, formula=str(formula))))
    require_separable(model, column)
    is_batch = np.array([column in coefficient.levels for coefficient in model.matrix.coefficients])
    batch = model.matrix.values[:, is_batch]
    centre = batch.mean() if model.is_numeric(column) else 1 / (batch.shape[1] + 1)
    return model.matrix.values[:, ~is_batch], batch - centre

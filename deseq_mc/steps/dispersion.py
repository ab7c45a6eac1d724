"""The `dispersion` step: everything that genes share, so that a test needs only its own row."""

import logging
from collections.abc import Collection
from dataclasses import replace

from deseq_mc.errors import DataError, UsageError
from deseq_mc.methods import COLUMN, PRIOR
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.fit import DispersionFit, HiddenFactors
from deseq_mc.model.history import last_settings, refuse_chosen_list
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.steps.experiment.audit import audited
from deseq_mc.steps.latent import announced_factors, is_latent
from deseq_mc.steps.moderation import learn_shared, weight_notes
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.fitting import DispersionOptions

log = logging.getLogger(__name__)

LARGEST_VALUE = 1e4


def estimate_dispersion(
    table: CountTable,
    options: DispersionOptions,
    parts: Collection[str] = (COLUMN, PRIOR),
    hidden: HiddenFactors | None = None,
) -> CountTable:
    """Audit the design, and estimate the dispersions.

    `parts` can leave out the half of the default fit that a test does not need. `hidden` saves learning
    the factors of `--latent` again.
    """
    _check_options(options)
    method, fit, value = options.method, options.fit, options.value
    design = design_of(table)
    model = LinearModel(design.matrix.values, design.matrix.groups)
    given = "--value" if value is not None else f"{options.method_flag} deseq" if method == "deseq" else None
    if design.subject and given:
        raise UsageError(
            f"{given} gives a gene one dispersion, and (1|{design.subject}) in the design needs another "
            "between subjects. Leave it out."
        )
    if is_latent(table) and given:
        raise UsageError(
            f"--latent estimates the dispersions again without the hidden factors, which {given} cannot. "
            "Leave out one of them."
        )
    if value is None:
        method, fit = method or "deseq2", fit or "parametric"
        _require_replicates(design, model)
    if not table.counts.any():
        raise DataError(
            "No gene has a read, so there is no dispersion to fit. Loosen the filter before this step."
        )
    if value is None:
        refuse_chosen_list(table.history, "the dispersions' trend and prior")
    table = ensure_normalized(audited(table))
    fitted = DispersionFit("deseq2", {})
    if method != "deseq2" or COLUMN in parts:
        fitted = _column_fit(table, model, replace(options, fit=fit))
    if method == "deseq2" and PRIOR in parts:
        hidden = (hidden or announced_factors(table, design)) if is_latent(table) else None
        fitted = replace(fitted, shared=learn_shared(table, design, hidden), latent=hidden)
    table = replace(table, fit=fitted).after("dispersion", method=method, fit=fit, value=value)
    for note in weight_notes(table):
        log.info(note)
    return table


def ensure_fitted(table: CountTable, parts: Collection[str]) -> CountTable:
    """Return the table with its own dispersions, or fit them as they last were, or by default."""
    if table.fit is not None:
        return audited(table)
    earlier = last_settings(table.history, "dispersion")
    if earlier is None:
        log.info("The table has no dispersions: running `dispersion` with its defaults.")
    return estimate_dispersion(table, DispersionOptions(**earlier or {}), parts)


def ensure_dispersions(table: CountTable) -> CountTable:
    """Return the table with at least a column of dispersions."""
    return ensure_fitted(table, [COLUMN])


def _check_options(options: DispersionOptions) -> None:
    value = options.value
    if value is not None and (options.method or options.fit):
        raise UsageError(f"--value gives the dispersion, so leave out {options.method_flag} and --fit.")
    if value is not None and not 0 <= value <= LARGEST_VALUE:
        raise UsageError(
            f"--value is {value:g}. Give the squared biological coefficient of variation, "
            f"from 0 to {LARGEST_VALUE:g}: 0.04 means 20%."
        )


def _require_replicates(design: Design, model: LinearModel) -> None:
    if model.residual_df == 0:
        raise DataError(
            f"The design '{design.formula}' has as many coefficients as samples ({model.samples}), so no "
            "replicates are left to estimate the dispersion from. Check the sample sheet, simplify --design, "
            "or give a dispersion known from similar data with `dispersion --value`."
        )


def _column_fit(table: CountTable, model: LinearModel, options: DispersionOptions) -> DispersionFit:
    from deseq_mc.steps.dispersion_columns import deseq1_fit, deseq2_fit, known_fit

    if options.value is not None:
        return known_fit(table, options.value)
    if options.method == "deseq":
        return deseq1_fit(table, model, options.fit or "", options.method_flag)
    return deseq2_fit(table, model, options.fit or "")

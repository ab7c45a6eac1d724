"""The `dispersion` step: everything that genes share, so that a test needs only its own row."""

import logging
from collections.abc import Collection
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.errors import DataError, UsageError
from deseq_mc.methods import COLUMN, PRIOR
from deseq_mc.model.counts import CountTable, DispersionFit, expressed_data, spread
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.history import last_settings
from deseq_mc.observations import Observations
from deseq_mc.stats.deseq2.deseq1 import deseq1_dispersions
from deseq_mc.stats.deseq2.genewise import gene_wise_dispersions
from deseq_mc.stats.deseq2.shrinkage import fit_shrinkage, shrunken_dispersions
from deseq_mc.stats.deseq2.trend import SMALLEST_DISPERSION, Trend, fit_trend
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.mixed.model import MixedModel
from deseq_mc.stats.mixed.strata import fit_mixed_prior
from deseq_mc.stats.moderated.noise import fit_noise
from deseq_mc.stats.moderated.prior import fit_prior, spread_subset
from deseq_mc.steps.experiment.audit import audited
from deseq_mc.steps.latent import adjusted, announced_factors, conditions_of, is_latent
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.fitting import DispersionOptions

log = logging.getLogger(__name__)

LARGEST_VALUE = 1e4


def estimate_dispersion(
    table: CountTable,
    options: DispersionOptions,
    parts: Collection[str] = (COLUMN, PRIOR),
) -> CountTable:
    _check_options(options)
    method, fit, value = options.method, options.fit, options.value
    design = design_of(table)
    model = LinearModel(design.matrix.values, design.matrix.groups)
    if design.subject and (value is not None or method == "deseq"):
        given = "--value" if value is not None else f"{options.method_flag} deseq"
        raise UsageError(
            f"{given} gives a gene one dispersion, and (1|{design.subject}) in the design needs another "
            "between subjects. Leave it out."
        )
    if is_latent(table) and (value is not None or method == "deseq"):
        given = "--value" if value is not None else f"{options.method_flag} deseq"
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
    table = ensure_normalized(audited(table))
    if value is not None:
        fitted = _known(table, value)
    elif method == "deseq":
        fitted = _deseq1(table, model, fit or "parametric", options.method_flag)
    else:
        fitted = _deseq2(table, design, model, fit or "parametric", parts)
    return replace(table, fit=fitted).after("dispersion", method=method, fit=fit, value=value)


def ensure_fitted(table: CountTable, parts: Collection[str]) -> CountTable:
    """A table with dispersions: its own, those of its last `dispersion` done again, or the default ones."""
    if table.fit is not None:
        return audited(table)
    earlier = last_settings(table.history, "dispersion")
    if earlier is None:
        log.info("The table has no dispersions: running `dispersion` with its defaults.")
    return estimate_dispersion(table, DispersionOptions(**earlier or {}), parts)


def ensure_dispersions(table: CountTable) -> CountTable:
    return ensure_fitted(table, [COLUMN])


def blind_trend(table: CountTable, fit: str | None = None) -> Trend:
    """The trend of a normalised table when all its samples are taken for replicates."""
    expressed, data = expressed_data(table)
    model = LinearModel.of_groups(np.zeros(len(table.samples), dtype=np.int64))
    estimates = gene_wise_dispersions(data, model).estimates
    return _trend(table.base_mean()[expressed], estimates, fit or "parametric")


def mixed_model_of(design: Design) -> MixedModel:
    assert design.subjects is not None
    model = MixedModel(design.matrix.values, design.subjects)
    if model.within.residual_df == 0:
        raise DataError(
            f"The terms of '{design.formula}' take up every repeated sample of a {design.subject}, so none "
            f"is left to show how those vary. Drop a term that changes within a {design.subject}, or keep "
            f"one sample of each and leave out (1|{design.subject})."
        )
    return model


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


def _deseq2(
    table: CountTable, design: Design, model: LinearModel, kind: str, parts: Collection[str]
) -> DispersionFit:
    expressed, data = expressed_data(table)
    shared = _shared(table, data, design, model) if PRIOR in parts else {}
    if COLUMN not in parts:
        return DispersionFit("deseq2", {}, **shared)
    means = table.base_mean()[expressed]
    genes = gene_wise_dispersions(data, model)
    trend = _trend(means, genes.estimates, kind)
    shrinkage = fit_shrinkage(means, genes.estimates, trend, model.residual_df)
    final = shrunken_dispersions(genes, means, shrinkage, model)
    columns = _columns(expressed, means, genes.estimates, trend(means), final)
    return DispersionFit("deseq2", columns, trend.kind, shrinkage=asdict(shrinkage), **shared)


def _shared(table: CountTable, data: Observations, design: Design, model: LinearModel) -> dict[str, Any]:
    """The hidden factors, then the groups' noise and the prior, from a subset of the genes."""
    latent = announced_factors(table, design) if is_latent(table) else None
    if design.subject:
        prior = fit_mixed_prior(adjusted(data, table, latent), mixed_model_of(design))
        return {"prior": asdict(prior), "latent": latent}
    data = adjusted(data.of_genes(spread_subset(data, model)), table, latent)
    has_groups = design.factor and not design.is_numeric(design.factor)
    noise = fit_noise(data, model, conditions_of(design)) if has_groups else None
    return {
        "prior": asdict(fit_prior(noise.of(data) if noise else data, model)),
        "noise": noise and asdict(noise),
        "latent": latent,
    }


def _deseq1(table: CountTable, model: LinearModel, kind: str, flag: str) -> DispersionFit:
    if not model.has_one_coefficient_per_cell:
        raise UsageError(
            f"{flag} deseq pools the variance within groups of replicates and cannot adjust for covariates. "
            f"Use {flag} deseq2, or a design with one factor."
        )
    expressed, data = expressed_data(table)
    means = table.base_mean()[expressed]
    own, trend, final = deseq1_dispersions(data, model.cells, partial(_trend, kind=kind))
    return DispersionFit("deseq", _columns(expressed, means, own, trend(means), final), trend.kind)


def _known(table: CountTable, value: float) -> DispersionFit:
    means = table.base_mean()
    known = np.full(np.count_nonzero(means), max(value, SMALLEST_DISPERSION))
    return DispersionFit("value", _columns(means > 0, means[means > 0], known, known, known), value=value)


def _trend(means: Floats, estimates: Floats, kind: str) -> Trend:
    trend = fit_trend(means, estimates, kind)
    if trend.kind != kind:
        log.info(f"A {kind} trend of the dispersions does not fit these genes: using --fit {trend.kind}.")
    return trend


def _columns(
    expressed: Flags, means: Floats, own: Floats, fitted: Floats, final: Floats
) -> dict[str, Floats]:
    return {
        "baseMean": spread(means, expressed, missing=0),
        "dispGeneEst": spread(own, expressed),
        "dispFit": spread(fitted, expressed),
        "dispersion": spread(final, expressed),
    }

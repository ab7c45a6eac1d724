"""One dispersion a gene: DESeq2's, the first DESeq's, or a known one."""

import logging
from functools import partial

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.errors import UsageError
from deseq_mc.model.counts import CountTable, expressed_data, spread
from deseq_mc.model.fit import DispersionFit
from deseq_mc.priors import Trend
from deseq_mc.stats.deseq2.genewise import gene_wise_dispersions
from deseq_mc.stats.deseq2.shrinkage import deseq1_dispersions, fit_shrinkage, shrunken_dispersions
from deseq_mc.stats.deseq2.trend import SMALLEST_DISPERSION, fit_trend
from deseq_mc.stats.glm.linear import LinearModel

log = logging.getLogger(__name__)


def deseq2_fit(table: CountTable, model: LinearModel, kind: str) -> DispersionFit:
    """Estimate the dispersions as DESeq2 does, shrunk towards a trend of this kind."""
    expressed, data = expressed_data(table)
    means = table.base_mean()[expressed]
    genes = gene_wise_dispersions(data, model)
    trend = _trend(means, genes.estimates, kind)
    shrinkage = fit_shrinkage(means, genes.estimates, trend, model.residual_df)
    final = shrunken_dispersions(genes, means, shrinkage, model)
    columns = _columns(expressed, means, genes.estimates, trend(means), final)
    return DispersionFit("deseq2", columns, trend.kind, shrinkage=shrinkage)


def deseq1_fit(table: CountTable, model: LinearModel, kind: str, flag: str) -> DispersionFit:
    """Estimate the dispersions as the first DESeq does, which needs groups of replicates."""
    if not model.has_one_coefficient_per_cell:
        raise UsageError(
            f"{flag} deseq pools the variance within groups of replicates and cannot adjust for covariates. "
            f"Use {flag} deseq2, or a design with one factor."
        )
    expressed, data = expressed_data(table)
    means = table.base_mean()[expressed]
    own, trend, final = deseq1_dispersions(data, model.cells, partial(_trend, kind=kind))
    return DispersionFit("deseq", _columns(expressed, means, own, trend(means), final), trend.kind)


def known_fit(table: CountTable, value: float) -> DispersionFit:
    """Give every gene with a read the same known dispersion."""
    means = table.base_mean()
    known = np.full(np.count_nonzero(means), max(value, SMALLEST_DISPERSION))
    return DispersionFit("value", _columns(means > 0, means[means > 0], known, known, known), value=value)


def blind_trend(table: CountTable, fit: str | None = None) -> Trend:
    """Fit the trend of a normalised table as if all its samples were replicates."""
    expressed, data = expressed_data(table)
    model = LinearModel.of_groups(np.zeros(len(table.samples), dtype=np.int64))
    estimates = gene_wise_dispersions(data, model).estimates
    return _trend(table.base_mean()[expressed], estimates, fit or "parametric")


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

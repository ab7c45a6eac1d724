"""The fit of a block of genes under the full design, which serves any number of comparisons."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import BOUNDLESS, Observations
from deseq_mc.stats.glm.fit import fit_glm, fitted_means, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.grid import MEAN_FLOOR
from deseq_mc.stats.moderated.posterior import Posterior


class GeneFit(NamedTuple):
    data: Observations
    parameters: Floats
    means: Floats
    converged: Flags
    dispersions: Floats  # known, or else typical of the posterior
    posterior: Posterior | None
    heaviness: Floats  # at least 1; multiplies the dispersion in a test


def fit_genes(
    data: Observations, model: LinearModel, dispersions: Floats | Posterior, start: Floats | None = None
) -> GeneFit:
    posterior = dispersions if isinstance(dispersions, Posterior) else None
    typical = dispersions.typical if isinstance(dispersions, Posterior) else dispersions
    parameters, converged = fit_glm(data, model, typical, MEAN_FLOOR, start)
    means = fitted_means(parameters, data, model)
    heaviness = np.ones(len(typical)) if posterior is None else heaviness_of(data, means, typical, model)
    return GeneFit(data, parameters, means, converged, typical, posterior, heaviness)


def heaviness_of(data: Observations, means: Floats, typical: Floats, model: LinearModel) -> Floats:
    """With tails heavier than the negative binomial's, a group's mean varies more than the likelihood says.

    The likelihood follows the deviance, and the variance of a mean follows Pearson's χ².
    """
    dispersions, df = data.dispersions(typical), max(model.residual_df, 1)
    squares = (data.counts - means) ** 2 / ((means + 0.5) * (1 + dispersions * means))
    pearson = squares.sum(axis=0)
    deviance = likelihood_ratio(data.counts, data.counts + 1e-12, means, dispersions)
    heaviness = np.maximum(pearson / np.maximum(deviance, df), 1)
    if data.noise is None:
        return heaviness
    # A small noisy group is most of a contrast's error and little of χ², and may be noisier yet here.
    leverage = model.leverage[:, None]
    weights = np.where(data.noise < BOUNDLESS, data.noise, 0) * leverage**2
    weighted = np.sum(weights * squares, axis=0) / (np.sum(weights * (1 - leverage), axis=0) + 1e-9)
    return heaviness * np.maximum(weighted / np.maximum(pearson / df, 1), 1)

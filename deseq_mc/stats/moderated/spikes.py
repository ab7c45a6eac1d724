"""Find the counts that may carry a test alone, and fit a gene without one of its samples."""

import numpy as np
from scipy.special import ndtri

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import fit_glm, fitted_means, information_weights, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel, NormalEquations
from deseq_mc.stats.moderated.grid import MEAN_FLOOR

# Two, because the samples of a pair cannot be told apart by their residuals.
CANDIDATES = 2
# Closer to the others than this, a count is handled well by the dispersion that it inflates.
SPIKE_RATIO = 2
SUSPICIOUS_BELOW = 0.02
DOMINANT_RATIO = 10
MOST_LEVERAGE = 0.99
IMPUTATIONS = 3


def highest_residuals(
    counts: Floats, means: Floats, model: LinearModel, dispersions: Floats
) -> tuple[Integers, Flags]:
    """The replicated samples that most exceed what the others predict, and whether the first is suspect."""
    predicted, leverage = _predicted_by_others(counts, means, model, dispersions)
    predicted += 0.5
    residuals = (counts - predicted) * np.sqrt((1 - leverage) / (predicted * (1 + dispersions * predicted)))
    residuals[~replicated(model)] = -np.inf
    genes, ranked = np.arange(counts.shape[1]), []
    for _ in range(CANDIDATES):
        ranked.append(np.argmax(residuals, axis=0))
        residuals[ranked[-1], genes] = -np.inf
    count, mean, by_others, own_leverage = (
        values[ranked[0], genes] for values in (counts, means, predicted, leverage)
    )
    return np.stack(ranked), _is_suspect(count, mean, by_others, own_leverage, dispersions, model)


def _is_suspect(
    count: Floats, mean: Floats, predicted: Floats, leverage: Floats, dispersions: Floats, model: LinearModel
) -> Flags:
    """Two cheap bounds on the deviance that the count adds. Each alone lets many ordinary genes through."""

    def deviance(value: Floats, expected: Floats) -> Floats:
        return likelihood_ratio(value[None], value[None] + 1e-12, expected[None], dispersions)

    limit = ndtri(SUSPICIOUS_BELOW / model.samples) ** 2
    from_others = deviance(count, predicted) * (1 - leverage)
    from_fit = deviance(count, mean) + deviance(predicted, mean) * (1 / leverage - 1)
    # A spike inflates the dispersion, so `from_fit` stays below about the residual degrees of freedom.
    masked_limit = limit * model.residual_df / (limit + model.residual_df)
    return (count > SPIKE_RATIO * predicted) & (from_others > limit) & (from_fit > masked_limit)


def has_dominant_count(data: Observations, model: LinearModel) -> Flags:
    """One replicated sample has many times the counts of all others together: an outlier under any prior."""
    others = data.size_factors * data.normalized().sum(axis=0) - data.counts
    return (data.counts > DOMINANT_RATIO * (1 + others))[replicated(model)].any(axis=0)


def replicated(model: LinearModel) -> Flags:
    """The samples without which every coefficient can still be estimated."""
    return model.leverage < 1 - 1e-8


def means_without(data: Observations, left_out: Flags, model: LinearModel, dispersions: Floats) -> Floats:
    """Fitted means that ignore the cell `left_out` of each gene, by Yates's missing-plot technique.

    A count that equals its own fitted mean has no pull on the fit. So genes that leave out different samples
    can share one batch.
    """
    counts = np.where(left_out, 0, data.counts)
    fit = fit_glm(data.with_counts(counts), model, dispersions, MEAN_FLOOR)
    for _ in range(IMPUTATIONS):
        means = fitted_means(fit.parameters, data, model)
        counts = np.where(left_out, _predicted_by_others(counts, means, model, dispersions)[0], counts)
        fit = fit_glm(data.with_counts(counts), model, dispersions, MEAN_FLOOR, start=fit.parameters)
    return fitted_means(fit.parameters, data, model)


def _predicted_by_others(
    counts: Floats, means: Floats, model: LinearModel, dispersions: Floats
) -> tuple[Floats, Floats]:
    """One step towards each sample's mean in a fit without it, and the leverages."""
    weights = information_weights(np.maximum(means, MEAN_FLOOR), dispersions)
    leverage = np.minimum(NormalEquations(model, weights).leverage(), MOST_LEVERAGE)
    return np.maximum(means - leverage * counts, 0) / (1 - leverage), leverage

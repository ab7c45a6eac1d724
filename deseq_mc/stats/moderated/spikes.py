"""Find the counts that may carry a test alone, and test whether one of them is a spike."""

import numpy as np
from scipy.special import ndtri

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import information_weights, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import averaged_tail
from deseq_mc.stats.moderated.gene_fit import GeneFit
from deseq_mc.stats.moderated.grid import MEAN_FLOOR, fit_means
from deseq_mc.stats.moderated.posterior import Posterior

# Two, because the samples of a pair cannot be told apart by their residuals.
CANDIDATES = 2
# Closer to the others than this, a count is handled well by the dispersion that it inflates.
SPIKE_RATIO = 2
SUSPICIOUS_BELOW = 0.02
DOMINANT_RATIO = 10
MOST_LEVERAGE = 0.99
# A count is a spike if a test of its own residual gives this, after Bonferroni's correction for the samples.
SPIKE_BELOW = 0.01


def highest_residuals(gene_fit: GeneFit, model: LinearModel) -> tuple[Integers, Flags]:
    """The replicated samples that most exceed what the others predict, and whether the first is suspect."""
    counts, means = gene_fit.data.counts, gene_fit.means
    dispersions = np.broadcast_to(gene_fit.data.dispersions(gene_fit.dispersions), counts.shape)
    predicted, leverage = _predicted_by_others(counts, means, model, dispersions)
    predicted += 0.5
    residuals = (counts - predicted) * np.sqrt((1 - leverage) / (predicted * (1 + dispersions * predicted)))
    residuals[~replicated(model)] = -np.inf
    genes, ranked = np.arange(counts.shape[1]), []
    for _ in range(CANDIDATES):
        ranked.append(np.argmax(residuals, axis=0))
        residuals[ranked[-1], genes] = -np.inf
    count, mean, by_others, own_leverage, dispersion = (
        values[ranked[0], genes] for values in (counts, means, predicted, leverage, dispersions)
    )
    return np.stack(ranked), _is_suspect(count, mean, by_others, own_leverage, dispersion, model)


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


def spike_log_pvalues(
    data: Observations, cells: Flags, by_others: Floats, posterior: Posterior, model: LinearModel
) -> Floats:
    """The moderated test of giving each gene's marked count a mean of its own; 0 where it is no spike."""
    together, _ = fit_means(data, model, posterior.typical)
    apart = np.where(cells, data.counts + 1e-12, by_others)
    log_pvalue = averaged_tail(data, apart, together, 1, posterior).log_pvalue
    is_high = np.any(cells & (data.counts > SPIKE_RATIO * by_others), axis=0)
    return np.where(is_high & (log_pvalue < np.log(SPIKE_BELOW / model.samples)), log_pvalue, 0)


def capped(data: Observations, cells: Flags) -> Observations:
    """With each gene's marked counts no higher than the highest of its others."""
    highest = np.max(data.normalized(), axis=0, where=~cells, initial=0) * data.size_factors
    return data.with_counts(np.where(cells, np.minimum(data.counts, np.ceil(highest)), data.counts))


def has_dominant_count(data: Observations, model: LinearModel) -> Flags:
    """One replicated sample has many times the counts of all others together: an outlier under any prior."""
    others = data.size_factors * data.normalized().sum(axis=0) - data.counts
    return (data.counts > DOMINANT_RATIO * (1 + others))[replicated(model)].any(axis=0)


def replicated(model: LinearModel) -> Flags:
    """The samples without which every coefficient can still be estimated."""
    return model.leverage < 1 - 1e-8


def _predicted_by_others(
    counts: Floats, means: Floats, model: LinearModel, dispersions: Floats
) -> tuple[Floats, Floats]:
    """One step towards each sample's mean in a fit without it, and the leverages."""
    weights = information_weights(np.maximum(means, MEAN_FLOOR), dispersions)
    leverage = np.minimum(model.equations(weights).leverage(), MOST_LEVERAGE)
    return np.maximum(means - leverage * counts, 0) / (1 - leverage), leverage

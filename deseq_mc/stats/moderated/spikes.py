"""Find the spikes: counts far above what a gene's other samples predict."""

import numpy as np
from scipy.special import stdtrit

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import Observations
from deseq_mc.priors import DispersionPrior
from deseq_mc.stats.glm.fit import likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import HALF_READ, log_counts, log_mean

# Closer to the others than this, a count is the mark of a variable gene, and belongs in its dispersion.
SPIKE_RATIO = 5
SPIKE_BELOW = 0.01  # its p-value, after Bonferroni's correction for the samples
CANDIDATE_SHARE = 0.1  # of the samples. They are set aside together, so that spikes cannot hide each other.


def find_spikes(data: Observations, model: LinearModel, prior: DispersionPrior) -> Flags:
    """Mark the spikes, samples × genes. A sample that alone determines a coefficient has none."""
    return cap_spikes(data, model, prior) < data.counts


def cap_spikes(data: Observations, model: LinearModel, prior: DispersionPrior) -> Floats:
    """Return the counts with each spike lowered towards its prediction, the more the surer it is."""
    logs = log_counts(data)
    excess = _excess(logs, model)
    genes = np.flatnonzero(np.any(excess > np.log(SPIKE_RATIO), axis=0))
    capped = data.counts.astype(float)
    if len(genes):
        capped[:, genes] = _capped(data.of_genes(genes), logs[:, genes], excess[:, genes], model, prior)
    return capped


def _excess(logs: Floats, model: LinearModel) -> Floats:
    """Return how far each value lies above its prediction from the other samples."""
    freedom = 1 - model.leverage[:, None]
    return (logs - model.project(logs)) / np.where(freedom > 1e-8, freedom, np.inf)


def _capped(
    data: Observations, logs: Floats, excess: Floats, model: LinearModel, prior: DispersionPrior
) -> Floats:
    leverage, multipliers = np.minimum(model.leverage, 1)[:, None], data.dispersions(np.ones(1))
    count = min(int(np.ceil(CANDIDATE_SHARE * model.samples)), model.residual_df)
    # Two pairs give equal residuals to two samples, and the higher count is the likelier spike.
    scores = excess * np.sqrt((1 - leverage) / multipliers) + 1e-9 * logs
    is_candidate = scores >= np.partition(scores, -count, axis=0)[-count]

    # Twice, because at first each candidate is predicted from the other candidates too.
    tamed = logs - is_candidate * excess
    tamed -= is_candidate * _excess(tamed, model)
    fitted = np.where(is_candidate, tamed, model.project(tamed))
    means = np.maximum(np.exp(fitted) * data.size_factors, HALF_READ)
    squares = np.where(is_candidate, 0, ((tamed - fitted) ** 2 - (1 - leverage) / means) / multipliers)
    # The scatter of the others, moderated by the inverse χ² that is nearest to the prior.
    log_means = log_mean(data.counts)
    prior_df = 1 + 2 / prior.variance(log_means)
    own_df, scatter = model.residual_df - count, np.maximum(squares.sum(axis=0), 0)
    df = prior_df + own_df
    moderated = (prior_df * np.exp(prior.centre(log_means)) + scatter) / df
    dispersions = np.maximum(moderated, scatter / max(own_df, 1))  # The gene may be an erratic one.

    cells = np.nonzero(is_candidate & (data.counts + HALF_READ > SPIKE_RATIO * means))
    own_dispersions = np.broadcast_to(data.dispersions(dispersions), means.shape)[cells]
    stat = _own_mean_statistic(data.counts[cells], means[cells], leverage[cells[0], 0], own_dispersions)
    limit = stdtrit(df[cells[1]], SPIKE_BELOW / model.samples) ** 2
    spikes, lowered = np.zeros_like(is_candidate), means.copy()
    spikes[cells] = stat > limit
    # A doubtful spike keeps nearly all of its excess, and a blatant one nearly none.
    lowered[cells] *= (data.counts[cells] / means[cells]) ** (limit / np.maximum(stat, limit))
    spikes = _not_mirrors(spikes, np.where(is_candidate, np.inf, logs), logs, tamed, model)
    return np.where(spikes, np.floor(lowered), data.counts)


def _not_mirrors(spikes: Flags, others: Floats, logs: Floats, predicted: Floats, model: LinearModel) -> Flags:
    """Drop the spikes that only mirror a low count beside them. Such a count belongs in the dispersion."""
    in_block = model.group_sums(spikes.astype(float))
    spikes &= ((in_block < 2) | (2 * in_block < model.group_sizes[:, None]))[model.groups]
    # Two samples have no majority. The odd one is that which the gene's other samples resemble less.
    cells = np.nonzero(spikes & (model.group_sizes == 2)[model.groups, None])
    beyond_pair = np.where(model.groups[:, None] == model.groups[cells[0]], np.inf, others[:, cells[1]])
    own_gap, predicted_gap = (np.abs(beyond_pair - each[cells]).min(axis=0) for each in (logs, predicted))
    spikes[cells] = own_gap >= predicted_gap
    return spikes


def _own_mean_statistic(counts: Floats, predicted: Floats, leverage: Floats, dispersions: Floats) -> Floats:
    """Return the likelihood ratio of a mean of its own, with the others as replicates at the prediction."""
    together = (leverage * counts + (1 - leverage) * predicted)[None]
    own, others = (likelihood_ratio(y[None], y[None], together, dispersions) for y in (counts, predicted))
    return np.maximum(own + others * (1 / leverage - 1), 0)

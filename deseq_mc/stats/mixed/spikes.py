"""Find the counts that may carry a test alone, and test whether one of them is a spike."""

import numpy as np
from scipy.special import ndtri

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import likelihood_ratio
from deseq_mc.stats.mixed.hypothesis import log_averaged_tail
from deseq_mc.stats.mixed.model import MixedFit, MixedModel, log_rows
from deseq_mc.stats.mixed.strata import Moderated
from deseq_mc.stats.moderated.spikes import (
    CANDIDATES,
    MOST_LEVERAGE,
    SPIKE_BELOW,
    SPIKE_RATIO,
    SUSPICIOUS_BELOW,
    replicated,
)


def candidates(fit: MixedFit) -> tuple[Integers, Flags]:
    """The replicated samples that most exceed what the others predict, and whether the first is suspect."""
    model, counts, genes = fit.model, fit.data.counts, np.arange(fit.data.gene_count)
    # In logs a prediction without a sample is exact in one step, however far off the count is.
    logs = log_rows(fit.data, model)
    weights = fit.variances.weights(fit.weights, len(fit.levels))
    residuals = (logs - model.joint.predict(fit.equations.solve(weights * logs)))[: model.samples]
    leverage = np.minimum(fit.equations.leverage()[: model.samples], 1 - 1e-9)
    predicted = (counts + 0.5) * np.exp(-np.clip(residuals / (1 - leverage), -30, 30))
    stats = _own_mean_statistic(counts, predicted, _capped(leverage, model), fit.variances.dispersion)
    stats[counts < predicted] *= -1
    stats[~replicated(model.fixed)] = -np.inf
    # Rounded, so that ties fall alike whatever other genes share the block.
    ranked = np.argsort(-stats.astype(np.float32), axis=0, kind="stable")[:CANDIDATES]
    count, by_others, stat = (values[ranked[0], genes] for values in (counts, predicted, stats))
    # A spike inflates the dispersion, so its statistic stays below about the degrees of freedom.
    limit, df = ndtri(SUSPICIOUS_BELOW / model.samples) ** 2, model.within.residual_df
    return ranked, (count > SPIKE_RATIO * by_others) & (stat > limit * df / (limit + df))


def spike_log_pvalues(data: Observations, cells: Flags, by_others: Moderated) -> Floats:
    """The moderated test of giving each gene's marked count a mean of its own; 0 where it is no spike."""
    fit, model, samples = by_others.fit, by_others.fit.model, cells.argmax(axis=0)
    marked, dispersion = (samples, np.arange(len(samples))), fit.variances.dispersion
    counts, predicted = data.counts[marked], np.maximum(fit.means[marked], 0.5)
    doubt = (fit.equations.leverage()[: model.samples] / fit.weights)[marked]  # the prediction's variance
    leverage = _capped(doubt / (doubt + dispersion + 1 / predicted), model)[marked]
    stat = _own_mean_statistic(counts, predicted, leverage, dispersion)
    is_single = model.visits[model.subjects[samples]] == 1
    log_pvalue = log_averaged_tail(by_others, stat, 1, is_single.astype(float))
    is_spike = (counts > SPIKE_RATIO * predicted) & (log_pvalue < np.log(SPIKE_BELOW / model.samples))
    return np.where(is_spike, log_pvalue, 0)


def _capped(leverage: Floats, model: MixedModel) -> Floats:
    """At the design's: among zeros a spike takes all the weight, and would so hide itself."""
    return np.clip(leverage, 1e-6, np.minimum(model.within.leverage, MOST_LEVERAGE)[:, None])


def _own_mean_statistic(counts: Floats, predicted: Floats, leverage: Floats, dispersions: Floats) -> Floats:
    """The likelihood ratio, with the other samples taken as replicates at the predicted count."""
    together = (leverage * counts + (1 - leverage) * predicted)[None]
    own, others = (
        likelihood_ratio(value[None], value[None] + 1e-12, together, dispersions)
        for value in (counts, predicted)
    )
    return np.maximum(own + others * (1 / leverage - 1), 0)

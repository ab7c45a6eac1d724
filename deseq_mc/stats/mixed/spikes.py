"""Find a count that may carry a test alone, and put the others' prediction in its place."""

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


def candidates(fit: MixedFit) -> tuple[Integers, Floats, Flags]:
    """The samples that most exceed what the others predict, the predictions, and if the first is suspect."""
    model, counts, genes = fit.model, fit.data.counts, np.arange(fit.data.gene_count)
    # In logs a prediction without a sample is exact in one step, however far off the count is.
    logs = log_rows(fit.data, model)
    weights = fit.variances.weights(fit.weights, len(fit.levels))
    residuals = (logs - model.joint.predict(fit.equations.solve(weights * logs)))[: model.samples]
    leverage = np.minimum(fit.equations.leverage()[: model.samples], 1 - 1e-9)
    predicted = (counts + 0.5) * np.exp(-np.clip(residuals / (1 - leverage), -30, 30))
    stats = _own_mean_statistic(counts, predicted, _capped(leverage, model), fit.variances.dispersion)
    stats[(counts < predicted) | ~replicated(model.fixed)[:, None]] = 0
    ranked = np.argsort(-stats, axis=0, kind="stable")[:CANDIDATES]
    count, by_others, stat = (values[ranked[0], genes] for values in (counts, predicted, stats))
    # A spike inflates the dispersion, so its statistic stays below about the degrees of freedom.
    limit, df = ndtri(SUSPICIOUS_BELOW / model.samples) ** 2, model.within.residual_df
    suspect = (count > SPIKE_RATIO * by_others) & (stat > limit * df / (limit + df))
    replacements = np.clip(np.rint(predicted[ranked, genes] - 0.5), 0, counts[ranked, genes])
    return ranked, np.where(replicated(model.fixed)[ranked], replacements, counts[ranked, genes]), suspect


def with_replaced(data: Observations, samples: Integers, replacements: Floats) -> Observations:
    """One count of each gene."""
    return data.with_counts(
        np.where(np.arange(len(data.counts))[:, None] == samples, replacements, data.counts)
    )


def is_spike(without: Moderated, samples: Integers, counts: Floats) -> Flags:
    """The moderated test of giving each gene's replaced count a mean of its own."""
    fit, cells = without.fit, (samples, np.arange(len(samples)))
    predicted = np.maximum(fit.means[cells], 0.5)
    leverage = _capped(fit.equations.leverage()[: fit.model.samples], fit.model)[cells]
    stat = _own_mean_statistic(counts, predicted, leverage, fit.variances.dispersion)
    is_single = fit.model.visits[fit.model.subjects[samples]] == 1
    log_pvalue = log_averaged_tail(without, stat, 1, is_single.astype(float))
    return (counts > SPIKE_RATIO * predicted) & (log_pvalue < np.log(SPIKE_BELOW / fit.model.samples))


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

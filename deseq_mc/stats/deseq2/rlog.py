"""The regularised logarithm (Love, Huber and Anders 2014): each sample's log count, shrunk to the gene's."""

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR
from deseq_mc.stats.numerics.blocks import map_blocks

# The fit ends when the deviance changes by this share. Going on would part from DESeq2's values.
MOST_STEPS, TOLERANCE = 100, 1e-4
OVERSHOOT = 15
PSEUDOCOUNT = 0.5
# The prior is the normal that has the observed log ratios' upper quantile.
QUANTILE, NORMAL_QUANTILE = 0.95, 1.959963984540054


def regularized_log(data: Observations, dispersions: Floats) -> Floats:
    """In log2 units. Every gene has a read."""
    variance = _prior_variance(data.normalized(), dispersions)
    (logs,) = map_blocks(
        lambda genes: (_fit(data.of_genes(genes), dispersions[genes], variance),),
        data.gene_count,
        len(data.counts),
    )
    return logs / np.log(2)


def _prior_variance(normalized: Floats, dispersions: Floats) -> float:
    """Of the samples' log deviations. Each gene weighs by the precision of its log counts."""
    means = normalized.mean(axis=0)
    sizes = np.abs(np.log((normalized + PSEUDOCOUNT) / (means + PSEUDOCOUNT))).ravel()
    order = np.argsort(sizes)
    weights = np.cumsum((1 / (1 / means + dispersions))[order % len(means)])
    size = sizes[order[np.searchsorted(weights, QUANTILE * weights[-1])]]
    return max(float(size / NORMAL_QUANTILE) ** 2, 1e-12)


def _fit(data: Observations, dispersions: Floats, variance: float) -> Floats:
    """Each sample's log mean: a free intercept, and a deviation with a ridge.

    Each step is one of IRLS. The normal equations are diagonal but for the intercept, so it takes no solve.
    """
    counts, offsets = data.counts, np.broadcast_to(np.log(data.size_factors), data.counts.shape)
    logs = np.log(data.normalized().mean(axis=0)) + np.zeros_like(counts)
    active, deviance = np.arange(data.gene_count), np.zeros(data.gene_count)
    means = np.maximum(np.exp(logs + offsets), DESEQ2_MEAN_FLOOR)
    for _ in range(MOST_STEPS):
        working = np.log(means) - offsets + counts / means - 1
        shares = variance / (variance + 1 / means + dispersions)
        intercept = np.sum(shares * working, axis=0) / shares.sum(axis=0)
        # Unbounded, a step towards a lone large count could overflow.
        fitted = np.minimum(
            intercept + shares * (working - intercept), np.log(counts.max(axis=0)) + OVERSHOOT
        )
        logs[:, active] = fitted
        means = np.maximum(np.exp(fitted + offsets), DESEQ2_MEAN_FLOOR)
        previous, deviance = deviance, _deviance(counts, means, dispersions)
        moving = np.abs(deviance - previous) >= TOLERANCE * (np.abs(deviance) + 0.1)
        active, deviance, dispersions = active[moving], deviance[moving], dispersions[moving]
        counts, means, offsets = counts[:, moving], means[:, moving], offsets[:, moving]
        if not len(active):
            break
    return logs


def _deviance(counts: Floats, means: Floats, dispersions: Floats) -> Floats:
    """Minus twice the log-likelihood."""
    sizes = 1 / dispersions
    constant = gammaln(counts + sizes) - gammaln(sizes) - gammaln(counts + 1)
    ratios = dispersions * means
    return -2 * np.sum(constant + counts * np.log(ratios) - (counts + sizes) * np.log1p(ratios), axis=0)

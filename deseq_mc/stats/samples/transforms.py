"""Scales on which counts have about the same variance at every mean, and removal of batch effects.

A stabilising transform is ∫ dq/√variance(q), scaled so that it tends to log2 q (Anders and Huber 2010).

The regularised logarithm (Love, Huber and Anders 2014) shrinks each sample's log count to the gene's.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR
from deseq_mc.stats.numerics.blocks import map_blocks

GRID_POINTS = 1000
ANCHOR_QUANTILES = (0.95, 0.999)

# The fit ends when the deviance changes by this share. Going on would part from DESeq2's values.
MOST_STEPS, TOLERANCE = 100, 1e-4
OVERSHOOT = 15
PSEUDOCOUNT = 0.5
# The prior is the normal that has the observed log ratios' upper quantile.
QUANTILE, NORMAL_QUANTILE = 0.95, 1.959963984540054


def stabilized(normalized: Floats, intercept: float, slope: float) -> Floats:
    """Transform by the closed form for the dispersion `intercept + slope/mean`."""
    values = normalized * (intercept / (1 + slope))
    np.arcsinh(np.sqrt(values, out=values), out=values)
    values *= 2 / np.log(2)
    values += np.log2((1 + slope) / (4 * intercept))
    return values


def stabilized_numerically(
    normalized: Floats, dispersion: Callable[[Floats], Floats], shot_noise: float
) -> Floats:
    """Transform for any trend, so that it meets log2 at two high quantiles of the genes' means.

    The integral is steep at zero, so what a zero count becomes depends on the grid. This grid, with
    the running sum placed mid-step, gives DESeq2's values.
    """
    grid = np.sinh(np.linspace(0, np.arcsinh(normalized.max()), GRID_POINTS)[1:])
    slopes = 1 / np.sqrt(shot_noise * grid + dispersion(grid) * grid**2)
    integral = np.cumsum(np.diff(grid) * (slopes[1:] + slopes[:-1]) / 2)
    nodes = np.arcsinh((grid[1:] + grid[:-1]) / 2)
    end = np.arcsinh(normalized.max())
    at_zero = np.polyfit(nodes[:4], integral[:4], 3)[-1]
    at_end = np.polyfit(nodes[-2:] - end, integral[-2:], 1)[-1]
    nodes, integral = np.hstack([0, nodes, end]), np.hstack([at_zero, integral, at_end])
    anchors = _anchors(normalized.mean(axis=0))
    low, high = np.interp(np.arcsinh(anchors), nodes, integral)
    scaled = np.log2(anchors[0]) + (integral - low) * np.log2(anchors[1] / anchors[0]) / (high - low)
    values = np.arcsinh(normalized)
    for sample in values:
        sample[:] = np.interp(sample, nodes, scaled)
    return values


def _anchors(means: Floats) -> Floats:
    """Two distinct positive means, also in a table that is nearly all zeros or has a single gene."""
    low, high = np.quantile(means, ANCHOR_QUANTILES)
    return np.array([low, high]) if 0 < low < high else means.max() * np.array([0.25, 0.5])


def without_effects(values: Floats, kept: Floats, removed: Floats) -> Floats:
    """Fit both sets of model columns to each gene by least squares, and subtract the second's part."""
    estimator = np.linalg.pinv(np.hstack([kept, removed]))[kept.shape[1] :]
    effects = removed @ (estimator @ values)
    return np.subtract(values, effects, out=effects)


def regularized_log(data: Observations, dispersions: Floats) -> Floats:
    """Return the regularised log of each count, in log2 units. Every gene must have a read."""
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

"""The dispersions of the first DESeq (Anders and Huber 2010), which the paper used."""

from collections.abc import Callable

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.priors import Trend
from deseq_mc.stats.deseq2.trend import SMALLEST_DISPERSION

LARGEST_CORRECTED = 15
MOST_SAMPLES_CORRECTED = 15  # With more the bias is small, and DESeq leaves it.


def deseq1_dispersions(
    data: Observations, groups: Integers, fit_trend: Callable[[Floats, Floats], Trend]
) -> tuple[Floats, Trend, Floats]:
    """The gene-wise dispersion, its trend, and the final one, which is the larger of the two.

    Every gene has a read, and some group has replicates.
    """
    means, gene_wise = pooled_moments(data.normalized(), data.shot_noise(), groups)
    gene_wise = np.maximum(gene_wise, SMALLEST_DISPERSION)
    trend = fit_trend(means, without_bias(gene_wise, len(groups)))
    return gene_wise, trend, np.maximum(gene_wise, trend(means))


def pooled_moments(normalized: Floats, shot_noise: Floats | float, groups: Integers) -> tuple[Floats, Floats]:
    """Each gene's mean, and the α that solves `variance within groups = shot_noise·mean + α·mean²`."""
    levels = np.unique(groups)
    squares = sum(np.var(normalized[groups == level], axis=0) * np.sum(groups == level) for level in levels)
    means = normalized.mean(axis=0)
    return means, (squares / (len(groups) - len(levels)) - shot_noise * means) / means**2


def without_bias(estimates: Floats, samples: int) -> Floats:
    """Undo the bias that comes from dividing by a squared mean that is itself estimated.

    Deep counts are gamma variables, whose mean is independent of variance/mean². So that ratio has the
    expectation E[variance]/E[mean²] = α/(1 + α/samples), which this inverts. The inverse has a pole,
    so beyond a very large α the correction stops growing.
    """
    if samples > MOST_SAMPLES_CORRECTED:
        return estimates
    return estimates / np.maximum(1 - estimates / samples, samples / (samples + LARGEST_CORRECTED))

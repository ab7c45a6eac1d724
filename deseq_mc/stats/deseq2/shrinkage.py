"""The final dispersions: DESeq2's, and the first DESeq's (Anders and Huber 2010), which the paper used.

DESeq2's are the mode under a log-normal prior around the trend (equations 5, 8 and 9 of its paper).
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import polygamma

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.priors import Shrinkage, Trend
from deseq_mc.stats.deseq2.genewise import GeneWise, Profile, largest_dispersion, log_dispersion_nodes
from deseq_mc.stats.deseq2.trend import INFORMATIVE_ABOVE, SMALLEST_DISPERSION, fit_local_curve
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks

SMALLEST_PRIOR_VARIANCE = 0.25
MAD_TO_SD = 1.4826
OUTLIER_DEVIATIONS = 2

MOST_DF = 3
REFERENCE = Path(__file__).with_name("reference_residuals.tsv.gz")
BIN_EDGES = np.linspace(-10, 10, 41)
VARIANCES = np.linspace(0, 8, 200)
SMOOTHING_SPAN, CANDIDATES = 0.2, 1000
# Where R's loess fits for these variances: just beyond their ends, and at their 32-quantiles.
KNOTS = [-0.04, *VARIANCES[(25 * np.arange(1, 32) - 1) // 4].tolist(), 8.04]

LARGEST_CORRECTED = 15
MOST_SAMPLES_CORRECTED = 15  # With more the bias is small, and DESeq leaves it.


def fit_shrinkage(means: Floats, estimates: Floats, trend: Trend, residual_df: int) -> Shrinkage:
    """Estimate how widely the true log dispersions scatter around the trend."""
    residuals = np.log(estimates / trend(means))[estimates >= INFORMATIVE_ABOVE]
    if len(residuals) == 0:
        return Shrinkage(trend, 0.0, SMALLEST_PRIOR_VARIANCE)
    variance = float(MAD_TO_SD * np.median(np.abs(residuals - np.median(residuals)))) ** 2
    if residual_df > MOST_DF:
        prior_variance = variance - float(polygamma(1, residual_df / 2))
    else:
        prior_variance = variance_matching_histogram(residuals, residual_df)
    return Shrinkage(trend, variance, max(prior_variance, SMALLEST_PRIOR_VARIANCE))


def shrunken_dispersions(genes: GeneWise, means: Floats, shrinkage: Shrinkage, model: LinearModel) -> Floats:
    """Return each gene's posterior mode. A gene far above the trend keeps its own estimate."""
    nodes, centres = log_dispersion_nodes(model.samples), np.log(shrinkage.trend(means))

    def posterior_mode(block: slice) -> tuple[Floats]:
        log_prior = -((nodes[:, None] - centres[block]) ** 2) / (2 * shrinkage.prior_variance)
        posterior = Profile(nodes, genes.likelihood[:, block] + log_prior)
        return (posterior.peak(np.log(largest_dispersion(model.samples))),)

    (modes,) = map_blocks(posterior_mode, len(means), cells_per_gene=10)
    is_outlier = np.log(genes.estimates) > centres + OUTLIER_DEVIATIONS * np.sqrt(shrinkage.residual_variance)
    return np.where(is_outlier, genes.estimates, np.exp(modes))


def variance_matching_histogram(residuals: Floats, df: int) -> float:
    """Find the prior variance at three degrees of freedom or fewer, where ln χ² is too skewed for moments.

    It is the variance v for which ln(χ²/df) + N(0, v) best matches the histogram of the residuals. R
    simulates those candidates from a fixed seed. The exact distributions would differ from its draws enough
    to change up to 4% of the hits, so the histograms of the same draws are stored, by reference_residuals.R.
    """
    counts = np.histogram(residuals, BIN_EDGES)[0]
    if not counts.any():
        return 0.0
    observed = counts / counts.sum()
    reference = np.loadtxt(REFERENCE, skiprows=(df - 1) * len(VARIANCES), max_rows=len(VARIANCES))
    shares = reference / reference.sum(axis=1, keepdims=True)
    # The smallest share that either histogram has keeps the log of an empty bin finite.
    cushions = np.min(shares, axis=1, where=shares > 0, initial=observed[counts > 0].min(), keepdims=True)
    divergences = np.log((observed + cushions) / (shares + cushions)) @ observed
    smooth = fit_local_curve(VARIANCES, divergences, np.ones(len(VARIANCES)), SMOOTHING_SPAN, KNOTS)
    candidates = np.linspace(VARIANCES[0], VARIANCES[-1], CANDIDATES)
    return float(candidates[smooth(candidates).argmin()])


def deseq1_dispersions(
    data: Observations, groups: Integers, fit_trend: Callable[[Floats, Floats], Trend]
) -> tuple[Floats, Trend, Floats]:
    """Return the first DESeq's gene-wise dispersions, their trend, and the larger of the two.

    Every gene has a read, and some group has replicates.
    """
    means, gene_wise = pooled_moments(data.normalized(), data.shot_noise(), groups)
    gene_wise = np.maximum(gene_wise, SMALLEST_DISPERSION)
    trend = fit_trend(means, without_bias(gene_wise, len(groups)))
    return gene_wise, trend, np.maximum(gene_wise, trend(means))


def pooled_moments(normalized: Floats, shot_noise: Floats | float, groups: Integers) -> tuple[Floats, Floats]:
    """Return each gene's mean, and the α at which its variance within groups is as observed.

    That variance is shot_noise·mean + α·mean².
    """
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

"""DESeq2's final dispersions: the mode under a log-normal prior around the trend (equations 5, 8 and 9)."""

import numpy as np
from scipy.special import polygamma

from deseq_mc.arrays import Floats
from deseq_mc.priors import Shrinkage, Trend
from deseq_mc.stats.deseq2.few_replicates import MOST_DF, variance_matching_histogram
from deseq_mc.stats.deseq2.genewise import GeneWise, largest_dispersion, log_dispersion_nodes
from deseq_mc.stats.deseq2.profile import Profile
from deseq_mc.stats.deseq2.trend import INFORMATIVE_ABOVE
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks

SMALLEST_PRIOR_VARIANCE = 0.25
MAD_TO_SD = 1.4826
OUTLIER_DEVIATIONS = 2


def fit_shrinkage(means: Floats, estimates: Floats, trend: Trend, residual_df: int) -> Shrinkage:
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
    """A gene far above the trend keeps its own estimate."""
    nodes, centres = log_dispersion_nodes(model.samples), np.log(shrinkage.trend(means))

    def posterior_mode(block: slice) -> tuple[Floats]:
        log_prior = -((nodes[:, None] - centres[block]) ** 2) / (2 * shrinkage.prior_variance)
        posterior = Profile(nodes, genes.likelihood[:, block] + log_prior)
        return (posterior.peak(np.log(largest_dispersion(model.samples))),)

    (modes,) = map_blocks(posterior_mode, len(means), cells_per_gene=10)
    is_outlier = np.log(genes.estimates) > centres + OUTLIER_DEVIATIONS * np.sqrt(shrinkage.residual_variance)
    return np.where(is_outlier, genes.estimates, np.exp(modes))

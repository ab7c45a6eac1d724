"""Wald tests of log2 fold changes, against zero or a threshold."""

import numpy as np
from scipy.special import log_ndtr

from deseq_mc.arrays import Floats
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR, information_weights
from deseq_mc.stats.glm.linear import LinearModel, NormalEquations


def standard_errors(model: LinearModel, means: Floats, dispersions: Floats, contrasts: Floats) -> Floats:
    """Contrasts × genes, in natural logs. Each row of `contrasts` weights the model's parameters."""
    equations = NormalEquations(model, information_weights(np.maximum(means, DESEQ2_MEAN_FLOOR), dispersions))
    return np.sqrt([equations.variance(contrast) for contrast in contrasts])


def wald_test(estimates: Floats, errors: Floats, threshold: float, alternative: str) -> tuple[Floats, Floats]:
    """The statistic and the log p-value."""
    if alternative == "greater":
        excess = (estimates - threshold) / errors
        return np.maximum(excess, 0), log_ndtr(-excess)
    if alternative == "less":
        excess = (estimates + threshold) / errors
        return np.minimum(excess, 0), log_ndtr(excess)
    margin = (threshold - np.abs(estimates)) / errors
    if alternative == "less-abs":
        return np.maximum(margin, 0), log_ndtr(-margin)
    near = log_ndtr(margin)
    far = log_ndtr(margin - 2 * threshold / errors) if threshold else near
    return estimates / errors, np.minimum(near + np.log1p(np.exp(far - near)), 0)

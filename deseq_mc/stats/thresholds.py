"""Wald tests of a fold change, against zero or a threshold."""

import numpy as np
from scipy.special import log_ndtr

from deseq_mc.arrays import Floats


def threshold_test(from_upper: Floats, from_lower: Floats, alternative: str) -> tuple[Floats, Floats]:
    """Return the statistic and the log p-value, from the z-scores against both ends of a threshold.

    The z-scores are positive above +threshold and above −threshold.
    """
    if alternative == "greater":
        return np.maximum(from_upper, 0), log_ndtr(-from_upper)
    if alternative == "less":
        return np.minimum(from_lower, 0), log_ndtr(from_lower)
    margin = np.minimum(-from_upper, from_lower)  # how far inside the nearer end
    if alternative == "less-abs":
        return np.maximum(margin, 0), log_ndtr(-margin)
    near, far = log_ndtr(margin), log_ndtr(np.minimum(from_upper, -from_lower))
    beyond = np.maximum(from_upper, 0) + np.minimum(from_lower, 0)
    return beyond, np.minimum(near + np.log1p(np.exp(far - near)), 0)


def wald_test(estimates: Floats, errors: Floats, threshold: float, alternative: str) -> tuple[Floats, Floats]:
    """Return the Wald statistic and the log p-value of each log2 fold change."""
    stat, log_pvalue = threshold_test(
        (estimates - threshold) / errors, (estimates + threshold) / errors, alternative
    )
    return estimates / errors if alternative == "greater-abs" else stat, log_pvalue

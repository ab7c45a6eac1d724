"""Wald tests of log2 fold changes, against zero or a threshold."""

from deseq_mc.arrays import Floats
from deseq_mc.stats.thresholds import threshold_test


def wald_test(estimates: Floats, errors: Floats, threshold: float, alternative: str) -> tuple[Floats, Floats]:
    """The statistic and the log p-value."""
    stat, log_pvalue = threshold_test(
        (estimates - threshold) / errors, (estimates + threshold) / errors, alternative
    )
    return estimates / errors if alternative == "greater-abs" else stat, log_pvalue

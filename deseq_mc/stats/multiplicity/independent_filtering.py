"""Independent filtering (Bourgon et al. 2010), with DESeq2's choice of the threshold.

Under the null a gene's mean count says nothing about its p-value, so genes too faint to be
significant can leave the family.
"""

from dataclasses import dataclass

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.multiplicity.procedures import Procedure
from deseq_mc.stats.numerics.lowess import lowess

CANDIDATES = 50
HIGHEST_QUANTILE = 0.95
SPAN = 1 / 5
TOO_FEW_REJECTIONS = 10
PEAK_FALLBACKS = (0.9, 0.8)


@dataclass(frozen=True)
class FilteringCurve:
    """The number of rejections when the genes with a mean below each threshold are left out."""

    quantiles: Floats
    thresholds: Floats
    rejections: Integers
    smooth: Floats
    chosen: int  # index into the above

    @property
    def threshold(self) -> float:
        return float(self.thresholds[self.chosen])


def choose_threshold(pvalues: Floats, means: Floats, alpha: float, procedure: Procedure) -> FilteringCurve:
    zeros = np.mean(means == 0)
    quantiles = np.linspace(zeros, HIGHEST_QUANTILE if zeros < HIGHEST_QUANTILE else 1, CANDIDATES)
    thresholds = np.quantile(np.sort(means), quantiles)
    rejections = _rejections(pvalues, means, thresholds, alpha, procedure)
    smooth = lowess(quantiles, rejections.astype(float), SPAN)
    return FilteringCurve(quantiles, thresholds, rejections, smooth, _near_peak(rejections, smooth))


def _rejections(
    pvalues: Floats, means: Floats, thresholds: Floats, alpha: float, procedure: Procedure
) -> Integers:
    tested_means = np.sort(means[~np.isnan(pvalues)])
    family_sizes = len(tested_means) - np.searchsorted(tested_means, thresholds)
    # Adjusting never lowers a p-value, so only these can be rejected, and one sort serves every threshold.
    small = np.flatnonzero(pvalues < alpha)
    small = small[np.argsort(pvalues[small])]
    rising, their_means = pvalues[small], means[small]
    return np.array(
        [
            np.count_nonzero(procedure(rising[their_means >= threshold], size) < alpha)
            for threshold, size in zip(thresholds, family_sizes, strict=True)
        ]
    )


def _near_peak(rejections: Integers, smooth: Floats) -> int:
    """The lowest threshold within one residual of the smooth's peak. The very peak would chase noise."""
    if rejections.max() <= TOO_FEW_REJECTIONS:
        return 0
    peak = smooth.max()
    residual = np.sqrt(np.mean((rejections - smooth)[rejections > 0] ** 2))
    for enough in (peak - residual, *(share * peak for share in PEAK_FALLBACKS)):
        if rejections.max() > enough:
            return int(np.argmax(rejections > enough))
    return 0

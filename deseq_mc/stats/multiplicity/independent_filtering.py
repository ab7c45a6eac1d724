"""Independent filtering (Bourgon et al. 2010), and two ways to choose its threshold.

Under the null a gene's mean count says nothing about its p-value, so genes too faint to be
significant can leave the family.
"""

from dataclasses import dataclass

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.multiplicity.procedures import Procedure, adjusted

CANDIDATES = 50
HIGHEST_QUANTILE = 0.95
SPAN = 1 / 5
TOO_FEW_REJECTIONS = 10
PEAK_FALLBACKS = (0.9, 0.8)
HITS_PER_LEVEL = 0.2  # hits grow about as this power of the level, and so of a family's shrinking
PRIOR_HITS = 10  # Fewer hits than this say little of where hits lie.
HALF_POWER_MEAN = 20  # At this mean count, a small experiment finds half of what it does in deep genes.
SPARSE_QUANTILE = 0.75

ROBUST_PASSES = 3
NEGLIGIBLE = 0.001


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
        """The mean count below which genes are left out."""
        return float(self.thresholds[self.chosen])


def most_rejections(pvalues: Floats, means: Floats, alpha: float, procedure: Procedure) -> FilteringCurve:
    """Choose the threshold as DESeq2 does, by the hits that it gives.

    That picks up false ones, which matters when hits are few.
    """
    quantiles, thresholds = _candidates(means)
    rejections = _rejections(pvalues, means, thresholds, alpha, procedure)
    smooth = lowess(quantiles, rejections.astype(float), SPAN)
    return FilteringCurve(quantiles, thresholds, rejections, smooth, _near_peak(rejections, smooth))


def most_expected(pvalues: Floats, means: Floats, alpha: float, procedure: Procedure) -> FilteringCurve:
    """Choose the threshold that promises most, judged by where the whole family's clear hits lie.

    The p-values that filtering would turn into hits have no say, so it cannot chase them.
    """
    quantiles, thresholds = _candidates(means)
    rejections = _rejections(pvalues, means, thresholds, alpha, procedure)
    tested = np.flatnonzero(~np.isnan(pvalues) & (means > 0))
    if not len(tested):
        return FilteringCurve(quantiles, thresholds, rejections, np.zeros(CANDIDATES), 0)
    tested = tested[np.argsort(means[tested])]
    pvalues, means = pvalues[tested], means[tested]

    padj = adjusted(pvalues, procedure)
    hits = np.count_nonzero(padj < alpha)
    # Among few hits, a false one would hold the threshold down just far enough to keep itself.
    clear = padj < alpha * hits / (hits + PRIOR_HITS)
    # Where they are too few to go by, hits are expected of the genes that have reads enough.
    power = 1 / (1 + (np.minimum(HALF_POWER_MEAN, _quantiles(means, SPARSE_QUANTILE)) / means) ** 2)
    weights = clear + PRIOR_HITS * power / power.sum()

    dropped = np.searchsorted(means, thresholds)
    kept_shares = np.append(np.cumsum(weights[::-1])[::-1], 0)[dropped] / weights.sum()
    gains = kept_shares * (len(means) / np.maximum(len(means) - dropped, 1)) ** HITS_PER_LEVEL
    # No gene is dropped that stands far beyond Bonferroni's limit, however faint it is.
    faintest_certain = means[pvalues * len(means) < alpha**2].min(initial=np.inf)
    chosen = int(np.argmax(gains * (thresholds <= faintest_certain)))
    return FilteringCurve(quantiles, thresholds, rejections, hits * gains, chosen)


def _candidates(means: Floats) -> tuple[Floats, Floats]:
    zeros = np.mean(means == 0)
    quantiles = np.linspace(zeros, HIGHEST_QUANTILE if zeros < HIGHEST_QUANTILE else 1, CANDIDATES)
    return quantiles, _quantiles(np.sort(means), quantiles)


def _quantiles(rising: Floats, shares: Floats | float) -> Floats:
    """`np.quantile` imports `numpy.ma`, which would be a tenth of what `adjust` adds to a pipe."""
    return np.asarray(np.interp(shares * (len(rising) - 1), np.arange(len(rising)), rising))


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


def lowess(x: Floats, y: Floats, span: float) -> Floats:
    """Smooth y by robust local lines (Cleveland 1979), with the values of R's.

    Each line sees the nearest `span` of the points. Memory is quadratic in their number.
    """
    offsets = x - x[:, None]
    neighbours = max(2, int(span * len(x) + 1e-7))
    radii = np.sort(np.abs(offsets), axis=1)[:, neighbours - 1, None]
    nearness = _kernel(np.abs(offsets), radii, power=3)
    smooth = _local_lines(offsets, y, nearness)
    for _ in range(ROBUST_PASSES):
        residuals = np.abs(y - smooth)
        scale = 6 * np.median(residuals, keepdims=True)
        if scale <= 1e-7 * residuals.mean():  # Most points are fitted exactly: only rounding is left.
            break
        smooth = _local_lines(offsets, y, nearness * _kernel(residuals, scale, power=2))
    return smooth


def _kernel(distances: Floats, radius: Floats, power: int) -> Floats:
    """Tricube or bisquare weights, flat at the very centre and at the very rim."""
    scaled = distances / np.maximum(radius, 1e-50)
    weights = np.where(scaled <= 1 - NEGLIGIBLE, (1 - np.minimum(scaled, 1) ** power) ** power, 0)
    return np.where(scaled <= NEGLIGIBLE, 1, weights)


def _local_lines(offsets: Floats, y: Floats, weights: Floats) -> Floats:
    totals = weights.sum(axis=1, keepdims=True)
    weights = weights / np.where(totals > 0, totals, 1)
    centres = np.sum(weights * offsets, axis=1, keepdims=True)
    spreads = np.sum(weights * (offsets - centres) ** 2, axis=1, keepdims=True)
    has_slope = np.sqrt(spreads) > NEGLIGIBLE * offsets.max()
    weights *= 1 - centres * (offsets - centres) / np.where(has_slope, spreads, np.inf)
    return np.where(totals[:, 0] > 0, weights @ y, y)

"""Size factors: how deeply each sample was sequenced, relative to the others.

Counts are samples × genes. Every estimator goes sample by sample, so none copies the matrix. A sample
about which the genes say nothing gets NaN.
"""

import numpy as np

from deseq_mc.arrays import Flags, Floats

TRIMMED_RATIOS = 0.3
TRIMMED_ABUNDANCES = 0.05


def median_of_ratios(counts: Floats) -> Floats:
    """Anders and Huber 2010: the median ratio to the geometric mean, over the genes without a zero."""
    return _median_ratios(counts, counts.min(axis=0) > 0)


def positive_counts(counts: Floats) -> Floats:
    """The median of ratios over each sample's positive counts; a zero counts as 1 in the geometric mean."""
    return _centred(_median_ratios(counts, np.ones(counts.shape[1], dtype=bool)))


def total_counts(counts: Floats) -> Floats:
    return _centred(counts.sum(axis=1))


def trimmed_mean_of_ratios(counts: Floats) -> Floats:
    """Robinson and Oshlack 2010 (TMM): each library's total times its scaling factor."""
    totals = counts.sum(axis=1)
    if not totals.all():
        return _centred(totals)
    reference = counts[_typical_sample(counts, totals)]
    return _centred(totals * [2 ** _trimmed_log_ratio(sample, reference) for sample in counts])


def geometric_mean(values: Floats) -> float:
    return float(np.exp(np.mean(np.log(values))))


def _centred(factors: Floats) -> Floats:
    known = factors > 0
    return np.where(known, factors, np.nan) / (geometric_mean(factors[known]) if known.any() else 1)


def _median_ratios(counts: Floats, usable: Flags) -> Floats:
    log_means = np.zeros(np.count_nonzero(usable))
    for sample in counts:
        log_means += np.log(np.maximum(sample[usable], 1))
    log_means /= len(counts)
    return np.array([_median_ratio(sample[usable], log_means) for sample in counts])


def _median_ratio(sample: Floats, log_means: Floats) -> float:
    seen = sample > 0
    return np.exp(np.median(np.log(sample[seen]) - log_means[seen])) if seen.any() else np.nan


def _typical_sample(counts: Floats, totals: Floats) -> int:
    """The sample whose upper quartile is nearest to the average one, or the richest in a sparse table."""
    expressed = counts.max(axis=0) > 0
    quartiles = np.array([np.quantile(sample[expressed], 0.75) for sample in counts]) / totals
    if np.median(quartiles) == 0:
        return int(np.argmax([np.sqrt(sample).sum() for sample in counts]))
    return int(np.argmin(np.abs(quartiles - quartiles.mean())))


def _trimmed_log_ratio(sample: Floats, reference: Floats) -> float:
    shared = (sample > 0) & (reference > 0)
    ours, theirs = sample[shared] / sample.sum(), reference[shared] / reference.sum()
    log_ratios = np.log2(ours / theirs)
    if not log_ratios.any():
        return 0
    kept = _central(log_ratios, TRIMMED_RATIOS) & _central(
        np.log2(ours) + np.log2(theirs), TRIMMED_ABUNDANCES
    )
    if not kept.any():
        return 0
    variances = (1 - ours) / sample[shared] + (1 - theirs) / reference[shared]
    return float(np.average(log_ratios[kept], weights=1 / variances[kept]))


def _central(values: Floats, trimmed: float) -> Flags:
    """The values left when a share is cut from each end. Ties stay or go together, by their mean rank."""
    _, tie, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(sizes) - (sizes - 1) / 2
    cut = int(len(values) * trimmed)
    return ((ranks >= cut + 1) & (ranks <= len(values) - cut))[tie]

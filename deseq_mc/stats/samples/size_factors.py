"""Size factors: how deeply each sample was sequenced, relative to the others.

Counts are samples × genes. Every estimator goes sample by sample, so none copies the matrix. A sample
about which the genes say nothing gets NaN.
"""

import numpy as np

from deseq_mc.arrays import Flags, Floats

TRIMMED_RATIOS = 0.3
TRIMMED_ABUNDANCES = 0.05
# A median of ratios needs this many genes, or this share of those that a typical library detects,
ENOUGH_GENES, ENOUGH_SHARE = 500, 0.25
ENOUGH_READS = 10  # and this median count of them: smaller ones are coarse, and chosen for not being zero.
FAILED_SHARE = 0.5  # of the genes that a typical library detects
TOLERANCE = 0.03  # a median of ratios that comes this near, in log, was not off
RUNAWAY_FOLD, RUNAWAY_SHARE = 10, 0.02  # of the detected genes, at most
ROUNDS = 4


def median_of_ratios(counts: Floats) -> Floats:
    """Anders and Huber 2010: the median ratio to the geometric mean, over the genes without a zero."""
    return _median_ratios(counts, counts.min(axis=0) > 0)


def supported_ratios(counts: Floats) -> tuple[Floats, Flags]:
    """The median of ratios, with weighted totals for the samples in which it has too little to rest on.

    Also which samples those are. A failed or very shallow library has no say in the factors of the others.
    """
    complete = counts.min(axis=0) > 0
    ratios = _median_ratios(counts, complete)
    detected = np.array([np.count_nonzero(sample) for sample in counts])
    typical = np.median(detected)
    weak = detected < FAILED_SHARE * typical
    if not weak.any():
        genes = np.count_nonzero(complete)
        weak = np.array(
            [np.count_nonzero(complete & (sample >= ENOUGH_READS)) < genes / 2 for sample in counts]
        )
        weak |= genes < min(ENOUGH_GENES, ENOUGH_SHARE * typical)
    if not weak.any():
        return ratios, weak

    factors = weighted_totals(counts)
    if np.count_nonzero(weak) < len(counts) / 2:
        sound, also_weak = supported_ratios(counts[~weak])
        factors *= np.median(sound / factors[~weak])
        factors[~weak], weak[~weak] = sound, also_weak
    else:
        weak[:] = True
    errors = np.log(ratios / factors)
    if np.all(np.abs(errors - np.median(errors)) < TOLERANCE):
        return ratios, np.zeros_like(weak)
    return factors, weak


def weighted_totals(counts: Floats) -> Floats:
    """Each library's reads over those that the gene means predict. Zeros count, so it suits sparse tables.

    Genes above ENOUGH_READS weigh alike, and a runaway count, as of rRNA, is left out.
    """
    factors, means = total_counts(counts), counts.mean(axis=0)
    for _ in range(ROUNDS):
        reads, depths = np.zeros(len(means)), np.zeros(len(means))
        for position, sample in enumerate(counts):
            expected = factors[position] * means
            excess = sample / (expected + 1)
            ordinary = excess <= max(RUNAWAY_FOLD, np.quantile(excess[sample > 0], 1 - RUNAWAY_SHARE))
            weights = ordinary / (expected + ENOUGH_READS)
            if total := weights @ sample:
                factors[position] = total / (weights @ means)
            reads += sample * ordinary
            depths += factors[position] * ordinary
        means = np.divide(reads, depths, out=means, where=depths > 0)
    return rounded(_centred(factors))


def rounded(factors: Floats) -> Floats:
    """Without the last digits, which a sum over genes owes to their order."""
    return np.exp(np.round(np.log(factors), 8))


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

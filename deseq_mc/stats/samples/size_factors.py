"""Size factors: how deeply each sample was sequenced, relative to the others.

Counts are samples × genes. The estimators go sample by sample, to spare memory. A sample about
which the genes say nothing gets NaN.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.stats.numerics.blocks import map_blocks

TRIMMED_RATIOS = 0.3
TRIMMED_ABUNDANCES = 0.05
FEWEST_GENES = 20
SWITCHED = 20  # So many times above or below its mean, a count is on or off, and says nothing of depth.
DROPOUT_SHARE = 0.1  # A sample that lacks more of the well-measured genes is full of zeros.
TOLERANCE = 0.02  # A median of ratios that comes this near, in log, was not off.
# Of the arithmetic alone: more of either changes no factor by a noticeable amount.
PRECISION, MOST_STEPS = 1e-4, 100


def median_of_ratios(counts: Floats) -> Floats:
    """Take the median ratio to the geometric mean, over genes without a zero (Anders and Huber 2010)."""
    return _median_ratios(counts, counts.min(axis=0) > 0)[0]


def supported_ratios(counts: Floats) -> tuple[Floats, Flags]:
    """Estimate the depths from the well-measured genes, and say in which samples that is not `ratio`.

    A median of ratios needs half of those genes: a sample must have reads enough in half of them, and half
    must have no zero. Other samples get a mean of ratios, and have no say in the factors of the rest.
    """
    genes = well_measured(counts)
    half = np.count_nonzero(genes) / 2
    sound = np.array([np.count_nonzero(genes & (sample >= ENOUGH_READS)) >= half for sample in counts])
    if not sound.all():  # A median leaves out a sample's zeros, and the means beside it would not.
        sound &= [np.count_nonzero(genes & (sample == 0)) < DROPOUT_SHARE * 2 * half for sample in counts]
    of_sound = counts if sound.all() else counts[sound]
    complete = of_sound.min(axis=0, initial=np.inf) > 0
    if not sound.any() or np.count_nonzero(genes & complete) < half:
        factors, ratios = mean_ratios(counts.compress(genes, axis=1)), median_of_ratios(counts)
        agree = _agree(ratios, factors)
        return ratios if agree else factors, np.full(len(counts), not agree)
    medians, ratios = _median_ratios(of_sound, complete, genes[complete])
    agree = _agree(ratios, medians)
    factors = np.ones(len(counts)) if sound.all() else mean_ratios(counts.compress(genes, axis=1))
    factors *= np.median((ratios if agree else medians) / factors[sound])
    factors[sound] = ratios if agree else medians
    return factors, ~(sound & agree)


def well_measured(counts: Floats) -> Flags:
    """Say which genes speak of a library's depth: all but those that are near empty beside the abundant."""
    means = counts.mean(axis=0)
    abundant = means[means >= ENOUGH_READS]
    if len(abundant) < FEWEST_GENES:
        return means > 0
    return means >= min(ENOUGH_READS, np.median(abundant) / SWITCHED)


def mean_ratios(counts: Floats) -> Floats:
    """Divide each library's reads by those that the gene means predict. Zeros count, so it suits any depth.

    Genes far above ENOUGH_READS weigh alike, and a runaway count, as of rRNA, is cut back.
    """
    means = counts.mean(axis=0)

    def improved(logs: Floats) -> Floats:
        factors, reads = np.exp(logs), np.zeros(len(means))
        for position, sample in enumerate(counts):
            expected = factors[position] * means
            kept, weights = np.minimum(sample, SWITCHED * (expected + 1)), 1 / (expected + ENOUGH_READS)
            # A library without a read in these genes is taken to have had one.
            factors[position] = max(weights @ kept, weights.min()) / (weights @ means)
            reads += kept
        factors /= geometric_mean(factors)
        means[:] = reads / factors.sum()
        return np.log(factors)

    return rounded(np.exp(settled(improved, np.zeros(len(counts)))))


def settled(step: Callable[[Floats], Floats], start: Floats) -> Floats:
    """Repeat a step until it changes next to nothing. Of a matrix, the typical column has to settle."""
    for _ in range(MOST_STEPS):
        start, before = step(start), start
        if np.median(np.abs(start - before).max(axis=0)) < PRECISION:
            break
    return start


def _agree(ratios: Floats, factors: Floats) -> bool:
    errors = np.log(ratios / factors)
    return bool(np.all(np.abs(errors - errors.mean()) < TOLERANCE))


def rounded(factors: Floats) -> Floats:
    """Drop the last digits, which a sum over genes owes to their order."""
    return np.exp(np.round(np.log(factors), 8))


def positive_counts(counts: Floats) -> Floats:
    """Take the median of ratios over each sample's positive counts; a zero is 1 in the geometric mean."""
    return _centred(_median_ratios(counts, np.ones(counts.shape[1], dtype=bool))[0])


def total_counts(counts: Floats) -> Floats:
    """Return each library's reads, scaled to a geometric mean of 1."""
    return _centred(counts.sum(axis=1))


def trimmed_mean_of_ratios(counts: Floats) -> Floats:
    """Multiply each library's total by its TMM factor (Robinson and Oshlack 2010)."""
    totals = counts.sum(axis=1)
    if not totals.all():
        return _centred(totals)
    reference = counts[_typical_sample(counts, totals)]
    return _centred(totals * [2 ** _trimmed_log_ratio(sample, reference) for sample in counts])


def geometric_mean(values: Floats) -> float:
    """Return the geometric mean of positive values."""
    return float(np.exp(np.mean(np.log(values))))


def _centred(factors: Floats) -> Floats:
    known = factors > 0
    return np.where(known, factors, np.nan) / (geometric_mean(factors[known]) if known.any() else 1)


def _median_ratios(counts: Floats, usable: Flags, *subsets: Flags) -> Floats:
    """Return a row of factors for each subset of the usable genes, and a last one for all of them."""
    genes = np.flatnonzero(usable)
    (log_means,) = map_blocks(
        lambda block: (np.log(np.maximum(counts.take(genes[block], axis=1), 1)).mean(axis=0),),
        len(genes),
        len(counts),
    )

    def medians(sample: Floats) -> list[float]:
        seen, ratios = sample > 0, np.log(np.maximum(sample, 1)) - log_means
        parts = (ratios[each] for each in (*(seen & subset for subset in subsets), seen))
        return [np.median(part, overwrite_input=True) if len(part) else np.nan for part in parts]

    def of_samples(block: slice) -> tuple[Floats]:
        return (np.exp([medians(sample.take(genes)) for sample in counts[block]]).T,)

    return map_blocks(of_samples, len(counts), len(genes))[0]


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


def sum_by_gene(values: Floats, genes: NDArray[np.integer]) -> Floats:
    """Add up the values of each gene's transcripts."""
    return np.stack([np.bincount(genes, sample) for sample in values])


def gene_lengths(tpm: Floats, lengths: Floats, genes: NDArray[np.integer]) -> Floats:
    """Weigh the transcripts' lengths by abundance. A sample without the gene gets the others' mean."""
    abundance, weighted = sum_by_gene(tpm, genes), sum_by_gene(tpm * lengths, genes)
    known = weighted > 0
    length = np.divide(weighted, abundance, out=np.ones_like(weighted), where=known)
    typical = np.exp(np.log(length).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    return np.where(known, length, typical)


def length_scaled_counts(counts: Floats, tpm: Floats, lengths: Floats) -> Floats:
    """Turn TPM into counts by each gene's mean length. Each sample keeps its number of reads."""
    scaled = tpm * lengths.mean(axis=0)
    totals = scaled.sum(axis=1)
    return scaled * (counts.sum(axis=1) / np.where(totals > 0, totals, 1))[:, None]

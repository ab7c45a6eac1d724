"""Fit the hidden factors of genes of like mean, and turn them into size factors for each gene.

The count model then sees effects without what the residuals predict, and residuals that are as wide in
every direction as the noise that is left in those effects.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import FactorBin, Observations
from deseq_mc.parallel import map_in_order
from deseq_mc.stats.latent.regression import correction_of
from deseq_mc.stats.latent.spectrum import Spectrum, spectrum_of
from deseq_mc.stats.latent.units import LogCounts, UnitDesign, log_counts, standardized
from deseq_mc.stats.numerics.blocks import map_blocks

ENOUGH_READS, ENOUGH_IN_ALL = 5, 100  # a sample, or over all samples, for a gene to learn from
FADED_AT = 0.4  # of enough reads, a gene has no offsets
FEWEST_GENES, FEWEST_DF = 200, 2
GENES_PER_BIN, GENES_PER_DF, MOST_BINS, MOST_GENES = 300, 3, 6, 12_000
PRIOR_DF = 4  # of the variances that the genes are scaled by
GROUP_DF = 2  # a group with this many keeps half of its departure from the others' noise, in logs
OWN_VARIANCE = 4  # times the usual: a gene that stays this noisy gets half its offsets
OWN_DF = 12  # with more, even a noisy gene shows how far it follows the factors
MOST_OFFSET, SMALLEST_VARIANCE = 5, 1e-6


class FactorSummary(NamedTuple):
    """The factors as they are shown to the user."""

    factors: Floats  # units × factors; a factor's squares add up to its share of the residuals' variance
    noise_left: float  # the share of that variance that a test still meets


def enough_reads(samples: int) -> float:
    """Give the mean count from which a gene is used to learn the factors."""
    return float(np.clip(ENOUGH_IN_ALL / samples, 1, ENOUGH_READS))


def learning_genes(data: Observations) -> Integers:
    """Pick the genes with enough reads. They come by rising mean, and by their counts where means tie."""
    means = data.counts.mean(axis=0)
    genes = np.flatnonzero(means >= enough_reads(len(data.counts)))
    tie_breaker = np.zeros(data.gene_count)
    for place, counts in enumerate(data.counts):
        tie_breaker += np.sqrt(counts + place)
    genes = genes[np.lexsort((tie_breaker[genes], means[genes]))]
    return genes[:: 1 + len(genes) // MOST_GENES]


def fit_bins(
    data: Observations, genes: Integers, stratum: UnitDesign
) -> tuple[list[FactorBin], FactorSummary]:
    """Learn the factors in each bin of genes of like mean, and pool them for display."""
    size = max(GENES_PER_BIN, GENES_PER_DF * stratum.full.residual_df)
    parts = np.array_split(genes, np.clip(len(genes) // size, 1, MOST_BINS))
    fitted = map_in_order(lambda part: _fit_bin(data.of_genes(part), stratum), parts)
    bins, summaries = zip(*fitted, strict=True)
    pooled = np.hstack([each.factors for each in summaries]) / np.sqrt(len(bins))
    axes, lengths, _ = np.linalg.svd(pooled, full_matrices=False)
    return list(bins), FactorSummary(axes * lengths, float(np.mean([each.noise_left for each in summaries])))


def _fit_bin(data: Observations, stratum: UnitDesign) -> tuple[FactorBin, FactorSummary]:
    df, log_mean = stratum.full.residual_df, float(np.median(np.log(data.counts.mean(axis=0))))
    logs = log_counts(data, stratum, np.inf)
    variances = np.sum(logs.residuals**2, axis=0) / chdtri(df, 0.5)
    biological = np.median(variances - logs.shot_noise.mean(axis=0))
    variance = float(max(biological, np.median(variances) / 10, SMALLEST_VARIANCE))
    logs = log_counts(data, stratum, variance)

    deviations = np.sqrt(variance + np.median(logs.shot_noise, axis=1))
    spectrum, _, _ = _decomposed(logs, variance, stratum, deviations)
    if not spectrum.has_factors:
        nothing = np.zeros((len(deviations), 0))
        return FactorBin(log_mean, variance, nothing, nothing, 0.0), FactorSummary(nothing, 1.0)
    surplus = np.maximum(spectrum.strengths - spectrum.floor, 0)
    factors = spectrum.axes * np.sqrt(surplus / spectrum.mean / df)

    # Whitening must not pass a noisy group's variance off as that of the others.
    unit_df = 1 - stratum.full.leverage
    group_df = np.bincount(stratum.groups, unit_df)
    floors = spectrum.group_floors(stratum.groups, unit_df) ** (group_df / (group_df + GROUP_DF))
    deviations = deviations * np.sqrt(floors)[stratum.groups]
    spectrum, effects, scores = _decomposed(logs, variance, stratum, deviations)

    slopes, kept, rest_kept = correction_of(effects, scores, spectrum)
    rest = 1 - np.sqrt(rest_kept) if spectrum.rest_df else 0.0
    moves = stratum.tested_axes(deviations) @ slopes + spectrum.axes * (1 - np.sqrt(kept) - rest)
    left = (kept @ spectrum.strengths + rest_kept * spectrum.rest * spectrum.rest_df) / df / spectrum.mean
    scale = deviations[:, None]
    return FactorBin(log_mean, variance, spectrum.axes / scale, moves * scale, float(rest)), FactorSummary(
        factors, left
    )


def _decomposed(
    logs: LogCounts, variance: float, stratum: UnitDesign, deviations: Floats
) -> tuple[Spectrum, Floats, Floats]:
    """Scale the genes alike. Return the residuals' spectrum, the effects, and the scores on its axes."""
    df = stratum.full.residual_df
    residuals = standardized(logs.residuals, stratum.full, deviations)
    expected = np.mean((variance + logs.shot_noise) / deviations[:, None] ** 2, axis=0)
    scales = np.sqrt((np.sum(residuals**2, axis=0) + PRIOR_DF * expected) / (df + PRIOR_DF))
    residuals /= scales
    effects = (stratum.tested_axes(deviations).T / deviations) @ (logs.fitted + logs.residuals) / scales
    spectrum = spectrum_of(residuals, df)
    return spectrum, effects, spectrum.axes.T @ residuals


def without_factors(data: Observations, fitted: list[tuple[UnitDesign, Sequence[FactorBin]]]) -> Observations:
    """Give the same counts, with size factors that take the hidden factors out."""

    def of_block(block: slice) -> tuple[Floats]:
        part = data.of_genes(block)
        return (part.size_factors * np.exp(sum(_log_offsets(part, *each) for each in fitted)),)

    return data._replace(size_factors=map_blocks(of_block, data.gene_count, len(data.counts))[0])


def _log_offsets(data: Observations, stratum: UnitDesign, bins: Sequence[FactorBin]) -> Floats:
    """Give the log offsets, samples × genes. A gene blends those of the two bins beside its mean."""
    df, means = stratum.full.residual_df, data.counts.mean(axis=0)
    faded = FADED_AT * enough_reads(len(data.counts))
    log_means = np.log(np.maximum(means, faded))
    knots = [np.log(faded), *(each.log_mean for each in bins)]
    variances = np.interp(log_means, knots[1:], [each.variance for each in bins])
    _, residuals, shot_noise = log_counts(data, stratum, variances)
    offsets = np.zeros_like(residuals)
    for each, peak in zip(bins, np.eye(len(knots))[1:], strict=True):
        shares = np.interp(log_means, knots, peak)
        genes = np.flatnonzero(shares)
        part = residuals[:, genes] * shares[genes]
        offsets[:, genes] += each.moves @ (each.axes.T @ part) + each.rest * part

    # What the factors do not explain is the gene's own, as a spike is, and must stay in plain sight.
    left = residuals - offsets + stratum.full.project(offsets)
    own = np.sum(left**2, axis=0) / df / (variances + shot_noise.mean(axis=0))
    offsets = (offsets / (1 + (own / OWN_VARIANCE / max(df / OWN_DF, 1)) ** 2))[stratum.units]
    # No size factor can scale a zero up; a smaller one would only excuse it.
    is_dropout = (data.counts == 0) & (means >= ENOUGH_READS)
    return np.clip(offsets, np.where(is_dropout, 0, -MOST_OFFSET), MOST_OFFSET)

"""Counts that sway a gene's fit, by Cook's distance, and what DESeq2 does about them."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.deseq2.trend import trimmed_mean
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR, information_weights
from deseq_mc.stats.glm.linear import LinearModel

FEWEST_TO_JUDGE, FEWEST_TO_REPLACE = 3, 7
CUTOFF_QUANTILE = 0.99
SMALLEST_ROBUST_DISPERSION = 0.04
REPLACEMENT_TRIM = 0.2
FEWEST_LARGER_TO_SPARE = 3
# (most replicates, share trimmed, factor that makes the trimmed mean square a variance)
TRIMMING = ((3, 1 / 3, 2.04), (23, 1 / 4, 1.86), (np.inf, 1 / 8, 1.51))


class Outliers(NamedTuple):
    """The counts that DESeq2 replaces, and the genes that it leaves untested."""

    replaceable: Flags  # samples × genes: outlying counts with enough replicates to stand in for them
    untestable: Flags  # genes with an outlying count among too few replicates


def find_outliers(data: Observations, model: LinearModel, means: Floats, dispersions: Floats) -> Outliers:
    """Find the counts whose Cook's distance is too large, among three or more replicates."""
    counts, replicates = data.counts, np.bincount(model.cells)[model.cells]
    if replicates.max() < FEWEST_TO_JUDGE:
        return Outliers(np.zeros(counts.shape, dtype=bool), np.zeros(counts.shape[1], dtype=bool))
    distances = cooks_distances(data, model, means, dispersions)
    outlying = distances > fdtri(model.rank, model.residual_df, CUTOFF_QUANTILE)
    untestable = outlying[(replicates >= FEWEST_TO_JUDGE) & (replicates < FEWEST_TO_REPLACE)].any(axis=0)
    if model.rank == 2 and model.is_group_means:
        # A low count among high ones does not make a false hit.
        worst = np.take_along_axis(counts, distances.argmax(axis=0)[None], axis=0)
        untestable &= np.sum(counts > worst, axis=0) < FEWEST_LARGER_TO_SPARE
    return Outliers(outlying & (replicates >= FEWEST_TO_REPLACE)[:, None], untestable)


def cooks_distances(data: Observations, model: LinearModel, means: Floats, dispersions: Floats) -> Floats:
    """Return how far each count sways its gene's fit, at a dispersion that outliers cannot raise."""
    weights = information_weights(np.maximum(means, DESEQ2_MEAN_FLOOR), dispersions)
    leverage = model.factored(weights).leverage()
    variances = means * (1 + _robust_dispersions(data.normalized(), model) * means)
    # A sample without replicates has a leverage of 1, and is never judged.
    influence = leverage / np.maximum(1 - leverage, 1e-12) ** 2
    return (data.counts - means) ** 2 / np.maximum(variances, 1e-100) * influence / model.rank


def with_replacements(data: Observations, replaceable: Flags) -> Floats:
    """Return the counts, with the replaceable ones set to what their gene's trimmed mean predicts."""
    typical = trimmed_mean(data.normalized(), REPLACEMENT_TRIM)
    return np.where(replaceable, np.floor(typical * data.size_factors), data.counts)


def _robust_dispersions(normalized: Floats, model: LinearModel) -> Floats:
    """From the largest trimmed variance of a cell, which an outlier cannot inflate to hide itself."""
    variances = np.zeros(normalized.shape[1])
    for cell in np.flatnonzero(np.bincount(model.cells) >= FEWEST_TO_JUDGE):
        values = normalized[model.cells == cell]
        share, factor = next((share, factor) for most, share, factor in TRIMMING if len(values) <= most)
        squares = (values - trimmed_mean(values, share)) ** 2
        variances = np.maximum(variances, factor * trimmed_mean(squares, share))
    means = normalized.mean(axis=0)
    return np.maximum((variances - means) / means**2, SMALLEST_ROBUST_DISPERSION)

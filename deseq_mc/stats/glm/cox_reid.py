"""The Cox-Reid adjusted likelihood of a gene's dispersion (Love, Huber and Anders 2014, equation 7)."""

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel

STIRLING_FROM = 30
TALLIED_PER_CELL = 30


def cox_reid_likelihood(
    data: Observations, means: Floats, model: LinearModel, log_dispersions: Floats
) -> Floats:
    """Log-likelihoods, nodes × genes, on a grid that the genes share, with positive means held fixed.

    The terms without the dispersion, y·ln μ − ln y!, are left out.
    """
    distinct, their_noise, position = _distinct_cells(data)
    likelihood = np.empty((len(log_dispersions), data.gene_count))
    for node, unit_size in enumerate(np.exp(-log_dispersions)):
        size = unit_size if data.noise is None else unit_size / data.noise
        inflation = 1 + means / size
        adjustment = model.equations(means / inflation).log_determinant() / 2
        terms = _log_rising(distinct, unit_size / their_noise).take(position)
        terms -= (data.counts + size) * np.log(inflation, out=inflation)
        likelihood[node] = terms.sum(axis=0) - adjustment
    return likelihood


def _distinct_cells(data: Observations) -> tuple[Floats, Floats, Integers]:
    """The pairs of count and noise that occur, and each cell's. gammaln costs many logs, and they repeat."""
    counts, position = _distinct(data.counts)
    if data.noise is None:
        return counts, np.ones(1), position
    noise = np.where(data.counts > 0, data.noise, 1)  # A zero has no term, and may be left out by its noise.
    noises = np.unique(noise)
    pairs, of_pair = _distinct(position * len(noises) + noises.searchsorted(noise))
    return counts[pairs // len(noises)], noises[pairs % len(noises)], of_pair


def _distinct(values: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The values that occur, none negative, and each cell's. Small whole numbers need no sorting."""
    whole, highest = values.astype(np.intp), values.max(initial=0)
    if highest > TALLIED_PER_CELL * values.size or not np.array_equal(whole, values):
        found, position = np.unique(values, return_inverse=True)
        return found, position.reshape(values.shape)
    occurs, places = np.zeros(int(highest) + 1, bool), np.empty(int(highest) + 1, np.intp)
    occurs[whole] = True
    found = np.flatnonzero(occurs)
    places[found] = np.arange(len(found))
    return found.astype(values.dtype), places.take(whole)


def _log_rising(counts: Floats, size: Floats) -> Floats:
    """ln Γ(count + size) − ln Γ(size) − count·ln size."""
    if size.min() < STIRLING_FROM:
        return gammaln(counts + size) - gammaln(size) - counts * np.log(size)
    # Near Poisson the two gammas are huge and nearly equal; in Stirling's series they cancel on paper.
    inverse = 1 / (counts + size)
    series = inverse * (1 / 12 - inverse * inverse / 360) - (1 / 12 - 1 / (360 * size**2)) / size
    return (counts + (size - 0.5)) * np.log1p(counts / size) - counts + series

"""The Cox-Reid adjusted likelihood of a gene's dispersion (Love, Huber and Anders 2014, equation 7)."""

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats
from deseq_mc.stats.glm.linear import LinearModel, NormalEquations

STIRLING_FROM = 30


def cox_reid_likelihood(counts: Floats, means: Floats, model: LinearModel, log_dispersions: Floats) -> Floats:
    """Log-likelihoods, nodes × genes, on a grid that the genes share, with positive means held fixed.

    The terms without the dispersion, y·ln μ − ln y!, are left out.
    """
    # gammaln costs many logs, and counts repeat.
    distinct, position = np.unique(counts, return_inverse=True)
    position = position.reshape(counts.shape)
    likelihood = np.empty((len(log_dispersions), counts.shape[1]))
    for node, size in enumerate(np.exp(-log_dispersions)):
        inflation = 1 + means / size
        terms = _log_rising(distinct, size).take(position) - (counts + size) * np.log(inflation)
        adjustment = NormalEquations(model, means / inflation).log_determinant() / 2
        likelihood[node] = terms.sum(axis=0) - adjustment
    return likelihood


def _log_rising(counts: Floats, size: float) -> Floats:
    """ln Γ(count + size) − ln Γ(size) − count·ln size."""
    if size < STIRLING_FROM:
        return gammaln(counts + size) - gammaln(size) - counts * np.log(size)
    # Near Poisson the two gammas are huge and nearly equal; in Stirling's series they cancel on paper.
    inverse = 1 / (counts + size)
    series = inverse * (1 / 12 - inverse * inverse / 360) - (1 / 12 - 1 / (360 * size**2)) / size
    return (counts + (size - 0.5)) * np.log1p(counts / size) - counts + series

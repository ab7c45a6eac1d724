"""The likelihood of a gene's dispersion: computed at a few nodes, and interpolated for integrals."""

from functools import cache
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.fit import fit_glm, fitted_means
from deseq_mc.stats.glm.linear import LinearModel

HALF_READ = 0.5  # Haldane's stand-in for a count of zero
LOWEST, HIGHEST = np.log(1e-7), np.log(30)
# With fewer, the interpolation moves the posterior of a gene with hundreds of samples.
NODES = np.linspace(LOWEST, HIGHEST, 20)
STENCIL = 6
# Low enough to give the maximum-likelihood fit, and high enough that a group of zeros gets there soon.
MEAN_FLOOR = 1e-3
LAST_STEP = 1e-3  # of a fit; Newton's method squares this error


class Grid(NamedTuple):
    log_dispersions: Floats
    interpolation: Floats  # points × NODES


class Likelihood(NamedTuple):
    at_nodes: Floats  # in logs, NODES × genes
    parameters: Floats  # of the fit at which it is taken
    means: Floats


def dispersion_likelihood(data: Observations, model: LinearModel) -> Likelihood:
    """Return the likelihood of each gene's dispersion, given its groups' totals."""
    parameters = fit_glm(data, model, rough_dispersions(data, model), MEAN_FLOOR, last_step=LAST_STEP**0.5)[0]
    means = fitted_means(parameters, data, model)
    at_nodes = cox_reid_likelihood(data, means, model, NODES) + _stirling_errors(data, model)
    return Likelihood(at_nodes, parameters, means)


def _stirling_errors(data: Observations, model: LinearModel) -> Floats:
    """Return what Cox-Reid lacks of the likelihood given each group's total, by Gosper's formula.

    Without it, dispersions near 1 and above come out too low, and a test of many groups gives false hits.
    """
    totals = model.group_sums(data.counts)
    samples = model.group_sizes[:, None] if data.noise is None else model.group_sums(1 / data.noise)
    errors = np.empty((len(NODES), data.gene_count))
    for node, unit_size in enumerate(np.exp(-NODES)):
        sizes = samples * unit_size
        errors[node] = np.log1p(totals / (6 * sizes) / (totals + sizes + 1 / 6)).sum(axis=0) / 2
    return errors


def rough_dispersions(data: Observations, model: LinearModel) -> Floats:
    """Return dispersions from the scatter of the log counts, good enough to weight the samples in a fit."""
    logs = log_counts(data)
    squares = (logs - model.project(logs)) ** 2 / data.dispersions(np.ones(1))
    variance = squares.sum(axis=0) / max(model.residual_df, 1)
    return variance**2 / (variance + np.mean(1 / (data.counts + HALF_READ), axis=0)) + np.exp(LOWEST)


def log_counts(data: Observations) -> Floats:
    """Return the logs of the normalised counts."""
    return np.log((data.counts + HALF_READ) / data.size_factors)


def log_mean(counts: Floats) -> Floats:
    """Return the log of each gene's mean count, which the prior is a function of."""
    return np.log(np.maximum(counts.sum(axis=0), HALF_READ) / len(counts))


@cache
def fine_grid(most_step: float) -> Grid:
    """Return evenly spaced points over the range of the nodes."""
    points = np.linspace(LOWEST, HIGHEST, int(np.ceil((HIGHEST - LOWEST) / most_step)) + 1)
    # Local, because a spline would carry the huge values at the smallest dispersions across the grid.
    first = np.clip(np.searchsorted(NODES, points) - STENCIL // 2, 0, len(NODES) - STENCIL)
    stencils = first[:, None] + np.arange(STENCIL)
    weights = np.linalg.solve(_shapes(NODES[stencils] - points[:, None]), _shapes(np.zeros((1, 1))))
    interpolation = np.zeros((len(points), len(NODES)))
    np.put_along_axis(interpolation, stencils, weights[:, :, 0], axis=1)
    return Grid(points, interpolation)


def _shapes(x: Floats) -> Floats:
    """Return what is interpolated without error: cubics, and the likelihood's growth with 1/α."""
    return np.stack([np.ones_like(x), x, x**2, x**3, np.exp(-x), x * np.exp(-x)], axis=1)

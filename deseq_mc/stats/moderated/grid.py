"""Functions of the log dispersion: computed at a few nodes, and interpolated to a fine grid for integrals."""

from functools import cache
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.fit import fit_glm, fitted_means
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks

LOWEST, HIGHEST = np.log(1e-7), np.log(30)
# With fewer, the interpolation moves the posterior of a gene with hundreds of samples.
NODES = np.linspace(LOWEST, HIGHEST, 20)
STENCIL = 6


class Grid(NamedTuple):
    log_dispersions: Floats
    interpolation: Floats  # points × NODES

    @property
    def step(self) -> float:
        return float(self.log_dispersions[1] - self.log_dispersions[0])


@cache
def fine_grid(most_step: float) -> Grid:
    """Evenly spaced points over the range of the nodes."""
    points = np.linspace(LOWEST, HIGHEST, int(np.ceil((HIGHEST - LOWEST) / most_step)) + 1)
    # Local, because a spline would carry the huge values at the smallest dispersions across the grid.
    first = np.clip(np.searchsorted(NODES, points) - STENCIL // 2, 0, len(NODES) - STENCIL)
    stencils = first[:, None] + np.arange(STENCIL)
    weights = np.linalg.solve(_shapes(NODES[stencils] - points[:, None]), _shapes(np.zeros((1, 1))))
    interpolation = np.zeros((len(points), len(NODES)))
    np.put_along_axis(interpolation, stencils, weights[:, :, 0], axis=1)
    return Grid(points, interpolation)


def _shapes(x: Floats) -> Floats:
    """What is interpolated without error: cubics, and the likelihood's growth with 1/α."""
    return np.stack([np.ones_like(x), x, x**2, x**3, np.exp(-x), x * np.exp(-x)], axis=1)


# Low enough to give the maximum-likelihood fit, and high enough that a group of zeros gets there soon.
MEAN_FLOOR = 1e-3


def node_likelihood(data: Observations, model: LinearModel) -> Floats:
    """Each gene's Cox-Reid log-likelihood at the grid's nodes."""
    return map_blocks(
        lambda block: block_likelihood(data.of_genes(block), model), data.gene_count, model.samples
    )[0]


def block_likelihood(data: Observations, model: LinearModel) -> tuple[Floats, Floats]:
    """The same for one block, and the parameters at which it is taken."""
    parameters = fit_glm(data, model, rough_dispersions(data, model), MEAN_FLOOR).parameters
    likelihood = cox_reid_likelihood(data, fitted_means(parameters, data, model), model, NODES)
    return likelihood + _stirling_errors(data, model), parameters


def _stirling_errors(data: Observations, model: LinearModel) -> Floats:
    """What Cox-Reid lacks of the likelihood given each group's total, by Gosper's form of Stirling's formula.

    Without it, dispersions near 1 and above come out too low, and a test of many groups gives false hits.
    """
    totals = model.group_sums(data.counts)
    samples = model.group_sizes[:, None] if data.noise is None else model.group_sums(1 / data.noise)
    errors = np.empty((len(NODES), data.gene_count))
    for node, unit_size in enumerate(np.exp(-NODES)):
        sizes = samples * unit_size
        errors[node] = np.log1p(totals / (6 * sizes) / (totals + sizes + 1 / 6)).sum(axis=0) / 2
    return errors


def fit_means(data: Observations, model: LinearModel, dispersions: Floats) -> tuple[Floats, Flags]:
    """Maximum-likelihood means, samples × genes, and whether each fit converged."""
    fit = fit_glm(data, model, dispersions, MEAN_FLOOR)
    return fitted_means(fit.parameters, data, model), fit.converged


def log_mean(counts: Floats) -> Floats:
    """What the prior is a function of. The floor serves a gene whose only count has been left out."""
    return np.log(np.maximum(counts.sum(axis=0), 0.5) / len(counts))


def rough_dispersions(data: Observations, model: LinearModel) -> Floats:
    """Good enough to weight the samples in a fit of the means."""
    logs = np.log((data.counts + 0.5) / data.size_factors)
    squares = (logs - model.project(logs)) ** 2
    variance = np.sum(squares if data.noise is None else squares / data.noise, axis=0) / max(
        model.residual_df, 1
    )
    return np.clip(variance - np.mean(1 / (data.counts + 0.5), axis=0), variance / 10 + 1e-7, 10)

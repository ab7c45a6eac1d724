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

    def of_block(block: slice) -> tuple[Floats]:
        chosen = data.of_genes(np.arange(block.start, block.stop))
        means, _ = fit_means(chosen, model, _rough_dispersions(chosen, model))
        return (cox_reid_likelihood(chosen.counts, means, model, NODES),)

    return map_blocks(of_block, data.gene_count, model.samples)[0]


def fit_means(data: Observations, model: LinearModel, dispersions: Floats) -> tuple[Floats, Flags]:
    """Maximum-likelihood means, samples × genes, and whether each fit converged."""
    fit = fit_glm(data, model, dispersions, MEAN_FLOOR)
    return fitted_means(fit.parameters, data, model), fit.converged


def log_mean(counts: Floats) -> Floats:
    """What the prior is a function of. The floor serves a gene whose only count has been left out."""
    return np.log(np.maximum(counts.sum(axis=0), 0.5) / len(counts))


def _rough_dispersions(data: Observations, model: LinearModel) -> Floats:
    """Good enough to weight the samples in a fit of the means."""
    logs = np.log((data.counts + 0.5) / data.size_factors)
    variance = np.sum((logs - model.project(logs)) ** 2, axis=0) / max(model.residual_df, 1)
    return np.clip(variance - np.mean(1 / (data.counts + 0.5), axis=0), variance / 10 + 1e-7, 10)

"""What a gene's own counts say about its dispersion, as the prior and the posterior need it."""

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.fit import fit_glm, fitted_means
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.grid import NODES
from deseq_mc.stats.numerics.blocks import map_blocks

# Low enough to give the maximum-likelihood fit, and high enough that a group of zeros gets there soon.
MEAN_FLOOR = 1e-3


def node_likelihood(counts: Floats, size_factors: Floats, model: LinearModel) -> Floats:
    """Each gene's Cox-Reid log-likelihood at the grid's nodes."""

    def of_block(block: slice) -> tuple[Floats]:
        chosen = np.ascontiguousarray(counts[:, block])
        means, _ = fit_means(chosen, size_factors, model, _rough_dispersions(chosen, size_factors, model))
        return (cox_reid_likelihood(chosen, means, model, NODES),)

    return map_blocks(of_block, counts.shape[1], model.samples)[0]


def fit_means(
    counts: Floats, size_factors: Floats, model: LinearModel, dispersions: Floats
) -> tuple[Floats, Flags]:
    """Maximum-likelihood means, samples × genes, and whether each fit converged."""
    fit = fit_glm(counts, size_factors, model, dispersions, MEAN_FLOOR)
    return fitted_means(fit.parameters, size_factors, model), fit.converged


def log_mean(counts: Floats) -> Floats:
    """What the prior is a function of. The floor serves a gene whose only count has been left out."""
    return np.log(np.maximum(counts.sum(axis=0), 0.5) / len(counts))


def _rough_dispersions(counts: Floats, size_factors: Floats, model: LinearModel) -> Floats:
    """Good enough to weight the samples in a fit of the means."""
    logs = np.log((counts + 0.5) / size_factors[:, None])
    variance = np.sum((logs - model.project(logs)) ** 2, axis=0) / max(model.residual_df, 1)
    return np.clip(variance - np.mean(1 / (counts + 0.5), axis=0), variance / 10 + 1e-7, 10)

"""Each gene's own estimate of its dispersion, as DESeq2 reports it."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.deseq2.profile import Profile, nodes_between
from deseq_mc.stats.deseq2.search import searched
from deseq_mc.stats.deseq2.trend import SMALLEST_DISPERSION
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR, fit_glm, fitted_means
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks


class GeneWise(NamedTuple):
    estimates: Floats
    likelihood: Floats  # at `log_dispersion_nodes`, nodes × genes


def largest_dispersion(samples: int) -> int:
    return max(10, samples)


def log_dispersion_nodes(samples: int) -> Floats:
    return nodes_between(np.log(SMALLEST_DISPERSION), np.log(largest_dispersion(samples)))


def gene_wise_dispersions(counts: Floats, size_factors: Floats, model: LinearModel) -> GeneWise:
    """Every gene has a read, and the model has residual degrees of freedom."""
    start, likelihood = map_blocks(
        lambda block: _likelihood(counts[:, block], size_factors, model), *counts.shape[::-1]
    )
    nodes, largest = log_dispersion_nodes(model.samples), largest_dispersion(model.samples)
    ends = searched(Profile(nodes, likelihood), np.log(start), nodes[0], np.log(largest))
    return GeneWise(np.clip(np.exp(ends), SMALLEST_DISPERSION, largest), likelihood)


def _likelihood(counts: Floats, size_factors: Floats, model: LinearModel) -> tuple[Floats, Floats]:
    """The moments estimate that the search starts from, and the likelihood at the nodes."""
    normalized = counts / size_factors[:, None]
    linear_means = model.project(normalized)
    start = _start(normalized, linear_means, size_factors, model)
    if model.has_one_coefficient_per_cell:
        means = linear_means * size_factors[:, None]
    else:
        means = fitted_means(fit_glm(counts, size_factors, model, start).parameters, size_factors, model)
    means = np.maximum(means, DESEQ2_MEAN_FLOOR)
    return start, cox_reid_likelihood(counts, means, model, log_dispersion_nodes(model.samples))


def _start(normalized: Floats, linear_means: Floats, size_factors: Floats, model: LinearModel) -> Floats:
    """The smaller of two moment estimates: around the linear fit, and around the gene's mean."""
    fitted = np.maximum(linear_means, 1)
    within = np.sum(((normalized - fitted) ** 2 - fitted) / fitted**2, axis=0) / model.residual_df
    mean = normalized.mean(axis=0)
    overall = (normalized.var(axis=0, ddof=1) - np.mean(1 / size_factors) * mean) / mean**2
    return np.clip(np.minimum(within, overall), SMALLEST_DISPERSION, largest_dispersion(model.samples))

"""What the genes share about their dispersions: the prior of the exact and moderated tests."""

from dataclasses import dataclass

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.grid import log_mean, node_likelihood
from deseq_mc.stats.moderated.marginal import fit_mixture
from deseq_mc.stats.numerics.blocks import map_blocks

MOST_GENES = 3000
# Real dispersions are usually nearer to a log-normal than to an inverse gamma, whose long tail would blunt
# the smallest p-values. The likelihood chooses.
SKEWS = (0.15, 1.0)
# A gene of this mean count tells about half as much about its dispersion as a deep one.
HALF_INFORMATIVE_MEAN = 5


@dataclass(frozen=True)
class Prior:
    """A generalised gamma whose location and shape are broken lines in a gene's log mean. See `marginal`."""

    log_means: list[float]
    locations: list[float]  # the mode of the log dispersion
    shapes: list[float]  # about one over the variance of the log dispersion
    erratic_odds: float
    skew: float = 1.0

    def location(self, log_means: Floats) -> Floats:
        return np.interp(log_means, self.log_means, self.locations)

    def shape(self, log_means: Floats) -> Floats:
        return np.interp(log_means, self.log_means, self.shapes)


def fit_prior(data: Observations, model: LinearModel) -> Prior:
    """Maximise the marginal likelihood of a subset of the genes. At least one gene has a count."""
    data = data.of_genes(spread_subset(data, model))
    fitted = fit_mixture(node_likelihood(data, model), log_mean(data.counts), SKEWS)
    return Prior(*(values.tolist() for values in fitted))


def spread_subset(data: Observations, model: LinearModel) -> Integers:
    """Genes at even steps through the order of their totals; wider steps where counts are low."""
    totals = data.counts.sum(axis=0)
    expressed = np.flatnonzero(totals > 0)
    if len(expressed) <= MOST_GENES:
        return expressed

    (tie_breaker,) = map_blocks(
        lambda block: (_fingerprint(data.of_genes(block), model),), data.gene_count, model.samples
    )
    order = expressed[np.lexsort((tie_breaker[expressed], totals[expressed]))]
    reach = np.cumsum(totals[order] / (totals[order] + HALF_INFORMATIVE_MEAN * model.samples))
    steps = (np.arange(MOST_GENES) + 0.5) * reach[-1] / MOST_GENES
    return order[np.unique(np.searchsorted(reach, steps))]


def _fingerprint(data: Observations, model: LinearModel) -> Floats:
    """A number that genes share only if they are alike to the model, whatever the order of the samples.

    It is no polynomial, because small counts in a balanced design make many sums coincide.
    """
    roots = np.sqrt((data.counts + 0.5) / data.size_factors)
    mixed = np.log1p(roots + model.group_means(roots)[model.groups] ** 2)
    return np.sum(np.log1p(roots + model.project(mixed) ** 2), axis=0)

"""The likelihood-ratio test, with its χ² tail averaged over the posterior of the gene's dispersion."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import BOUNDLESS, Observations
from deseq_mc.stats.glm.fit import likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.gene_fit import GeneFit
from deseq_mc.stats.moderated.grid import NODES, fit_means
from deseq_mc.stats.moderated.posterior import Posterior
from deseq_mc.stats.numerics.chi_square import log_tail, tabulated_log_tail

WEIGHT_DOUBT = 3  # tuned on splits of real replicates


@dataclass(frozen=True)
class Comparison:
    """Nested models of some of the samples."""

    samples: Integers
    full: LinearModel
    reduced: LinearModel
    corrected: bool = False  # by Bartlett's factor, for use where no exact test follows
    shift: Floats | float = 1.0  # multiplies the reduced model's means, to test against a value other than 0

    @property
    def df(self) -> int:
        return self.full.rank - self.reduced.rank

    @cached_property
    def smallness(self) -> float:
        """What scales Bartlett's correction: about 1/n for groups of n replicates."""
        full, reduced = (np.sum(model.leverage**2) for model in (self.full, self.reduced))
        return float(full - reduced) / self.df if self.corrected else 0.0


class Tail(NamedTuple):
    """A p-value, and the dispersion and statistic whose plain χ² tail it equals."""

    log_pvalue: Floats
    dispersion: Floats
    stat: Floats


def tail_of(gene_fit: GeneFit, comparison: Comparison) -> tuple[Tail, Flags]:
    """The test of a comparison, and whether its reduced fit converged."""
    data, full = gene_fit.data.of_samples(comparison.samples), gene_fit.means[comparison.samples]
    shifted = data._replace(size_factors=data.size_factors * comparison.shift)
    reduced, converged = fit_means(shifted, comparison.reduced, gene_fit.dispersions)
    if gene_fit.posterior is None:
        stat = np.maximum(likelihood_ratio(data.counts, full, reduced, gene_fit.dispersions), 0)
        return Tail(log_tail(stat, comparison.df), gene_fit.dispersions, stat), converged
    heaviness = gene_fit.heaviness * _doubt_of_weights(data, comparison.df)
    tail = averaged_tail(
        data, full, reduced, comparison.df, gene_fit.posterior, comparison.smallness, heaviness
    )
    return tail, converged


def _doubt_of_weights(data: Observations, df: int) -> Floats | float:
    """A gene's own multipliers depart from the shared ones, and more so where those lie far apart.

    As in Welch's analysis of variance, a joint test inflates with its groups beyond two, over its samples.
    """
    if data.noise is None or df == 1:
        return 1.0
    spread = np.var(np.log(data.noise), axis=0, where=data.noise < BOUNDLESS)
    return 1 + WEIGHT_DOUBT * (df - 1) / len(data.counts) * spread


def averaged_tail(
    data: Observations,
    full: Floats,
    reduced: Floats,
    df: int,
    posterior: Posterior,
    smallness: float = 0.0,
    heaviness: Floats | float = 1.0,
) -> Tail:
    """The means are held at their fit for the gene's typical dispersion."""
    alphas = np.exp(NODES)[:, None] * heaviness
    at_nodes = _ratios_at(alphas, data, full, reduced)
    at_nodes /= bartlett_factor(data.counts.mean(axis=0), alphas, smallness)
    # Single precision halves the time, and is far finer than the interpolation.
    log1p_stat = (posterior.grid.interpolation @ np.log1p(np.maximum(at_nodes, 0))).astype(np.float32)
    log_tails = tabulated_log_tail(log1p_stat, df)
    terms = np.add(log_tails, posterior.log_weights, dtype=np.float32)
    peak = terms.max(axis=0)
    terms -= peak
    total = np.exp(np.maximum(terms, -80, out=terms), out=terms).sum(axis=0, dtype=float)
    log_pvalue = np.minimum(peak + np.log(total), 0)

    point, fraction = _last_crossing(log_tails, log_pvalue)
    below, above = np.maximum(np.take_along_axis(log1p_stat, np.stack([point, point + 1]), axis=0), 0)
    dispersion = np.exp(posterior.grid.log_dispersions[point] + fraction * posterior.grid.step)
    return Tail(log_pvalue, dispersion * heaviness, np.expm1(below + fraction * (above - below)))


def _ratios_at(alphas: Floats, data: Observations, full: Floats, reduced: Floats) -> Floats:
    """`likelihood_ratio` at each row of dispersions, with what they share computed once."""
    noise = 1.0 if data.noise is None else data.noise
    shared = np.einsum("sg,sg->g", data.counts, np.log(full / reduced))
    ratios = np.empty((len(alphas), data.gene_count))
    for node, alpha in enumerate(alphas):
        sizes = 1 / (alpha * noise)
        ratios[node] = np.einsum("sg,sg->g", data.counts + sizes, np.log((full + sizes) / (reduced + sizes)))
    return 2 * (shared - ratios)


def bartlett_factor(means: Floats, dispersions: Floats, smallness: float) -> Floats:
    """The null mean of the statistic over that of χ². To first order it is exact for equal groups.

    The excess is levelled off at 1, which is its limit for a gamma variable of ever smaller shape.
    """
    excess = smallness / 6 * (dispersions + 1 / (means * (1 + dispersions * means) + 1e-12))
    return 1 + excess / (1 + excess)


def _last_crossing(log_tails: Floats, log_pvalue: Floats) -> tuple[Integers, Floats]:
    """The highest grid point whose tail is at most the p-value, and how far towards the next they meet."""
    last = len(log_tails) - 2
    point = last - np.argmax(log_tails[last::-1] <= log_pvalue.astype(log_tails.dtype), axis=0)
    ends = np.take_along_axis(log_tails, np.stack([point, point + 1]), axis=0)
    # The log tail is nearly exponential in the log dispersion, so this scale makes it straight.
    below, above, target = np.log(np.maximum(-np.vstack([ends, log_pvalue]), 1e-12))
    return point, np.clip((below - target) / np.maximum(below - above, 1e-12), 0, 1)

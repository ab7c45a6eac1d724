"""The likelihood-ratio test of a linear hypothesis, averaged over the posteriors of both strata."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp, stdtrit

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.mixed.model import MixedModel
from deseq_mc.stats.mixed.strata import Moderated
from deseq_mc.stats.moderated.averaged_tail import bartlett_factor
from deseq_mc.stats.moderated.grid import log_mean
from deseq_mc.stats.numerics.chi_square import tabulated_log_tail

NEGLIGIBLE_SHARE = 0.005  # a stratum's uncertainty counts with the square of its share
INVERSE_DFS = np.linspace(1e-9, 1, 100)
T_QUANTILES = stdtrit(1 / INVERSE_DFS, 0.975)
BOUND_TOLERANCE = 0.01
MOST_BOUND_STEPS = 8


class Constraint(NamedTuple):
    """A hypothesis, in the terms of a model."""

    row_weights: Floats  # degrees of freedom × rows: the tested effects, from the rows' fitted values
    reduced: LinearModel  # of the rows
    smallness: float  # scales Bartlett's correction within subjects

    @classmethod
    def of(cls, model: MixedModel, weights: Floats) -> "Constraint":
        """`weights` has independent rows of weights on the coefficients."""
        of_samples: Floats = np.linalg.pinv(model.matrix.T, rtol=0) @ weights.T
        return cls._of_samples(model, of_samples, _complement(model, of_samples, len(weights)))

    @classmethod
    def beyond(cls, model: MixedModel, reduced: Floats) -> "Constraint":
        """All that a smaller model matrix leaves out."""
        kept = LinearModel(reduced, np.zeros_like(model.subjects)).basis.T
        return cls._of_samples(model, _complement(model, kept, kept.shape[1]), kept)

    @classmethod
    def _of_samples(cls, model: MixedModel, of_samples: Floats, kept: Floats) -> "Constraint":
        within = LinearModel(kept, model.subjects)
        excess = np.sum(model.within.leverage**2 - within.leverage**2)
        smallness = float(excess) / max(model.within.rank - within.rank, 1)
        return cls(np.vstack([of_samples, -model.sums(of_samples)]).T, model.of_rows(kept), smallness)


def _complement(model: MixedModel, columns: Floats, rank: int) -> Floats:
    """Columns that span the rest of the fixed effects."""
    return model.basis @ np.linalg.svd(columns.T @ model.basis)[2][rank:].T


class Effect:
    """What a block of genes says of a constraint. Effects are in natural logs."""

    def __init__(self, moderated: Moderated, constraint: Constraint) -> None:
        self._moderated, self._constraint = moderated, constraint
        fit, weights = moderated.fit, constraint.row_weights
        self.df, self.converged = len(weights), fit.converged.copy()
        self._genes = np.arange(fit.data.gene_count)
        # How the rows' values covary with each tested effect.
        joint, shape = fit.model.joint, fit.rows.shape
        responses = np.stack(
            [joint.predict(fit.equations.solve(np.broadcast_to(row[:, None], shape))) for row in weights]
        )
        effects = weights @ fit.rows
        # Several effects count as the one combination of them that is the most significant.
        combination: np.ndarray = np.ones_like(effects)
        if self.df > 1:
            combination = np.linalg.solve((weights @ responses).T, effects.T[:, :, None])[:, :, 0].T
        self.estimates = np.sum(combination * effects, axis=0)
        response = np.einsum("jx,jrx->rx", combination, responses)
        variance, self.between_share, widening = _split_variance(moderated, response)
        self._direction = response / variance  # the cheapest way to change the effect by 1
        self.errors = np.sqrt(variance * widening)
        means = fit.data.counts.mean(axis=0)
        excess = bartlett_factor(means, fit.variances.dispersion, constraint.smallness) - 1
        self._deflation = widening * (1 + excess * (1 - self.between_share))

    def log_pvalue(self, value: float = 0) -> Floats:
        """Two-sided, against this value of the effect."""
        stat = self._statistic(self._genes, self.estimates - value)
        return log_averaged_tail(self._moderated, stat, self.df, self.between_share)

    def signed_root(self, value: float = 0) -> Floats:
        """The normal deviate of that p-value, positive for an effect above the value."""
        return np.sign(value - self.estimates) * ndtri_exp(self.log_pvalue(value) - np.log(2))

    def distance_to_bound(self, side: int) -> Floats:
        """From the estimate to the lower (-1) or upper (1) end of the profile likelihood's 95% interval."""
        share, within, between = self.between_share, self._moderated.within, self._moderated.between
        target = np.interp(share**2 / between.df + (1 - share) ** 2 / within.df, INVERSE_DFS, T_QUANTILES)
        distances, genes = target * self.errors, self._genes
        last_miss = last_step = np.zeros(len(genes))
        # The secant method, in logs. The first guess is Wald's bound, and is often within the tolerance.
        for _ in range(MOST_BOUND_STEPS):
            stat = self._statistic(genes, -side * distances[genes])
            miss = np.log(target[genes]) - np.log(stat + 1e-300) / 2
            slope = np.divide(last_miss - miss, last_step, out=np.ones(len(genes)), where=last_step != 0)
            step = np.clip(miss / np.maximum(slope, 0.3), -1, 1)
            distances[genes] *= np.exp(step)
            # A small step leaves an error of about its square.
            far = miss**2 > BOUND_TOLERANCE / 2
            genes, last_miss, last_step = genes[far], miss[far], step[far]
            if len(genes) == 0:
                break
        return distances

    def _statistic(self, genes: Integers, decrease: Floats) -> Floats:
        fit = self._moderated.fit
        start = fit.rows.take(genes, axis=1) - self._direction.take(genes, axis=1) * decrease
        stat, converged = fit.likelihood_ratio(genes, start, self._constraint.reduced)
        self.converged[genes] &= converged
        return stat / self._deflation[genes]


def log_averaged_tail(moderated: Moderated, stat: Floats, df: int, between_share: Floats) -> Floats:
    """The plain χ² tail, plus what the doubt about each stratum's variance adds to it.

    That is exact for an effect in one stratum. For others it is the first order of the double integral.
    """
    plain = tabulated_log_tail(np.log1p(stat), df)
    tails = np.stack([plain, plain])
    strata, shares = (moderated.within, moderated.between), (1 - between_share, between_share)
    for tail, stratum, share in zip(tails, strata, shares, strict=True):
        genes = np.flatnonzero(share > NEGLIGIBLE_SHARE)
        tail[genes] = stratum.log_tail(stat[genes], df, share[genes], genes)
    both = np.logaddexp(*tails)
    return np.minimum(both + np.log1p(-np.minimum(np.exp(plain - both), 0.6)), 0)


def _split_variance(moderated: Moderated, response: Floats) -> tuple[Floats, Floats, Floats]:
    """An effect's variance, its share between subjects, and how far unequal or heavy noise widens it."""
    fit, prior, model = moderated.fit, moderated.prior, moderated.fit.model
    influence = response[: model.samples]
    of_subjects = model.sums(influence * fit.weights)
    between = of_subjects**2 * fit.subject_variances
    within = (influence - (of_subjects / fit.information)[model.subjects]) ** 2 * fit.weights
    variance = between.sum(axis=0) + within.sum(axis=0) + 1e-300
    log_means = log_mean(fit.data.counts)
    widened = np.sum(between * prior.subjects.of(log_means), axis=0)
    widened += np.sum(within * prior.samples.of(log_means), axis=0) * moderated.heaviness
    return variance, between.sum(axis=0) / variance, np.maximum(widened / variance, 1)

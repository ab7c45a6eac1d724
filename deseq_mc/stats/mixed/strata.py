"""What is known of a gene's two variances, and the priors that the genes share.

The restricted likelihood splits into two strata. Within subjects it is that of the dispersion under fixed
subject effects. Between subjects it is that of their means, whose dispersion is τ + dispersion/visits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import fitted_means
from deseq_mc.stats.mixed.model import MixedFit, MixedModel, Variances, rough_fit
from deseq_mc.stats.mixed.unequal import Multipliers, fit_multipliers
from deseq_mc.stats.moderated.gene_fit import heaviness_of
from deseq_mc.stats.moderated.grid import NODES, block_likelihood, log_mean, node_likelihood
from deseq_mc.stats.moderated.marginal import bounded_exp, fit_mixture
from deseq_mc.stats.moderated.posterior import posterior_grid, posterior_of
from deseq_mc.stats.moderated.prior import SKEWS, Prior, spread_subset
from deseq_mc.stats.numerics.chi_square import tabulated_log_tail

LEAST_TAU = 1e-4  # over the dispersion


@dataclass(frozen=True)
class MixedPrior:
    within: Prior
    between: Prior  # for a gene whose dispersion within subjects is as usual
    slope: float  # of the log dispersion between subjects, on the excess of that within
    samples: Multipliers
    subjects: Multipliers

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "MixedPrior":
        priors = Prior(**stored["within"]), Prior(**stored["between"])
        multipliers = Multipliers(**stored["samples"]), Multipliers(**stored["subjects"])
        return cls(*priors, stored["slope"], *multipliers)


class Stratum:
    """The posterior of a stratum's variance: its dispersion plus the noise of counting, `poisson`."""

    def __init__(self, likelihood: Floats, log_means: Floats, prior: Prior, df: int, poisson: Floats) -> None:
        self.posterior = posterior_of(likelihood, log_means, prior, posterior_grid(prior, df))
        # How far the log dispersion lies above the usual one, and the share of doubt that the data remove.
        self.excess = np.log(self.posterior.typical) - prior.location(log_means)
        self.reliability = np.maximum(1 - self.posterior.variance * prior.shape(log_means), 0)
        points = self.posterior.grid.log_dispersions
        self._weights = bounded_exp(self.posterior.log_weights.copy())
        variances = np.exp(points)[:, None] + poisson
        precisions = self._weights / variances
        precision = precisions.sum(axis=0)
        # With this dispersion the variance is its harmonic mean, the scale of a t statistic.
        self.dispersion = np.exp(points) @ precisions / precision
        self._ratios = variances * precision

    @cached_property
    def df(self) -> Floats:
        """Of the nearest scaled inverse χ², by Minka's estimate of a gamma's shape."""
        gap = np.maximum(np.sum(self._weights * np.log(self._ratios), axis=0), 1e-7)
        return (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (6 * gap)

    def log_tail(self, stat: Floats, df: int, share: Floats, genes: Integers) -> Floats:
        """The averaged χ² tail of these genes' statistics, with `share` of their variance in this stratum."""
        scaled = stat / (self._ratios.take(genes, axis=1) * share + (1 - share))
        terms = tabulated_log_tail(np.log1p(scaled), df) + self.posterior.log_weights.take(genes, axis=1)
        peak = terms.max(axis=0)
        return peak + np.log(bounded_exp(terms - peak).sum(axis=0))


class Moderated(NamedTuple):
    """A block of genes, fitted at their moderated variances."""

    fit: MixedFit
    within: Stratum
    between: Stratum
    prior: MixedPrior
    heaviness: Floats  # at least 1; multiplies the variance within subjects in a test


def moderate(data: Observations, model: MixedModel, prior: MixedPrior) -> Moderated:
    log_means = log_mean(data.counts)
    likelihood, parameters = block_likelihood(data, model.within)
    within = _within(likelihood * prior.samples.efficiency(log_means), log_means, model, prior.within)
    rough, shift = rough_fit(data, model, within.dispersion), prior.slope * within.excess
    likelihood = _between_likelihood(rough, shift) * prior.subjects.efficiency(log_means)
    between = _between(likelihood, log_means, model, prior.between, shift)
    tau = between.dispersion * np.exp(shift) - within.dispersion * np.mean(1 / model.visits)
    variances = Variances(within.dispersion, np.maximum(tau, LEAST_TAU * within.dispersion))
    heaviness = heaviness_of(
        data, fitted_means(parameters, data, model.within), within.dispersion, model.within
    )
    return Moderated(MixedFit(data, model, variances, rough.rows), within, between, prior, heaviness)


def fit_mixed_prior(data: Observations, model: MixedModel) -> MixedPrior:
    """Maximise the marginal likelihood of a subset of the genes, one stratum after the other."""
    data = data.of_genes(spread_subset(data, model.within))
    log_means, no_shift = log_mean(data.counts), np.zeros(data.gene_count)

    def prior_of(likelihood: Floats) -> Prior:
        return Prior(*(values.tolist() for values in fit_mixture(likelihood, log_means, SKEWS)))

    likelihood = node_likelihood(data, model.within)
    rough = rough_fit(data, model, _within(likelihood, log_means, model, prior_of(likelihood)).dispersion)
    samples, subjects = fit_multipliers(rough)
    likelihood *= samples.efficiency(log_means)
    within_prior = prior_of(likelihood)
    within = _within(likelihood, log_means, model, within_prior)
    likelihood = _between_likelihood(rough, no_shift) * subjects.efficiency(log_means)
    slope = _slope(within, _between(likelihood, log_means, model, prior_of(likelihood), no_shift))
    likelihood = _between_likelihood(rough, slope * within.excess) * subjects.efficiency(log_means)
    return MixedPrior(within_prior, prior_of(likelihood), slope, samples, subjects)


def _within(likelihood: Floats, log_means: Floats, model: MixedModel, prior: Prior) -> Stratum:
    return Stratum(likelihood, log_means, prior, model.within.residual_df, np.exp(-log_means))


def _between(
    likelihood: Floats, log_means: Floats, model: MixedModel, prior: Prior, shift: Floats
) -> Stratum:
    """Its dispersions are over e^shift, which moves each gene's prior."""
    poisson = np.exp(-log_means - shift) * np.mean(1 / model.visits)
    return Stratum(likelihood, log_means, prior, model.between.residual_df, poisson)


def _between_likelihood(rough: MixedFit, shift: Floats) -> Floats:
    """The restricted likelihood of the subjects' linearised means, at the nodes plus each gene's shift."""
    model, residuals = rough.model.between, rough.residuals()[1]
    of_samples = rough.variances.dispersion / rough.model.visits[:, None]
    poisson, at_zero_tau = 1 / rough.information - of_samples, of_samples.mean(axis=0)
    likelihood = np.empty((len(NODES), len(shift)))
    for node, dispersion in enumerate(np.exp(NODES[:, None] + shift)):
        tau = np.maximum(dispersion - at_zero_tau, 0)
        weights = 1 / (poisson + tau + of_samples * np.minimum(dispersion / at_zero_tau, 1))
        equations, scores = model.equations(weights), weights * residuals
        squares = np.sum(scores * (residuals - model.predict(equations.solve(scores))), axis=0)
        likelihood[node] = (np.log(weights).sum(axis=0) - equations.log_determinant() - squares) / 2
    return likelihood


def _slope(within: Stratum, between: Stratum) -> float:
    """A regression of one excess on the other, which undoes the shrinkage of the posterior."""
    weights = np.where(within.posterior.beyond_prior, 1e-9, 1)
    departures = weights * (within.excess - np.average(within.excess, weights=weights))
    return float(np.clip(departures @ between.excess / (departures**2 @ between.reliability + 1), 0, 1))

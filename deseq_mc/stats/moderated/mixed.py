"""The fitter of a design with a random intercept.

Each subject adds a row that observes its own level to be zero, with variance τ (Henderson's equations), so
the subjects are the absorbed factor of an ordinary `LinearModel`. The restricted likelihood splits in two.
Within subjects it is that of the dispersion under fixed subject effects. Between subjects it is that of
their means, whose dispersion is τ + dispersion/visits.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.priors import BetweenSubjects, DispersionPrior, Multipliers, SharedDispersion
from deseq_mc.stats.glm.fit import information_weights, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.fixed import (
    Fit,
    FixedFitter,
    Variances,
    fit_means,
    pearson_inflation,
    pearson_weights,
)
from deseq_mc.stats.moderated.likelihood import HALF_READ, NODES, log_counts, log_mean
from deseq_mc.stats.moderated.multipliers import fit_multipliers, welch_factor
from deseq_mc.stats.moderated.posterior import Posterior
from deseq_mc.stats.moderated.prior import fit_prior

LEAST_TAU = 1e-4  # over the dispersion


class SubjectMeans(NamedTuple):
    """The subjects' log means in a linearised model, subjects × genes."""

    residuals: Floats  # from the fixed effects
    counting: Floats  # the variance that counting adds to each
    ratios: Floats  # of each subject's dispersion to a usual subject's

    def variances(self, dispersions: Floats) -> Floats:
        """Return the residuals' variances, for these dispersions between usual subjects."""
        return self.counting + self.ratios * dispersions


class MixedFitter(FixedFitter):
    """Fits the fixed effects of `model` with a random level for each subject.

    `arms` numbers each subject's group. Groups may vary unequally.
    """

    def __init__(self, model: LinearModel, subjects: Integers, arms: Integers) -> None:
        self._arms = arms
        self.fixed, self.within = model, LinearModel(model.matrix, subjects, may_approximate=True)
        self._subjects, self._visits = self.within.groups, self.within.group_sizes
        self._sums, self._per_visit = self.within.group_sums, np.mean(1 / self._visits)
        self.of_rows = self.model_of_rows(model)
        # The subjects' means are fitted by the effects that vary more between subjects than within.
        means = self.within.group_means(model.basis.T / np.linalg.norm(model.basis, axis=1))
        shares, directions = np.linalg.eigh(means.T @ (means * self._visits[:, None]))
        count = min(int(np.count_nonzero(shares > 0.5 + 1e-6)), len(self._visits) - 1)
        self._between = LinearModel(means @ directions[:, -count:], np.zeros_like(self._visits))

    def learn(self, data: Observations, groups: Integers) -> SharedDispersion:
        """Learn what the genes share within subjects, and then between them."""
        shared = super().learn(data, groups)
        multipliers = fit_multipliers(self._totals(data), self._between, self._arms)
        data, log_means = data._replace(noise=shared.multipliers.column()), log_mean(data.counts)
        variances = super()._variances(data, shared)[0]
        means = self._subject_means(self._rough_fit(data, variances), multipliers)
        excess = _excess(variances.posteriors[0], shared.prior, data)

        def learned(slope: float) -> BetweenSubjects:
            prior = fit_prior(self._between_likelihood(means, slope * excess), log_means)
            return BetweenSubjects(prior, slope, multipliers)

        # A regression of one excess on the other, which undoes the shrinkage of the posterior.
        unrelated = learned(0)
        posterior = self._between_posterior(means, 0 * excess, unrelated.prior, data)
        reliability = np.maximum(1 - posterior.log_variance / unrelated.prior.variance(log_means), 0)
        centred = excess - excess.mean()
        slope = centred @ _excess(posterior, unrelated.prior, data) / (centred**2 @ reliability + 1)
        return replace(shared, between=learned(float(np.clip(slope, 0, 1))))

    def row_weights(self, of_samples: Floats) -> Floats:
        return np.r_[of_samples, -self._sums(of_samples)]

    def model_of_rows(self, fixed: LinearModel) -> LinearModel:
        subjects = np.arange(len(self._visits))
        matrix = np.pad(fixed.basis.T, ((0, len(subjects)), (0, 0)))
        return LinearModel(matrix, np.r_[self._subjects, subjects])

    def inflations(self, variances: Variances, tested: Floats) -> list[Floats]:
        assert variances.shared is not None and variances.shared.between is not None
        between = welch_factor(variances.shared.between.multipliers, self._sums(tested))
        return [*super().inflations(variances, tested), variances.inflations[1] * between]

    def effect(self, full: Fit, null: Fit) -> Floats:
        of_samples, of_levels = np.split(full.rows - null.rows, [len(self._subjects)])
        return of_samples - of_levels[self._subjects]

    def compare(self, full: Fit, null: Fit) -> tuple[Floats, list[Floats]]:
        samples, (dispersions, posteriors, _, _, precisions) = len(self._subjects), full.variances
        assert precisions is not None
        stat = likelihood_ratio(full.data.counts, full.means, null.means, full.data.dispersions(dispersions))
        stat += np.sum(precisions * (null.rows[samples:] ** 2 - full.rows[samples:] ** 2), axis=0)
        # The effect's squared length splits into that of the subjects' means and that around them.
        effect, weights = self.effect(full, null), null.weights()[:samples]
        information = self._sums(weights)
        of_subjects = self._sums(weights * effect) / information
        between = np.sum(of_subjects**2 / (1 / precisions + 1 / information), axis=0)
        within = np.sum(weights * (effect - of_subjects[self._subjects]) ** 2, axis=0)
        parts = np.stack([within, between]) / (within + between + 1e-300)
        shares = [part * each.biological_share for part, each in zip(parts, posteriors, strict=True)]
        return np.maximum(stat, 0), shares

    def _variances(self, data: Observations, shared: SharedDispersion) -> tuple[Variances, Floats]:
        between = shared.between
        assert between is not None
        within = super()._variances(data, shared)[0]
        rough = self._rough_fit(data, within)
        means = self._subject_means(rough, between.multipliers)
        shift = between.slope * _excess(within.posteriors[0], shared.prior, data)
        posterior = self._between_posterior(means, shift, between.prior, data)
        typical = posterior.typical * np.exp(shift)
        squares = means.residuals**2 / means.variances(typical)
        weights = pearson_weights(between.multipliers, self._between)
        inflation = pearson_inflation(squares, squares.sum(axis=0), self._between, weights)
        taus = np.maximum(
            typical * _column(between.multipliers) - self._at_zero_tau(within), LEAST_TAU * within.dispersions
        )
        posteriors, inflations = (*within.posteriors, posterior), (*within.inflations, inflation)
        return Variances(within.dispersions, posteriors, inflations, shared, 1 / taus), rough.parameters

    def _rough_fit(self, data: Observations, within: Variances) -> Fit:
        """Fit with the scatter of the subjects' log totals for τ, which is enough to linearise the model."""
        totals, dispersions = log_counts(self._totals(data)), within.dispersions
        scatter = np.sum((totals - self._between.project(totals)) ** 2, axis=0) / self._between.residual_df
        precisions = np.broadcast_to(1 / (scatter + LEAST_TAU * dispersions), totals.shape)
        weights = information_weights(data.counts + HALF_READ, data.dispersions(dispersions))
        scores = np.pad(weights * log_counts(data), ((0, len(totals)), (0, 0)))
        start = self.of_rows.equations(np.vstack([weights, precisions])).solve(scores)
        return fit_means(data, self.of_rows, within._replace(precisions=precisions), start)

    def _subject_means(self, rough: Fit, multipliers: Multipliers) -> SubjectMeans:
        samples, data, variances = len(self._subjects), rough.data, rough.variances
        assert variances.precisions is not None
        weights, rough_tau = rough.weights()[:samples], 1 / variances.precisions
        information = self._sums(weights)
        residuals = rough.rows[samples:] + self._sums(weights * (data.counts / rough.means - 1)) / information
        of_samples = 1 / self._sums(
            np.broadcast_to(1 / data.dispersions(variances.dispersions), weights.shape)
        )
        # A subject with few visits has a larger dispersion, by the ratio that it has at the rough τ.
        ratios = _column(multipliers) * (rough_tau + of_samples) / (rough_tau + self._at_zero_tau(variances))
        return SubjectMeans(residuals, np.abs(1 / information - of_samples), ratios)

    def _between_posterior(
        self, means: SubjectMeans, shift: Floats, prior: DispersionPrior, data: Observations
    ) -> Posterior:
        """Return the posterior of the dispersion between subjects over e^shift, which moves its prior."""
        at_nodes, log_means = self._between_likelihood(means, shift), log_mean(data.counts)
        counting = np.exp(-log_means - shift) * self._per_visit
        return Posterior(at_nodes, log_means, prior, self._between.residual_df, counting)

    def _between_likelihood(self, means: SubjectMeans, shift: Floats) -> Floats:
        """Return the restricted likelihood of the subjects' means, at the nodes plus each gene's shift."""
        freedom, squares = 1 - self._between.leverage, means.residuals**2
        at_nodes = (means.variances(dispersions) for dispersions in np.exp(NODES[:, None] + shift))
        return -np.array([freedom @ np.log(each) + np.sum(squares / each, axis=0) for each in at_nodes]) / 2

    def _at_zero_tau(self, variances: Variances) -> Floats:
        """Return the part of each subject's dispersion that its samples' own variation makes."""
        assert variances.shared is not None
        multipliers = self.within.group_means(_column(variances.shared.multipliers))
        return multipliers * variances.dispersions * self._per_visit

    def _totals(self, data: Observations) -> Observations:
        return Observations(self._sums(data.counts), self._sums(data.size_factors))


def _excess(posterior: Posterior, prior: DispersionPrior, data: Observations) -> Floats:
    """Return how far each gene's log dispersion lies above the usual one."""
    return posterior.log_mean - prior.centre(log_mean(data.counts))


def _column(multipliers: Multipliers) -> Floats:
    column = multipliers.column()
    return np.ones((len(multipliers.own), 1)) if column is None else column

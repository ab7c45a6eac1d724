"""The section "A random intercept" of docs/moderated-test.md."""

import numpy as np
from scipy import linalg, stats

from tests.reference.dispersion import GRID, Posterior, learn_prior
from tests.reference.fixed import (
    Outcome,
    Study,
    bartlett_excess,
    choose,
    heavy_tails,
    pearson_weights,
    rows_of,
)
from tests.reference.model import Design, fit, indicators, leverages, null_design
from tests.reference.multipliers import learn_multipliers, sample_weights, unequal_groups


class MixedStudy:
    """What is learned within and between subjects. `groups` are already crossed with the `arms`."""

    def __init__(self, y, X, s, subjects, groups, arms):
        self.X, self.s, self.Z = X, s, indicators(subjects)
        Z = self.Z
        self.visits = Z.sum(axis=0)
        self.iota = (1 / self.visits).mean()
        self.within = Study(y, Design(linalg.orth(np.hstack([X, Z])), s, subjects, groups), leverages(X))

        basis = linalg.orth(X)
        means = Z.T @ basis / self.visits[:, None]
        between, directions = np.linalg.eigh(basis.T @ Z @ means)
        self.subjects = Design(means @ directions[:, between > 0.5], s @ Z, None, arms[Z.argmax(axis=0)])
        self.g, self.u = learn_multipliers(y @ Z, self.subjects)
        self.w = sample_weights(self.g, self.u)

        genes = self.within.whole
        unshifted = self.likelihood(genes, GRID[None, :])
        prior = learn_prior(unshifted, genes.m)
        first = Posterior(prior.posterior(unshifted, genes.m), GRID, self.iota / genes.m)
        M, variance = prior.at(genes.m)
        reliability = np.maximum(0, 1 - first.variance / variance)
        centred = self.excess(genes) - self.excess(genes).mean()
        self.eta = np.clip(centred @ (first.mean - M) / (centred**2 @ reliability + 1), 0, 1)
        self.prior = learn_prior(self.likelihood(genes, self.shifted_grid(genes)), genes.m)

    def excess(self, genes):
        return genes.posterior.mean - self.within.prior.at(genes.m)[0]

    def shifted_grid(self, genes):
        """Return each gene's values of ln γ at which ln γ − ηX lies on the grid."""
        return GRID + self.eta * self.excess(genes)[:, None]

    def kappa(self, genes):
        return genes.posterior.typical[:, None] * (self.within.whole.w @ self.Z / self.visits) * self.iota

    def fit(self, y, X, dispersion, tau):
        """Fit the columns X, and after them a level for each subject."""
        precision = np.hstack([np.zeros((len(y), X.shape[1])), 1 / tau])
        return fit(y, np.hstack([X, self.Z]), self.s, dispersion, precision)

    def likelihood(self, genes, log_gamma):
        """Return ℓ′, as genes × values of ln γ."""
        r, V = self.residuals(genes, log_gamma)
        return -(self.subjects.f * np.log(V) + r**2 / V).sum(axis=2).T / 2

    def heavy_tails(self, genes, gamma):
        """Return the factor φ₁′ at each gene's typical γ."""
        r, (V,) = self.residuals(genes, np.log(gamma)[:, None])
        return heavy_tails(r**2 / V, r**2 / V, pearson_weights(self.g, self.subjects.h), self.subjects)

    def residuals(self, genes, log_gamma):
        """Return the residuals r, and their variances V as values of ln γ × genes × subjects."""
        Z, subjects, alpha = self.Z, self.subjects, genes.posterior.typical[:, None]
        e = subjects.residuals(subjects.log_counts(genes.y @ Z))
        tau = (e**2).sum(axis=1, keepdims=True) / subjects.d + 1e-4 * alpha
        first = self.fit(genes.y, self.X, alpha * genes.w, np.tile(tau, subjects.n))
        information = first.W @ Z
        r = first.beta[:, -subjects.n :] + (first.W * (genes.y / first.mu - 1)) @ Z / information

        gamma = np.exp(log_gamma).T[:, :, None] * self.w
        k = alpha / ((1 / genes.w) @ Z)
        return r, 1 / information - k + gamma * (tau + k) / (tau + self.kappa(genes))


def mixed_test(study, hypothesis, compared):
    """Return the rows of the test of hypothesis @ β = 0, which compares the samples `compared`."""
    X, Z, s, h = study.X, study.Z, study.s, study.within.design.h
    X0, df = null_design(X, hypothesis), len(hypothesis)
    t = leverages(X) - leverages(X0)
    with_levels = np.hstack([hypothesis, np.zeros((df, Z.shape[1]))])

    def test(genes, known):
        phi_w = known.heavy_tails * unequal_groups(study.within.g, t, df)
        within, log_gamma = known.posterior, study.shifted_grid(known)
        probabilities = study.prior.posterior(study.likelihood(known, log_gamma), known.m)
        between = Posterior(probabilities, log_gamma, study.iota / known.m)
        phi_b = study.heavy_tails(known, between.typical) * unequal_groups(study.g, t @ Z, df)
        alpha = within.typical[:, None]
        tau = np.maximum(between.typical[:, None] * study.w - study.kappa(known), 1e-4 * alpha)

        full, null = (study.fit(genes.y, columns, alpha * genes.w, tau) for columns in (X, X0))
        effect = full.beta[:, : X.shape[1]] @ X.T - null.beta[:, : X0.shape[1]] @ X0.T
        information = null.W @ Z
        of_subject = (null.W * effect) @ Z / information
        part_b = (of_subject**2 / (tau + 1 / information)).sum(axis=1)
        part_w = (null.W * (effect - of_subject @ Z.T) ** 2).sum(axis=1)
        share_w = within.share * part_w / (part_w + part_b)
        share_b = between.share * part_b / (part_w + part_b)
        widening = 1 + share_w * (phi_w - 1) + share_b * (phi_b - 1)
        share_w, share_b = share_w * phi_w / widening, share_b * phi_b / widening

        E = bartlett_excess(known, phi_w, h, h - t, df) * (1 - share_b)
        statistic = np.maximum(null.misfit - full.misfit, 0) / (widening * (1 + E / (1 + E)))
        p_w, p_b = within.tail(statistic, df, share_w), between.tail(statistic, df, share_b)
        p = p_w + p_b - np.min([stats.chi2.sf(statistic, df), p_w, p_b], axis=0)

        padded = study.fit(genes.y + leverages(X) * s / s.mean() / 2, X, alpha * genes.w, tau)
        doubt = share_w**2 * within.variance + share_b**2 * between.variance
        return Outcome(rows_of(p, with_levels, full, padded, widening, doubt, compared), effect, full)

    return choose(study.within, test, compared)

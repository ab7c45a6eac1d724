"""The sections "The likelihood of a dispersion" and "The prior" of docs/moderated-test.md."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from tests.reference.model import fit, indicators, log_density

# An integral over x = ln α is a sum over the middles of 250 steps, each shorter than any prior's deviation.
GRID = np.linspace(np.log(1e-7), np.log(35), 501)[1::2]
ERRATIC = np.log(0.5) - GRID - 0.5 * np.exp(-GRID)


def rough_means(y, w, design):
    t = (design.residuals(design.log_counts(y)) ** 2 / w).sum(axis=1) / design.d
    rough = t**2 / (t + (1 / (y + 0.5)).mean(axis=1)) + 1e-7
    return fit(y, design.X, design.s, rough[:, None] * w).mu


def likelihood(y, mu, w, design):
    """Return ℓ, as genes × points of the grid."""
    Z = indicators(design.blocks)
    dispersion = np.exp(GRID)[:, None, None] * np.broadcast_to(w, y.shape)
    T, k = y @ Z, (1 / dispersion) @ Z
    return (
        log_density(y, mu, dispersion).sum(axis=2)
        - log_determinant(mu / (1 + dispersion * mu), Z, design) / 2
        + np.log1p(T / (6 * k * (T + k + 1 / 6))).sum(axis=2) / 2
    ).T


def log_determinant(W, Z, design):
    """Return the page's approximation of ln det(X'WX)."""
    total = W @ Z
    of_blocks = np.log(total).sum(axis=2)
    K = design.p - Z.shape[1]
    if K == 0:
        return of_blocks
    size = Z @ Z.sum(axis=0)
    a = np.maximum(design.h - 1 / size, 0) / K
    power = design.d / (design.d + K)
    # A block of one sample has a = 0.
    B = (a * W * (1 - W / (total @ Z.T)) / np.where(size > 1, 1 - 1 / size, 1)) @ Z
    return of_blocks + K / power * np.log(((a @ Z) ** (1 - power) * B**power).sum(axis=2))


def log_prior(M, variance, erratic):
    """Return the logs of the prior's normal part and of the whole, as genes × points of the grid."""
    normal = np.log1p(-erratic) + stats.norm.logpdf(GRID, M[:, None], np.sqrt(variance)[:, None])
    return normal, np.logaddexp(normal, np.log(erratic) + ERRATIC)


@dataclass
class Prior:
    """M and Σ at the knots, and the share of erratic genes."""

    knots: np.ndarray
    centres: np.ndarray
    variances: np.ndarray
    erratic: float

    def at(self, m):
        """Return M and Σ at the mean counts m."""
        return [np.interp(np.log(m), self.knots, line) for line in (self.centres, self.variances)]

    def posterior(self, likelihood, m):
        """Return each gene's probabilities of the points of the grid."""
        return special.softmax(likelihood + log_prior(*self.at(m), self.erratic)[1], axis=1)


def learn_prior(likelihood, m):
    knots = np.arange(np.floor(np.log(m).min()), np.floor(np.log(m).max()) + 2)
    count = len(knots)
    eye = np.eye(count)
    lines = np.column_stack([np.interp(np.log(m), knots, row) for row in eye])
    # P(θ) is half the squared length of these rows times θ.
    rows = np.vstack([eye.mean(axis=0) / 3, np.diff(eye, axis=0) / 0.5, np.diff(eye, 2, axis=0) / 0.15])
    P = rows.T @ rows
    likelihood = likelihood - likelihood.max(axis=1, keepdims=True)

    def loss(values):
        """Return the negative of the page's objective, and its gradient."""
        M, L, erratic = values[:count], values[count:-1], special.expit(values[-1])
        variance = 0.01 + np.exp(lines @ L)
        normal, whole = log_prior(lines @ M, variance, erratic)
        marginal = special.logsumexp(likelihood + whole, axis=1)
        centred = M - np.log(0.1)
        value = marginal.sum() + np.log(erratic * (1 - erratic)) - (centred @ P @ centred + L @ P @ L) / 2

        share = np.exp(likelihood + normal - marginal[:, None])
        slope = (GRID - (lines @ M)[:, None]) / variance[:, None]
        by_M = (share * slope).sum(axis=1)
        by_L = (share * (slope**2 - 1 / variance[:, None])).sum(axis=1) / 2 * (variance - 0.01)
        by_logit = (1 - share.sum(axis=1) - erratic).sum() + 1 - 2 * erratic
        return -value, -np.r_[by_M @ lines - P @ centred, by_L @ lines - P @ L, by_logit]

    start = np.r_[np.full(count, np.log(0.1)), np.zeros(count), -3]
    best = optimize.minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-3}).x
    hessian = optimize.approx_fprime(best, lambda values: loss(values)[1], 1e-5)
    variances = 0.01 + np.exp(best[count:-1]) + np.diag(np.linalg.inv(hessian))[:count]
    return Prior(knots, best[:count], variances, special.expit(best[-1]))


@dataclass
class Posterior:
    """Each gene's probabilities of the log dispersions x, and the counting noise of a log count."""

    probabilities: np.ndarray
    x: np.ndarray
    noise: np.ndarray

    def __post_init__(self):
        self.typical = 1 / self.expect(1 / (np.exp(self.x) + self.noise[:, None])) - self.noise
        self.share = self.typical / (self.typical + self.noise)
        self.mean = self.expect(self.x)
        self.variance = self.expect((self.x - self.mean[:, None]) ** 2)

    def expect(self, values):
        return (self.probabilities * values).sum(axis=1)

    def tail(self, statistic, df, share):
        """Return the χ² tail, averaged over a dispersion that makes up `share` of the variance."""
        ratio = np.exp(self.x) / self.typical[:, None]
        return self.expect(stats.chi2.sf(statistic[:, None] / (1 + share[:, None] * (ratio - 1)), df))

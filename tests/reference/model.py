"""The section "The model" of docs/moderated-test.md. Counts are genes × samples throughout.

This folder is written from that page, with its symbols, and shares no code with the package.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats


def indicators(labels):
    """Return a column of zeros and ones for each label, in sorted order."""
    labels = np.asarray(labels)
    return (labels[:, None] == np.unique(labels)).astype(float)


@dataclass
class Design:
    """A design matrix of full rank, with each sample's normalisation factor, block and group."""

    X: np.ndarray
    s: np.ndarray
    blocks: np.ndarray
    groups: np.ndarray

    def __post_init__(self):
        self.n, self.p = self.X.shape
        self.d = self.n - self.p
        self.H = self.X @ np.linalg.pinv(self.X)
        self.h = np.diag(self.H)
        self.f = 1 - self.h

    def log_counts(self, y):
        return np.log((y + 0.5) / self.s)

    def residuals(self, z):
        return z - z @ self.H


def leverages(X):
    return np.diag(X @ np.linalg.pinv(X))


def null_design(X, hypothesis):
    """Return the design whose coefficients obey hypothesis @ β = 0."""
    return X @ linalg.null_space(hypothesis)


def mean_count(y):
    return np.maximum(y.sum(axis=1), 0.5) / y.shape[1]


def log_density(y, mu, dispersion):
    return stats.nbinom.logpmf(y, 1 / dispersion, 1 / (1 + dispersion * mu))


def deviance(y, mu, dispersion):
    """Return each count's deviance, for counts that need not be whole."""
    own = y * np.log(np.where(y > 0, y, 1) / mu)
    return 2 * (own - (y + 1 / dispersion) * (np.log1p(dispersion * y) - np.log1p(dispersion * mu)))


@dataclass
class Fit:
    """Each gene's coefficients, means, information, covariance and −2 ln(likelihood) + constant."""

    beta: np.ndarray
    mu: np.ndarray
    W: np.ndarray
    covariance: np.ndarray
    misfit: np.ndarray


def fit(y, X, s, dispersion, precision=0.0):
    """Maximise the likelihood by Newton's method. `precision` is that of a normal law on each coefficient."""
    precision = np.broadcast_to(precision, (len(y), X.shape[1]))

    def parts(beta):
        """Return the means raised to 0.001, how far below that their logs lie, their slopes, and W."""
        log_mu = np.log(s) + beta @ X.T
        mu = np.exp(np.clip(log_mu, np.log(0.001), 100))
        below = np.minimum(log_mu - np.log(0.001), 0)
        return mu, below, (y - mu) / (1 + dispersion * mu), mu / (1 + dispersion * mu)

    def penalty(beta):
        return (precision * beta**2).sum(axis=1)

    def loss(beta):
        mu, below, slope, W = parts(beta)
        return (deviance(y, mu, dispersion) - 2 * slope * below + W * below**2).sum(axis=1) + penalty(beta)

    def curvature(weights):
        return X.T @ (weights[:, :, None] * X) + precision[:, :, None] * np.eye(X.shape[1])

    beta = np.log((y + 0.5) / s) @ np.linalg.pinv(X).T
    for _ in range(100):
        mu, below, slope, W = parts(beta)
        score = (slope - W * below) @ X - precision * beta
        observed = np.where(below < 0, W, W * (1 + dispersion * y) / (1 + dispersion * mu))
        step = np.linalg.solve(curvature(observed), score[:, :, None])[:, :, 0]
        if (step * score).sum(axis=1).max() < 1e-9:
            mu = mu * np.exp(below)
            W = mu / (1 + dispersion * mu)
            misfit = deviance(y, mu, dispersion).sum(axis=1) + penalty(beta)
            return Fit(beta, mu, W, np.linalg.inv(curvature(W)), misfit)
        step /= np.maximum(1, abs(step).max(axis=1, keepdims=True) / 3)
        before = loss(beta)
        while (worse := loss(beta + step) > before + 1e-7).any():
            step[worse] /= 2
        beta = beta + step
    raise ArithmeticError("The reference's fit did not converge.")

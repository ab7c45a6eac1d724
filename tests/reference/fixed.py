"""The section "The test" of docs/moderated-test.md, and the choice between a gene's two tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from tests.reference.dispersion import GRID, Posterior, learn_prior, likelihood, rough_means
from tests.reference.model import Fit, deviance, fit, leverages, mean_count, null_design
from tests.reference.multipliers import learn_multipliers, sample_weights, unequal_groups
from tests.reference.spikes import find_spikes


@dataclass
class Genes:
    """What is known of the genes before a test: counts, multipliers, posterior and φ₁."""

    y: np.ndarray
    w: np.ndarray
    m: np.ndarray
    posterior: Posterior
    heavy_tails: np.ndarray


class Study:
    """What is learned from genes that all have a read: with every count, without the spikes, and capped."""

    def __init__(self, y, design, fixed_leverages=None):
        self.design = design
        self.g, self.u = learn_multipliers(y, design)
        self.rho = pearson_weights(self.g, design.h if fixed_leverages is None else fixed_leverages)
        w = sample_weights(self.g, self.u)
        self.prior = learn_prior(likelihood(y, rough_means(y, w, design), w, design), mean_count(y))
        self.spikes, capped = find_spikes(y, w, design, self.prior)
        self.whole = self.without(y, w, np.zeros_like(self.spikes))
        self.clean = self.without(y, w, self.spikes)
        self.capped = self.without(capped, w, np.zeros_like(self.spikes))

    def without(self, y, w, left_out):
        design = self.design
        y, w, rho = np.where(left_out, 0, y), np.where(left_out, 1e14, w), np.where(left_out, 0, self.rho)
        m, mu = mean_count(y), rough_means(y, w, design)
        posterior = Posterior(self.prior.posterior(likelihood(y, mu, w, design), m), GRID, 1 / m)

        dispersion = posterior.typical[:, None] * w
        pearson = (y - mu) ** 2 / ((mu + 0.5) * (1 + dispersion * mu))
        return Genes(y, w, m, posterior, heavy_tails(pearson, deviance(y, mu, dispersion), rho, design))


def pearson_weights(g, h):
    """Return the weights ρ."""
    return g * h**2 if np.ptp(g) else np.ones(len(g))


def heavy_tails(pearson, deviances, rho, design):
    """Return the factor φ₁, from each sample's terms of Pearson's sum and of the deviance."""
    mean = (rho * pearson).sum(axis=1) / (rho @ design.f)
    return np.maximum(1, mean / np.maximum(1, deviances.sum(axis=1) / design.d))


@dataclass
class Outcome:
    """One test of every gene: its rows, its effect δ and the fit of the design."""

    rows: pd.DataFrame
    effect: np.ndarray
    full: Fit


def fixed_test(study, hypothesis, compared):
    """Return the rows of the test of hypothesis @ β = 0, which compares the samples `compared`."""
    X, s, h = study.design.X, study.design.s, study.design.h
    X0, df = null_design(X, hypothesis), len(hypothesis)
    t = h - leverages(X0)

    def test(genes, known):
        posterior, phi = known.posterior, known.heavy_tails * unequal_groups(study.g, t, df)
        widening = 1 - posterior.share + posterior.share * phi
        share = posterior.share * phi / widening

        def fit_design(y, columns=X):
            return fit(y, columns, s, posterior.typical[:, None] * genes.w)

        full, null = fit_design(genes.y), fit_design(genes.y, X0)
        E = bartlett_excess(known, phi, h, h - t, df)
        statistic = np.maximum(null.misfit - full.misfit, 0) / (widening * (1 + E / (1 + E)))
        p = posterior.tail(statistic, df, share)
        padded = fit_design(genes.y + h * s / s.mean() / 2)
        rows = rows_of(p, hypothesis, full, padded, widening, share**2 * posterior.variance, compared)
        return Outcome(rows, np.log(full.mu / null.mu), full)

    return choose(study, test, compared)


def bartlett_excess(genes, phi, h, h0, df):
    """Return the E of Bartlett's factor."""
    alpha, m = phi * genes.posterior.typical, genes.m
    return (alpha + 1 / (m * (1 + alpha * m))) * (h**2 - h0**2).sum() / (6 * df)


def rows_of(p, hypothesis, full, padded, widening, doubt, compared):
    """Return the columns of numbers. `padded` is the fit of the raised counts, and `doubt` is σ′² Var(x)."""
    if len(hypothesis) > 1:
        return pd.DataFrame({"pvalue": p, "stat": stats.chi2.isf(p, len(hypothesis))})
    (c,) = hypothesis
    unbounded = (full.mu[:, compared].min(axis=1) < 0.001) & (c @ full.covariance @ c > 2)
    estimate = np.where(unbounded, padded.beta @ c, full.beta @ c) / np.log(2)
    variance = np.where(unbounded, c @ padded.covariance @ c, c @ full.covariance @ c)
    error = np.sqrt(variance * widening) / np.log(2)

    z = stats.norm.isf(p / 2)
    half = 1.96 * error * (1 + doubt * (1.96**2 + 1) / 8)
    near, far = abs(estimate) - half, abs(estimate) + half
    contradicts = (near > 0) != (p < 0.05)
    near[contradicts] = abs(estimate[contradicts]) * (1 - 1.96 / z[contradicts])
    low, high = np.sort(np.sign(estimate) * [near, far], axis=0)
    return pd.DataFrame(
        {
            "pvalue": p,
            "stat": np.sign(estimate) * z,
            "log2FoldChange": estimate,
            "lfcSE": error,
            "lfcLow": low,
            "lfcHigh": high,
        }
    )


def choose(study, test, compared):
    """Take each gene's row from one of its three tests. `outlier` is a sample's number, or -1.

    `test` takes the genes to fit, and those that give the posterior.
    """
    clean, whole = test(study.clean, study.clean), test(study.whole, study.clean)
    effect, effect_with = clean.effect[:, compared], whole.effect[:, compared]
    overlap = (effect * effect_with).sum(axis=1)
    shorter = (effect_with**2).sum(axis=1) < 0.9999 * (effect**2).sum(axis=1)
    shrunk = study.spikes.any(axis=1) & (overlap > 0) & shorter
    rows = clean.rows.copy()
    rows[shrunk] = whole.rows[shrunk]

    moved = whole.full.W[:, compared].mean(axis=1) * ((effect_with - effect) ** 2).sum(axis=1) > 1
    rows[shrunk & moved] = test(study.whole, study.capped).rows[shrunk & moved]
    farthest = (study.whole.y / clean.full.mu * (study.spikes & compared)).argmax(axis=1)
    return rows.assign(outlier=np.where(moved & study.spikes.any(axis=1), farthest, -1))

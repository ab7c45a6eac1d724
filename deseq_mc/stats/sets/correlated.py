"""A competitive test of gene sets that allows for correlation between genes.

A set's score is its genes' mean moderated effect, less that of all genes. The same score on the residuals
shows how far correlation inflates its variance (Wu and Smyth 2012). Here that inflation is moderated across
the sets, and applies only to the part of the effects that is noise: real effects count as independent.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, ndtr, polygamma

from deseq_mc.arrays import Floats
from deseq_mc.stats.sets.directions import Residuals

PSEUDO_COUNT = 0.5
HALF_WEIGHT_MEAN = 3  # a gene with this mean count has half the say of a deep one
# No gene counts for more than this many standard deviations, or every set of one extreme gene would be a hit.
LARGEST_SCORE = 4
GENES_PER_KNOT, MOST_KNOTS = 300, 8

# These were tuned on splits of real replicates. See verification/gene_sets.py.
NOISE_MARGIN = 1.25  # up to this multiple of the residuals' variance, the effects are taken for noise
RESEMBLANCE = 22  # and so is this share of them, times R⁴/df of their regression on the residuals
LEAST_SPREAD = 0.2  # of the prior on the log inflation, as a variance
FEW_DF = 3  # below this the sets share so much of their error that the least spread rises steeply
DOUBT = 5  # added to the spread, over the number of disjoint sets that the prior rests on

NODES = np.linspace(-3, 7, 21)[:, None]  # of the posterior, in its standard deviations


class SetTest(NamedTuple):
    pvalues: Floats
    scores: Floats  # the sign is the direction
    effects: Floats  # in the unit of the genes' estimates
    contributions: Floats  # of each gene to the score of any set that holds it


class CorrelatedTest:
    """What the residuals say of the genes and the sets. It serves any number of contrasts."""

    def __init__(self, members: csr_array, means: Floats, residuals: Residuals) -> None:
        self._members, self._df = members, residuals.df
        self._weights = means / (means + HALF_WEIGHT_MEAN)
        self._knots = _hats(np.log(means))
        self._errors = np.sqrt(self._moderated(np.sum(residuals.values**2, axis=0)))
        # What a set must not gain from: a shift of all scores, an error of the size factors, and the bias
        # of the logarithm of low counts, which differs where one side is sequenced deeper.
        bias = means / (means + PSEUDO_COUNT) ** 2
        self._shifts = np.array([np.ones(len(means)), 1 / self._errors, bias / self._errors])
        roots = np.sqrt(self._weights)
        self._shift_fit = np.linalg.pinv(self._shifts * roots) * roots[:, None]
        self._squares = members @ self._weights**2
        self._norms = np.sqrt(self._squares * (1 - self._squares / np.sum(self._weights**2)))
        self._residuals = self._centred(residuals.values / self._errors)
        self._axes = np.linalg.pinv(self._residuals @ self._residuals.T, hermitian=True)
        self._noise = self._variances(np.sum(self._residuals**2, axis=0))
        of_sets = members @ (self._residuals * self._weights).T
        observed = np.sum(of_sets**2, axis=1) / self._norms**2 / self._noise
        self._inflations, self._chances = _inflation_posterior(observed, self._df, members)

    def test(self, estimates: Floats, scale: float) -> SetTest:
        unbounded = self._centred(estimates / scale / self._errors)
        genes = self._centred(self._bounded(unbounded))
        scores = self._members @ (genes * self._weights) / self._norms
        total = self._variances(genes**2)
        noise = np.minimum(total, np.maximum(NOISE_MARGIN * self._noise, self._chance_share(genes) * total))
        tails = 2 * ndtr(-np.abs(scores) / np.sqrt(noise * self._inflations + total - noise))
        effects = scale * (self._members @ (unbounded * self._weights))
        effects /= self._members @ (self._weights / self._errors)
        return SetTest(
            np.minimum(np.sum(self._chances * tails, axis=0), 1),
            scores,
            np.where(effects * scores > 0, effects, 0),  # One extreme gene may pull the mean the other way.
            genes * self._weights,
        )

    def _chance_share(self, genes: Floats) -> float:
        """Small groups can differ in a hidden factor by chance. The effects then look like residuals."""
        products = self._residuals @ genes
        explained = products @ self._axes @ products / (genes @ genes + 1e-300)
        return float(RESEMBLANCE * explained**2 / self._df)

    def _bounded(self, genes: Floats) -> Floats:
        bounded = genes
        for _ in range(4):
            limits = LARGEST_SCORE * np.sqrt(self._trend(bounded**2))
            bounded = np.clip(genes, -limits, limits)
        return bounded

    def _centred(self, values: Floats) -> Floats:
        return values - values @ self._shift_fit @ self._shifts

    def _trend(self, values: Floats) -> Floats:
        return (self._knots @ values / self._knots.sum(axis=1)) @ self._knots

    def _variances(self, squares: Floats) -> Floats:
        """Of genes as abundant as each set's, since well-measured genes have the larger real scores."""
        return self._members @ (self._trend(squares) * self._weights**2) / self._squares + 1e-12

    def _moderated(self, variances: Floats) -> Floats:
        """Shrunk towards their trend, under a scaled inverse χ² prior fitted by moments (Smyth 2004)."""
        df = self._df
        logs = np.log(variances + np.median(variances) / 1000 + 1e-12) - _log_bias(df)
        trend, choices = self._trend(logs), np.geomspace(100, 1, 50)
        excess = np.var(logs - trend) - polygamma(1, df / 2)
        prior_df = np.interp(excess, polygamma(1, choices / 2), choices)
        return (prior_df * np.exp(trend + _log_bias(prior_df)) + df * variances) / (prior_df + df)


def _inflation_posterior(observed: Floats, df: float, members: csr_array) -> tuple[Floats, Floats]:
    """Nodes × sets: inflations and their probabilities, under a log-normal prior that follows the size.

    Few sets, or sets of the same genes, give a flat prior, and so each set's own t test.
    """
    sizes = np.diff(members.indptr)
    disjoint = np.count_nonzero(np.bincount(members.indices)) / sizes.mean()
    observed = np.maximum(observed, 0.01)
    logs, error = np.log(observed) - _log_bias(df), polygamma(1, df / 2)
    powers = np.vander(np.log(sizes), min(1 + int(disjoint / 10), 3))
    trend = powers @ np.linalg.lstsq(powers, logs, rcond=None)[0]
    least = LEAST_SPREAD * max(FEW_DF / df, 1) ** 4
    spread = max(np.var(logs - trend) - error, least) + DOUBT / max(disjoint - 1, 1e-3)
    trust = spread / (spread + error)
    nodes = trend + trust * (logs - trend) + NODES * np.sqrt(trust * error)
    log_chances = -((nodes - trend) ** 2) / (2 * spread) - df / 2 * (nodes + observed * np.exp(-nodes))
    chances = np.exp(log_chances - log_chances.max(axis=0))
    # Genes that move as one inflate the variance by their number.
    return np.clip(np.exp(nodes), 1, sizes), chances / chances.sum(axis=0)


def _log_bias(df: float) -> float:
    """The mean of log(χ²/df)."""
    return digamma(df / 2) - np.log(df / 2)


def _hats(x: Floats) -> Floats:
    """Knots × genes: the weights that join values at the quantiles of x by straight lines."""
    count = min(1 + len(x) // GENES_PER_KNOT, MOST_KNOTS)
    knots = np.unique(np.quantile(x, np.linspace(0, 1, count), method="nearest"))
    return np.array([np.interp(x, knots, unit) for unit in np.eye(len(knots))])

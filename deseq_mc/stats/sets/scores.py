"""Each gene's score in a contrast, and how much of the scores is noise. Both tests of sets build on these.

The samples' space is split into the contrast's estimate, and residuals that vary as it would by chance.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, polygamma

from deseq_mc.arrays import Floats, Integers, broken_line_basis
from deseq_mc.stats.glm.linear import DEPENDENT_BELOW
from deseq_mc.stats.moderated.likelihood import HALF_READ

NEGLIGIBLE = 1e-6
LARGEST_RATIO = 100  # of the variance between subjects to that within

HALF_WEIGHT_MEAN = 3  # a gene with this mean count has half the say of a deep one
# No gene counts for more than this many standard deviations, or every set of one extreme gene would be a hit.
LARGEST_SCORE = 4
GENES_PER_KNOT, MOST_KNOTS = 300, 8

# These were tuned on splits of real replicates. See verification/gene_sets.py.
NOISE_MARGIN = 1.25  # up to this multiple of the residuals' variance, the effects are taken for noise
RESEMBLANCE = 22  # and so is this share of them, times R⁴/df of their regression on the residuals


class Residuals(NamedTuple):
    """What a fit leaves of each gene, along independent directions."""

    values: Floats  # directions × genes; a gene's squares add up to an estimate of its variance
    df: float


class Effects(NamedTuple):
    """One contrast's estimates, and the residuals that show how they vary by chance."""

    estimates: Floats
    scale: float  # the estimates' variance is scale² times that of the residuals
    residuals: Residuals


class LogLinearFit:
    """Least squares on log counts, with the same weights for every gene, so that genes can be added up.

    With subjects there are two kinds of residual, and a contrast gets the mixture of them that its own
    variance is. So a comparison of groups of subjects rests on the number of subjects.
    """

    def __init__(self, values: Floats, matrix: Floats, noise: Floats, subjects: Integers | None) -> None:
        roots = 1 / np.sqrt(noise)[:, None]
        lengths = np.linalg.norm(matrix, axis=0)
        lengths[lengths == 0] = 1  # Unit columns, so that a covariate's unit does not matter.
        self._values, matrix = values * roots, matrix * roots / lengths
        self._levels = np.empty((len(matrix), 0))
        if subjects is not None:
            self._levels = np.eye(subjects.max() + 1)[subjects] * roots
        leftover = np.linalg.svd(matrix)[0][:, np.linalg.matrix_rank(matrix, DEPENDENT_BELOW) :]
        # Along each of these axes the variance is that within subjects, plus `loads` times that between.
        loads, axes = np.linalg.eigh(leftover.T @ self._levels @ self._levels.T @ leftover)
        residuals, is_between = (leftover @ axes).T @ self._values, loads > NEGLIGIBLE
        self._within = residuals[~is_between]
        self._between = residuals[is_between] / np.sqrt(loads[is_between, None])
        self._leak = np.mean(1 / loads[is_between]) if is_between.any() else 0.0
        self._plain = Residuals(self._within / np.sqrt(len(self._within)), len(self._within))
        covariance = np.eye(len(matrix)) + self._usual_ratio() * self._levels @ self._levels.T
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        self._estimators = np.linalg.pinv(whitener @ matrix, DEPENDENT_BELOW) @ whitener / lengths[:, None]

    def effects(self, weights: Floats) -> Effects:
        """Estimate the contrast that has these weights on the coefficients."""
        estimator = weights @ self._estimators
        estimates, scale = estimator @ self._values, float(np.linalg.norm(estimator))
        between = np.sum((estimator @ self._levels) ** 2) / scale**2
        if between < NEGLIGIBLE or not len(self._between):
            return Effects(estimates, scale, self._plain)
        within = 1 - between * self._leak
        strata = [(between, self._between)]
        strata += [(within, self._within)] if within > NEGLIGIBLE and len(self._within) else []
        parts = [values * np.sqrt(share / len(values)) for share, values in strata]
        sizes = np.array([np.median(np.sum(part**2, axis=0)) + 1e-300 for part in parts])
        # Satterthwaite's degrees of freedom, for a typical gene.
        df = 1 / np.sum((sizes / sizes.sum()) ** 2 / [len(part) for part in parts])
        return Effects(estimates, scale, Residuals(np.vstack(parts), df))

    def _usual_ratio(self) -> float:
        """Of the variance between subjects to that within. It affects only the estimates' precision."""
        if not (len(self._between) and len(self._within)):
            return 0.0
        between, within = (np.median(np.mean(part**2, axis=0)) for part in (self._between, self._within))
        return float(np.clip(between / (within + 1e-12) - self._leak, 0, LARGEST_RATIO))


class SetTest(NamedTuple):
    """What a test found of each set in one contrast."""

    pvalues: Floats
    scores: Floats  # positive where a set's genes score higher than other genes
    effects: Floats  # in the unit of the genes' estimates
    contributions: Floats  # of each gene to the score of any set that holds it


class ContrastScores(NamedTuple):
    """The moderated t statistics of one contrast."""

    unbounded: Floats
    bounded: Floats
    total: Floats  # for each set, the variance of the scores of genes as abundant as its own
    noise: Floats  # the part of that which may be chance, and so may be shared by correlated genes


class GeneScores:
    """What the residuals say of the genes: their weights and standard errors. It serves many contrasts."""

    def __init__(self, members: csr_array, means: Floats, residuals: Residuals) -> None:
        self.members, self.df = members, residuals.df
        self.weights = means / (means + HALF_WEIGHT_MEAN)
        self.squared_weights = members @ self.weights**2  # of each set
        self._knots = broken_line_basis(np.log(means), _knots(np.log(means)))
        self.errors = np.sqrt(self._moderated(np.sum(residuals.values**2, axis=0)))
        # What a set must not gain from: a shift of all scores, an error of the size factors, and the bias
        # of the logarithm of low counts, which differs where one side is sequenced deeper.
        bias = means / (means + HALF_READ) ** 2
        self._shifts = np.array([np.ones(len(means)), 1 / self.errors, bias / self.errors])
        roots = np.sqrt(self.weights)
        self._shift_fit = np.linalg.pinv(self._shifts * roots) * roots[:, None]
        self.residuals = self._centred(residuals.values / self.errors)
        self._axes = np.linalg.pinv(self.residuals @ self.residuals.T, hermitian=True)
        self.residual_variances = self._of_similar_genes(np.sum(self.residuals**2, axis=0))

    def of_contrast(self, estimates: Floats, scale: float) -> ContrastScores:
        """Score the estimates, whose variance is scale² times that of the residuals."""
        unbounded = self._centred(estimates / scale / self.errors)
        bounded = self._centred(self._bounded(unbounded))
        total = self._of_similar_genes(bounded**2)
        noise = np.maximum(NOISE_MARGIN * self.residual_variances, self._chance_share(bounded) * total)
        return ContrastScores(unbounded, bounded, total, np.minimum(total, noise))

    def mean_effects(self, scores: Floats, scale: float) -> Floats:
        """Return each set's weighted mean of these scores, in the unit of the estimates."""
        return (
            scale * (self.members @ (scores * self.weights)) / (self.members @ (self.weights / self.errors))
        )

    def trend(self, values: Floats) -> Floats:
        """Return for each gene the mean of the values of genes that are about as abundant."""
        return (self._knots @ values / self._knots.sum(axis=1)) @ self._knots

    def _chance_share(self, genes: Floats) -> float:
        """Small groups can differ in a hidden factor by chance. The effects then look like residuals."""
        products = self.residuals @ genes
        explained = products @ self._axes @ products / (genes @ genes + 1e-300)
        return float(RESEMBLANCE * explained**2 / self.df)

    def _bounded(self, genes: Floats) -> Floats:
        bounded = genes
        for _ in range(4):
            limits = LARGEST_SCORE * np.sqrt(self.trend(bounded**2))
            bounded = np.clip(genes, -limits, limits)
        return bounded

    def _centred(self, values: Floats) -> Floats:
        return values - values @ self._shift_fit @ self._shifts

    def _of_similar_genes(self, squares: Floats) -> Floats:
        """Average over genes as abundant as each set's, since well-measured genes have larger real scores."""
        return self.members @ (self.trend(squares) * self.weights**2) / self.squared_weights + 1e-12

    def _moderated(self, variances: Floats) -> Floats:
        """Shrink towards the trend, under a scaled inverse χ² prior fitted by moments (Smyth 2004)."""
        df = self.df
        logs = np.log(variances + np.median(variances) / 1000 + 1e-12) - log_bias(df)
        trend, choices = self.trend(logs), np.geomspace(100, 1, 50)
        excess = np.var(logs - trend) - polygamma(1, df / 2)
        prior_df = np.interp(excess, polygamma(1, choices / 2), choices)
        return (prior_df * np.exp(trend + log_bias(prior_df)) + df * variances) / (prior_df + df)


def log_bias(df: float) -> float:
    """Return the mean of log(χ²/df)."""
    return digamma(df / 2) - np.log(df / 2)


def _knots(x: Floats) -> Floats:
    """Place knots at even quantiles of x, as many as the genes can support."""
    count = min(1 + len(x) // GENES_PER_KNOT, MOST_KNOTS)
    return np.unique(np.quantile(x, np.linspace(0, 1, count), method="nearest"))

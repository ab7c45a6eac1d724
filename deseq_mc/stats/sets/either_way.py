"""A competitive test of whether a set's genes change more than other genes, whatever their signs.

A set's score is the mean square of its genes' scores, over that of equally abundant genes. By chance it is
the sum of two parts. One comes from genes that vary apart, and is a gamma variable. The other comes from what
the genes share, with either sign. All of that is taken for one factor, which gives the heaviest tail: a χ²
of one degree of freedom. The factor's strength is measured on the residuals, and moderated across the sets.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from deseq_mc.arrays import Floats
from deseq_mc.stats.sets.correlated import FEW_DF, inflation_posterior
from deseq_mc.stats.sets.scores import GeneScores, Residuals, SetTest

# Tuned on splits of real replicates, whose shared factors have heavier tails than a normal one.
FACTOR_MARGIN = 1.5  # on the variance that a set's genes share
BLOCK_CELLS = 1 << 22


class EitherWayTest:
    """Tests whether a set's genes change more than other genes. It serves many contrasts."""

    def __init__(self, members: csr_array, means: Floats, residuals: Residuals) -> None:
        self._genes = genes = GeneScores(members, means, residuals)
        squares = np.sum(genes.residuals**2, axis=0)
        usual = genes.trend(squares) + 1e-12
        self._totals = members @ genes.weights
        self._sizes = self._totals**2 / genes.squared_weights  # in genes of equal weight
        # A set of erratic genes has large scores, since moderation makes their errors too small.
        self._baselines = np.maximum(self._mean(squares / usual), 1)
        shares = shared_variance(members, genes.residuals / np.sqrt(usual), genes.weights, genes.df)
        inflations, self._chances = inflation_posterior(1 + self._sizes * shares, genes.df, members)
        self._shares = FACTOR_MARGIN * (inflations - 1) / self._sizes

    def test(self, estimates: Floats, scale: float) -> SetTest:
        """Test every set on one contrast's estimates. The p-values are of more change, not of less."""
        genes = self._genes
        unbounded, bounded, total, noise = genes.of_contrast(estimates, scale)
        # So few residuals may all miss a factor in which the groups differ, so any change may be chance.
        noise_shares = noise / total if round(genes.df) >= FEW_DF else 1
        squares = (bounded**2 + 1e-12) / (genes.trend(bounded**2) + 1e-12)
        observed = self._mean(squares)
        expected = 1 + noise_shares * (self._baselines - 1)
        shared = noise_shares * self._shares
        variance = genes.members @ (genes.trend((squares - 1) ** 2) * genes.weights**2) / self._totals**2
        apart = np.maximum(expected - shared, expected / 2)
        tails = sum_tail(observed, apart, variance * expected**2 + 1e-12, shared)
        effects = genes.mean_effects(np.abs(unbounded) - genes.trend(np.abs(unbounded)), scale)
        return SetTest(
            np.minimum(np.sum(self._chances * tails, axis=0), 1),
            observed - 1,
            np.where(effects * (observed - 1) > 0, effects, 0),
            (squares - 1) * genes.weights,
        )

    def _mean(self, values: Floats) -> Floats:
        return self._genes.members @ (values * self._genes.weights) / self._totals


def shared_variance(members: csr_array, residuals: Floats, weights: Floats, df: float) -> Floats:
    """Estimate the root mean square of the covariances between each set's genes, whatever their signs.

    What all genes share is taken off, since it raises every set alike. So is what independent genes would
    show by chance, and each gene's covariance with itself.
    """
    values = (residuals * np.sqrt(weights)).T  # genes × directions
    lengths, totals = np.sum(values**2, axis=1), members @ weights
    overall = values.T @ values / weights.sum()
    products = _squared_products(members, values) / totals**2
    products += np.sum(overall**2) - 2 * members @ np.sum(values @ overall * values, axis=1) / totals
    traces = members @ lengths / totals - np.trace(overall)
    excess = products - traces**2 / df - (1 - 1 / df) * (members @ lengths**2) / totals**2
    return np.sqrt(np.maximum(excess, 0) / max(1 + 1 / df - 2 / df**2, 0.5))


def _squared_products(members: csr_array, values: Floats) -> Floats:
    """Return for each set the sum of the squared inner products of its genes' rows."""
    sizes, sums = np.diff(members.indptr), np.empty(members.shape[0])
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for sets in np.array_split(alike, 1 + len(alike) * size * values.shape[1] // BLOCK_CELLS):
            rows = values[members.indices[members.indptr[sets, None] + np.arange(size)]]
            # Either product has the same squares, so take the smaller.
            rows = rows.transpose(0, 2, 1) if size > values.shape[1] else rows
            sums[sets] = np.sum((rows @ rows.transpose(0, 2, 1)) ** 2, axis=(1, 2))
    return sums


def sum_tail(x: Floats, mean: Floats, variance: Floats, factor: Floats) -> Floats:
    """Return P(G + factor·χ² > x), where G is gamma with this mean and variance, and χ² has 1 df.

    This is the saddlepoint approximation of Barndorff-Nielsen (1986), whose equation is here a quadratic.
    """
    first, second = variance / mean, 2 * factor  # the scales of the two gamma variables
    a, b = x * first * second, x * (first + second) - mean * second - factor * first
    c = x - mean - factor
    saddle = 2 * c / (b + np.sqrt(b**2 - 4 * a * c))
    cumulant = -mean / first * np.log1p(-first * saddle) - np.log1p(-second * saddle) / 2
    curvature = variance / (1 - first * saddle) ** 2 + factor * second / (1 - second * saddle) ** 2
    root = np.sign(saddle) * np.sqrt(2 * np.maximum(saddle * x - cumulant, 0))
    # At the mean the correction for skewness is 0/0, and its limit stands in.
    limit = (variance * first + factor * second**2) / 3 / (variance + factor * second) ** 1.5
    with np.errstate(divide="ignore", invalid="ignore"):
        correction = np.log(saddle * np.sqrt(curvature) / root) / root
    return ndtr(-root - np.where(np.abs(root) < 1e-3, limit, correction))

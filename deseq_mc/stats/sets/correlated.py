"""A competitive test of gene sets that allows for correlation between genes.

A set's score is its genes' mean moderated effect, less that of all genes. The same score on the residuals
shows how far correlation inflates its variance (Wu and Smyth 2012). Here that inflation is moderated across
the sets, and applies only to the part of the effects that is noise: real effects count as independent.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr, polygamma

from deseq_mc.arrays import Floats
from deseq_mc.stats.sets.scores import GeneScores, Residuals, SetTest, log_bias

# These were tuned on splits of real replicates. See verification/gene_sets.py.
LEAST_SPREAD = 0.2  # of the prior on the log inflation, as a variance
FEW_DF = 3  # below this the sets share so much of their error that the least spread rises steeply
DOUBT = 5  # added to the spread, over the number of disjoint sets that the prior rests on

NODES = np.linspace(-3, 7, 21)[:, None]  # of the posterior, in its standard deviations


class CorrelatedTest:
    """Tests whether a set's genes go up, or down, more than other genes. It serves many contrasts."""

    def __init__(self, members: csr_array, means: Floats, residuals: Residuals) -> None:
        self._genes = genes = GeneScores(members, means, residuals)
        self._norms = np.sqrt(genes.squared_weights * (1 - genes.squared_weights / np.sum(genes.weights**2)))
        of_sets = members @ (genes.residuals * genes.weights).T
        observed = np.sum(of_sets**2, axis=1) / self._norms**2 / genes.residual_variances
        self._inflations, self._chances = inflation_posterior(observed, genes.df, members)

    def test(self, estimates: Floats, scale: float) -> SetTest:
        """Test every set on one contrast's estimates. The sign of a set's score is its direction."""
        genes = self._genes
        unbounded, bounded, total, noise = genes.of_contrast(estimates, scale)
        scores = genes.members @ (bounded * genes.weights) / self._norms
        tails = 2 * ndtr(-np.abs(scores) / np.sqrt(noise * self._inflations + total - noise))
        effects = genes.mean_effects(unbounded, scale)
        return SetTest(
            np.minimum(np.sum(self._chances * tails, axis=0), 1),
            scores,
            np.where(effects * scores > 0, effects, 0),  # One extreme gene may pull the mean the other way.
            bounded * genes.weights,
        )


def inflation_posterior(observed: Floats, df: float, members: csr_array) -> tuple[Floats, Floats]:
    """Return possible inflations and their probabilities, both nodes × sets.

    The prior is log-normal, and follows the size. Few sets, or sets of the same genes, give a flat prior,
    and so each set's own t test.
    """
    sizes = np.diff(members.indptr)
    disjoint = np.count_nonzero(np.bincount(members.indices)) / sizes.mean()
    observed = np.maximum(observed, 0.01)
    logs, error = np.log(observed) - log_bias(df), polygamma(1, df / 2)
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

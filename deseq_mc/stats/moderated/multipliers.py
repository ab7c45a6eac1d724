"""Find the groups and the single units that vary more than the others, over all genes.

A unit is a sample, or a subject. Genes vary together, so a few units can look quiet by chance. To trust
them more would make false hits, so a multiplier is never below 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import ENOUGH_READS, Observations
from deseq_mc.priors import Multipliers
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import HALF_READ, log_counts

FEWEST_GENES = 100
CHANCE = 0.3  # the spread of a log variance with one degree of freedom, over genes that vary together
GENE_TO_GENE = 4  # how far a gene's own log multipliers vary, over the variance of the shared ones
# A unit stands out if its own noise is this many times the others', and more where they are few.
STANDS_OUT, STANDS_OUT_AT_ONE_DF = 3, 224
LEAST_SEPARATION = 0.1  # Units that the design mixes more than this, as a pair's, share their variance.
MOST_SEPARATED = 500  # Among more units, a residual is its unit's own, and separating would be slow.
MEDIAN_VARIANCE = 5.44  # of the log of the median of n squared normal deviates, times n
NEGLIGIBLE = 1e-9


class UnitNoise(NamedTuple):
    """How much each unit varies, over the well-counted genes."""

    variances: Floats  # of a log count, as if all units were sequenced alike
    own_shares: Floats  # of those, what the other units' residuals do not predict
    df: Floats
    usual_counting: float  # the part of a variance that counting adds
    genes: int


def measure_noise(data: Observations, model: LinearModel, groups: Integers) -> UnitNoise | None:
    """Measure each unit's noise, or return None where genes or replicates are too few."""
    data = data.of_genes(_well_counted(data, groups))
    if data.gene_count < FEWEST_GENES or model.residual_df < 2:
        return None
    logs = log_counts(data)
    fitted, df = model.project(logs), np.maximum(1 - model.leverage, NEGLIGIBLE)
    variances, own_shares = _unit_variances(logs - fitted, model, df)
    # A shallow library is not a noisy one: the counts' own law allows for it.
    counting = np.median(1 / (np.exp(fitted) * data.size_factors + HALF_READ), axis=1)
    usual_counting = counting @ df / df.sum()
    variances = np.maximum(variances - counting, 0) + usual_counting
    return UnitNoise(variances, own_shares, df, usual_counting, data.gene_count)


def fit_multipliers(data: Observations, model: LinearModel, groups: Integers) -> Multipliers:
    """Estimate the multipliers of the dispersion. `groups` numbers each unit's group from 0."""
    if (noise := measure_noise(data, model, groups)) is None:
        return Multipliers.equal(model.samples)
    variances, own_shares, df, usual_counting, genes = noise

    def of_dispersion(ratios: Floats, base: Floats) -> Floats:
        """Turn a ratio of whole variances into one of their biological parts."""
        biological = np.maximum(base - usual_counting, base / np.sqrt(genes))
        return 1 + np.maximum(ratios - 1, 0) * base / biological

    stands_out = _stands_out(variances, own_shares, df, groups)
    sound_df = np.where(stands_out, NEGLIGIBLE, df)
    group_df, sums = np.bincount(groups, sound_df), np.bincount(groups, sound_df * variances)
    rest_df = group_df.sum() - group_df + NEGLIGIBLE
    rest = np.maximum((sums.sum() - sums) / rest_df, usual_counting)
    of_genes = MEDIAN_VARIANCE / genes * (1 / group_df + 1 / rest_df)
    beyond_chance = sums / group_df / rest * np.exp(-np.sqrt(CHANCE**2 / rest_df + of_genes))
    of_group = of_dispersion(beyond_chance, rest)[groups]
    mates = np.maximum(sums / group_df, sums.sum() / group_df.sum())[groups]
    own = np.where(stands_out, of_dispersion(variances / mates, mates), 1)
    # Rounded, as they are reported; with few distinct values the likelihood also reuses its gamma functions.
    return Multipliers(np.round(of_group / of_group.min(), 1).tolist(), np.round(own, 1).tolist())


def _well_counted(data: Observations, groups: Integers) -> Integers:
    """Return the genes that have reads enough in the shallowest group, or else the deepest that have them."""
    means, depths = data.counts.mean(axis=0), data.size_factors.mean(axis=1)
    shallowest = np.min(np.bincount(groups, depths) / np.bincount(groups)) / depths.mean()
    least = min(ENOUGH_READS / shallowest, np.sort(means)[-FEWEST_GENES:][0])
    return np.flatnonzero(means >= max(least, ENOUGH_READS))


def welch_factor(multipliers: Multipliers, tested: Floats) -> float:
    """Return the factor by which a test widens because groups are not equally unequal in every gene.

    `tested` is the leverage that the hypothesis takes from each unit. As in Welch's test, two groups of one
    size need no factor, and it grows with the number of groups and as the test leans on few units.
    """
    concentration = tested @ tested / tested.sum() - 1 / len(tested)
    return float(1 + GENE_TO_GENE * np.var(np.log(multipliers.of_group)) * concentration)


def _unit_variances(residuals: Floats, model: LinearModel, df: Floats) -> tuple[Floats, Floats]:
    """Return each unit's variance, and the share of it that the other units' residuals do not predict."""
    squares = np.median(residuals**2, axis=1) / ndtri(0.75) ** 2
    if model.samples > MOST_SEPARATED:
        return np.where(df > np.sqrt(NEGLIGIBLE), squares / df, 0), np.ones(model.samples)
    identity, pooled = np.eye(model.samples), squares.sum() / df.sum()
    mixing = (identity - model.project(identity)) ** 2
    variances = pooled + np.linalg.pinv(mixing, LEAST_SEPARATION, hermitian=True) @ (squares - df * pooled)
    scaled = residuals / np.sqrt(np.sum(residuals**2, axis=0) + NEGLIGIBLE)
    products = scaled @ scaled.T
    precisions = np.diag(np.linalg.pinv(products, NEGLIGIBLE, hermitian=True))
    return variances, np.minimum(df**2 / (precisions * np.diag(products) + NEGLIGIBLE), 1)


def _stands_out(variances: Floats, own_shares: Floats, df: Floats, groups: Integers) -> Flags:
    """Mark the units that are clearly noisier than their group, and than all others.

    A unit that lies far along a direction in which the others vary too is a sound replicate.
    """

    def of_others(among: Integers) -> Floats:
        sums, total_df = np.bincount(among, variances * df)[among], np.bincount(among, df)[among]
        return (sums - variances * df) / (total_df - df + NEGLIGIBLE)

    limit = max(STANDS_OUT, STANDS_OUT_AT_ONE_DF / df.sum() ** 2)
    return variances * own_shares > limit * np.maximum(of_others(groups), of_others(0 * groups))

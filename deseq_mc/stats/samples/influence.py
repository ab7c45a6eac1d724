"""How a sample departs from what the other samples predict for it. Log counts are samples × genes."""

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.multipliers import measure_noise

# Among real replicates, the noisiest has this many times the others' variance in about one experiment of
# twenty-five, and more where they are few.
NOISY_FROM, NOISY_AT_ONE_DF = 3.7, 22
# Where the others vary alike, less is clear: twice their variance, and this many of their spreads.
AMONG_ALIKE_FROM, SPREADS, FEWEST_ALIKE = 2, 8, 4
LEAST_DF = 0.01  # A sample with a coefficient of its own shows no noise.
TINY = 1e-12


def noisy_units(data: Observations, model: LinearModel, groups: Integers) -> Flags:
    """Mark the samples whose own noise is far above that of their group, and of all others."""
    is_noisy = np.zeros(model.samples, dtype=bool)
    if (noise := measure_noise(data, model, groups)) is None:
        return is_noisy
    limit, variances = max(NOISY_FROM, NOISY_AT_ONE_DF / model.residual_df), noise.variances
    # The two samples of a pair have one residual, so each shows half of the noisy one's excess.
    in_pair = model.group_sizes[model.groups] == 2
    for sample in np.flatnonzero(variances > np.median(variances)):
        own = model.groups == model.groups[sample] if in_pair[sample] else np.arange(model.samples) == sample
        others = ~own & (noise.df > LEAST_DF)
        mates = others & (groups == groups[sample])
        usual = max(variances[each].mean() if each.any() else 0 for each in (others, mates))
        if usual > 0:
            ratio = 1 + own.sum() * (variances[sample] * noise.own_shares[sample] / usual - 1)
            spread = own.sum() * np.log(np.maximum(variances[others], TINY)).std()
            among_alike = max(AMONG_ALIKE_FROM, np.exp(min(SPREADS * spread, limit)))
            is_noisy[sample] = ratio >= (
                min(limit, among_alike) if others.sum() >= FEWEST_ALIKE * own.sum() else limit
            )
    return is_noisy & ~(in_pair & _is_quieter_of_block(data, model.groups, groups))


def _is_quieter_of_block(data: Observations, blocks: Integers, groups: Integers) -> Flags:
    """Mark the samples that are not the farthest of their block from their groups' means."""
    logs, largest = np.log(data.normalized() + 0.5), np.zeros(blocks.max() + 1)
    sizes = np.abs(logs - LinearModel.of_groups(groups).project(logs)).mean(axis=1)
    np.maximum.at(largest, blocks, sizes)
    return sizes < largest[blocks] - TINY


def standing_out(logs: Floats, hit_logs: Floats, signs: Floats, model: LinearModel) -> Floats:
    """Score each sample without a refit: by its noise, or by how far it lies along the hits' changes.

    `hit_logs` are the log counts of the hits, and `signs` the directions of their changes.
    """
    scores = [np.mean(_scaled_residuals(logs, model) ** 2, axis=1)]
    if len(signs):
        scores.append(np.abs(_scaled_residuals(hit_logs, model) @ signs))
    return np.max([(each - np.median(each)) / (each.std() + TINY) for each in scores], axis=0)


def _scaled_residuals(logs: Floats, model: LinearModel) -> Floats:
    residuals = logs - model.project(logs)
    return residuals / (residuals.std(axis=0) + TINY)


def positions(logs: Floats, matrix: Floats, left_out: Flags, changes: Floats) -> Floats:
    """Place each left-out sample on each gene: at 0 if it is as predicted, at 1 if it is `changes` higher.

    The prediction is that of least squares on the other samples.
    """
    coefficients = np.linalg.lstsq(matrix[~left_out], logs[~left_out], rcond=None)[0]
    return (logs[left_out] - matrix[left_out] @ coefficients) / changes

"""Describe a gene by the groups of samples in which it is high."""

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers


def high_groups(values: Floats, groups: Integers) -> Flags:
    """Genes × groups: the upper part of each gene's group means, cut where the two parts differ most."""
    count = groups.max() + 1
    means = np.array([values[groups == group].mean(axis=0) for group in range(count)]).T
    rising = np.sort(means, axis=1)
    below = np.arange(1, count)
    shortfall = np.cumsum(rising - rising.mean(axis=1, keepdims=True), axis=1)[:, :-1]
    cut = np.argmax(shortfall**2 / (below * (count - below)), axis=1)
    return means > np.take_along_axis(rising, cut[:, None], axis=1)


def standardized(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 1e-9, spread, np.inf)

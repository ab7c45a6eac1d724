"""The trimmed mean, as R takes it."""

import numpy as np

from deseq_mc.arrays import Floats


def trimmed_mean(values: Floats, share: float) -> Floats:
    """The mean along the first axis, without `share` of the values (rounded down) at each end."""
    cut = int(len(values) * share)
    return np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0)

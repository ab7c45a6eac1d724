"""Batches of randomised, stratified draws, and the standard error that goes with them."""

import numpy as np

from deseq_mc.arrays import Floats


class Hypercube:
    """Uniform numbers for each bar, one in every stratum: a Latin hypercube that all genes share.

    Each gene turns it by an amount that its total decides. So a gene's numbers do not depend on its
    neighbours, and yet the genes of a table do not all err the same way.
    """

    def __init__(self, total: Floats, bars: int, draws: int, generator: np.random.Generator) -> None:
        strata = generator.permuted(np.tile(np.arange(draws), (bars, 1)), axis=1)
        self._numbers = (strata + generator.random((bars, draws))) / draws
        # The last leading bar has the most uneven weights. Even steps make neighbouring draws alike.
        self._numbers[max(bars - 2, 0)] = (np.arange(draws) + generator.random()) / draws
        self._turns = np.modf(generator.random((bars, 1)) * total)[0]

    def numbers(self, bar: int) -> Floats:
        """Genes x draws."""
        turned = self._turns[bar][:, None] + self._numbers[bar]
        return turned - np.floor(turned)


def convergence_order(bars: int) -> int:
    """The variance falls with this power of the draws: faster where the evenly spaced bar decides it."""
    return 2 if bars <= 2 else 1


def variance_of_mean(weights: Floats, bars: int) -> Floats:
    """From second differences round each gene's circle of draws, which discount a smooth trend.

    They measure noise rightly, but count a step between evenly spaced draws four times over. Where steps
    and cusps are most of the variance, half of the estimate is still on the safe side.
    """
    bends = np.roll(weights, 1, axis=1) + np.roll(weights, -1, axis=1) - 2 * weights
    return (bends**2).mean(axis=1) / (6 * convergence_order(bars) * weights.shape[1])

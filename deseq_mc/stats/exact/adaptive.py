"""The `auto` sampler: give each gene to the cheapest method that makes its p-value accurate enough."""

from collections.abc import Callable
from functools import partial

import numpy as np

from deseq_mc.arrays import Flags
from deseq_mc.stats.exact.enumeration import enumerate_splits, split_count
from deseq_mc.stats.exact.importance.passes import sample_in_passes
from deseq_mc.stats.exact.rays import sample_rays
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum
from deseq_mc.stats.exact.tilted.tables import sample_from_tables

# Up to these, enumeration and tables cost less than the methods after them.
_FEW_SPLITS_OF_THREE, _FEW_SPLITS = 1000, 3500
_SMALL_TOTAL, _SMALL_HARD_TOTAL = 510, 1020


def sample_adaptively(tail: TailSum, draws: int | None, seed: int) -> Estimate:
    """Given `draws`, every sampled gene gets that many in one pass, however accurate they are."""
    if draws or tail.conditions == 2:
        return sample_in_passes(tail, draws, seed)
    results = np.full((2, tail.genes), np.inf)

    def attempt(method: Callable[[TailSum], Estimate], suited: Flags | bool = True) -> None:
        """A method leaves a gene to the later ones by giving it an infinite error."""
        genes = np.flatnonzero(np.isinf(results[1]) & suited)
        if genes.size:
            results[:, genes] = method(tail[genes])

    attempt(
        enumerate_splits, split_count(tail) < (_FEW_SPLITS if tail.conditions > 3 else _FEW_SPLITS_OF_THREE)
    )
    attempt(partial(sample_rays, seed=seed))
    if tail.conditions > 3:
        hard = tail.is_cornered() | ~tail.null.is_dirichlet()
        small = tail.total < np.where(hard, _SMALL_HARD_TOTAL, _SMALL_TOTAL)
        attempt(partial(sample_from_tables, seed=seed), small)
    attempt(partial(sample_in_passes, draws=None, seed=seed))
    return Estimate(*results)

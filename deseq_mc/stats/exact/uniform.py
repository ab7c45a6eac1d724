"""The sampler of Evans et al.: splits drawn uniformly by stars and bars, each counted with its weight."""

from functools import partial

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.null import add_up
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum, log_sum
from deseq_mc.stats.numerics.blocks import map_blocks

PAPER_DRAWS = 1000
_BATCH = 1 << 13


def sample_uniformly(tail: TailSum, draws: int, seed: int) -> Estimate:
    """The observed split counts as one more draw, which keeps the p-value above 0."""
    generator = np.random.default_rng(seed)
    sums = _log_sums(tail, tail.observed[..., None])
    for start in range(0, draws, _BATCH):
        uniform = generator.random((tail.conditions - 1, min(_BATCH, draws - start)))
        (batch,) = map_blocks(partial(_draw_block, tail, uniform), tail.genes, 2 * uniform.size)
        sums = np.logaddexp(sums, batch)
    extreme, ordinary, extreme_squares, ordinary_squares = sums
    everything = np.logaddexp(extreme, ordinary)
    # The delta method, and a term for its failure when one draw holds most of the weight.
    variance = np.exp(extreme_squares + 2 * (ordinary - everything - extreme))
    variance += np.exp(ordinary_squares - 2 * everything)
    variance += np.exp(2 * np.logaddexp(extreme_squares, ordinary_squares) - 4 * everything)
    return Estimate(extreme - everything, np.sqrt(variance))


def uniform_splits(total: Floats, uniform: Floats) -> Floats:
    """Splits (conditions x genes x draws) from uniform numbers (bars x draws).

    Each bar goes into the row before a star, at its end, or before an earlier bar, all with equal chance.
    """
    stars = total[:, None]
    stars_before = np.zeros((len(uniform), total.size, uniform.shape[1]))
    for bar, number in enumerate(uniform):
        slot = np.floor(number * (stars + 1 + bar))
        earlier = np.maximum(slot - stars - 1, 0).astype(np.int64)
        stars_before[bar] = np.where(
            slot <= stars, slot, np.take_along_axis(stars_before, earlier[None], 0)[0]
        )
    ends = np.broadcast_to(stars, stars_before.shape[1:])[None]
    return np.diff(np.sort(stars_before, axis=0), axis=0, prepend=0, append=ends)


def _draw_block(tail: TailSum, uniform: Floats, genes: slice) -> tuple[Floats]:
    block = tail[genes]
    return (_log_sums(block, uniform_splits(block.total, uniform)),)


def _log_sums(tail: TailSum, splits: Floats) -> Floats:
    """The weights of the extreme splits and of the others, then their squared weights."""
    log_weight, score = map(add_up, tail.terms(splits))
    extreme = score >= tail.threshold[:, None]
    parts = np.where([extreme, ~extreme], log_weight, -np.inf)
    return np.concatenate([log_sum(parts), log_sum(2 * parts)])

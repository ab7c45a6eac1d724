"""Tilted draws for small totals, with every count's score and chance looked up in a table."""

from functools import reduce

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.parallel import map_in_order
from deseq_mc.progress import report_progress
from deseq_mc.stats.exact.accuracy import wanted_error
from deseq_mc.stats.exact.null import add_up
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum, log_sum
from deseq_mc.stats.exact.tilted.law import Tables, dot, draw_places, fit_tilts
from deseq_mc.stats.numerics.blocks import BLOCK_CELLS

_DRAWS, _MOST_ROUNDS = 256, 120
_CREDIBLE_ERROR = 0.15  # a larger one rests on a few draws, and is usually too low
_ROUNDING = 5e-7  # of a sum of scores in single precision
_DAMPING = 8
_BLOCK_CELLS = 3 * BLOCK_CELLS  # Each round takes one condition at a time, and fewer genes than the last.


def sample_from_tables(tail: TailSum, seed: int) -> Estimate:
    """P-values, with an infinite error where the draws run out before it is as wanted."""
    widths = np.ceil(2 ** (np.ceil(2 * np.log2(tail.total + 2)) / 2)).astype(int)
    blocks: list[Integers] = []
    for width in np.unique(widths)[::-1]:
        genes = np.flatnonzero(widths == width)
        cells = genes.size * max(tail.conditions * width, 2 * _DRAWS)
        blocks += np.array_split(genes, min(-(-cells // _BLOCK_CELLS), genes.size))
    results = np.empty((2, tail.genes))
    sampled = map_in_order(lambda genes: _sample_block(tail[genes], widths[genes[0]], seed), blocks)
    for done, (genes, pvalues) in enumerate(zip(blocks, sampled, strict=True), 1):
        results[:, genes] = pvalues
        report_progress(done, len(blocks))
    return Estimate(*results)


def _sample_block(tail: TailSum, width: int, seed: int) -> Estimate:
    generator = np.random.default_rng(seed)
    tables = _tables(tail, width)
    pool = _Pool(tail, Tables._make(values.astype(np.float32) for values in tables), generator)
    log_unit = pool.log_unit - _log_whole_weight(tail, tables.log_weights)
    results, sums, genes = np.empty((2, tail.genes)), np.zeros((2, tail.genes)), np.arange(tail.genes)
    for draws in _DRAWS * np.arange(1, _MOST_ROUNDS + 1):
        weights = pool.weights(genes, generator.integers(_DRAWS, size=tail.conditions))
        sums[:, genes] += np.einsum("ga->g", weights), dot(weights, weights)
        total, squares = sums[:, genes] + 1e-100
        # No number of rounds makes up for the pool's own error, which is about one of its draws.
        error = np.sqrt(np.abs(squares / total**2 - 1 / draws) + 1 / _DRAWS**2)
        results[:, genes] = pvalue = Estimate(log_unit[genes] + np.log(total / draws), error)
        genes = genes[~(error <= np.minimum(wanted_error(tail.conditions, pvalue), _CREDIBLE_ERROR))]
        if not genes.size:
            break
    results[1, genes] = np.inf
    return Estimate(*results)


def _tables(tail: TailSum, width: int) -> Tables:
    """The counts from 0 on. Those above the total, which include the last, have no weight."""
    null, counts = tail.null[..., None], np.arange(width, dtype=float)
    steps = np.log((counts[:-1] + null.sizes) * (null.means / (null.means + null.sizes)) / counts[1:])
    zero = np.zeros_like(null.means)
    log_weights = np.concatenate([null.log_weight(zero, null.deviance(zero)), steps], axis=-1).cumsum(axis=-1)
    scores = tail.ordering.tabulated_scores(null, counts, log_weights)
    scores -= np.take_along_axis(scores, tail.observed.astype(int)[..., None], axis=-1)
    np.copyto(log_weights, -1e30, where=counts > tail.total[:, None])
    return Tables(np.tile(counts, (1, tail.genes, 1)), log_weights, scores)


def _log_whole_weight(tail: TailSum, log_weights: Floats) -> Floats:
    """In closed form, or else by a convolution, damped so that nothing wraps round."""
    whole = tail.null.log_dirichlet_weight(tail.total)
    genes, width = np.flatnonzero(~tail.null.is_dirichlet()), log_weights.shape[-1]
    damped = log_weights[:, genes] - _DAMPING / width * np.arange(width)
    log_units, total = log_sum(damped), tail.total[genes]
    spectra = np.fft.rfft(np.exp(damped - log_units[..., None]), 1 << int(2 * width - 1).bit_length())
    mass = np.fft.irfft(reduce(np.multiply, spectra))[np.arange(genes.size), total.astype(int)]
    whole[genes] = np.log(mass) + add_up(log_units) + _DAMPING / width * total
    return whole


class _Pool:
    """Counts that are drawn once. Each round rotates the conditions against each other to make new draws."""

    def __init__(self, tail: TailSum, tables: Tables, generator: np.random.Generator) -> None:
        tilts = fit_tilts(tail, tables)
        chances, log_constants = tables.tilted(tilts)
        self._scores, self._rarity = tables.scores * tilts[0, :, None], 1 / chances
        self._tie = (_ROUNDING * tilts[0] * (1 + tail.budget)).astype(np.float32)[:, None]
        # The weight of a split on the threshold, over the joint chance of its counts.
        self.log_unit = add_up(log_constants) - tilts[1] * tail.total + self._tie[:, 0]
        self._starts = np.arange(0, chances.size, chances.shape[-1]).reshape(tail.conditions, -1, 1)
        self._total = tail.total.astype(int)[:, None] + add_up(self._starts)
        places = draw_places(tail, chances, _DRAWS, generator)
        drawn = places, self._scores.take(places), self._rarity.take(places)
        self._drawn = [np.concatenate([values, values], axis=-1) for values in drawn]

    def weights(self, genes: Integers, shifts: Integers) -> Floats:
        """Genes x draws, in units of `log_unit`."""
        places, scores, rarity = (
            [rows[genes, shift : shift + _DRAWS] for rows, shift in zip(values, shifts, strict=True)]
            for values in self._drawn
        )
        left = self._total[genes] - add_up(places)
        all_scores, all_rarity = add_up(scores) + self._tie[genes], add_up(rarity)
        weights = np.zeros_like(all_scores)
        with np.errstate(over="ignore"):
            for turn, start in enumerate(self._starts[:, genes]):
                rest = np.maximum(places[turn] + left, start - 1)  # a negative count finds a weightless one
                excess = all_scores - scores[turn] + self._scores.take(rest, mode="wrap")
                rarities = all_rarity - rarity[turn] + self._rarity.take(rest, mode="wrap")
                weights += (excess >= 0) / (np.exp(np.abs(excess)) * rarities)
        return weights

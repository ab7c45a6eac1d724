"""A slower walk for genes whose extreme splits crowd into corners, such as on/off genes.

There most draws of the plain walk lose all hope of becoming extreme. Here the conditions are rotated, so
that whichever holds most of the total can wait for the last bar, and after each bar the draws are
resampled by their prospects (sequential Monte Carlo). Both leave the estimate unbiased.
"""

from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.stats.exact.importance.walk import Hypercube, Partial, Walk, Weights, rescaled
from deseq_mc.stats.exact.null import ROUGH, Null, add_onward, add_up
from deseq_mc.stats.exact.tail_sum import TailSum

_CORNERED = 0.7


def is_cornered(tail: TailSum) -> Flags:
    """Whether the deviance is near the most that the total allows: with every star in one condition."""
    null = tail.null
    empty, full = null.deviance(np.zeros_like(null.means)), null.deviance(tail.total)
    return tail.budget > _CORNERED * (add_up(empty) + (full - empty).max(axis=0))


def steered_walk(tail: TailSum, draws: int, generator: np.random.Generator) -> Weights:
    """Each first draw is credited with the weight of its descendants, which keeps the variance honest."""
    cube = Hypercube(tail.total, tail.conditions - 1, draws, generator)
    walk = Walk(tail.ordering, _rotations(tail.null), tail.guide and _rotations(tail.guide))
    lookahead = Lookahead(walk, tail.total.repeat(tail.conditions))
    splits = walk.place(0, _rotated_start(tail, draws, generator), cube)
    ancestor = np.arange(tail.genes * draws)
    for index in range(1, walk.leading_bars):
        log_prospect = lookahead.log_value(index, splits) + _log_claim(splits.stars)
        parents, splits = _resample(splits, log_prospect, draws, generator.random())
        ancestor, splits = ancestor[parents], walk.place(index, splits, cube)
    log_weights = walk.finish(splits, cube.numbers(-1).reshape(1, -1)) + _log_claim(splits.stars)
    log_unit, weights = rescaled(log_weights.reshape(-1, tail.genes, draws))
    credited = np.zeros(ancestor.size)
    np.add.at(credited, ancestor, weights.ravel())
    return Weights(log_unit, credited.reshape(weights.shape))


def _rotations(null: Null) -> Null:
    """A column for each gene and cyclic order of its conditions."""
    conditions, genes = null.means.shape
    rows = np.arange(conditions)
    return null[(rows[:, None] + np.tile(rows, genes)) % conditions, np.arange(genes).repeat(conditions)]


def _log_claim(last_pair_stars: Floats) -> Floats:
    """Every rotation can make every split. They share its weight in proportion to this claim."""
    return np.log(last_pair_stars + 0.01)


def _rotated_start(tail: TailSum, draws: int, generator: np.random.Generator) -> Partial:
    conditions, splits = tail.conditions, Partial.start(tail, draws)
    rotation = (generator.permutation(draws) + generator.integers(conditions)) % conditions
    column = splits.column * conditions + np.tile(rotation, tail.genes)
    # Each star is in the last pair of two rotations, so the mean claim is known.
    return replace(splits, column=column, log_weight=-_log_claim(2 * splits.stars / conditions))


def _resample(splits: Partial, log_prospect: Floats, draws: int, offset: float) -> tuple[Integers, Partial]:
    """Systematic resampling within each gene: the parents, and their reweighted copies."""
    log_unit, weights = rescaled((splits.log_weight + log_prospect).reshape(1, -1, draws))
    running = np.cumsum(weights, axis=1)
    copies = np.diff(np.floor(running / running[:, -1:] * draws + offset), axis=1, prepend=0)
    parents = np.arange(copies.size).repeat(copies.ravel().astype(np.int64))
    log_mean = log_unit + np.log(running[:, -1] / draws)
    return parents, replace(splits.take(parents), log_weight=log_mean.repeat(draws) - log_prospect[parents])


# In logs, for each bar placed. A split that seems unable to become extreme keeps some chance.
_HOPELESS = -4.0


class Lookahead:
    """A guess at the extreme weight that a partial split can still gather. No error in it can bias a sum."""

    def __init__(self, walk: Walk, total: Floats) -> None:
        self._walk, ordering, null = walk, walk.ordering, walk.null
        self._log_constants = null.log_onward_constant()
        self._empty_scores = ordering.scores_of(null, np.zeros_like(null.means))
        self._other_scores = add_onward(self._empty_scores)
        self._gains = ordering.scores_of(null, total) - self._empty_scores
        self._evenness = ordering.evenness(null) * walk.guide.means / walk.guide.sizes

    def log_value(self, first: int, splits: Partial) -> Floats:
        """The weight of the stars left for condition `first` and later ones, times a χ² tail."""
        rest = self._walk.onward[first].take(splits.column)
        weight = rest.log_weight(splits.stars, splits.deviance - splits.budget, ROUGH)
        tail = -np.maximum(splits.budget, self._walk.bars_from(first)) / 2
        best = np.maximum(self._corner_score(first, splits), self._even_score(first, splits))
        shortfall = np.where(best < splits.threshold, best - splits.threshold + _HOPELESS * first, 0)
        return weight + self._log_constants[first, splits.column] + tail + shortfall

    def _corner_score(self, first: int, splits: Partial) -> Floats:
        """With all the stars left in the condition that gains most from them."""
        winner = first + self._gains[first:].argmax(axis=0)[splits.column], splits.column
        others = self._other_scores[first, splits.column] - self._empty_scores[winner]
        return others + self._walk.ordering.scores_of(self._walk.null[winner], splits.stars)

    def _even_score(self, first: int, splits: Partial) -> Floats:
        """With the stars left spread out, for an ordering and sizes that make even splits extreme."""
        evenness = self._evenness[first:]
        if not evenness.any():
            return np.full_like(splits.stars, -np.inf)
        strength = add_up(evenness)[splits.column]
        counts = evenness.take(splits.column, axis=1) * (splits.stars / (strength + 1e-100))
        scores = self._walk.ordering.scores_of(self._walk.null[first:].take(splits.column), counts)
        return np.where(strength > 0, add_up(scores), -np.inf)

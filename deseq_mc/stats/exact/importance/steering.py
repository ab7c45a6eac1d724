"""A slower walk for genes whose extreme splits crowd into corners, such as on/off genes.

There most draws of the plain walk lose all hope of becoming extreme. Here the conditions are rotated, so
that whichever holds most of the total can wait for the last bar, and after each bar the draws are
resampled by their prospects (sequential Monte Carlo). Both leave the estimate unbiased.
"""

from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.stats.exact.importance.draws import Hypercube
from deseq_mc.stats.exact.importance.prospects import Prospects
from deseq_mc.stats.exact.importance.walk import Partial, Walk, Weights, rescaled
from deseq_mc.stats.exact.null import Null, add_up
from deseq_mc.stats.exact.question import Question

_CORNERED = 0.7


def is_cornered(question: Question) -> Flags:
    """Whether the deviance is near the most that the total allows: with every star in one condition."""
    null = question.null
    empty, full = null.deviance(np.zeros_like(null.means)), null.deviance(question.total)
    return question.budget > _CORNERED * (add_up(empty) + (full - empty).max(axis=0))


def steered_walk(question: Question, draws: int, generator: np.random.Generator) -> Weights:
    """Each first draw is credited with the weight of its descendants, which keeps the variance honest."""
    cube = Hypercube(question.total, question.conditions - 1, draws, generator)
    walk = Walk(question.ordering, _rotations(question.null), question.guide and _rotations(question.guide))
    prospects = Prospects(walk, question.total.repeat(question.conditions))
    splits = walk.place(0, _rotated_start(question, draws, generator), cube)
    ancestor = np.arange(question.genes * draws)
    for index in range(1, walk.leading_bars):
        log_prospect = prospects.log_value(index, splits) + _log_claim(splits.stars)
        parents, splits = _resample(splits, log_prospect, draws, generator.random())
        ancestor, splits = ancestor[parents], walk.place(index, splits, cube)
    log_weights = walk.finish(splits, cube.numbers(-1).reshape(1, -1)) + _log_claim(splits.stars)
    log_unit, weights = rescaled(log_weights.reshape(-1, question.genes, draws))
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


def _rotated_start(question: Question, draws: int, generator: np.random.Generator) -> Partial:
    conditions, splits = question.conditions, Partial.start(question, draws)
    rotation = (generator.permutation(draws) + generator.integers(conditions)) % conditions
    column = splits.column * conditions + np.tile(rotation, question.genes)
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

"""Build splits bar by bar, for a batch of genes and draws at once, and weigh them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.exact.bar import Bar
from deseq_mc.stats.exact.importance.last_bar import log_extreme_weight
from deseq_mc.stats.exact.importance.leading_bar import draw_leading_bar
from deseq_mc.stats.exact.null import ROUGH, Null, add_up
from deseq_mc.stats.exact.orderings import Ordering
from deseq_mc.stats.exact.tail_sum import TailSum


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


class Weights(NamedTuple):
    """Each draw's unbiased estimate of its gene's extreme weight."""

    log_unit: Floats  # one for each gene
    values: Floats  # genes x draws


def plain_walk(tail: TailSum, draws: int, generator: np.random.Generator) -> Weights:
    cube = Hypercube(tail.total, tail.conditions - 1, draws, generator)
    walk = Walk(tail.ordering, tail.null, tail.guide)
    if not walk.leading_bars:  # all draws share the one bar's boundary
        return rescaled(walk.finish(Partial.start(tail, 1), cube.numbers(0).T.copy()).transpose(1, 2, 0))
    splits = Partial.start(tail, draws)
    for index in range(walk.leading_bars):
        splits = walk.place(index, splits, cube)
    return rescaled(walk.finish(splits, cube.numbers(-1).reshape(1, -1)).reshape(-1, tail.genes, draws))


def rescaled(log_weights: Floats) -> Weights:
    """The sums over the first axis of logs that are parts x genes x draws."""
    log_unit = np.maximum(log_weights.max(axis=0).max(axis=1), -1e300)
    return Weights(log_unit, add_up(np.exp(log_weights - log_unit[:, None], order="C")))


@dataclass(frozen=True)
class Partial:
    """Splits with some bars placed: all draws of the first gene, then all of the second, and so on."""

    column: Integers  # the gene
    stars: Floats  # the part of the total that is still to be shared
    threshold: Floats  # the score that the remaining conditions have to reach
    deviance: Floats  # the deviance that they should aim for
    budget: Floats  # the part of that which the remaining bars have to supply
    log_weight: Floats  # the weight of the placed counts over their chance

    @classmethod
    def start(cls, tail: TailSum, draws: int) -> "Partial":
        gene = np.arange(tail.genes).repeat(draws)
        budget = tail.budget[gene]
        return cls(gene, tail.total[gene], tail.threshold[gene], budget, budget, np.zeros(gene.size))


class Walk:
    """Bar c parts condition c from all later ones."""

    def __init__(self, ordering: Ordering, null: Null, guide: Null | None) -> None:
        self.ordering, self.null, self.onward = ordering, null, null.onward()
        self.guide = guide or null
        self._guide_onward = guide and guide.onward()
        self.leading_bars = len(null.means) - 2

    def bars_from(self, index: int) -> int:
        return self.leading_bars + 1 - index

    def place(self, index: int, splits: Partial, cube: Hypercube) -> Partial:
        bar = guide = _bar(self.null[index], self.onward[index + 1], splits)
        if self._guide_onward:
            guide = _bar(self.guide[index], self._guide_onward[index + 1], splits)
        uniform = cube.numbers(index).ravel()
        own, chance = draw_leading_bar(guide, splits.budget, self.bars_from(index), uniform)
        split = bar.split(own)
        deviances = bar.pair.deviance(split)
        deviance = splits.deviance - deviances[0]
        return replace(
            splits,
            stars=split[1],
            threshold=splits.threshold - self.ordering.scores(bar.pair[0], own, deviances[0]),
            deviance=deviance,
            budget=deviance - deviances[1],
            log_weight=splits.log_weight + bar.pair[0].log_weight(own, deviances[0], ROUGH) - np.log(chance),
        )

    def finish(self, splits: Partial, uniform: Floats) -> Floats:
        """Log weights, repeats x stretches x splits, from uniform numbers that are repeats x splits."""
        bar = Bar(self.null[-2:].take(splits.column), splits.stars)
        last = log_extreme_weight(self.ordering, bar, splits.threshold, splits.budget, uniform)
        return splits.log_weight + last


def _bar(own: Null, later: Null, splits: Partial) -> Bar:
    pair = Null(np.stack([own.means, later.means]), np.stack([own.sizes, later.sizes]))
    return Bar(pair.take(splits.column), splits.stars)

"""Fit the tilts θ and λ, and draw from the tilted law. No error in the tilts can bias a sum."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.exact.null import add_up
from deseq_mc.stats.exact.tail_sum import TailSum

_LEAST_TILT = 0.01
_FITTING_STEPS = 60
_SMALL_GAIN = 0.03


class Tables(NamedTuple):
    """Conditions x genes x counts. The counts are the same in every condition."""

    counts: Floats
    log_weights: Floats
    scores: Floats  # above the score of the observed count

    def take(self, genes: Integers) -> "Tables":
        return Tables(*(values.take(genes, axis=1) for values in self))

    def tilted(self, tilts: Floats) -> tuple[Floats, Floats]:
        """Each count's chance, and the log of each condition's normalising constant."""
        tilt, slope = tilts.astype(self.scores.dtype)[..., None]
        exponents = self.log_weights + tilt * self.scores + slope * self.counts
        top = exponents.max(axis=-1, keepdims=True)
        chances = np.exp(np.maximum(exponents - top, -60))
        sums = np.einsum("cga->cg", chances)
        return chances / sums[..., None], top[..., 0].astype(float) + np.log(sums)


def fit_tilts(tail: TailSum, tables: Tables) -> Floats:
    """Newton's method on a convex function. A step that does not lower it is cut."""
    widening = np.maximum(tail.budget / (tail.conditions - 1), 1)
    # In a corner the best θ is infinite. Only a score that hardly varies needs a large one.
    total, most = _aimed_total(tail, widening), 1 + 10 * tail.conditions / (tail.budget + 0.01)
    tilt = np.maximum(0.5 - 0.5 / widening, _LEAST_TILT)
    tilts, steps = np.stack([tilt, np.zeros_like(tilt)]), np.zeros((2, tail.genes))
    least, genes = np.full(tail.genes, np.inf), np.arange(tail.genes)
    for _ in range(_FITTING_STEPS):
        tried = tilts[:, genes] + steps[:, genes]
        value, step, gain = _newton_step(tables.take(genes), tried, total[genes], most[genes])
        better = value < least[genes]
        tilts[:, genes[better]], least[genes[better]] = tried[:, better], value[better]
        steps[:, genes] = np.where(better, step, steps[:, genes] / 3)
        genes = genes[~better | (gain > _SMALL_GAIN)]
        if not genes.size:
            break
    return tilts.astype(tables.scores.dtype)


def _aimed_total(tail: TailSum, widening: Floats) -> Floats:
    """In an ordinary gene a turn counts for most when it raises a count, so aim a little short."""
    spread = np.sqrt(widening * add_up(tail.null.variances))
    ordinary = (tail.null.sizes.min(axis=0) > 1 + 2 * tail.ordering.shift) & ~tail.is_cornered()
    return tail.total - ordinary * np.minimum(0.3 * spread, 0.7 * tail.total / tail.conditions)


def _newton_step(tables: Tables, tilts: Floats, total: Floats, most: Floats) -> tuple[Floats, Floats, Floats]:
    """The objective, a step that keeps θ positive and at most `most`, and what the step should gain."""
    chances, log_constants = tables.tilted(tilts)
    score, count = dot(chances, tables.scores), dot(chances, tables.counts)
    scores, counts = tables.scores - score[..., None], tables.counts - count[..., None]
    weighted = chances * scores
    score_variance, covariance = add_up(dot(weighted, scores)), add_up(dot(weighted, counts))
    count_variance = add_up(dot(chances * counts, counts)) + 0.01
    score_gap, count_gap, lean = -add_up(score), total - add_up(count), covariance / count_variance
    tilt_step = (score_gap - lean * count_gap) / (np.abs(score_variance - lean * covariance) + 0.01)
    tilt_step = np.clip(tilt_step, _LEAST_TILT - tilts[0], most - tilts[0])
    slope_step = count_gap / count_variance - lean * tilt_step
    gain = (tilt_step * score_gap + slope_step * count_gap) / 2
    return add_up(log_constants) - tilts[1] * total, np.stack([tilt_step, slope_step]), gain


def draw_places(tail: TailSum, chances: Floats, draws: int, generator: np.random.Generator) -> Integers:
    """Places in the flattened tables, conditions x genes x draws: a Latin hypercube.

    Each gene turns it by amounts that its counts decide, so that the genes of a table do not all err alike.
    """
    own_number = tail.total + add_up(np.sqrt(np.sort(tail.observed, axis=0)))
    turns = np.modf(generator.random((tail.conditions, 1)) * own_number)[0][..., None] * draws
    cumulative = chances.cumsum(axis=-1, dtype=float)
    below = (cumulative / cumulative[..., -1:] * draws + turns % 1).astype(int)
    ranked = np.arange(below.size).repeat(np.diff(below, axis=-1, prepend=0).ravel())
    strata = generator.permuted(np.tile(np.arange(draws), (tail.conditions, 1, 1)), axis=-1) + turns.astype(
        int
    )
    strata -= draws * (strata >= draws)
    return ranked.take(strata + np.arange(0, ranked.size, draws).reshape(turns.shape))


def dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("...a,...a->...", first, second)

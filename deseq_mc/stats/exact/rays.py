"""The sampler for genes with ample counts: the χ² tail, corrected by a few draws.

Where splits lie close together, the sum over them is an integral. Each draw is the point at which a ray from
the centre, in a random direction, reaches a deviance drawn from the χ² tail. Its weight is the null's density
there over the χ² law's, which is near 1. So the χ² tail acts as a control variate.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.exact.accuracy import wanted_error
from deseq_mc.stats.exact.null import ROUGH, Null, add_up
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.stats.numerics.chi_square import log_tail

_ROUNDS = ((4, 2), (16, 3), (64, 3))  # pairs of opposite rays, and Newton's steps along each
_DIRECTIONS = 4096
_BEND = 0.7  # a ray's slope in log count stays within 1 ± this
_LEAST_ERROR, _CREDIBLE_ERROR = 0.002, 0.2

_Singles = NDArray[np.floating]  # single precision halves the time, and is ample here


class _Ball(NamedTuple):
    """The splits that are not extreme: their counts plus `shift` have less than this deviance from `null`."""

    null: Null
    deviance: Floats
    shift: float
    log_unit: Floats  # the weight of all splits, if they were normal

    @classmethod
    def of(cls, tail: TailSum) -> "_Ball":
        null, shift = tail.null, tail.ordering.shift
        if shift:
            sizes = null.sizes - 2 * shift
            null = Null(null.means * sizes / null.sizes, sizes).centred(tail.total + shift * tail.conditions)
        centre, variances = null.means - shift, null.variances
        peak = (
            tail.null.log_weight(centre, tail.null.deviance(centre), ROUGH)
            + np.log(2 * np.pi * variances) / 2
        )
        log_unit = add_up(peak) - np.log(2 * np.pi * add_up(variances)) / 2
        return cls(null, np.maximum(add_up(null.deviance(tail.observed + shift)), 0), shift, log_unit)

    def take(self, genes: Integers) -> "_Ball":
        return _Ball(self.null.take(genes), self.deviance[genes], self.shift, self.log_unit[genes])


def sample_rays(tail: TailSum, seed: int) -> Estimate:
    """P-values, with an infinite error for the genes that need a sampler of whole counts."""
    return Estimate(*map_blocks(partial(_sample_block, tail, seed), tail.genes, 6 * tail.conditions))


def _sample_block(tail: TailSum, seed: int, block: slice) -> Estimate:
    tail = tail[block]
    results = np.full((2, tail.genes), np.inf)
    with np.errstate(all="ignore"):  # a gene whose rays fail has no finite error, and is left
        ball, whole = _Ball.of(tail), tail.null.log_dirichlet_weight(tail.total)
        lattice, general = _lattice_error(ball), ~tail.null.is_dirichlet()
        rough = Estimate(_log_chi_square_tail(ball.deviance, tail.conditions - 1), np.full(tail.genes, 0.2))
        genes = np.flatnonzero(lattice < np.minimum(wanted_error(tail.conditions, rough), 0.3) / 2)
        for pairs, steps in _ROUNDS:
            if not genes.size:
                break
            integral = partial(_integral, seed=seed, pairs=pairs, steps=steps)
            extreme, everything = integral(ball.take(genes)), np.stack([whole[genes], np.zeros(genes.size)])
            if general[genes].any():
                every_split = ball._replace(deviance=np.zeros(tail.genes)).take(genes[general[genes]])
                everything[:, general[genes]] = integral(every_split)
            error = np.hypot(np.hypot(extreme.error, everything[1]), lattice[genes])
            pvalue = Estimate(extreme.log_value - everything[0], error)
            done = error < np.minimum(wanted_error(tail.conditions, pvalue), _CREDIBLE_ERROR)
            results[:, genes[done]] = np.stack(pvalue)[:, done]
            genes = genes[~done & np.isfinite(error)]
    return Estimate(*results)


def _lattice_error(ball: _Ball) -> Floats:
    """How far the integral may be from the sum, by formulas that were fitted to enumerated genes.

    It misses about half the weight of the splits with a 0, and a coarse lattice makes the ball's edge ragged.
    """
    null, bars = ball.null, len(ball.null.means) - 1
    if_empty = 2 * null.sizes * np.log1p(null.means / null.sizes)
    log_empty = _log_chi_square_tail(ball.deviance - if_empty, bars - 1) - if_empty / 2
    empty = add_up(np.exp(log_empty - _log_chi_square_tail(ball.deviance, bars)))
    low = null.means * np.exp(-np.sqrt((1 / null.means + 1 / null.sizes) * ball.deviance / bars))
    at_centre, at_edge = ((count + count**2 / null.sizes).min(axis=0) for count in (null.means, low))
    ragged = 1 / at_centre + ((1 + ball.deviance) / at_edge ** (bars + 1)) ** 0.25  # from the least variances
    return _LEAST_ERROR + 0.5 * empty + 0.3 * ragged


def _integral(ball: _Ball, seed: int, pairs: int, steps: int) -> Estimate:
    """The weight outside the ball. Each gene has its own directions, and evenly spaced depths in the tail."""
    conditions = len(ball.null.means)
    normals, turns = _random_numbers(seed, conditions, pairs)
    turns, pair = np.modf(turns * np.rint(add_up(ball.null.means) * 2))[0], np.arange(pairs)[:, None]
    log_chi_square = _log_chi_square_tail(ball.deviance, conditions - 1)

    @np.errstate(all="ignore")  # the caller's setting does not reach another thread
    def block(genes: slice) -> tuple[Floats, Floats]:
        depth = -log_chi_square[genes] - np.log((pair + 1 - turns[0, genes]) / pairs)
        target = np.exp(np.interp(np.log(depth), *_chi_square_table(conditions - 1)[::-1]))
        directions = normals.take((turns[1, genes] * _DIRECTIONS).astype(int) + pair, axis=1, mode="wrap")
        weights, misses = _follow(
            ball.null[:, genes], ball.shift, directions, target.astype(np.float32), steps
        )
        mean = add_up(weights) / pairs
        variance = add_up((weights / mean - 1) ** 2) / (pairs * (pairs - 1))
        return np.log(mean), np.sqrt(variance + (add_up(misses) / pairs / mean) ** 2)

    log_mean, error = map_blocks(block, ball.deviance.size, 6 * pairs * conditions)
    # A few pairs can agree by chance, so the spread that the null's skew usually causes counts too.
    skew = (ball.deviance + conditions) * add_up(1 / ball.null.means + 1 / ball.null.sizes) / conditions
    return Estimate(ball.log_unit + log_chi_square + log_mean, np.hypot(error, 0.03 * skew / np.sqrt(pairs)))


def _follow(
    null: Null, shift: float, normals: _Singles, target: _Singles, steps: int
) -> tuple[_Singles, _Singles]:
    """The mean weight of each pair of rays, and its part in doubt because the target was missed.

    Arrays are conditions x sides x pairs x genes. A ray bends in log count to follow the null's skew.
    """
    means, sizes = (values.astype(np.float32)[:, None, None] for values in (null.means, null.sizes))
    shares, poisson = means / add_up(means), sizes / (means + sizes)
    direction, bend = _directions(means, sizes, normals), (1 + poisson) / (3 * _BEND)
    radius, step = np.sqrt(target), np.zeros_like(direction[0])
    for _ in range(steps):
        radius = radius * np.exp(step)
        line = radius * direction
        bent = bend * line
        root = np.sqrt(1 + bent * bent)
        grown, slope = np.exp(line - _BEND * bent * line / (root + 1)), 1 - _BEND * bent / root
        ratio = grown / add_up(shares * grown)
        counts, excess, speed = means * ratio, ratio - 1, slope * direction
        trials = counts + sizes
        pull = counts * np.log1p(excess * sizes / trials)
        deviance = 2 * add_up(pull - sizes * np.log1p(excess * (means / (means + sizes))))
        rise = radius * (add_up(pull * speed) - add_up(pull) * add_up(counts * speed) / add_up(means))
        step = np.log(target / deviance) * deviance / (2 * rise)  # Newton's, in logs
    volume = ratio * slope
    if not shift:
        volume *= np.sqrt(_squared_peak(counts, trials) / _squared_peak(means, means + sizes))
    log_volume = add_up(np.log(volume)) + (len(means) - 1) * np.log(radius / np.sqrt(deviance))
    weights = np.exp(log_volume) * add_up(shares / slope) * deviance / rise / 2
    return add_up(weights), add_up(np.abs(weights * step))


def _directions(means: _Singles, sizes: _Singles, normals: _Singles) -> _Singles:
    """Opposite changes of the log counts that keep the total, and have a deviance of about 1."""
    spread = np.sqrt(1 / means + 1 / sizes)
    across = means * spread / np.sqrt(add_up((means * spread) ** 2))
    along = normals[:, None] - across * add_up(across * normals[:, None])
    along = along / np.sqrt(add_up(along**2)) * spread
    return np.concatenate([along, -along], axis=1)


def _squared_peak(counts: _Singles, trials: _Singles) -> _Singles:
    """The Stirling term of `Null.log_weight`."""
    return (trials + 1 / 6) / (trials * trials * (counts + 1 / 6))


@cache
def _random_numbers(seed: int, conditions: int, pairs: int) -> tuple[_Singles, _Singles]:
    generator = np.random.default_rng([seed, pairs])
    return generator.standard_normal((conditions, _DIRECTIONS), np.float32), generator.random((2, 1))


def _log_chi_square_tail(stat: Floats, df: int) -> Floats:
    return -np.exp(np.interp(np.log(np.maximum(stat, 1e-9)), *_chi_square_table(df), right=np.nan))


@cache
def _chi_square_table(df: int) -> tuple[Floats, Floats]:
    """ln(stat) and ln(−ln(tail)), which can be interpolated both ways."""
    stat = np.geomspace(1e-6, 1e7, 4000)
    depth = -log_tail(stat, df)
    return np.log(stat[depth > 1e-9]), np.log(depth[depth > 1e-9])

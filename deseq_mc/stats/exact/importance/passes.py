"""Sample any gene until its p-value is accurate enough, or enumerate it."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.exact.accuracy import tightest_error, wanted_error
from deseq_mc.stats.exact.enumeration import enumerate_splits, split_count
from deseq_mc.stats.exact.importance.tally import MOST_DRAWS, Tally, Walker
from deseq_mc.stats.exact.importance.walk import plain_walk
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum
from deseq_mc.stats.exact.tilted.bins import tilted_walk

_SPLITS_PER_DRAW = 8  # that cost about the same
_WORTH_TILTING, _BEYOND_TILTING = 30, 300  # relative variances of one draw
_THOROUGH_BATCH = 512  # enough that no corner goes unseen


class _Pass(NamedTuple):
    walker: Walker
    first_batch: int
    most_variance: float  # of one draw; a gene with more is left to the next pass


def sample_in_passes(tail: TailSum, draws: int | None, seed: int) -> Estimate:
    """Make a quick pass, then slower ones for hard genes, but enumerate as soon as that is cheaper.

    Given `draws`, every sampled gene gets that many, however accurate they are.
    """
    results = np.empty((2, tail.genes))
    cornered = tail.is_cornered() & (tail.conditions > 2)
    lacking = np.where(cornered, 150.0, 20.0) * tail.conditions**2  # the draws that are typically needed
    quick = _Pass(plain_walk, _first_batch(tail), _WORTH_TILTING if tail.conditions > 3 else np.inf)
    thorough = _Pass(plain_walk, _THOROUGH_BATCH, np.inf)
    tilted = _Pass(tilted_walk, _THOROUGH_BATCH // 2, _BEYOND_TILTING)
    for attempt, suited in ((quick, ~cornered), (tilted, tail.conditions > 3), (thorough, True)):
        genes = np.flatnonzero(suited & (lacking > 0) & ~_cheaper_to_enumerate(tail, lacking))
        if genes.size:
            results[:, genes], lacking[genes] = _sample(attempt, tail[genes], draws, seed)
    genes = np.flatnonzero(_cheaper_to_enumerate(tail, lacking))
    results[:, genes] = enumerate_splits(tail[genes])
    return Estimate(*results)


def _sample(attempt: _Pass, tail: TailSum, draws: int | None, seed: int) -> tuple[Estimate, Floats]:
    """The p-values, and how many more draws each would need."""
    tally, whole = Tally(attempt.walker, tail, seed), _whole_weight(tail, draws, seed)
    observed = tail.log_observed_weight()

    def pvalue(extreme: Estimate) -> Estimate:
        log_share = np.maximum(extreme.log_value, observed) - whole.log_value
        return Estimate(log_share, np.hypot(extreme.error, whole.error))

    def wanted(extreme: Estimate) -> Floats:
        error = wanted_error(tail.conditions, pvalue(extreme))
        return np.sqrt(error**2 - np.minimum(whole.error, error / 2) ** 2)

    def gives_up(lacking: Floats) -> Flags:
        erratic = tally.estimate().error ** 2 * tally.draws > attempt.most_variance
        return _cheaper_to_enumerate(tail, lacking) | erratic

    lacking = tally.draw_exactly(draws) if draws else tally.draw_until(attempt.first_batch, wanted, gives_up)
    return pvalue(tally.estimate()), lacking


def _whole_weight(tail: TailSum, draws: int | None, seed: int) -> Estimate:
    """The weight of all splits: known for a Dirichlet-multinomial, and otherwise sampled."""
    whole = np.stack([tail.null.log_dirichlet_weight(tail.total), np.zeros(tail.genes)])
    genes = np.flatnonzero(~tail.null.is_dirichlet())
    if genes.size:
        tally = Tally(plain_walk, tail[genes].about_every_split(), seed)
        # A large budget means a tiny p-value, whose limit is wider.
        wanted = tightest_error(tail.conditions) / 2 * np.maximum(tail.budget[genes] / 40, 1)
        if draws:
            tally.draw_exactly(draws)
        else:
            tally.draw_until(2 * _first_batch(tail), lambda _: wanted, lambda lacking: lacking == 0)
        whole[:, genes] = tally.estimate()
    return Estimate(*whole)


def _first_batch(tail: TailSum) -> int:
    return 16 if tail.conditions <= 3 else 32


def _cheaper_to_enumerate(tail: TailSum, draws: Floats) -> Flags:
    """Enumeration costs its splits, and its tables of counts."""
    return split_count(tail) + 10 * tail.total < _SPLITS_PER_DRAW * np.minimum(draws, MOST_DRAWS)

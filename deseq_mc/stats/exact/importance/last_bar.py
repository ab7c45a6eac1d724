"""Sum over the last bar: find its extreme tails, and draw a count from inside each of them.

This is what lets a few draws measure a p-value of any size: no draw has to be extreme by luck.
"""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.bar import Bar, LogOdds
from deseq_mc.stats.exact.importance.boundary import highest_extreme_count
from deseq_mc.stats.exact.importance.tail import Tail
from deseq_mc.stats.exact.null import ROUGH, Null, add_up
from deseq_mc.stats.exact.orderings import Ordering, Stretches


def log_extreme_weight(
    ordering: Ordering, bar: Bar, threshold: Floats, budget: Floats, uniform: Floats
) -> Floats:
    """Unbiased estimates, in logs, of the weight on each bar's splits that reach the threshold.

    `uniform` is repeats x bars. The result is repeats x stretches x bars, to be summed over the stretches.
    """
    centre = bar.centre()
    odds, sides = LogOdds(bar, centre), _Sides(bar, ordering.stretches(bar, centre))
    threshold = threshold[sides.source]
    middle = sides.turned(odds.centre, -odds.centre)
    guess = sides.bar.count_at(middle - sides.turned(*odds.reach(np.maximum(budget, 0))))
    highest = highest_extreme_count(ordering, sides.bar, threshold, (sides.low - 1, sides.high + 1), guess)
    tail = Tail(sides.bar, sides.low, np.maximum(highest, sides.low), middle, odds.variance[sides.source])
    own, chance = tail.draw(sides.opposed(uniform))
    split, pair = sides.bar.split(own), sides.bar.pair[:, None]
    deviances = pair.deviance(split)
    log_weight = add_up(pair.log_weight(split, deviances, ROUGH)) - np.log(chance)
    log_weight[add_up(ordering.scores(pair, split, deviances)) < threshold] = -np.inf
    return sides.by_stretch(log_weight)


class _Sides:
    """The stretches that are not empty, each turned so that a lower own count is more extreme."""

    def __init__(self, bar: Bar, stretches: Stretches) -> None:
        self._stretches = stretches
        self._used = np.flatnonzero(stretches.low <= stretches.high)
        self.source = np.tile(np.arange(bar.total.size), len(stretches.low))[self._used]
        self.low = self.turned(stretches.low, bar.total - stretches.high)
        self.high = self.turned(stretches.high, bar.total - stretches.low)
        pair = Null(self._turned_pair(bar.pair.means), self._turned_pair(bar.pair.sizes))
        self.bar = Bar(pair, bar.total[self.source])

    def turned(self, if_falling: Floats, if_rising: Floats) -> Floats:
        return np.where(self._stretches.rising, if_rising, if_falling).take(self._used)

    def _turned_pair(self, pair: Floats) -> Floats:
        return np.stack([self.turned(pair[0], pair[1]), self.turned(pair[1], pair[0])])

    def opposed(self, uniform: Floats) -> Floats:
        """Opposite tails get opposite numbers, so that their errors tend to cancel."""
        rising = np.broadcast_to(self._stretches.rising, self._stretches.low.shape).take(self._used)
        return np.abs(rising - uniform.take(self.source, axis=1))

    def by_stretch(self, log_weights: Floats) -> Floats:
        spread = np.full((len(log_weights), self._stretches.low.size), -np.inf)
        spread[:, self._used] = log_weights
        return spread.reshape(-1, *self._stretches.low.shape)

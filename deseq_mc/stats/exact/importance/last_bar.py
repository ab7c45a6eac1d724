"""Sum over the last bar: find its extreme tails, and draw a count from inside each of them.

This is what lets a few draws measure a p-value of any size: no draw has to be extreme by luck.
"""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.bar import WEIGHT_SHIFT, Bar, LogOdds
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


# The search may stop this far short in score, which wastes about half that share of the draws.
_SHORTFALL = 0.002
_NEWTON_STEPS = 6


def highest_extreme_count(
    ordering: Ordering,
    bar: Bar,
    threshold: Floats,
    bracket: tuple[Floats, Floats],
    guess: Floats,
    steps: int = 0,
) -> Floats:
    """A close bound, never too low, on the own counts inside the open bracket that reach the threshold."""
    extreme, ordinary = bracket
    own = np.minimum(np.maximum(np.ceil(guess), extreme + 1), ordinary - 1)
    missing = threshold - add_up(ordering.scores_of(bar.pair, bar.split(own)))
    rise = ordering.rise(bar, np.maximum(own, 1))
    short = missing > 0
    extreme, ordinary = own + (extreme - own) * short, ordinary + (own - ordinary) * short
    highest = ordinary - 1
    close = short & (missing < rise + _SHORTFALL * np.minimum(rise * own, 1))
    open_ = np.flatnonzero((highest > extreme) & ~close)
    if open_.size:
        bar, bracket = bar.take(open_), (extreme[open_], ordinary[open_])
        if steps < _NEWTON_STEPS:
            guess = _newton_step(bar, own[open_], missing[open_], rise[open_])
        else:
            guess = (bracket[0] + bracket[1]) / 2
        highest[open_] = highest_extreme_count(ordering, bar, threshold[open_], bracket, guess, steps + 1)
    return highest


def _newton_step(bar: Bar, own: Floats, missing: Floats, rise: Floats) -> Floats:
    """A step in log odds, aimed just short of the threshold."""
    left, right = own + 0.5, bar.total - own + 0.5
    step = (missing - _SHORTFALL / 2) / (np.abs(rise) + 1e-100) * (1 / left + 1 / right)
    return bar.count_at(np.log(left / right) - step)


class Tail:
    """A logistic in log odds, cut off at the highest count and the lowest.

    Its hazard starts as a normal tail's (Sampford's bound) and grows, but stays under the own size, which
    the true hazard approaches. So no weight is far above the others.
    """

    def __init__(self, bar: Bar, lowest: Floats, highest: Floats, centre: Floats, variance: Floats) -> None:
        self._lowest, self._highest = lowest, highest
        # Unpadded, the last few counts would thin out as a power, which is too fast unless the size is small.
        self._padding = np.clip(bar.pair.sizes[0] / 2 - 0.5, 0, 2)
        self._span = bar.total + self._padding + 1.5  # the half keeps the odds finite for a whole bar
        left = highest + 1 + self._padding
        right = self._span - left
        self._odds = left / right
        slope = (bar.rise(highest + 1, WEIGHT_SHIFT) / 2 * left * right + right - left) / self._span
        overshoot = np.maximum(np.log((highest + 0.5) / right) - centre, 1e-100)
        self._fit_hazards(bar.pair.sizes, np.maximum(slope, 0), variance, overshoot)

    def _fit_hazards(self, sizes: Floats, slope: Floats, variance: Floats, overshoot: Floats) -> None:
        """A tail that starts above the centre, by `overshoot`, has to rise to it along the other's tail."""
        limit = 0.95 * np.minimum(sizes[0], np.minimum(sizes[1] + 1 / overshoot, 15 / overshoot))
        first = np.minimum((3 * slope + np.sqrt(slope**2 + 8 / variance)) / 4, limit)
        self._last_hazard = np.minimum(first + 0.9 / (variance * first), limit)
        self._hazard_ratio = first / self._last_hazard * np.exp(-self._last_hazard * overshoot)

    def draw(self, uniform: Floats) -> tuple[Floats, Floats]:
        """An own count and its chance."""
        beyond = self._mass_below(self._lowest)
        mass = beyond + uniform * (1 - beyond)
        odds = self._odds * np.exp(-np.log1p((1 / mass - 1) / self._hazard_ratio) / self._last_hazard)
        own = np.floor(self._span * odds / (1 + odds) - self._padding)
        own = np.minimum(np.maximum(own, self._lowest), self._highest)
        return own, (self._mass_below(own + 1) - self._mass_below(own)) / (1 - beyond)

    def _mass_below(self, count: Floats) -> Floats:
        edge = count + self._padding
        with np.errstate(divide="ignore", over="ignore"):  # an edge of 0 is infinitely far
            distance = np.log(self._odds * (self._span - edge) / edge)
            return 1 / (1 + self._hazard_ratio * np.expm1(self._last_hazard * distance))

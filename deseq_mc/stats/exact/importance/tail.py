"""Draw an own count from a bar's lower tail, nearly in proportion to its weight."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.bar import WEIGHT_SHIFT, Bar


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

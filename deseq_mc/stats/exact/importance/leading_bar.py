"""Draw any bar but the last, so that the split is likely to end up just extreme enough.

The deviance of a split is nearly the sum of its bars' deviances, whose signed roots are nearly independent
standard normals. Given that their squares reach a budget, they lie near a sphere: with many bars to go
each is a widened normal, and with few it is nearly flat across the sphere. A uniform blurred by a logistic
has both shapes, and a distribution function in closed form, so the chance of each count is known exactly.
The constants were fitted for least variance, and affect nothing else.
"""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.bar import Bar, LogOdds

_MATCHED_AT = 1.7  # standard deviations out, where the draw's scale is matched to the deviance


def draw_leading_bar(bar: Bar, budget: Floats, bars_left: int, uniform: Floats) -> tuple[Floats, Floats]:
    """The own count and its chance. This bar and the later ones have to gather a deviance of `budget`."""
    shape = _fitted_shape(LogOdds(bar, bar.centre()), np.maximum(budget, 0), bars_left)
    own = np.minimum(np.floor(bar.count_at(shape.quantile(uniform)) + 0.5), bar.total)
    edges = np.stack([own, own + 1])
    with np.errstate(divide="ignore"):  # the first and the last cell reach to infinity
        return own, shape.mass_between(np.log(edges / (bar.total + 1 - edges)))


def _fitted_shape(odds: LogOdds, budget: Floats, bars: int) -> "_FlatTop":
    # Nearly the mean of a χ² variable that exceeds the budget, per degree of freedom.
    share = (budget + (2 + bars) + np.sqrt((budget + (2 - bars)) ** 2 + 0.9 * budget)) / (2 * bars)
    # The edges stay soft where the log odds are far from normal, since their place is then less sure.
    flatness = np.minimum((2.8 + 2.5 / (bars - 1) ** 1.5 * budget) / (1 + budget * odds.variance / 4), 17)
    deviation = np.sqrt((flatness**2 + np.pi**2) / 3)
    if bars == 2:  # a circle seen edge on is densest at its rim, which is inside a uniform's of equal spread
        deviation *= 1 + 0.11 * budget / (budget + 1)
    return _FlatTop(odds.centre, odds.reach(_MATCHED_AT**2 * share) / (_MATCHED_AT * deviation), flatness)


class _FlatTop:
    """A uniform on ±`flatness` plus a logistic, scaled apart below and above its centre."""

    def __init__(self, centre: Floats, scales: Floats, flatness: Floats) -> None:
        self._centre, self._flatness, self._rim = centre, flatness, np.exp(flatness)
        self._below, self._step, self._width = scales[0], scales[1] - scales[0], scales[0] + scales[1]

    def _scale(self, offset: Floats) -> Floats:
        return self._below + self._step * (offset > 0)  # several times faster than `where`

    def quantile(self, uniform: Floats) -> Floats:
        offset = uniform * self._width - self._below
        scale = self._scale(offset)
        level = np.exp(offset / scale * self._flatness)
        return self._centre + scale * np.log((level * self._rim - 1) / (self._rim - level))

    def mass_between(self, edges: Floats) -> Floats:
        offsets = edges - self._centre
        scales = self._scale(offsets)
        growth = np.exp(np.clip(offsets / scales, -60, 60))
        low, high = scales * np.log((1 + growth * self._rim) / (self._rim + growth))
        # Far out, a cell of a huge total can be narrower than the rounding error.
        return (np.abs(high - low) / self._width + 1e-16) / self._flatness

"""What makes one split more extreme than another: a higher score, summed over the conditions."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.exact.bar import WEIGHT_SHIFT, Bar
from deseq_mc.stats.exact.null import Null, add_up


class Stretches(NamedTuple):
    """Ranges of a bar's own count (stretches x draws) along which the score is monotone. Some are empty."""

    low: Floats
    high: Floats
    rising: Flags


class Ordering(ABC):
    shift = 0.0  # the score follows the deviance of counts higher by this much, and sizes lower by twice it

    @abstractmethod
    def scores(self, null: Null, counts: Floats, deviances: Floats) -> Floats:
        """Each condition's part of the score."""

    def scores_of(self, null: Null, counts: Floats) -> Floats:
        return self.scores(null, counts, null.deviance(counts))

    def tabulated_scores(self, null: Null, counts: Floats, log_weights: Floats) -> Floats:
        """`scores_of` small counts whose weights are at hand, plus any constant of the condition."""
        return self.scores_of(null, counts)

    @abstractmethod
    def stretches(self, bar: Bar, centre: Floats) -> Stretches:
        """Together they hold each own count once."""

    def rise(self, bar: Bar, own: Floats) -> Floats:
        """About how much the score rises when the own count falls by one."""
        return bar.rise(own, self.shift)

    def guide(self, null: Null, observed: Floats) -> Null | None:
        """A law to draw the leading bars from, if the null would be a poor one."""
        return None

    def budget(self, null: Null, observed: Floats) -> Floats:
        """The deviance near which the extreme splits have most of their weight."""
        return add_up(null.deviance(observed))


class Deviance(Ordering):
    def scores(self, null: Null, counts: Floats, deviances: Floats) -> Floats:
        return deviances

    def tabulated_scores(self, null: Null, counts: Floats, log_weights: Floats) -> Floats:
        slope = np.log1p(null.means / null.sizes) - np.log(null.means)
        return 2 * (
            xlogy(counts, counts) + slope * counts - (counts + null.sizes) * np.log1p(counts / null.sizes)
        )

    def stretches(self, bar: Bar, centre: Floats) -> Stretches:
        cut = _cut(centre, bar)
        low, high = np.stack([np.zeros_like(cut), cut + 1]), np.stack([cut, bar.total])
        return Stretches(low, high, np.array([[False], [True]]))


class Probability(Ordering):
    """Less weight is more extreme. Where sizes are below 1, that favours even splits."""

    shift = WEIGHT_SHIFT

    def scores(self, null: Null, counts: Floats, deviances: Floats) -> Floats:
        return -2 * null.log_weight(counts, deviances)

    def tabulated_scores(self, null: Null, counts: Floats, log_weights: Floats) -> Floats:
        return -2 * log_weights

    def stretches(self, bar: Bar, centre: Floats) -> Stretches:
        cuts = _cut(bar.turning_points(), bar)
        low, high = np.stack([np.zeros_like(bar.total), *(cuts + 1)]), np.stack([*cuts, bar.total])
        middle = np.maximum(np.ceil((low + high) / 2), 1)
        return Stretches(low, high, self.rise(bar, middle) < 0)

    def guide(self, null: Null, observed: Floats) -> Null | None:
        """With every size below 1, the extreme splits fill a ball round the lightest. Narrow down to it."""
        odds, evenness = null.sizes / null.means, np.maximum(1 - null.sizes, 1e-9)
        # The lightest split has (1 − r)/a + odds alike in all conditions, which `centred` solves.
        pulls = Null(evenness / (odds.max(axis=0) - odds + 1e-12), evenness)
        lightest = pulls.centred(add_up(observed)).means
        depth = add_up(self.scores_of(null, lightest) - self.scores_of(null, observed))
        sizes = evenness * (len(observed) + 1) / np.maximum(depth, 1e-7)
        narrow = ((null.sizes < 1) & (null.sizes < sizes)).all(axis=0) & (depth > -1e-3)
        if not narrow.any():
            return None
        return Null(np.where(narrow, lightest, null.means), np.where(narrow, sizes, null.sizes))

    def budget(self, null: Null, observed: Floats) -> Floats:
        """As sizes fall to 1 the weight flattens out, and the score follows the deviance less and less."""
        above_the_means = add_up(self.scores_of(null, observed) - self.scores_of(null, null.means))
        return np.minimum(super().budget(null, observed), 2 * np.maximum(above_the_means, 0))


class LowerTail(Ordering):
    """Of two conditions, a lower count in the first is more extreme."""

    def scores(self, null: Null, counts: Floats, deviances: Floats) -> Floats:
        return np.stack([-counts[0], np.zeros_like(counts[1])])

    def stretches(self, bar: Bar, centre: Floats) -> Stretches:
        return Stretches(np.zeros_like(bar.total)[None], bar.total[None], np.array([[False]]))

    def rise(self, bar: Bar, own: Floats) -> Floats:
        return np.ones_like(own)


def _cut(turning_point: Floats, bar: Bar) -> Floats:
    """The last count of a stretch. Equal sizes turn on a whole number, which rounding must not move."""
    return np.clip(np.floor(turning_point + 1e-12 * (bar.total + 1000)), -1, bar.total)


ORDERINGS: dict[str, Ordering] = {
    "deviance": Deviance(),
    "probability": Probability(),
    "double-tail": LowerTail(),
}

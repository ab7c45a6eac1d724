"""A guess at the extreme weight that a partial split can still gather. No error in it can bias a sum."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.importance.walk import Partial, Walk
from deseq_mc.stats.exact.null import ROUGH, add_onward, add_up

# In logs, for each bar placed. A split that seems unable to become extreme keeps some chance.
_HOPELESS = -4.0


class Prospects:
    def __init__(self, walk: Walk, total: Floats) -> None:
        self._walk, ordering, null = walk, walk.ordering, walk.null
        self._log_constants = null.log_onward_constant()
        self._empty_scores = ordering.scores_of(null, np.zeros_like(null.means))
        self._other_scores = add_onward(self._empty_scores)
        self._gains = ordering.scores_of(null, total) - self._empty_scores
        self._evenness = ordering.evenness(null) * walk.guide.means / walk.guide.sizes

    def log_value(self, first: int, splits: Partial) -> Floats:
        """The weight of the stars left for condition `first` and later ones, times a χ² tail."""
        rest = self._walk.onward[first].take(splits.column)
        weight = rest.log_weight(splits.stars, splits.deviance - splits.budget, ROUGH)
        tail = -np.maximum(splits.budget, self._walk.bars_from(first)) / 2
        best = np.maximum(self._corner_score(first, splits), self._even_score(first, splits))
        shortfall = np.where(best < splits.threshold, best - splits.threshold + _HOPELESS * first, 0)
        return weight + self._log_constants[first, splits.column] + tail + shortfall

    def _corner_score(self, first: int, splits: Partial) -> Floats:
        """With all the stars left in the condition that gains most from them."""
        winner = first + self._gains[first:].argmax(axis=0)[splits.column], splits.column
        others = self._other_scores[first, splits.column] - self._empty_scores[winner]
        return others + self._walk.ordering.scores_of(self._walk.null[winner], splits.stars)

    def _even_score(self, first: int, splits: Partial) -> Floats:
        """With the stars left spread out, for an ordering and sizes that make even splits extreme."""
        evenness = self._evenness[first:]
        if not evenness.any():
            return np.full_like(splits.stars, -np.inf)
        strength = add_up(evenness)[splits.column]
        counts = evenness.take(splits.column, axis=1) * (splits.stars / (strength + 1e-100))
        scores = self._walk.ordering.scores_of(self._walk.null[first:].take(splits.column), counts)
        return np.where(strength > 0, add_up(scores), -np.inf)

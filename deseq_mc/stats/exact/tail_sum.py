"""What every sampler is asked: how much of the null's weight lies on splits that reach a threshold?"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.stats.exact.null import Null, add_up
from deseq_mc.stats.exact.orderings import Deviance, Ordering

# Scores this close are ties, as in R's exact tests; the relative part covers the rounding of large scores.
_TIE, _RELATIVE_TIE = 1e-7, 1e-13
_CORNERED = 0.7


class Estimate(NamedTuple):
    log_value: Floats
    error: Floats  # relative standard error


@dataclass(frozen=True)
class TailSum:
    """A batch of genes, which run along the last axis of every array."""

    ordering: Ordering
    null: Null  # centred on the total
    guide: Null | None  # the law that leading bars are drawn from, where that is not the null
    observed: Floats
    total: Floats
    threshold: Floats
    budget: Floats  # the deviance that sampled splits should aim for

    @classmethod
    def about(cls, observed: Floats, null: Null, ordering: Ordering) -> "TailSum":
        total = add_up(observed)
        null = null.centred(total)
        score = add_up(ordering.scores_of(null, observed))
        threshold = score - _TIE - _RELATIVE_TIE * np.abs(score)
        guide, budget = ordering.guide(null, observed), ordering.budget(null, observed)
        return cls(ordering, null, guide, observed, total, threshold, budget)

    @property
    def conditions(self) -> int:
        return len(self.observed)

    @property
    def genes(self) -> int:
        return self.total.size

    def __getitem__(self, genes: slice | Integers) -> "TailSum":
        rows = self.observed[:, genes], self.total[genes], self.threshold[genes], self.budget[genes]
        return TailSum(self.ordering, self.null[:, genes], self.guide and self.guide[:, genes], *rows)

    def about_every_split(self) -> "TailSum":
        nothing = np.zeros(self.genes)
        return replace(self, ordering=Deviance(), guide=None, threshold=nothing - 1, budget=nothing)

    def is_cornered(self) -> Flags:
        """Whether the deviance is near the most that the total allows: with every star in one condition."""
        empty, full = self.null.deviance(np.zeros_like(self.observed)), self.null.deviance(self.total)
        return self.budget > _CORNERED * (add_up(empty) + (full - empty).max(axis=0))

    def log_observed_weight(self) -> Floats:
        return add_up(self.null.log_weight(self.observed, self.null.deviance(self.observed)))

    def terms(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each count's log weight and score, for counts shaped conditions x genes x anything."""
        null = self.null[..., None]
        deviances = null.deviance(counts)
        return null.log_weight(counts, deviances), self.ordering.scores(null, counts, deviances)


def log_sum(log_weights: Floats) -> Floats:
    """The log of the sum over the last axis. SciPy's `logsumexp` is several times slower."""
    top = np.maximum(log_weights.max(axis=-1), -1e300)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(log_weights - top[..., None], order="C").sum(axis=-1))

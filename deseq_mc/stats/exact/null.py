"""The null model: independent negative binomial condition totals, given their sum.

A count's log probability is minus half its deviance plus a slowly varying Stirling term. Written so,
it keeps its digits at counts and sizes of 1e10, and large counts need no `gammaln`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from deseq_mc.arrays import Flags, Floats, Integers

# From these arguments on, the short form of Stirling's series is good to 1e-9 and to 1e-4.
PRECISE, ROUGH = 100.0, 1.0
_CENTRING_STEPS = 12


def classic_null(
    counts: Floats, size_factors: Floats, groups: Integers, dispersion: Floats
) -> tuple[Floats, Floats, Floats]:
    """Totals, means and sizes (conditions x genes) of Evans et al., equations 4 to 6.

    `counts` is samples x genes, and `groups` gives each sample's condition, counted from 0. The size factors
    are one for each sample, or samples x genes.
    """
    factors = size_factors.reshape(len(counts), -1)
    members = [groups == group for group in range(groups.max() + 1)]
    depth, squared_depth = (
        np.stack([add_up(each[rows]) for rows in members]) for each in (factors, factors**2)
    )
    totals = np.stack([counts[rows].sum(axis=0, dtype=np.float64) for rows in members])
    # The paper prints equation 5 as a sum; it has to be the mean.
    expression = add_up(counts / factors) / len(counts)
    sizes = depth**2 / squared_depth / np.broadcast_to(dispersion, expression.shape)
    return totals, depth * expression, sizes


def add_up(rows: Iterable[Floats]) -> Floats:
    """The sum over the first axis. `sum` would round a lone gene differently from a gene in a batch."""
    return reduce(np.add, rows)


def add_onward(rows: Floats) -> Floats:
    """In each row, the sum of that row and all later ones."""
    return np.stack(list(accumulate(rows[::-1]))[::-1])


@dataclass(frozen=True)
class Null:
    """Negative binomial parameters, with the conditions on the first axis. Indexing applies to both."""

    means: Floats
    sizes: Floats

    def __getitem__(self, index: Any) -> "Null":
        return Null(self.means[index], self.sizes[index])

    @property
    def variances(self) -> Floats:
        return self.means + self.means**2 / self.sizes

    def take(self, columns: Integers) -> "Null":
        return Null(self.means.take(columns, axis=-1), self.sizes.take(columns, axis=-1))

    def deviance(self, counts: Floats) -> Floats:
        """2·[a·ln(a/μ) − (a+r)·ln((a+r)/(μ+r))] of each count, in a form whose terms do not cancel."""
        excess = counts - self.means
        # The nudge keeps the logarithm finite at a count of 0, whose term is 0·ln 0.
        own = np.log1p(self.sizes * excess / (self.means * (counts + self.sizes)) * (1 - 2e-16))
        shared = np.log1p(np.abs(excess) / (np.minimum(counts, self.means) + self.sizes))
        return 2 * (counts * own - self.sizes * np.copysign(shared, excess))

    def log_weight(self, counts: Floats, deviances: Floats, series_from: float = PRECISE) -> Floats:
        """Each count's log probability, plus a constant of its condition."""
        trials = counts + self.sizes
        squared_peak = _stirling(trials, series_from) / (_stirling(counts, series_from) * trials**2)
        return 0.5 * (np.log(squared_peak) - deviances)

    def _log_constant(self) -> Floats:
        zero = np.zeros_like(self.sizes)
        return self.log_weight(zero, zero)

    def onward(self) -> "Null":
        """In row c, the sum of condition c and all later ones: exact if `is_dirichlet`, else by moments."""
        means = add_onward(self.means)
        return Null(means, means**2 / add_onward(self.means**2 / self.sizes))

    def log_dirichlet_weight(self, total: Floats) -> Floats:
        """The weight of all splits of the total, if the null is centred on it and `is_dirichlet`."""
        merged = Null(add_up(self.means), add_up(self.sizes))
        constant = add_up(self._log_constant()) - merged._log_constant()
        return merged.log_weight(total, np.zeros_like(total)) + constant

    def is_dirichlet(self) -> Flags:
        """Whether means are proportional to sizes, which makes the splits Dirichlet-multinomial."""
        ratio = self.means / self.sizes
        return ratio.max(axis=0) <= ratio.min(axis=0) * (1 + 1e-12)

    def centred(self, total: Floats) -> "Null":
        """The same law of splits, and the same orderings, with means that add up to the total.

        Scaling every μ/(μ+r) by one factor scales the weight of every split alike.
        """
        means = self.sizes * (total / add_up(self.sizes))
        general = np.flatnonzero(~self.is_dirichlet())
        means[:, general] = self.take(general)._centred_means(total[general])
        return Null(means, self.sizes)

    def _centred_means(self, total: Floats) -> Floats:
        odds = self.sizes / self.means
        least = odds.min(axis=0)
        gap = (odds - least) / (1 + least)
        level = (self.sizes * (gap == 0)).max(axis=0) / total
        for _ in range(_CENTRING_STEPS):  # Newton's method on 1/Σμ, which is concave in `level`
            means = self.sizes / (level + gap * (1 + level))
            found = add_up(means)
            level = level + (found / total - 1) * found / add_up(means**2 * (1 + gap) / self.sizes)
        return self.sizes / (level + gap * (1 + level))


def _stirling(x: Floats, series_from: float) -> Floats:
    """(x!·eˣ/xˣ)²/2π, which is near x + 1/6."""
    value = x + 1 / 6 + 1 / (72 * x + 34)
    where = np.flatnonzero(x < series_from)
    small = x.take(where)
    value.put(where, np.exp(2 * (gammaln(small + 1) + small - xlogy(small, small))) / (2 * np.pi))
    return value

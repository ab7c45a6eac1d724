"""Adjusted p-values. NaN marks a test that was not made: it stays NaN and does not count.

In stage-wise testing (Heller et al. 2009; Van den Berge et al. 2017) at level α, Benjamini-Hochberg passes
R of G screened genes, and Holm's method at α·R/G then confirms hypotheses within each of them. The expected
share of passed genes with any false claim is at most α. A gene that passed by mistake is an error already. So
the second stage need only protect the genes that do change, and in those fewer of the hypotheses can be true
(Shaffer 1986).
"""

import math
from collections.abc import Callable

import numpy as np

from deseq_mc.arrays import Floats, Integers

NULL_PVALUES_ABOVE = 0.5

# Takes the smallest p-values of a family in rising order, and the size of the whole family.
Procedure = Callable[[Floats, int], Floats]

QUIET_SHARE, QUIET_PVALUE = 0.2, 0.1
CONTRADICTING_RATIO, MOST_CONTRADICTIONS = 5, 0.02
MOST_EXCESS = 0.1  # a t distribution with 2 degrees of freedom stays under this


def adjusted(pvalues: Floats, procedure: Procedure) -> Floats:
    """Adjust one family of p-values, which may come in any order."""
    tested = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    result = np.full(len(pvalues), np.nan)
    result[tested] = np.minimum(procedure(pvalues[tested], len(tested)), 1)
    return result


def benjamini_hochberg(rising: Floats, tests: int) -> Floats:
    """Adjust for the false discovery rate (Benjamini and Hochberg 1995)."""
    return np.minimum.accumulate((tests / np.arange(1, len(rising) + 1) * rising)[::-1])[::-1]


def benjamini_yekutieli(rising: Floats, tests: int) -> Floats:
    """Adjust for the false discovery rate under any dependence (Benjamini and Yekutieli 2001)."""
    return benjamini_hochberg(rising, tests) * np.sum(1 / np.arange(1, tests + 1))


def holm(rising: Floats, tests: int) -> Floats:
    """Adjust for the chance of any false hit, step by step (Holm 1979)."""
    return np.maximum.accumulate((tests - np.arange(len(rising))) * rising)


def bonferroni(rising: Floats, tests: int) -> Floats:
    """Adjust for the chance of any false hit, by multiplying by the number of tests."""
    return tests * rising


def storey(rising: Floats, tests: int) -> Floats:
    """Return q-values, with the share of true nulls of Storey, Taylor and Siegmund 2004.

    It needs the whole family.
    """
    nulls = (np.count_nonzero(rising > NULL_PVALUES_ABOVE) + 1) / (1 - NULL_PVALUES_ABOVE)
    return benjamini_hochberg(rising, tests) * nulls / max(nulls, tests)


PROCEDURES = {
    "bh": benjamini_hochberg,
    "by": benjamini_yekutieli,
    "holm": holm,
    "bonferroni": bonferroni,
    "qvalue": storey,
}


def looks_nested(screen: Floats, pvalues: Floats) -> bool:
    """Tell whether the screen sees nothing in the genes where the pairs see least.

    It does see something if it also tests an interaction, or if the pairs are one-sided.
    """
    smallest = pvalues.min(axis=0)
    tested = ~np.isnan(smallest) & (screen < 1)
    if not tested.any():
        return False
    quiet = tested & (smallest >= max(np.quantile(smallest[tested], 1 - QUIET_SHARE), QUIET_PVALUE))
    contradictions = np.count_nonzero(quiet & (screen * CONTRADICTING_RATIO < smallest))
    return bool(contradictions < MOST_CONTRADICTIONS * np.count_nonzero(quiet))


def looks_thresholded(pvalues: Floats, scores: Floats) -> bool:
    """Tell whether small estimates have other p-values than a test of no change would give them.

    `scores` are the estimates in standard errors.
    """
    small = (np.abs(scores) > 0.5) & (np.abs(scores) < 1) & ~np.isnan(pvalues)
    if not small.any():
        return False
    expected = math.erfc(np.median(np.abs(scores[small])) / math.sqrt(2))
    return bool(abs(np.median(pvalues[small]) - expected) > MOST_EXCESS)


def most_equal_pairs(pairs: list[tuple[str, str]], levels: set[str]) -> Integers:
    """Count the pairs that can be equal when the levels are not, once 0, 1, … are known to differ."""
    distinct = {frozenset(pair) for pair in pairs}
    holm = np.arange(len(pairs), 0, -1)
    if not _connects(distinct, levels):
        return holm
    if len(pairs) == len(distinct) == len(levels) * (len(levels) - 1) // 2:
        possible = _possible_equalities(len(levels))[:-1]
        return np.maximum(possible[np.searchsorted(possible, holm, side="right") - 1], 1)
    return np.minimum(holm, max(len(pairs) - 1, 1))


def _connects(pairs: set[frozenset[str]], levels: set[str]) -> bool:
    """Whether they are pairs of these levels that cannot all be equal unless all the levels are."""
    if set().union(*pairs) != levels:
        return False
    reached = {min(levels)}
    while further := {level for pair in pairs if pair & reached for level in pair} - reached:
        reached |= further
    return reached == levels


def _possible_equalities(levels: int) -> Integers:
    """The numbers of equal pairs, rising, that the ways to split the levels into equal groups give."""
    possible = [np.zeros(1, dtype=np.int64)]
    for total in range(1, levels + 1):
        splits = [size * (size - 1) // 2 + possible[total - size] for size in range(1, total + 1)]
        possible.append(np.flatnonzero(np.bincount(np.concatenate(splits))))
    return possible[-1]


def confirmed(screen_padj: Floats, pvalues: Floats, most_true: Integers) -> Floats:
    """Return the smallest α at which the procedure confirms each test, hypotheses × genes.

    `most_true` bounds the true hypotheses of a changed gene once 0, 1, … have been rejected. R grows with α,
    so rescaling by the R of one α would give values that are right at that α alone.
    """
    levels = np.sort(screen_padj[~np.isnan(screen_padj)])
    if not len(levels):
        return np.full(pvalues.shape, np.nan)
    shares = np.arange(1, len(levels) + 1) / len(levels)  # R/G once α has reached each of the levels
    within_gene = _step_down(pvalues, most_true)
    # α·R/G reaches a value either as it jumps at a level, or on the way up to that jump.
    jump = np.searchsorted(levels * shares, within_gene)
    at_jump = np.append(levels, np.inf)[jump]
    before_jump = np.where(jump > 0, within_gene / shares[jump - 1], np.inf)
    return np.clip(np.minimum(at_jump, before_jump), screen_padj, 1)


def _step_down(pvalues: Floats, most_true: Integers) -> Floats:
    order = np.argsort(pvalues, axis=0)
    remaining = np.count_nonzero(~np.isnan(pvalues), axis=0) - np.arange(len(pvalues))[:, None]
    remaining = np.minimum(remaining, most_true[:, None])
    rising = np.maximum.accumulate(np.take_along_axis(pvalues, order, axis=0) * remaining, axis=0)
    result = np.empty_like(pvalues)
    np.put_along_axis(result, order, rising, axis=0)
    return result

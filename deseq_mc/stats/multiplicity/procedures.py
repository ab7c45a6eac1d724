"""Adjusted p-values. NaN marks a test that was not made: it stays NaN and does not count."""

from collections.abc import Callable

import numpy as np

from deseq_mc.arrays import Floats

NULL_PVALUES_ABOVE = 0.5

# Takes the smallest p-values of a family in rising order, and the size of the whole family.
Procedure = Callable[[Floats, int], Floats]


def adjusted(pvalues: Floats, procedure: Procedure) -> Floats:
    tested = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    result = np.full(len(pvalues), np.nan)
    result[tested] = np.minimum(procedure(pvalues[tested], len(tested)), 1)
    return result


def benjamini_hochberg(rising: Floats, tests: int) -> Floats:
    return np.minimum.accumulate((tests / np.arange(1, len(rising) + 1) * rising)[::-1])[::-1]


def benjamini_yekutieli(rising: Floats, tests: int) -> Floats:
    return benjamini_hochberg(rising, tests) * np.sum(1 / np.arange(1, tests + 1))


def holm(rising: Floats, tests: int) -> Floats:
    return np.maximum.accumulate((tests - np.arange(len(rising))) * rising)


def bonferroni(rising: Floats, tests: int) -> Floats:
    return tests * rising


def storey(rising: Floats, tests: int) -> Floats:
    """Q-values, with the share of true nulls of Storey, Taylor and Siegmund 2004. Needs the whole family."""
    nulls = (np.count_nonzero(rising > NULL_PVALUES_ABOVE) + 1) / (1 - NULL_PVALUES_ABOVE)
    return benjamini_hochberg(rising, tests) * nulls / max(nulls, tests)


PROCEDURES = {
    "bh": benjamini_hochberg,
    "by": benjamini_yekutieli,
    "holm": holm,
    "bonferroni": bonferroni,
    "qvalue": storey,
}

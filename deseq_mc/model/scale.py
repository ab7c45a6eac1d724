"""Refuse values that are not raw counts: TPM, CPM, logarithms, or counts that are already scaled."""

import logging
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing

log = logging.getLogger(__name__)

TOLERANCE = 0.001
LARGEST_LOG = 30
SMALLEST_UNIT = 0.001  # of a size factor of 1000
ABUNDANCE = re.compile(r"(?<![a-z])(?:TPM|CPM|[FR]PKM)(?![a-z])", re.I)
FEWEST_GENES = 10  # Fewer can agree by chance or by a tidy hand.
# Counts vary between samples at least as much as their mean, which this many of them show beyond doubt.
LEAST_VARIANCE, FEWEST_COMPARED = 0.5, 100


def rounded(values: NDArray[np.float64], source_name: str) -> NDArray[np.float64]:
    """Round estimated counts to whole numbers, in place."""
    if fractional := _fractional(values):
        log.info(
            f"Rounded {fractional:,} fractional counts in {source_name}, taking them for estimated counts."
        )
        np.rint(values, out=values)
    return values


def _fractional(values: NDArray[np.float64]) -> int:
    return sum(int(np.count_nonzero(sample != np.rint(sample))) for sample in values)


def refuse_scaled(values: NDArray[np.float64], samples: Sequence[str], source_name: str) -> None:
    """Refuse values, samples × genes, that were scaled and so are no raw counts."""
    fractional = bool(_fractional(values))
    evidence = _evidence(values, fractional)
    if not evidence and fractional and (named := list(filter(ABUNDANCE.search, samples))):
        evidence = f"they are fractional, and the names {listing(named, most=3)} speak of abundances"
    if evidence:
        raise DataError(
            f"The values in {source_name} are not raw counts: {evidence}. The tests need the counts as the "
            "counter or `deseq-mc import` gave them. If these are such counts, add --assume-counts."
        )


def sums_to_a_million(values: NDArray[np.float64]) -> bool:
    """Tell whether every sample's values add to a million, as TPM and CPM do."""
    sums = values.sum(axis=1)
    return bool(sums.any() and (np.abs(sums[sums > 0] / 1e6 - 1) <= TOLERANCE).all())


def _evidence(values: NDArray[np.float64], fractional: bool) -> str | None:
    sums = values.sum(axis=1)
    filled = np.flatnonzero(sums)
    if sums_to_a_million(values):
        return "every column sums to a million, as TPM and CPM do"
    if not fractional:
        if not _are_rounded_logs(values):
            return None
        return f"none is above {LARGEST_LOG} and they vary far less than counts can, so they look logged"
    if values.max() <= LARGEST_LOG:
        return f"they are fractional and none is above {LARGEST_LOG}, so they look logged"
    if len(filled) > 1 and _all_equal(sums[filled]):
        return (
            f"they are fractional and every column sums to {sums[filled[0]]:,.0f}, so they are already scaled"
        )
    if len(filled) > 1 and _have_equal_size_factors(values, filled):
        return "they are fractional and their size factors are all 1, so they are already normalised"
    if _are_scaled_whole([values[sample] for sample in filled[:20]]):
        return (
            "each column is whole numbers times one factor, so they are already normalised, as in a "
            "deseq-mc count table that has lost its `#` lines"
        )
    return None


def _are_rounded_logs(values: NDArray[np.float64]) -> bool:
    if len(values) < 2 or values.max(initial=0) > LARGEST_LOG:
        return False
    means = values.mean(axis=0)
    is_enough = np.count_nonzero(means >= 1) * (len(values) - 1) >= FEWEST_COMPARED
    return bool(is_enough and 0 < values.var(axis=0, ddof=1).sum() < LEAST_VARIANCE * means.sum())


def _all_equal(values: NDArray[np.float64]) -> bool:
    return bool((np.abs(values / values.mean() - 1) <= TOLERANCE).all())


def _have_equal_size_factors(values: NDArray[np.float64], samples: NDArray[np.intp]) -> bool:
    everywhere = np.flatnonzero((values > 0)[samples].all(axis=0))
    if len(everywhere) < FEWEST_GENES:
        return False
    centre = sum(np.log(values[sample, everywhere]) for sample in samples) / len(samples)
    return _all_equal(np.exp([np.median(np.log(values[sample, everywhere]) - centre) for sample in samples]))


def _are_scaled_whole(samples: list[NDArray[np.float64]]) -> bool:
    """Whether the fractional columns are multiples of units, not all of them round numbers."""
    smallest = [np.unique(values[values > 0])[:200] for values in samples]
    units = [_common_unit(values) for values in smallest if (values != np.rint(values)).any()]
    # Estimates printed to a few decimals, and halves or thirds of shared reads, have a round unit.
    return all(units) and any(
        unit and not _is_whole(unit * 1e6) and not _is_whole(unit * 2520) for unit in units
    )


def _common_unit(distinct: NDArray[np.float64]) -> float | None:
    """The largest fraction of the smallest gap that divides every value."""
    gap = np.diff(distinct, prepend=0).min()
    if gap < SMALLEST_UNIT:
        return None
    # The unit is known better from the largest value than from a difference.
    units = distinct[-1] / np.rint(distinct[-1] / gap * np.arange(1, 2001))
    multiples = distinct / units[:, None]
    fits = (np.abs(multiples - np.rint(multiples)) < 1e-6).all(axis=1) & (units >= SMALLEST_UNIT)
    return float(units[fits.argmax()]) if fits.any() else None


def _is_whole(value: float) -> bool:
    return abs(value - round(value)) < 1e-5

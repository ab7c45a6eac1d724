"""How much of one cell type's counts is ambient RNA: what the other cells of its capture have spilled.

The spilled RNA mirrors all reads of the capture. So a gene that the type does not express has reads in a
fixed proportion to those of the other types, and no gene lies below that floor.
"""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.samples.composition import SURE

FLOOR_GENES = 20
LARGEST_RATE = 0.3  # Above this, the lowest genes are not another type's own.
FLOOR_SPREAD = 0.3  # in log, beyond counting noise


class Floor(NamedTuple):
    """The genes that a type has least of, beside the other cells of its captures."""

    rate: float  # the share of its reads that are ambient
    is_level: bool  # They lie at one ratio, as a floor does and the tail of real differences does not.


def floor_of(observed: Floats, foreign: Floats) -> Floor | None:
    """Find the floor from each gene's reads, and those that it would have if all reads were ambient."""
    (known,) = np.nonzero(foreign)
    if len(known) < FLOOR_GENES:
        return None
    # By an upper limit, so that a gene does not get there by having few reads.
    limits = (np.sqrt(observed[known]) + SURE / 2) ** 2 / foreign[known]
    lowest = known[np.argpartition(limits, FLOOR_GENES - 1)[:FLOOR_GENES]]
    ratios = observed[lowest] / foreign[lowest]
    if not 0 < (rate := float(np.median(ratios))) < LARGEST_RATE:
        return None
    spread = np.var(np.log(ratios + 0.5 / foreign[lowest])) - np.mean(1 / (observed[lowest] + 1))
    return Floor(rate, bool(spread < FLOOR_SPREAD**2))


def following(reads: Floats, depths: Floats, shares: Floats) -> tuple[float, float]:
    """Return how the floor's height follows its source's share of each capture: a slope, and its error.

    `reads` and `shares` are samples × sources. Ambient RNA gives a slope of 1 in logs. Tissues or doses,
    whose libraries were never mixed, give 0.
    """
    present = shares > 0
    weights = present * np.minimum(reads.sum(axis=0) / depths.sum() * depths[:, None], FLOOR_GENES)

    def centred(values: Floats) -> Floats:
        return values - np.sum(weights * values, axis=0) / np.maximum(
            weights.sum(axis=0), np.finfo(float).tiny
        )

    x, y = centred(np.log(np.where(present, shares, 1))), centred(np.log((reads + 0.5) / depths[:, None]))
    squares, df = np.sum(weights * x**2), np.count_nonzero(weights) - reads.shape[1] - 1
    if df < 1 or np.isclose(squares, 0):
        return 0, np.inf
    slope = np.sum(weights * x * y) / squares
    return float(slope), float(np.sqrt(np.sum(weights * (y - slope * x) ** 2) / df / squares))


def explains(observed: Floats, expected: Floats, columns: Floats) -> np.ndarray:
    """Say in which genes the ambient RNA makes at least half of the change along some columns of a design."""
    centred = columns - columns.mean(axis=0)
    change, ambient = (centred @ (np.linalg.pinv(centred) @ values) for values in (observed, expected))
    return 2 * np.sum(change * ambient, axis=0) > np.sum(change**2, axis=0)

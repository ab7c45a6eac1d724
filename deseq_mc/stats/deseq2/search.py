"""Where DESeq2's search for a gene-wise dispersion ends, which is not always at the maximum.

The true maxima would move the trend, and so every final dispersion, by about a quarter. This is a model of
R's answers on the interpolated likelihood: a climb whose steps shrink, so that it stalls on flat ground.
"""

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.deseq2.profile import Profile

# Each step is this many times the slope: 1 at first, then a tenth more each time but halved every fifth.
STEP_SIZES = np.array([1.1 ** max(step - 5, 0) / 2 ** (step // 5) for step in range(100)])
# A step that gains less than this ends the climb.
SMALLEST_RISE = 1e-6
# The end is dropped for the start unless it gains this share of the objective.
SMALLEST_GAIN = 1e-6
# A climb that does not end is settled on a lattice: this many points, then as many around the best.
LATTICE_POINTS = 20
NEAR_FLOOR = np.log(10)


def searched(profile: Profile, start: Floats, lowest: float, highest: float) -> Floats:
    """All in log α."""
    best = profile.peak(highest)
    at_start, slope = profile.value_and_slope(start)
    end, has_ended = _climb(profile, start, slope, best)
    gain = profile.value_and_slope(end)[0] - at_start
    end = np.where(gain < SMALLEST_GAIN * np.abs(at_start), start, end)
    return np.where(has_ended | (end <= lowest + NEAR_FLOOR), end, _on_lattice(best, lowest, highest))


def _climb(profile: Profile, start: Floats, slope: Floats, best: Floats) -> tuple[Floats, Flags]:
    """Where each gene gets to, and whether it came to rest there. One that never sets off has not."""
    end, has_ended = start.copy(), np.zeros(len(start), dtype=bool)
    genes = np.flatnonzero(slope**2 > SMALLEST_RISE)
    for size in STEP_SIZES:
        here, goal = end[genes], best[genes]
        here = np.clip(here + size * slope[genes], np.minimum(here, goal), np.maximum(here, goal))
        rise = size * slope[genes] ** 2
        end[genes], slope[genes] = here, profile.value_and_slope(here, genes)[1]
        has_ended[genes] = (rise < SMALLEST_RISE) | (here == goal)
        genes = genes[~has_ended[genes]]
        if len(genes) == 0:
            break
    return end, has_ended


def _on_lattice(best: Floats, lowest: float, highest: float) -> Floats:
    coarse = (highest - lowest) / (LATTICE_POINTS - 1)
    first = lowest + (np.rint((best - lowest) / coarse) - 1) * coarse
    fine = 2 * coarse / (LATTICE_POINTS - 1)
    return np.where((best > lowest) & (best < highest), first + np.rint((best - first) / fine) * fine, best)

"""Whether the genes that do not change sit at a fold change of one.

When many genes change one way, they drag the median ratio along, and all the others seem to change the
other way. Those others still form the peak of the fold changes, and its place is the size factors' error.
Effects are natural logs.
"""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats

FEWEST_GENES, MOST_GENES = 50, 5000
LEAST_READS = 15  # behind a gene's mean in the least sequenced condition
SWITCHED = np.log(20)  # genes that go on or off are not the unchanged ones, however many they are
PRIOR_DF = 4
LEAST_DISPERSION = 0.002
SCORING_STEPS, LARGEST_RESIDUAL = 3, 5
PEAK_STEPS, AXIS_STEPS = 8, 30
NORMAL_QUARTILE = 0.6745
GOLDEN_RATIO = (5**0.5 - 1) / 2
# In widths of the peak, for a peak this many standard errors wide. 15% of the genes changing one way give
# about 0.4. Where nearly all genes change the peak is broad, and has less claim to be the unchanged ones.
HARMLESS_OFFSETS, BREADTHS = (0.125, 0.375), (1.5, 4.5)
BINS_PER_WIDTH = 8
VALLEY_DEPTH, VALLEY_ERRORS = 0.75, 4
RIVAL_HEIGHT, RIVAL_SHARE = 0.4, 0.44


class Peak(NamedTuple):
    """The commonest effect along one contrast."""

    offset: float
    is_off: bool  # farther from zero than is harmless, and than chance explains
    rival: float | None  # the distance to a second peak with as good a claim


NO_PEAK = Peak(0, False, None)


class CompositionFit:
    """A log-linear fit of the well-measured genes, rough but quick: a sample has one weight for all genes."""

    def __init__(self, counts: Floats, factors: Floats, design: Floats) -> None:
        self._factors, self._design, self._weights = factors, design, _weights(factors)
        scales = np.linalg.norm(design, axis=0)
        unit = design / scales
        self._covariance = np.linalg.inv(unit.T * self._weights @ unit) / np.outer(scales, scales)
        self._solver = self._covariance @ design.T * self._weights
        self._df = len(design) - design.shape[1]
        least_mean = LEAST_READS * np.max(np.sum(design @ self._covariance * design, axis=1))
        self._counts = _well_measured(counts, factors, least_mean)

    def peaks(self, contrasts: Floats) -> list[Peak]:
        """One for each row of `contrasts`."""
        if self._counts.shape[1] < FEWEST_GENES:
            return [NO_PEAK] * len(contrasts)
        coefficients, variances = self._fit()
        peaks = []
        for contrast, error in zip(contrasts, self._errors(contrasts), strict=True):
            effects = contrast @ coefficients
            near = np.abs(effects) < SWITCHED
            peaks.append(_peak(effects[near], np.sqrt(variances[near]) * error, len(contrasts)))
        return peaks

    def drift(self, contrasts: Floats, levels: Floats, least_spread: float) -> tuple[Floats, Floats]:
        """The effects and standard errors of one log level a sample, such as that of the spike-ins."""
        coefficients = self._solver @ levels
        squares = self._weights @ (levels - self._design @ coefficients) ** 2
        variance = max(squares / max(self._df, 1), least_spread**2 * self._weights.mean())
        return contrasts @ coefficients, np.sqrt(variance) * self._errors(contrasts)

    def _errors(self, contrasts: Floats) -> Floats:
        return np.sqrt(np.sum(contrasts @ self._covariance * contrasts, axis=1))

    def _fit(self) -> tuple[Floats, Floats]:
        """Scoring leads from means of logs to logs of means, which zeros and noisy groups do not bias."""
        normalized = self._counts / self._factors[:, None]
        coefficients = self._solver @ np.log(normalized + 0.5 / np.median(self._factors))
        for _ in range(SCORING_STEPS):
            residuals = np.minimum(normalized / np.exp(self._design @ coefficients) - 1, LARGEST_RESIDUAL)
            coefficients += self._solver @ residuals
        squares = self._weights @ residuals**2
        poisson = np.mean(self._weights / self._factors) * self._factors.sum() / self._counts.sum(axis=0)
        excess = np.median(squares / max(self._df - 2 / 3, 1) - poisson) if self._df else 0
        trend = poisson + max(excess, LEAST_DISPERSION * self._weights.mean())
        return coefficients, (PRIOR_DF * trend + squares * (self._df > 0)) / (PRIOR_DF + self._df)


def main_axis(counts: Floats, factors: Floats) -> Floats | None:
    """The samples' first principal component, from 0 to 1: a stand-in for conditions that are not known."""
    typical = np.median(factors)
    logs = np.log(_well_measured(counts, factors, LEAST_READS / typical) / factors[:, None] + 0.5 / typical)
    weights = _weights(factors)
    logs -= weights @ logs / weights.sum()
    axis = logs @ logs[np.argmax(weights * np.sum(logs**2, axis=1))]
    if np.ptp(axis) < 1e-9:
        return None
    for _ in range(AXIS_STEPS):
        axis = logs @ (weights * axis / np.ptp(axis) @ logs)
    return (axis - axis.min()) / np.ptp(axis)


def _weights(factors: Floats) -> Floats:
    """A shallow library counts for less, and a deep one for no more: replicates vary at any depth."""
    return np.minimum(factors, np.median(factors))


def _well_measured(counts: Floats, factors: Floats, least_mean: float) -> Floats:
    totals = counts.sum(axis=0)
    measured = totals >= least_mean * factors.sum()
    # A hash of its total picks a gene, whatever the order of the rows.
    picked = totals * GOLDEN_RATIO % 1 * np.count_nonzero(measured) < MOST_GENES
    return counts.compress(measured & picked, axis=1)


def _peak(effects: Floats, errors: Floats, tests: int) -> Peak:
    """Where most genes change a little, the peak is wider than their errors, and so must the kernel be."""
    if len(effects) < FEWEST_GENES:
        return NO_PEAK
    error = float(np.median(errors))
    places, density = _density(effects, error)
    offset = _climb(effects, errors, places[density.argmax()])
    # The side that faces away from the other genes shows the peak's own width.
    outward = (effects - offset) / errors * (1 if offset > np.median(effects) else -1)
    outward = outward[outward > 0]
    breadth = max(np.median(outward) / NORMAL_QUARTILE, 1) if len(outward) else 1
    offset, width = _climb(effects, breadth * errors, offset), breadth * error
    chance = 1.5 * np.sqrt(2 * np.log(50 * tests) / len(effects))  # its standard error is about 1.5 / √genes
    limit = width * (np.interp(breadth, BREADTHS, HARMLESS_OFFSETS) + chance)
    return Peak(offset, bool(abs(offset) > limit), _rival(*_density(effects, width / 2)))


def _climb(effects: Floats, widths: Floats, place: float) -> float:
    """Mean shift, with a Gaussian kernel of its own width for each gene."""
    precisions = widths**-2
    for _ in range(PEAK_STEPS):
        weights = precisions * np.exp(-np.minimum((effects - place) ** 2 * precisions / 2, 50))
        place = weights @ effects / weights.sum()
    return float(place)


def _density(effects: Floats, width: float) -> tuple[Floats, Floats]:
    """On a grid, the number of genes under a Gaussian kernel of height one."""
    step = width / BINS_PER_WIDTH
    bins = np.bincount(np.rint((effects - effects.min()) / step).astype(np.intp)).astype(float)
    reach = 3 * BINS_PER_WIDTH
    kernel = np.exp(-((np.arange(-reach, reach + 1) / BINS_PER_WIDTH) ** 2) / 2)
    return effects.min() + step * np.arange(len(bins)), np.convolve(bins, kernel)[reach:-reach]


def _rival(places: Floats, density: Floats) -> float | None:
    """The distance to a second peak beyond a real valley, if about half the genes lie there."""
    top = int(density.argmax())
    valleys = np.append(np.minimum.accumulate(density[top::-1])[:0:-1], np.minimum.accumulate(density[top:]))
    is_real = density - valleys > VALLEY_ERRORS * np.sqrt((density + valleys) / 2)
    heights = density * (is_real & (valleys < VALLEY_DEPTH * density))
    second = int(heights.argmax())
    if heights[second] < RIVAL_HEIGHT * density[top]:
        return None
    left, right = sorted((top, second))
    valley = left + int(density[left:right].argmin())
    beyond = density[valley:] if second > top else density[:valley]
    return float(places[right] - places[left]) if beyond.sum() > RIVAL_SHARE * density.sum() else None

"""Where the genes that do not change lie, so that they can be put at a fold change of one.

When many genes change one way, they drag the median ratio along, and all the others seem to change the
other way. Those others still form the peak of the fold changes, and its place is the size factors' error.
Along a property of the genes the peak is a ridge. Effects are natural logs. docs/normalization-method.md
has the formulas.
"""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.stats.numerics.blocks import map_blocks, map_columns
from deseq_mc.stats.samples.size_factors import FEWEST_GENES, SWITCHED, settled, well_measured

SURE = 3  # standard errors
HARMLESS = 0.18  # of the peak's width
RIVAL_SHARE = 0.44


class Ridge(NamedTuple):
    """The commonest effect along one contrast, as a function of some columns that describe the genes."""

    coefficients: Floats
    width: float  # the standard deviation of a typical gene around it
    error: float  # the standard error of its level

    def is_off(self, place: float = 0, harmless: float = HARMLESS) -> bool:
        """Say whether its level is surely farther from a place than is harmless."""
        return bool(abs(self.coefficients[0] - place) > harmless * self.width + SURE * self.error)


class Effects(NamedTuple):
    """One contrast in the well-measured genes that are not switched on or off."""

    genes: np.ndarray  # their places among the genes of the fit
    values: Floats
    errors: Floats

    def ridge(self, basis: Floats | None = None) -> Ridge:
        """Climb from the densest effect to the ridge. Without a basis, genes × columns, it is a peak.

        A gene weighs by its precision and by a Gaussian kernel as wide as the ridge itself. Where most genes
        change a little, that is wider than their errors. The basis starts with a column of ones.
        """
        # In units of each gene's error, and with a row for each column, which is quicker.
        rows = (
            np.ones((1, len(self.genes))) if basis is None else basis.T.take(self.genes, axis=1)
        ) / self.errors
        scaled, typical = self.values / self.errors, float(np.median(self.errors))

        def kernel(state: Floats) -> tuple[Floats, Floats]:
            distances = (scaled - state[1:] @ rows) / state[0]
            halves = distances**2 / 2
            return distances, np.exp(halves.min() - halves)

        def climb(state: Floats) -> Floats:
            distances, nearness = kernel(state)
            # A kernel as wide as a normal peak sees half of its variance. Changed genes widen one side.
            sides = (nearness * side for side in (distances <= 0, distances >= 0))
            variance = min(side @ distances**2 / max(side.sum(), 1) for side in sides)
            breadth = max(state[0] * np.sqrt(2 * variance), 1)
            weighted = rows * nearness
            return np.append(breadth, np.linalg.lstsq(weighted @ rows.T, weighted @ scaled)[0])

        ordered = np.sort(self.values)
        start = np.zeros(1 + len(rows))
        start[:2] = 1, ordered[neighbours(ordered, ordered, typical).argmax()]
        state = settled(climb, start)
        distances, nearness = kernel(state)
        pulls, curvature = (
            nearness * distances / self.errors,
            (1 - distances**2) @ (nearness / self.errors**2),
        )
        error = state[0] * np.linalg.norm(pulls) / curvature if curvature > 0 else np.inf
        return Ridge(state[1:], state[0] * typical, error)

    def less(self, basis: Floats, ridge: Ridge) -> "Effects":
        """Return what is left of the effects beside a ridge."""
        return self._replace(values=self.values - basis[self.genes] @ ridge.coefficients)

    def rival(self, width: float) -> float | None:
        """Return the distance between two peaks, if a real valley parts the genes into about equal halves."""
        ordered = np.sort(self.values)
        heights = neighbours(ordered, ordered, width)
        depths = neighbours(ordered, (ordered[:-1] + ordered[1:]) / 2, width)  # between two genes
        first = int(RIVAL_SHARE * len(ordered))
        split = first + int(depths[first - 1 : len(ordered) - first].argmin())
        left, right = int(heights[:split].argmax()), split + int(heights[split:].argmax())
        valley, lower = depths[split - 1], min(heights[left], heights[right])
        if valley > depths[left:right].min() or not surely_more(lower, valley):
            return None
        return float(ordered[right] - ordered[left])


class CompositionFit:
    """A log-linear fit of the well-measured genes, rough but quick: a sample has one weight for all genes."""

    def __init__(self, counts: Floats, factors: Floats, design: Floats, known: Flags | None = None) -> None:
        """Fit the genes that are well measured, and `known` if that is given."""
        self.design, self._factors, self._weights = design, factors, _weights(factors)
        self._solver = least_squares(design, self._weights)
        self._df = len(design) - design.shape[1]
        # The least sequenced condition needs reads of its own.
        leverage = np.max(np.sum(design * self._solver.T, axis=1) / self._weights)
        is_covered = counts.sum(axis=0) >= ENOUGH_READS * leverage * factors.sum()
        self.genes = np.flatnonzero(well_measured(counts) & is_covered & (True if known is None else known))
        normalized = counts.take(self.genes, axis=1)
        normalized /= factors[:, None]
        self.abundances = normalized.mean(axis=0)
        self.coefficients = self._fit_cells(normalized)
        self._means = design @ self.coefficients
        np.exp(self._means, out=self._means)
        self.ratios = np.divide(normalized, self._means, out=normalized)  # of each count to its fitted mean
        self.variances = self._variances()

    def effects(self, contrast: Floats) -> Effects | None:
        """Return a contrast's effects, or None if too few genes have one."""
        values = contrast @ self.coefficients
        genes = np.flatnonzero(np.abs(values) < np.log(SWITCHED))
        if len(genes) < FEWEST_GENES:
            return None
        return Effects(genes, values[genes], np.sqrt(self.variances[genes]) * self._error(contrast))

    def drift(self, contrast: Floats, levels: Floats) -> tuple[float, float]:
        """Return the effect and standard error of one log level a sample, such as that of the spike-ins."""
        coefficients = self._solver @ levels
        variance = self._weights @ (levels - self.design @ coefficients) ** 2 / max(self._df, 1)
        return float(contrast @ coefficients), float(np.sqrt(variance)) * self._error(contrast)

    def is_most_of_a_group(self, samples: Flags) -> bool:
        """Say whether these samples are more than half of some condition."""
        return bool(np.max(self.design @ self._solver @ samples).round(8) > 0.5)

    def dropouts(self) -> Floats:
        """Return each sample's share of the genes that it all but lacks, where the fit expects many reads."""
        lacking = (self.ratios < 1 / SWITCHED) & (self._means > SWITCHED / self._factors[:, None])
        return lacking.sum(axis=1) / max(len(self.genes), 1)

    def _error(self, contrast: Floats) -> float:
        return float(np.linalg.norm(contrast @ self._solver / np.sqrt(self._weights)))

    def _fit_cells(self, normalized: Floats) -> Floats:
        """Fit the means of the samples that share a row of the design, which is the same and quicker."""
        cells, cell_of = np.unique(self.design, axis=0, return_inverse=True)
        weights, means = np.bincount(cell_of.ravel(), self._weights), np.zeros((len(cells), len(self.genes)))
        for cell, weight, sample in zip(cell_of.ravel(), self._weights, normalized, strict=True):
            means[cell] += weight * sample
        means /= weights[:, None]
        return log_linear(means, cells, weights.astype(float))

    def _variances(self) -> Floats:
        """Return each gene's variance of a ratio of weight 1: halfway from its own to the usual one."""
        poisson = np.mean(self._weights / self._factors) / self.abundances
        if not self._df or not len(self.genes):
            return poisson
        own = map_columns(lambda ratios: self._weights @ (ratios - 1) ** 2, self.ratios) / self._df
        return (own + poisson + max(np.median(own - poisson), 0)) / 2


def log_linear(values: Floats, columns: Floats, weights: Floats) -> Floats:
    """Fit `values` ≈ exp(`columns` @ coefficients), so that the ratios of the two have a mean of 1.

    These are logs of means. Zeros and noise would pull means of logs down.
    """
    solver = least_squares(columns, weights)
    if not values.size:
        return solver @ values
    # Without a floor, a group of zeros would have no fit.
    values = np.maximum(values, values.mean(axis=0) / SWITCHED**2)

    reach = np.abs(columns).max(axis=0)

    def score(coefficients: Floats) -> Floats:
        def of_block(block: slice) -> tuple[Floats]:
            return (solver @ (values[:, block] * np.exp(-columns @ coefficients[:, block]) - 1),)

        (step,) = map_blocks(of_block, values.shape[1], len(values))
        return coefficients + step / np.maximum(reach @ np.abs(step), 1)  # No log mean moves by more than 1.

    return settled(score, map_columns(lambda block: solver @ np.log(block), values))


def least_squares(columns: Floats, weights: Floats) -> Floats:
    """Return the matrix that turns values into their weighted regression's coefficients."""
    scales = np.maximum(np.abs(columns).max(axis=0), np.finfo(float).tiny)
    weighted = (columns / scales).T * weights
    return np.linalg.pinv(weighted @ (columns / scales), hermitian=True) @ weighted / scales[:, None]


def main_axis(counts: Floats, factors: Floats) -> Floats | None:
    """Return the samples' first principal component, from 0 to 1: a stand-in for unknown conditions."""
    weights = _weights(factors)
    logs = np.log1p(counts.compress(well_measured(counts), axis=1) * (np.median(factors) / factors)[:, None])
    logs -= weights @ logs / weights.sum()
    start = logs @ logs[np.argmax(weights * np.sum(logs**2, axis=1))]
    if np.allclose(start, start[0]):
        return None

    def turned(axis: Floats) -> Floats:
        axis = logs @ (weights * axis @ logs)
        return axis / np.ptp(axis)

    axis = settled(turned, start / np.ptp(start))
    return axis - axis.min()


def _weights(factors: Floats) -> Floats:
    """A shallow library counts for less, and a deep one for no more: replicates vary at any depth."""
    return np.minimum(factors, np.median(factors))


def surely_more(count: int, other: int) -> bool:
    """Say whether one count of genes exceeds another by more than chance."""
    return bool(count - other > SURE * np.sqrt(count + other))


def neighbours(ordered: Floats, places: Floats, width: float) -> np.ndarray:
    """Count the sorted values within a width of each place."""
    return np.searchsorted(ordered, places + width) - np.searchsorted(ordered, places - width)

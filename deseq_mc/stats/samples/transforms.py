"""Scales on which counts have about the same variance at every mean, and removal of batch effects.

A stabilising transform is ∫ dq/√variance(q), scaled so that it tends to log2 q (Anders and Huber 2010).
"""

from collections.abc import Callable

import numpy as np

from deseq_mc.arrays import Floats

GRID_POINTS = 1000
ANCHOR_QUANTILES = (0.95, 0.999)


def stabilized(normalized: Floats, intercept: float, slope: float) -> Floats:
    """Transform by the closed form for the dispersion `intercept + slope/mean`."""
    values = normalized * (intercept / (1 + slope))
    np.arcsinh(np.sqrt(values, out=values), out=values)
    values *= 2 / np.log(2)
    values += np.log2((1 + slope) / (4 * intercept))
    return values


def stabilized_numerically(
    normalized: Floats, dispersion: Callable[[Floats], Floats], shot_noise: float
) -> Floats:
    """Transform for any trend, so that it meets log2 at two high quantiles of the genes' means.

    The integral is steep at zero, so what a zero count becomes depends on the grid. This grid, with
    the running sum placed mid-step, gives DESeq2's values.
    """
    grid = np.sinh(np.linspace(0, np.arcsinh(normalized.max()), GRID_POINTS)[1:])
    slopes = 1 / np.sqrt(shot_noise * grid + dispersion(grid) * grid**2)
    integral = np.cumsum(np.diff(grid) * (slopes[1:] + slopes[:-1]) / 2)
    nodes = np.arcsinh((grid[1:] + grid[:-1]) / 2)
    end = np.arcsinh(normalized.max())
    at_zero = np.polyfit(nodes[:4], integral[:4], 3)[-1]
    at_end = np.polyfit(nodes[-2:] - end, integral[-2:], 1)[-1]
    nodes, integral = np.hstack([0, nodes, end]), np.hstack([at_zero, integral, at_end])
    anchors = _anchors(normalized.mean(axis=0))
    low, high = np.interp(np.arcsinh(anchors), nodes, integral)
    scaled = np.log2(anchors[0]) + (integral - low) * np.log2(anchors[1] / anchors[0]) / (high - low)
    values = np.arcsinh(normalized)
    for sample in values:
        sample[:] = np.interp(sample, nodes, scaled)
    return values


def _anchors(means: Floats) -> Floats:
    """Two distinct positive means, also in a table that is nearly all zeros or has a single gene."""
    low, high = np.quantile(means, ANCHOR_QUANTILES)
    return np.array([low, high]) if 0 < low < high else means.max() * np.array([0.25, 0.5])


def without_effects(values: Floats, kept: Floats, removed: Floats) -> Floats:
    """Fit both sets of model columns to each gene by least squares, and subtract the second's part."""
    estimator = np.linalg.pinv(np.hstack([kept, removed]))[kept.shape[1] :]
    effects = removed @ (estimator @ values)
    return np.subtract(values, effects, out=effects)

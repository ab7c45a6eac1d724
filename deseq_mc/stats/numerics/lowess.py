"""Robust locally weighted lines (Cleveland 1979) through a few dozen points, with the values of R's."""

import numpy as np

from deseq_mc.arrays import Floats

ROBUST_PASSES = 3
NEGLIGIBLE = 0.001


def lowess(x: Floats, y: Floats, span: float) -> Floats:
    """The smooth at each x, from the nearest `span` of the points. Memory is quadratic in their number."""
    offsets = x - x[:, None]
    neighbours = max(2, int(span * len(x) + 1e-7))
    radii = np.sort(np.abs(offsets), axis=1)[:, neighbours - 1, None]
    nearness = _kernel(np.abs(offsets), radii, power=3)
    smooth = _local_lines(offsets, y, nearness)
    for _ in range(ROBUST_PASSES):
        residuals = np.abs(y - smooth)
        scale = 6 * np.median(residuals, keepdims=True)
        if scale <= 1e-7 * residuals.mean():  # Most points are fitted exactly: only rounding is left.
            break
        smooth = _local_lines(offsets, y, nearness * _kernel(residuals, scale, power=2))
    return smooth


def _kernel(distances: Floats, radius: Floats, power: int) -> Floats:
    """Tricube or bisquare weights, flat at the very centre and at the very rim."""
    scaled = distances / np.maximum(radius, 1e-50)
    weights = np.where(scaled <= 1 - NEGLIGIBLE, (1 - np.minimum(scaled, 1) ** power) ** power, 0)
    return np.where(scaled <= NEGLIGIBLE, 1, weights)


def _local_lines(offsets: Floats, y: Floats, weights: Floats) -> Floats:
    totals = weights.sum(axis=1, keepdims=True)
    weights = weights / np.where(totals > 0, totals, 1)
    centres = np.sum(weights * offsets, axis=1, keepdims=True)
    spreads = np.sum(weights * (offsets - centres) ** 2, axis=1, keepdims=True)
    has_slope = np.sqrt(spreads) > NEGLIGIBLE * offsets.max()
    weights *= 1 - centres * (offsets - centres) / np.where(has_slope, spreads, np.inf)
    return np.where(totals[:, 0] > 0, weights @ y, y)

"""A function of log α for each gene, known at evenly spaced nodes and read between them by polynomials.

The nodes are shared, so one pass over the counts serves both the gene-wise and the shrunken estimate.
"""

from dataclasses import dataclass

import numpy as np

from deseq_mc.arrays import Floats, Integers

SPACING = 0.7
REACH = 4  # A polynomial goes through this many nodes on each side of its centre.
NEWTON_STEPS = 4

_OFFSETS = np.arange(-REACH, REACH + 1)
_TO_COEFFICIENTS = np.linalg.inv(np.vander(_OFFSETS, increasing=True))


def nodes_between(lowest: float, highest: float) -> Floats:
    """From `lowest` to one node beyond `highest`."""
    return lowest + SPACING * np.arange(np.ceil((highest - lowest) / SPACING) + 2)


@dataclass(frozen=True)
class Profile:
    nodes: Floats
    values: Floats  # nodes × genes

    def value_and_slope(self, points: Floats, genes: Integers | None = None) -> tuple[Floats, Floats]:
        """At one point for each gene, or for each of these genes."""
        places = (points - self.nodes[0]) / SPACING
        centres, coefficients = self._polynomials(np.rint(places).astype(np.int64), genes)
        value, slope = _horner(coefficients, places - centres)
        return value, slope / SPACING

    def peak(self, highest: float) -> Floats:
        """Where each gene's function is largest, between the first node and `highest`."""
        best = self.values[: np.searchsorted(self.nodes, highest) + 1].argmax(axis=0)
        centres, coefficients = self._polynomials(best)
        derivative = coefficients[1:] * np.arange(1, len(coefficients))[:, None]
        start = best - centres
        offsets = start.astype(float)
        for _ in range(NEWTON_STEPS):
            slope, curvature = _horner(derivative, offsets)
            offsets = np.clip(offsets + slope / np.maximum(-curvature, 1e-12), start - 1, start + 1)
        return np.clip(self.nodes[centres] + offsets * SPACING, self.nodes[0], highest)

    def _polynomials(self, near: Integers, genes: Integers | None = None) -> tuple[Integers, Floats]:
        centres = np.minimum(np.maximum(near, REACH), len(self.nodes) - REACH - 1)
        width = self.values.shape[1]
        columns = np.arange(width) if genes is None else genes
        window = self.values.take(centres * width + columns + _OFFSETS[:, None] * width)
        # Deep genes have huge values, whose rounding would swamp the higher coefficients.
        coefficients = _TO_COEFFICIENTS @ (window - window[REACH])
        coefficients[0] = window[REACH]
        return centres, coefficients


def _horner(coefficients: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Each gene's polynomial and its derivative."""
    value, slope = coefficients[-1], np.zeros(len(x))
    for coefficient in coefficients[-2::-1]:
        value, slope = value * x + coefficient, slope * x + value
    return value, slope

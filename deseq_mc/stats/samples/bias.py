"""Each sample's smooth curve along properties of the genes, such as their GC content or abundance.

The part of the curves that the design explains is the ridge of the genes' effects, which changed genes do
not bend. The rest is fitted to each sample's departures from its replicates.
"""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.samples.composition import (
    CompositionFit,
    Effects,
    least_squares,
    log_linear,
    neighbours,
    surely_more,
)
from deseq_mc.stats.samples.size_factors import FEWEST_GENES

# A curve is stored at the quantiles of these normal scores, so that its ends are followed too.
SCORES = np.linspace(-3, 3, 25)
RANKS = np.array([NormalDist().cdf(score) for score in SCORES])
SHAPES = 4  # coefficients of one curve


class CurveBasis:
    """The shapes that curves can take: for each property a cubic in its rank, and a line in its score."""

    def __init__(self, properties: Mapping[str, Floats]) -> None:
        self.knots: dict[str, Floats] = {}
        self._shapes: list[Floats] = []  # knots × columns
        columns = []
        for name, values in properties.items():
            knots, tie = np.unique(np.quantile(values, RANKS), return_inverse=True)
            rank, score = (np.bincount(tie, each) / np.bincount(tie) for each in (2 * RANKS - 1, SCORES))
            shapes = np.stack([rank, rank**2, rank**3, score])
            order = np.argsort(values)  # Sorted values are looked up far faster.
            of_genes = np.empty((SHAPES, len(values)))
            of_genes[:, order] = [np.interp(values[order], knots, shape) for shape in shapes]
            self.knots[name] = knots
            self._shapes.append(shapes.T - of_genes.mean(axis=1))
            columns += list(of_genes - of_genes.mean(axis=1, keepdims=True))
        self.columns = np.column_stack([np.ones(len(columns[0])), *columns])  # genes × columns

    def heights(self, coefficients: Floats) -> list[Floats]:
        """Turn samples × columns into each property's samples × knots. The curves share the level."""
        parts = np.split(coefficients[:, 1:], len(self._shapes), axis=1)
        level = coefficients[:, :1] / len(parts)
        return [level + part @ shapes.T for part, shapes in zip(parts, self._shapes, strict=True)]


def own_curves(fit: CompositionFit, basis: Floats, ridged: Sequence[int]) -> Floats:
    """Fit the curves, samples × columns of the basis, but for the design's columns that get ridges."""
    weights = 1 / fit.variances
    others = [column for column in range(1, fit.design.shape[1]) if column not in ridged]
    of_others = fit.design[:, others] @ fit.coefficients[others] @ least_squares(basis, weights).T
    return log_linear(fit.ratios.T, basis, weights).T + of_others


def trend_strength(effects: Effects, basis: Floats, peak_width: float) -> float:
    """Return the standard deviation of the effects' ridge over that of a gene around it.

    It is 0 unless the ridge surely holds more genes than any level line: among few genes, a curve can wind
    from the unchanged ones to the changed.
    """
    if len(effects.genes) < FEWEST_GENES * basis.shape[1]:
        return 0
    columns = basis[effects.genes]
    plain = np.linalg.lstsq(columns.T @ columns, effects.values @ columns)[0]
    if np.std(columns @ plain) < peak_width / 2:  # A plain regression shows at once that there is none.
        return 0
    ridge, ordered = effects.ridge(basis), np.sort(effects.values)
    heights = columns @ ridge.coefficients
    held = int(np.sum(np.abs(effects.values - heights) < ridge.width))
    if not surely_more(held, neighbours(ordered, ordered, ridge.width).max()):
        return 0
    return float(np.std(heights) / ridge.width)


def variance_explained(fit: CompositionFit, basis: Floats) -> float:
    """Return the share of a typical gene's variance among replicates that curves would take out."""
    departures = fit.ratios - 1
    before = np.sum(departures**2, axis=0)
    departures -= departures @ least_squares(basis, 1 / fit.variances).T @ basis.T
    varies = before > 0
    return float(1 - np.median(np.sum(departures**2, axis=0)[varies] / before[varies])) if varies.any() else 0

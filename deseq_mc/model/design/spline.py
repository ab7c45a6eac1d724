"""Natural cubic splines: the curves of R's `ns(x, df)`, in a basis whose coefficients can be read."""

import numpy as np

from deseq_mc.arrays import Floats


def knots_of(values: Floats, df: int) -> Floats:
    """The two ends, and evenly spaced quantiles between them. Needs more than `df` distinct values."""
    shares = np.linspace(0, 1, df + 1)
    knots = np.quantile(values, shares)
    return knots if np.all(np.diff(knots) > 0) else np.quantile(np.unique(values), shares)


def spline_basis(values: Floats, knots: Floats) -> Floats:
    """Values × knots: each column is the natural spline that is 1 at its knot and 0 at the others."""
    scaled, places = ((each - knots[0]) / np.ptp(knots) for each in (values, knots))
    return _powers(scaled, places) @ np.linalg.inv(_powers(places, places))


def _powers(x: Floats, knots: Floats) -> Floats:
    """Truncated cubes, combined so that they are straight beyond the ends."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, divided[:, :-1] - divided[:, -1:]])

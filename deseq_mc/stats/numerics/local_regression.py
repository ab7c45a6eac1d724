"""Local quadratic regression (Loader 1999), as R's locfit gives it: fits at a few knots, joined by cubics."""

import numpy as np
from numpy.polynomial import polynomial

from deseq_mc.arrays import Floats
from deseq_mc.priors import LocalCurve

# An interval is halved while it is longer than this share of the bandwidth at either end.
LONGEST_INTERVAL = 0.8
MOST_KNOTS = 100


def fit_local_curve(
    x: Floats, y: Floats, weights: Floats, span: float, knots: list[float] | None = None
) -> LocalCurve:
    """Each fit sees the nearest `span` of the points."""
    parabola = _parabola(x, y, weights)
    departures = y - polynomial.polyval(x, parabola)
    knots = knots or _knots(x, span)
    local = np.array([_parabola(x - knot, departures, weights * _tricube(x, knot, span)) for knot in knots])
    return LocalCurve(parabola.tolist(), knots, local[:, 0].tolist(), local[:, 1].tolist())


def _parabola(x: Floats, y: Floats, weights: Floats) -> Floats:
    roots = np.sqrt(weights)
    return np.linalg.lstsq(polynomial.polyvander(x, 2) * roots[:, None], y * roots, rcond=None)[0].astype(
        float
    )


def _bandwidth(x: Floats, centre: float, span: float) -> float:
    neighbours = int(len(x) * span)
    return max(float(np.partition(np.abs(x - centre), neighbours - 1)[neighbours - 1]), 1e-3)


def _tricube(x: Floats, centre: float, span: float) -> Floats:
    return np.maximum(1 - (np.abs(x - centre) / _bandwidth(x, centre, span)) ** 3, 0) ** 3


def _knots(x: Floats, span: float) -> list[float]:
    knots, done = [float(x.min()), float(x.max())], 0
    while done < len(knots) - 1 and len(knots) < MOST_KNOTS:
        left, right = knots[done : done + 2]
        if right - left > LONGEST_INTERVAL * min(_bandwidth(x, left, span), _bandwidth(x, right, span)):
            knots.insert(done + 1, (left + right) / 2)
        else:
            done += 1
    return knots

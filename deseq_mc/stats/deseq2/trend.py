"""The trend of dispersion over the mean (Love, Huber and Anders 2014, equation 6).

The local one is a quadratic regression (Loader 1999), as R's locfit gives it: fits at a few knots, joined
by cubics.
"""

import numpy as np
from numpy.polynomial import polynomial

from deseq_mc.arrays import Floats
from deseq_mc.priors import LocalCurve, Trend

SMALLEST_DISPERSION = 1e-8
# Estimates near the floor say only that a gene is no noisier than Poisson.
INFORMATIVE_ABOVE = 100 * SMALLEST_DISPERSION
USUAL_RATIOS = (1e-4, 15)
MOST_ROUNDS, MOST_STEPS = 11, 25
LOCAL_SPAN, FEWEST_MEANS_FOR_LOCAL = 0.7, 10

# An interval is halved while it is longer than this share of the bandwidth at either end.
LONGEST_INTERVAL = 0.8
MOST_KNOTS = 100


def fit_trend(means: Floats, estimates: Floats, kind: str) -> Trend:
    """Fit the trend of this kind or, if the genes cannot support it, the next: parametric, local, mean."""
    informative = estimates > INFORMATIVE_ABOVE
    x, y = means[informative], estimates[informative]
    if kind == "parametric" and (coefficients := _parametric(x, y)) is not None:
        return Trend("parametric", *coefficients.tolist())
    if kind != "mean" and len(np.unique(x.astype(np.float32))) >= FEWEST_MEANS_FOR_LOCAL:
        return Trend("local", curve=fit_local_curve(np.log(x), np.log(y), weights=x, span=LOCAL_SPAN))
    above_floor = estimates[estimates > 10 * SMALLEST_DISPERSION]
    return Trend("mean", float(trimmed_mean(above_floor, 0.001)) if above_floor.size else SMALLEST_DISPERSION)


def _parametric(means: Floats, estimates: Floats) -> Floats | None:
    """Gamma regression, repeated without the genes far from the last curve. None if it does not settle."""
    predictors = np.stack([np.ones_like(means), 1 / means])
    coefficients = np.array([0.1, 1.0])
    for _ in range(MOST_ROUNDS):
        ratios = estimates / (coefficients @ predictors)
        usual = (ratios > USUAL_RATIOS[0]) & (ratios < USUAL_RATIOS[1])
        previous = coefficients
        coefficients, converged = _gamma_regression(predictors[:, usual], estimates[usual], previous)
        if not np.all(coefficients > 0):
            return None
        if converged and np.sum(np.log(coefficients / previous) ** 2) < 1e-6:
            return coefficients
    return None


def _gamma_regression(predictors: Floats, response: Floats, coefficients: Floats) -> tuple[Floats, bool]:
    """IRLS with the identity link."""
    deviance = np.inf
    for _ in range(MOST_STEPS):
        fitted = coefficients @ predictors
        previous, deviance = deviance, 2 * np.sum(response / fitted - 1 - np.log(response / fitted))
        if abs(deviance - previous) < 1e-8 * (deviance + 0.1):
            return coefficients, True
        weighted = predictors / fitted**2
        solution, _, rank, _ = np.linalg.lstsq(weighted @ predictors.T, weighted @ response, rcond=None)
        if rank < len(coefficients):
            return np.zeros_like(coefficients), False
        while np.any(solution @ predictors <= 0):
            solution = (solution + coefficients) / 2
        coefficients = solution.astype(float)
    return coefficients, False


def fit_local_curve(
    x: Floats, y: Floats, weights: Floats, span: float, knots: list[float] | None = None
) -> LocalCurve:
    """Fit a smooth curve by local parabolas, each of which sees the nearest `span` of the points."""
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


def trimmed_mean(values: Floats, share: float) -> Floats:
    """Return the mean along the first axis, without `share` of the values at each end.

    Their number is rounded down, as in R.
    """
    cut = int(len(values) * share)
    return np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0)

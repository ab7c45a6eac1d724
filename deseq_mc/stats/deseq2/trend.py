"""The trend of dispersion over the mean (Love, Huber and Anders 2014, equation 6)."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.priors import Trend
from deseq_mc.stats.numerics.local_regression import fit_local_curve
from deseq_mc.stats.numerics.trimmed import trimmed_mean

SMALLEST_DISPERSION = 1e-8
# Estimates near the floor say only that a gene is no noisier than Poisson.
INFORMATIVE_ABOVE = 100 * SMALLEST_DISPERSION
USUAL_RATIOS = (1e-4, 15)
MOST_ROUNDS, MOST_STEPS = 11, 25
LOCAL_SPAN, FEWEST_MEANS_FOR_LOCAL = 0.7, 10


def fit_trend(means: Floats, estimates: Floats, kind: str) -> Trend:
    """The trend of this kind or, where the genes cannot support it, the next: parametric, local, mean."""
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

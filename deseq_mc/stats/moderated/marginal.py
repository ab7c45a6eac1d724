"""The parts of the prior, as densities of the log dispersion, and their fit by penalised marginal likelihood.

Most genes follow a generalised gamma that depends on their mean. A fitted share is erratic, with a dispersion
near 1 at any mean: without that part, a few spiked genes would widen the prior of all. And 0.1% is flat.

The parameters are the location at each knot, the log of the variance above its floor at each knot, and the
log odds of the erratic part. "Variance" is 1/shape, which is about the variance of the log dispersion.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, expit, gammaln

from deseq_mc.arrays import Floats
from deseq_mc.stats.moderated.grid import HIGHEST, LOWEST, fine_grid
from deseq_mc.stats.numerics.newton import Expansion, maximise

# The parts are weighted relative to the usual one's 1.
FLAT_DENSITY = 0.001 / (HIGHEST - LOWEST)
ERRATIC_MODE = 0.5


def usual(log_dispersions: Floats, locations: Floats, shapes: Floats, skew: float = 1.0) -> Floats:
    """Points × genes. A location is the mode of the log dispersion, and a shape the curvature there.

    The dispersion to the power `skew` is an inverse gamma; towards a skew of 0 the dispersion is log-normal.
    """
    points, locations, shapes = skew * log_dispersions, skew * locations, shapes / skew**2
    constant = shapes * (np.log(shapes) + locations) - gammaln(shapes) + np.log(skew)
    terms = np.column_stack([np.ones_like(points), -points, -np.exp(-points)])
    return bounded_exp(terms @ np.vstack([constant, shapes, shapes * np.exp(locations)]))


def erratic(log_dispersions: Floats) -> Floats:
    return usual(log_dispersions, np.log([ERRATIC_MODE]), np.ones(1))[:, 0]


def bounded_exp(logs: Floats) -> Floats:
    """In place. Subnormal numbers are slow, and so are products that would give them."""
    return np.exp(np.maximum(logs, -300, out=logs), out=logs)


LEAST_VARIANCE = 0.01
GRID_STEP = 0.14  # resolves the narrowest prior


class CurvePrior(NamedTuple):
    """What is assumed of a curve before the data: its level, and the spreads of level, slope and bend."""

    level: float
    spreads: tuple[float, float, float]

    def precision(self, knots: int) -> Floats:
        identity = np.eye(knots)
        rows = identity.mean(axis=0, keepdims=True), np.diff(identity, axis=0), np.diff(identity, 2, axis=0)
        scaled = np.vstack([row / spread for row, spread in zip(rows, self.spreads, strict=True)])
        return scaled.T @ scaled


LOCATION = CurvePrior(np.log(0.05), (3.0, 0.7, 0.15))
LOG_VARIANCE = CurvePrior(np.log(0.1), (2.0, 0.3, 0.1))
ERRATIC_LOG_ODDS, ERRATIC_SPREAD = -7.0, 2.5


def fit_mixture(
    node_likelihood: Floats, log_means: Floats, skews: Sequence[float] = (1.0,)
) -> tuple[Floats, ...]:
    """Knots in the log mean, the location and shape at each, the erratic odds, and the best skew."""
    knots = np.arange(np.floor(log_means.min()), np.floor(log_means.max()) + 2)
    marginal = _Marginal(node_likelihood, np.maximum(1 - np.abs(log_means - knots[:, None]), 0))
    best, fit = skews[0], maximise(partial(marginal.expand, skew=skews[0]), marginal.start())
    for skew in skews[1:]:
        rival = maximise(partial(marginal.expand, skew=skew), fit.parameters, to_beat=fit.value)
        if rival.value > fit.value:
            best, fit = skew, rival
    parameters, covariance, _ = fit
    locations, log_variances = np.split(parameters[:-1], 2)
    # Few genes leave the location in doubt, and a prior that hid the doubt would give false discoveries.
    variances = np.exp(log_variances) + np.diag(covariance)[: len(knots)]
    variances *= 1 + (6 / len(log_means)) ** 1.5  # Among very few, each gene also places its own prior.
    return knots, locations, 1 / (LEAST_VARIANCE + variances), np.exp(parameters[-1]), np.array(best)


class _Marginal:
    def __init__(self, node_likelihood: Floats, basis: Floats) -> None:
        self._basis = basis  # knots × genes
        self._points, interpolation = fine_grid(GRID_STEP)
        log_likelihood = interpolation @ node_likelihood
        self._likelihood = bounded_exp(log_likelihood - log_likelihood.max(axis=0))
        self._flat = FLAT_DENSITY * self._likelihood.sum(axis=0)
        self._erratic = erratic(self._points) @ self._likelihood
        knots = len(basis)
        self._centre = np.repeat([LOCATION.level, LOG_VARIANCE.level, ERRATIC_LOG_ODDS], [knots, knots, 1])
        self._penalty = np.eye(2 * knots + 1) / ERRATIC_SPREAD**2
        self._penalty[:knots, :knots] = LOCATION.precision(knots)
        self._penalty[knots:-1, knots:-1] = LOG_VARIANCE.precision(knots)

    def start(self) -> Floats:
        """A curve through the larger of the dispersions that each gene makes plausible."""
        tilt, basis = np.exp(self._points / 4), self._basis
        estimates = (self._points * tilt) @ self._likelihood / (tilt @ self._likelihood)
        gram = basis @ basis.T + LOCATION.precision(len(basis))
        start = self._centre.copy()
        start[: len(basis)] += np.linalg.solve(gram, basis @ (estimates - LOCATION.level))
        return start

    def expand(self, parameters: Floats, skew: float = 1.0) -> Expansion:
        locations, log_variances = parameters[:-1].reshape(2, -1) @ self._basis
        value, scores, curvatures = self._per_gene(locations, np.exp(log_variances), parameters[-1], skew)
        bases = self._basis, self._basis, np.ones((1, len(locations)))
        gradient = np.concatenate([basis @ score for basis, score in zip(bases, scores, strict=True)])
        curvature = np.block(
            [[(bases[i] * curvatures[i, j]) @ bases[j].T for j in range(3)] for i in range(3)]
        )
        pull = self._penalty @ (parameters - self._centre)
        return Expansion(
            value - pull @ (parameters - self._centre) / 2, gradient - pull, curvature + self._penalty
        )

    def _per_gene(
        self, locations: Floats, excess: Floats, log_odds: float, skew: float
    ) -> tuple[float, Floats, Floats]:
        """The log marginal likelihood, and each gene's scores and curvatures in the three parameters."""
        weights = usual(self._points, locations, 1 / (LEAST_VARIANCE + excess), skew)
        weights *= self._likelihood
        terms = np.stack([np.ones_like(self._points), skew * self._points, np.exp(-skew * self._points)])
        moments = ((terms[:, None] * terms).reshape(9, -1) @ weights).reshape(3, 3, -1)
        of_erratic, share = np.exp(log_odds) * self._erratic, expit(log_odds)
        marginal = moments[0, 0] + of_erratic + self._flat
        first, second = np.empty((3, len(marginal))), np.zeros((3, 3, len(marginal)))
        first[:2], second[:2, :2] = _derivatives(moments / marginal, locations, excess, skew)
        first[2] = second[2, 2] = of_erratic / marginal
        curvatures = first[:, None] * first - second
        # The parts' weights add up to 1 only after division by 1 + odds.
        first[2] -= share
        curvatures[2, 2] += share * (1 - share)
        return float(np.log(marginal * (1 - share)).sum()), first, curvatures


def _derivatives(moments: Floats, locations: Floats, excess: Floats, skew: float) -> tuple[Floats, Floats]:
    """Of the integral of density times likelihood, by the location and the log variance.

    Each derivative of the log density is a combination of 1, x and exp(-x), with x = skew·ln dispersion.
    `moments` are the integrals with the products of those terms, 3 × 3 × genes.
    """
    locations, excess = skew * locations, skew**2 * excess
    shape, scale, mass = 1 / (skew**2 * LEAST_VARIANCE + excess), np.exp(locations), moments[0, 0]
    shape_slope = -(shape**2) * excess
    by_location = np.stack([shape, np.zeros_like(shape), -shape * scale])
    by_shape = np.stack([np.log(shape) + 1 - digamma(shape) + locations, -np.ones_like(shape), -scale])
    combinations = np.stack([by_location, by_shape * shape_slope])
    first = np.einsum("pig,ig->pg", combinations, moments[0])
    squares = np.einsum("pjg,qjg->pqg", np.einsum("pig,ijg->pjg", combinations, moments), combinations)
    mixed = first[0] / shape * shape_slope
    in_variance = shape_slope**2 * (1 / shape - _trigamma(shape)) * mass + first[1] * (1 - 2 * shape * excess)
    second = squares + np.array([[first[0] - shape * mass, mixed], [mixed, in_variance]])
    unit = np.array([[skew], [1]])
    return first * unit, second * unit * unit[:, None]


def _trigamma(x: Floats) -> Floats:
    """To 1e-7, by the recurrence and Stirling's series. SciPy's would be a fifth of the fit's time."""
    inverse = 1 / (x + 6)
    series = inverse * (1 + inverse * (1 / 2 + inverse * (1 / 6 - inverse * inverse / 30)))
    return series + np.sum(1 / (x + np.arange(6)[:, None]) ** 2, axis=0)

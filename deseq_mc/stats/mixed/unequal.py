"""How much more than the rest each sample and each subject varies, over all genes.

These widen the error of a contrast that rests on the noisier ones. They are never used as weights, nor to
narrow an error: genes vary together, so a few samples can look tight by chance.
"""

from dataclasses import dataclass

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.mixed.model import MixedFit
from deseq_mc.stats.moderated.grid import log_mean

KNOTS = np.log([1, 10, 100, 1000])
PRIOR_GENES = 10  # at each knot, that vary equally
ITERATIONS = 4
LEAST_FREEDOM = 0.01


@dataclass(frozen=True)
class Multipliers:
    """Of a stratum's variance: broken lines in a gene's log mean."""

    at_knots: list[list[float]]
    efficiencies: list[float]  # the share of the residual degrees of freedom that unequal variances leave

    def of(self, log_means: Floats) -> Floats:
        return np.array(self.at_knots) @ _basis(log_means)

    def efficiency(self, log_means: Floats) -> Floats:
        return np.interp(log_means, KNOTS, self.efficiencies)


def fit_multipliers(fit: MixedFit) -> tuple[Multipliers, Multipliers]:
    """Those of the samples, and of the subjects."""
    basis, (within, between) = _basis(log_mean(fit.data.counts)), fit.residuals()
    return (
        _fit(within, fit.weights, fit.model.within, basis),
        _fit(between, 1 / fit.subject_variances, fit.model.between, basis),
    )


def _fit(residuals: Floats, weights: Floats, model: LinearModel, basis: Floats) -> Multipliers:
    """Each gene has a scale of its own, which is estimated in turn, as in Tyler's estimator of scatter."""
    equations = model.equations(weights)
    squares = weights * (residuals - model.predict(equations.solve(weights * residuals))) ** 2
    freedom = np.maximum(1 - equations.leverage(), 0)
    prior = PRIOR_GENES * np.maximum(1 - model.leverage, LEAST_FREEDOM)[:, None]
    evidence = freedom @ basis.T + prior
    at_knots = np.ones_like(evidence)
    for _ in range(ITERATIONS):
        scales = (np.sum(squares / (at_knots @ basis), axis=0) + 1e-9) / (freedom.sum(axis=0) + 1e-9)
        at_knots = ((squares / scales) @ basis.T + prior) / evidence
        at_knots /= np.average(at_knots, axis=0, weights=evidence)
    efficiencies = 1 / np.average(at_knots**2, axis=0, weights=evidence)
    return Multipliers(at_knots.tolist(), efficiencies.tolist())


def _basis(log_means: Floats) -> Floats:
    return np.array([np.interp(log_means, KNOTS, row) for row in np.eye(len(KNOTS))])

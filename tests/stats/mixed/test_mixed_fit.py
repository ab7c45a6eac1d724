"""The batched algebra, against dense formulas and a general optimiser."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from deseq_mc.observations import Observations
from deseq_mc.stats.mixed.hypothesis import Constraint
from deseq_mc.stats.mixed.model import MixedFit, MixedModel, Variances, rough_fit
from deseq_mc.stats.mixed.strata import _between_likelihood
from deseq_mc.stats.moderated.grid import NODES

SUBJECTS = np.array([0, 0, 0, 1, 1, 2, 3, 3, 3, 4, 5, 5])
ARM, VISIT = SUBJECTS > 2, np.array([0, 1, 2, 0, 2, 1, 0, 1, 2, 2, 0, 1])
MATRIX = np.column_stack([np.ones(12), ARM, VISIT * 1e6, ARM * VISIT])
DISPERSION, TAU = 0.1, 0.4


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    counts = rng.poisson([2, 30, 5000] * rng.lognormal(0, 0.7, (12, 3))).astype(float)
    data, model = Observations(counts, rng.lognormal(0, 0.3, (12, 3))), MixedModel(MATRIX, SUBJECTS)
    variances = Variances(np.full(3, DISPERSION), np.full(3, TAU))
    return MixedFit(data, model, variances, rough_fit(data, model, variances.dispersion).rows)


def optimum(fit, gene, matrix):
    def deviance(parameters):
        coefficients, levels = np.split(parameters, [matrix.shape[1]])
        means = fit.data.size_factors[:, gene] * np.exp(matrix @ coefficients + levels[SUBJECTS])
        counts = fit.padded[:, gene]
        terms = counts * np.log(means / counts) - (counts + 1 / DISPERSION) * np.log(
            (1 + DISPERSION * means) / (1 + DISPERSION * counts)
        )
        return levels @ levels / TAU - 2 * terms.sum()

    start = np.r_[np.log(fit.padded[:, gene].mean()), np.zeros(matrix.shape[1] + 5)]
    return minimize(deviance, start, method="BFGS", jac="3-point")


@pytest.mark.parametrize("gene", range(3))
def test_estimate_and_likelihood_ratio_are_an_optimisers(fit, gene):
    scaled = MATRIX / [1, 1, 1e6, 1]
    full, reduced = optimum(fit, gene, scaled), optimum(fit, gene, scaled[:, [0, 2]])
    (weights,) = Constraint.of(fit.model, np.array([[0.0, 1, 0, 0]])).row_weights
    assert weights @ fit.rows[:, gene] == pytest.approx(full.x[1], abs=1e-3)
    smaller = Constraint.beyond(fit.model, MATRIX[:, [0, 2]]).reduced
    stat, converged = fit.likelihood_ratio(np.array([gene]), smaller.project(fit.rows[:, [gene]]), smaller)
    assert converged.all()
    assert stat[0] == pytest.approx(reduced.fun - full.fun, abs=1e-4)


def test_the_variance_is_that_of_generalised_least_squares(fit):
    (weights,) = Constraint.of(fit.model, np.array([[0.0, 1, 0, 2]])).row_weights
    covariance = np.diag(1 / fit.weights[:, 1]) + TAU * (SUBJECTS[:, None] == SUBJECTS)
    expected = [0, 1, 0, 2] @ np.linalg.solve(MATRIX.T @ np.linalg.solve(covariance, MATRIX), [0, 1, 0, 2])
    assert fit.equations.variance(fit.model.joint.basis @ weights)[1] == pytest.approx(expected)


def test_between_subjects_the_likelihood_is_the_restricted_one(fit):
    """With no effect within subjects, τ enters the whole likelihood through that stratum alone."""
    matrix = MATRIX[:, :2]
    rough = rough_fit(fit.data, MixedModel(matrix, SUBJECTS), fit.variances.dispersion)
    working = np.log(rough.means / fit.data.size_factors)[:, 1] + (rough.padded / rough.means - 1)[:, 1]
    taus = np.exp(NODES) - DISPERSION * np.mean(1 / np.bincount(SUBJECTS))

    def restricted(tau):
        precision = np.linalg.inv(np.diag(1 / rough.weights[:, 1]) + tau * (SUBJECTS[:, None] == SUBJECTS))
        gram = matrix.T @ precision @ matrix
        residuals = working - matrix @ np.linalg.solve(gram, matrix.T @ precision @ working)
        return (
            np.log(np.linalg.det(precision) / np.linalg.det(gram)) - residuals @ precision @ residuals
        ) / 2

    ours = _between_likelihood(rough, np.zeros(3))[taus > 0, 1]
    assert_allclose(np.diff(ours), np.diff([restricted(tau) for tau in taus[taus > 0]]), rtol=1e-6)

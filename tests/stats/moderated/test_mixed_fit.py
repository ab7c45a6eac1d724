"""The batched algebra of a random intercept, against dense formulas and a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import minimize

from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.fixed import Variances, fit_means
from deseq_mc.stats.moderated.hypotheses import null_of_contrast, null_of_model
from deseq_mc.stats.moderated.mixed import MixedFitter

SUBJECTS = np.array([0, 0, 0, 1, 1, 2, 3, 3, 3, 4, 5, 5])
ARM, VISIT = SUBJECTS > 2, np.array([0, 1, 2, 0, 2, 1, 0, 1, 2, 2, 0, 1])
MATRIX = np.column_stack([np.ones(12), ARM, VISIT, ARM * VISIT])
FITTER = MixedFitter(LinearModel(MATRIX * [1, 1, 1e6, 1], 0 * SUBJECTS), SUBJECTS, np.arange(6) // 3)
DISPERSION, TAU = 0.1, 0.4


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    counts = rng.poisson([2, 30, 5000] * rng.lognormal(0, 0.7, (12, 3))).astype(float)
    data = Observations(counts, rng.lognormal(0, 0.3, (12, 3)))
    variances = Variances(np.full(3, DISPERSION), precisions=np.full((6, 3), 1 / TAU))
    return fit_means(data, FITTER.of_rows, variances, np.zeros((FITTER.of_rows.rank, 3)))


def deviance(fit, gene, log_means, levels):
    counts, means = fit.data.counts[:, gene], fit.data.size_factors[:, gene] * np.exp(log_means)
    terms = counts * np.log(means / (counts + 1)) - (counts + 1 / DISPERSION) * np.log(
        (1 + DISPERSION * means) / (1 + DISPERSION * counts)
    )
    return levels @ levels / TAU - 2 * terms.sum()


def optimum(fit, gene, matrix):
    def loss(parameters):
        coefficients, levels = np.split(parameters, [matrix.shape[1]])
        return deviance(fit, gene, matrix @ coefficients + levels[SUBJECTS], levels)

    start = np.r_[np.log(fit.data.counts[:, gene].mean()), np.zeros(matrix.shape[1] + 5)]
    return minimize(loss, start, method="BFGS", jac="3-point")


@pytest.mark.parametrize("gene", range(3))
def test_the_estimate_and_both_kinds_of_null_fit_are_an_optimisers(fit, gene):
    one = null_of_contrast(FITTER, np.linalg.pinv(MATRIX)[1])
    assert one.contrast @ fit.rows[:, gene] == pytest.approx(optimum(fit, gene, MATRIX).x[1], abs=1e-3)
    joint = null_of_model(FITTER, LinearModel(MATRIX[:, [0, 2]], 0 * SUBJECTS))
    for null, kept in (one, [0, 2, 3]), (joint, [0, 2]):
        rows = fit_means(
            fit.data, null.model, fit.variances, np.zeros((null.model.rank, 3)), null.contrast
        ).rows
        ours = deviance(fit, gene, rows[:12, gene], rows[12:, gene])
        assert ours == pytest.approx(optimum(fit, gene, MATRIX[:, kept]).fun, abs=1e-4)


def test_the_variance_is_that_of_generalised_least_squares(fit):
    weights = null_of_contrast(FITTER, [0, 1, 0, 2] @ np.linalg.pinv(MATRIX)).contrast
    covariance = np.diag(1 / fit.weights()[:12, 1]) + TAU * (SUBJECTS[:, None] == SUBJECTS)
    expected = [0, 1, 0, 2] @ np.linalg.solve(MATRIX.T @ np.linalg.solve(covariance, MATRIX), [0, 1, 0, 2])
    ours = FITTER.of_rows.equations(fit.weights()).variance(FITTER.of_rows.basis @ weights)
    assert ours[1] == pytest.approx(expected)

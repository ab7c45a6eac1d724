"""The absorbed normal equations, against dense linear algebra on one gene at a time."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deseq_mc.stats.glm.linear import LinearModel

# Groups, their size, and covariates. The last of several groups has one sample.
FEW_OF_BOTH = st.tuples(st.integers(1, 5), st.just(6), st.integers(0, 4))
MANY_OF_EITHER = st.sampled_from([(20, 2, 12), (4, 10, 12), (110, 2, 0), (110, 2, 3), (110, 3, 12)])


@given(FEW_OF_BOTH | MANY_OF_EITHER, st.integers(0, 1000))
def test_everything_matches_the_dense_matrix(shape, seed):
    (group_count, group_size, covariates), rng = shape, np.random.default_rng(seed)
    groups = rng.permutation(
        np.r_[np.repeat(np.arange(max(group_count - 1, 1)), group_size), 0, group_count - 1]
    )
    coded = np.eye(group_count)[groups][:, 1:]
    matrix = np.column_stack([np.ones(len(groups)), 100 * rng.normal(size=(len(groups), covariates)), coded])
    weights, scores = rng.lognormal(size=(2, len(groups), 3))
    contrast = rng.normal(size=matrix.shape[1])
    model = LinearModel(matrix, groups)
    equations = model.equations(weights)
    log_determinants = []
    for gene in range(3):
        inverse = np.linalg.inv(matrix.T * weights[:, gene] @ matrix)
        hat = matrix @ inverse @ matrix.T
        assert_allclose(model.predict(equations.solve(scores))[:, gene], hat @ scores[:, gene], atol=1e-8)
        assert_allclose(equations.leverage()[:, gene], np.diag(hat) * weights[:, gene], rtol=1e-7)
        assert_allclose(
            equations.variance(model.contrast(contrast))[gene], contrast @ inverse @ contrast, rtol=1e-6
        )
        log_determinants.append(-np.linalg.slogdet(inverse)[1])
    # Another basis shifts the log determinant of every gene alike.
    assert_allclose(np.diff(equations.log_determinant()), np.diff(log_determinants), atol=1e-7)
    assert_allclose(model.leverage, np.diag(matrix @ np.linalg.pinv(matrix)), atol=1e-8)
    assert_allclose(model.project(scores), matrix @ np.linalg.lstsq(matrix, scores)[0], atol=1e-8)

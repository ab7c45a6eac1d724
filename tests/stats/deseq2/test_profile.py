"""The maximum read from the nodes, against a direct search on SciPy's distribution."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.stats import nbinom

from deseq_mc.observations import Observations
from deseq_mc.stats.deseq2.genewise import Profile, log_dispersion_nodes
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.linear import LinearModel


@given(st.floats(1, 16), st.floats(-5, 0), st.integers(2, 40), st.integers(0, 1000))
def test_the_posterior_mode_is_within_a_fifth_of_a_percent(log_mean, log_dispersion, replicates, seed):
    rng, groups = np.random.default_rng(seed), np.repeat([0, 1], replicates)
    size = np.exp(-log_dispersion)
    counts = rng.negative_binomial(size, size / (size + np.exp(log_mean)), (len(groups), 1)).astype(float)
    model = LinearModel.of_groups(groups)
    means = np.maximum(model.project(counts), 0.5)

    def loss(x):
        adjustment = np.log(np.bincount(groups, (means / (1 + np.exp(x) * means))[:, 0])).sum() / 2
        likelihood = nbinom.logpmf(counts, np.exp(-x), 1 / (1 + np.exp(x) * means)).sum()
        return adjustment - likelihood + (x + 3) ** 2

    nodes = log_dispersion_nodes(len(groups))
    posterior = (
        cox_reid_likelihood(Observations(counts, np.ones((1, 1))), means, model, nodes)
        - (nodes[:, None] + 3) ** 2
    )
    expected = minimize_scalar(loss, bounds=(-12, np.log(10)), options={"xatol": 1e-7}).x
    assert abs(Profile(nodes, posterior).peak(np.log(10))[0] - expected) < 0.002

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import gammaln
from scipy.stats import nbinom

from deseq_mc.observations import Observations
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.fit import fit_glm, fitted_means, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel

GROUPS = np.tile(np.arange(4), 2)
PAIRED = np.column_stack([np.eye(4)[GROUPS], np.repeat([0, 1], 4)])
SIZE_FACTORS = np.array([0.3, 1, 2, 1.5, 0.8, 3, 1, 0.6])
wild_counts = st.lists(st.integers(0, 3) | st.integers(0, 10**9), min_size=8, max_size=8)


@given(wild_counts, st.floats(-18, 2.3))
def test_the_fit_is_the_fixed_point_of_floored_irls(counts, log_dispersion):
    counts, dispersion = np.array(counts, dtype=float), np.exp(log_dispersion)
    model = LinearModel(PAIRED, GROUPS)
    data = Observations(counts[:, None], SIZE_FACTORS[:, None])
    fit = fit_glm(data, model, np.array([dispersion]))
    fitted = fitted_means(fit.parameters, data, model)[:, 0]
    means = np.maximum(fitted, 0.5)
    roots = np.sqrt(means / (1 + dispersion * means))
    working = np.log(means / fitted) + (counts - means) / means
    step = np.linalg.lstsq(PAIRED * roots[:, None], working * roots)[0]
    assert fit.converged[0]
    assert np.abs(step).max() < 1e-3


def test_the_likelihood_ratio_is_that_of_the_distribution():
    rng = np.random.default_rng(0)
    counts, (full, reduced) = rng.poisson(20, (6, 5)), rng.uniform(1, 60, (2, 6, 5))
    log_likelihoods = [nbinom.logpmf(counts, 4, 4 / (4 + means)).sum(axis=0) for means in (full, reduced)]
    assert_allclose(likelihood_ratio(counts, full, reduced, 0.25), 2 * np.subtract(*log_likelihoods))


@given(st.sampled_from([3, 40, 10**6]), st.booleans(), st.integers(0, 99))
def test_the_cox_reid_likelihood_is_the_distribution_s_less_half_the_log_information(mean, is_noisy, seed):
    rng = np.random.default_rng(seed)
    counts, means = rng.poisson(mean, (8, 5)).astype(float), rng.uniform(0.5, 2, (8, 5)) * mean
    noise = rng.choice([0.5, 1, 3], (8, 1)) if is_noisy else None
    data = Observations(counts, SIZE_FACTORS[:, None], noise)
    found = cox_reid_likelihood(data, means, LinearModel(PAIRED, GROUPS), np.log([0.001, 0.05, 2]))
    for row, dispersion in zip(found, [0.001, 0.05, 2], strict=True):
        size = 1 / data.dispersions(dispersion)
        terms = (
            nbinom.logpmf(counts, size, size / (size + means)) - counts * np.log(means) + gammaln(counts + 1)
        )
        information = np.einsum("si,sg,sj->gij", PAIRED, means / (1 + means / size), PAIRED)
        # The basis of the model's own parameters adds a constant.
        expected = terms.sum(axis=0) - np.linalg.slogdet(information)[1] / 2 - np.log(2)
        assert_allclose(row, expected, atol=1e-5)


def test_nodes_that_many_samples_rule_out_change_no_plausible_likelihood(monkeypatch):
    rng, nodes = np.random.default_rng(0), np.linspace(-16, 3, 20)
    means = np.tile(np.geomspace(0.05, 1e5, 300), (200, 1))
    sizes = rng.permutation(np.geomspace(0.03, 1e4, 300))
    data = Observations(
        rng.negative_binomial(sizes, sizes / (sizes + means)).astype(float), np.ones((200, 1))
    )
    model = LinearModel.of_groups(np.arange(200) % 2)
    quick = cox_reid_likelihood(data, means, model, nodes)
    monkeypatch.setattr("deseq_mc.stats.glm.cox_reid.MANY_SAMPLES", 999)
    whole = cox_reid_likelihood(data, means, model, nodes)
    is_plausible = whole > whole.max(axis=0) - 50
    is_near = np.any([np.roll(np.pad(is_plausible, ((3, 3), (0, 0))), by, 0)[3:-3] for by in range(-3, 4)], 0)
    assert_allclose(quick[is_near], whole[is_near], rtol=1e-12)
    assert (
        np.all((quick < whole.max(axis=0) - 50)[~is_plausible]) and np.mean(~np.isclose(quick, whole)) > 0.2
    )

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deseq_mc.observations import Observations
from deseq_mc.stats.deseq2.shrinkage import deseq1_dispersions, pooled_moments, without_bias
from deseq_mc.stats.deseq2.trend import Trend


@pytest.mark.parametrize(("dispersion", "samples"), [(0.1, 3), (1, 4), (3, 9)])
def test_the_corrected_average_estimate_is_the_truth(dispersion, samples):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(1 / dispersion, 1e5 * dispersion, (samples, 40_000)))
    _, estimates = pooled_moments(counts.astype(float), 1, np.zeros(samples, dtype=int))
    assert without_bias(estimates.mean(), samples) == pytest.approx(dispersion, rel=0.02)


def test_the_final_value_is_the_larger_of_gene_and_trend():
    counts = np.array([[10.0, 100], [30, 100], [20, 400]])
    gene_wise, _, final = deseq1_dispersions(
        Observations(counts, np.ones((3, 1))), np.array([0, 0, 1]), lambda *_: Trend("mean", 0.1)
    )
    assert_allclose(gene_wise, [(200 - 20) / 20**2, 1e-8])
    assert_allclose(final, [0.45, 0.1])

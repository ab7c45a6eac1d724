import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from deseq_mc.stats.thresholds import wald_test

ESTIMATES, ERRORS = np.array([-3, -1, -0.2, 0, 0.4, 1, 2.5]), np.array([0.5, 1, 0.1, 2, 0.2, 0.3, 0.4])
ABOVE, BELOW = norm.sf(ESTIMATES, 1, ERRORS), norm.cdf(ESTIMATES, -1, ERRORS)


@pytest.mark.parametrize(
    ("alternative", "expected"),
    [
        ("greater", ABOVE),
        ("less", BELOW),
        ("less-abs", np.maximum(1 - ABOVE, 1 - BELOW)),
        ("greater-abs", norm.sf(abs(ESTIMATES), 1, ERRORS) + norm.cdf(-abs(ESTIMATES), 1, ERRORS)),
    ],
)
def test_pvalues_at_a_threshold_of_one(alternative, expected):
    assert_allclose(np.exp(wald_test(ESTIMATES, ERRORS, 1, alternative)[1]), expected, rtol=1e-6, atol=1e-15)

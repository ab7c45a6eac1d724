import numpy as np
import pytest
from scipy import stats

from deseq_mc.stats.deseq2.shrinkage import fit_shrinkage

GENES = 3000


def estimates_round_1(df, variance):
    """χ²/df times a log-normal, on a lattice of quantiles."""
    steps = np.arange(GENES) + 0.5
    scatter = stats.norm.ppf(steps * (np.sqrt(5) - 1) / 2 % 1) * np.sqrt(variance)
    return stats.chi2.ppf(steps / GENES, df) / df * np.exp(scatter)


# What DESeq2 1.38's estimateDispersionsPriorVar gives for these estimates and a trend of 1.
@pytest.mark.parametrize(
    ("df", "variance", "in_r"), [(1, 1.5, 1.5055), (2, 0.8, 0.7768), (3, 0.6, 0.6486), (4, 0.6, 0.546)]
)
def test_the_prior_variance_is_that_of_r(df, variance, in_r):
    found = fit_shrinkage(np.ones(GENES), estimates_round_1(df, variance), np.ones_like, df)
    assert found.prior_variance == pytest.approx(in_r, abs=0.001)

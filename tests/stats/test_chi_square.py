import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln, log_ndtr, logsumexp

from deseq_mc.stats.numerics.chi_square import log_tail, tabulated_log_tail

STATS = np.geomspace(1e-3, 1e12, 400)


def test_one_degree_of_freedom_is_the_normal_tail():
    assert log_tail(STATS, 1) == pytest.approx(np.log(2) + log_ndtr(-np.sqrt(STATS)), rel=1e-10)


@pytest.mark.parametrize("df", [2, 4, 50, 1000])
def test_even_degrees_of_freedom_give_a_poisson_sum(df):
    terms = np.arange(df // 2)[:, None]
    expected = logsumexp(terms * np.log(STATS / 2) - gammaln(terms + 1), axis=0) - STATS / 2
    assert log_tail(STATS, df) == pytest.approx(expected, rel=1e-10, abs=1e-11)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(0, 1e18), st.sampled_from([1, 2, 3, 11, 49]))
def test_the_table_agrees_with_the_function(stat, df):
    stats = np.array([stat])
    assert tabulated_log_tail(np.log1p(stats), df) == pytest.approx(log_tail(stats, df), rel=1e-4, abs=1e-4)

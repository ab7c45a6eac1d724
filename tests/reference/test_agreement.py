"""The product gives what docs/moderated-test.md says, for every gene of every design."""

from functools import cache

import numpy as np
import pytest

from tests.reference.cases import CASES, product_fit, product_rows, reference_rows, reference_study, simulate

every_case = pytest.mark.parametrize("name", CASES)
every_contrast = pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.levels])


@cache
def answers(name):
    """Return the product's rows, the reference's rows, and what the reference learned."""
    case = CASES[name]
    counts = simulate(case)
    fitted = product_fit(case, counts)
    study = reference_study(case, counts, fitted)
    return product_rows(case, fitted), reference_rows(case, counts, study), study


@every_case
def test_p_values_agree(name):
    product, reference, _ = answers(name)
    np.testing.assert_allclose(np.log(product.pvalue), np.log(reference.pvalue), rtol=0.01, atol=0.01)
    np.testing.assert_allclose(product.stat, reference.stat, rtol=0.01, atol=0.02)


@every_contrast
def test_standard_errors_agree(name):
    product, reference, _ = answers(name)
    np.testing.assert_allclose(product.lfcSE, reference.lfcSE, rtol=0.01)


@every_contrast
@pytest.mark.parametrize("column", ["log2FoldChange", "lfcLow", "lfcHigh"])
def test_estimates_and_intervals_agree(name, column):
    product, reference, _ = answers(name)
    error = reference.lfcSE.fillna(1)
    np.testing.assert_allclose(product[column] / error, reference[column] / error, rtol=0.01, atol=0.01)


@every_case
def test_statuses_and_outlying_samples_agree(name):
    product, reference, _ = answers(name)
    assert product.status.to_dict() == reference.status.to_dict()
    assert product.outlier.fillna("NA").to_dict() == reference.outlier.fillna("NA").to_dict()


def test_the_planted_faults_reach_their_rules():
    assert answers("noisy group")[2].g[4:].min() > 2
    assert answers("noisy arm, between subjects")[2].g[4:].min() > 1
    assert np.flatnonzero(answers("noisy sample")[2].u > 1).tolist() == [4]
    assert {"outlier", "zero_group"} <= set(answers("spikes")[1].status)

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from deseq_mc import api

CELLS = {("wt", "mock"): 100, ("wt", "drug"): 400, ("mut", "mock"): 200, ("mut", "drug"): 100}


def known_fit(rows, design, **columns):
    """Size factors of 1 and a known dispersion, so that fold changes are ratios of the counts."""
    sheet = pd.DataFrame({"sample": [f"s{i}" for i in range(len(rows[0]))], "one": 1, **columns})
    counts = pd.DataFrame(rows, columns=sheet["sample"], index=[f"g{i}" for i in range(len(rows))])
    numeric = [name for name in columns if name == "dose"]
    normalized = api.normalize(counts, sheet, design=design, numeric=numeric, size_factors="one")
    return api.dispersion(normalized, value=0.01)


@pytest.fixture
def crossed():
    strain, treatment = zip(*CELLS, strict=True)
    return known_fit(
        [list(CELLS.values()), [1, 2, 3, 4]], "~ strain * treatment", strain=strain, treatment=treatment
    )


@pytest.mark.parametrize(
    ("options", "name", "fold_change", "cells", "words"),
    [
        ({}, "drug_vs_mock", 2, [100, 400], "'drug' over 'mock' where strain is 'wt'"),
        ({"within": {"Strain": "mut"}}, "drug_vs_mock_in_mut", -1, [200, 100], "where strain is 'mut'"),
        ({"contrast": ("mock", "drug")}, "mock_vs_drug", -2, [100, 400], "'mock' over 'drug'"),
        ({"reference": "drug"}, "mock_vs_drug", -2, [100, 400], "'mock' over 'drug'"),
        ({"factor": "strain"}, "mut_vs_wt", 1, [100, 200], "where treatment is 'mock'"),
        (
            {"interaction": ("strain", "mut", "wt")},
            "drug_vs_mock_in_mut_vs_wt",
            -3,
            [*CELLS.values()],
            "minus",
        ),
        ({"coef": "strainmut.treatmentdrug"}, "strainmut.treatmentdrug", -3, [*CELLS.values()], "the change"),
        ({"coef": "strain_mut_vs_wt"}, "strain_mut_vs_wt", 1, [100, 200], "where treatment is 'mock'"),
    ],
)
def test_contrasts_of_an_interaction(crossed, caplog, options, name, fold_change, cells, words):
    caplog.set_level(logging.INFO, "deseq_mc")
    row = api.test_pairwise(crossed, **options).iloc[0]
    assert row["contrast"] == name
    assert row["log2FoldChange"] == pytest.approx(fold_change)
    assert row["lfcSE"] == pytest.approx(np.sqrt(sum(1 / mean + 0.01 for mean in cells)) / np.log(2))
    assert words in caplog.text


def test_a_numeric_factor_gives_the_slope_or_the_change_between_two_values():
    fit = known_fit([[100, 200, 800], [5, 6, 7]], "~ dose", dose=[0, 2, 6])
    assert api.test_pairwise(fit)["log2FoldChange"][0] == pytest.approx(0.5)
    assert api.test_pairwise(fit, contrast=("10", "2"))["log2FoldChange"][0] == pytest.approx(4)


@pytest.mark.parametrize("method", ["moderated", "wald", "exact", "classic"])
def test_status_explains_zeros(method):
    rows = [[0] * 6, [0, 0, 0, 0, 50, 60], [0, 0, 40, 50, 9, 9], [5, 6, 7, 8, 9, 10]]
    fit = known_fit(rows, "~ condition", condition=list("aabbcc"))
    results = api.test_pairwise(fit, method=method, contrast=("b", "a"))
    assert list(results["status"]) == ["all_zero", "both_zero", "zero_group", "ok"]
    assert results.loc[0, ["log2FoldChange", "stat", "pvalue"]].isna().all()
    assert list(results.loc[1, ["log2FoldChange", "stat", "pvalue"]]) == [0, 0, 1]


def test_all_pairs_come_in_the_order_of_the_sheet_and_reversing_negates(demo):
    fit = api.dispersion(*demo)
    results = api.test_pairwise(fit, shrink=True)
    assert list(results["contrast"].unique()) == ["B_vs_A", "C_vs_A", "C_vs_B"]
    forward, reverse = results[: len(fit)], api.test_pairwise(fit, contrast=("A", "B"), shrink=True)
    for column in ("log2FoldChange", "log2FoldChangeShrunk", "stat"):
        assert_allclose(reverse[column], -forward[column], atol=1e-9)


def test_levels_that_would_share_a_contrast_name_do_not():
    fit = known_fit([[1, 2, 3, 4], [9, 8, 7, 5]], "~ condition", condition=["c", "b_vs_c", "a_vs_b", "a"])
    assert api.test_pairwise(fit)["contrast"].nunique() == 6


def test_an_outlier_is_dropped_among_few_replicates_and_replaced_among_many():
    for replicates in (4, 8):
        counts, sheet, _ = api.simulate(genes=300, conditions=3, replicates=replicates, changed=0)
        counts.iloc[0] = [100_000] + [100] * (3 * replicates - 1)
        row = api.test_pairwise(counts, sheet, method="wald").iloc[0]
        assert row["status"] == "outlier"
        assert np.isnan(row["pvalue"]) if replicates == 4 else abs(row["log2FoldChange"]) < 0.5

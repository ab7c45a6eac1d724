"""`(1|subject)`, through the API, against a simulation's truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kstest

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError

ADDITIVE, CROSSED = "~ visit + condition + (1|subject)", "~ visit * condition + (1|subject)"


def experiment(**options):
    usual = {"genes": 800, "conditions": 2, "replicates": 4, "visits": 3, "fold_change": 4, "seed": 1}
    counts, sheet, truth = api.simulate(**usual | options)
    return counts, sheet.set_index("sample"), truth


@pytest.fixture(scope="module")
def plain():
    return experiment(missing_visits=0.2)


@pytest.mark.parametrize(
    ("effect", "design", "reduced"),
    [
        ("between", ADDITIVE, "~ visit"),
        ("within", ADDITIVE, "~ condition + (1|subject)"),
        ("interaction", CROSSED, ADDITIVE),
        ("interaction", CROSSED, "~ visit"),
    ],
)
def test_joint_tests_find_each_kind_of_effect_and_little_else(effect, design, reduced):
    counts, sheet, truth = experiment(effect=effect, replicates=(6, 5), missing_visits=0.2)
    results = api.adjust(api.test_multi(counts, sheet, design=design, reduced=reduced))
    changed, hits = truth["changed"].to_numpy() == 1, results["padj"].to_numpy() < 0.05
    assert set(results["method"]) == {"moderated"}
    assert hits[changed].mean() > 0.7
    assert (~changed)[hits].mean() < 0.12
    assert kstest(results["pvalue"].to_numpy()[~changed], "uniform").statistic < 0.07


def test_effects_between_subjects_rest_on_the_subjects():
    counts, sheet, _ = experiment(changed=0, visits=6)
    pvalues = api.test_pairwise(counts, sheet, design="~ condition + (1|subject)")["pvalue"]
    assert np.mean(pvalues < 0.05) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("design", [ADDITIVE, CROSSED])
def test_intervals_cover_the_truth_and_agree_with_the_test(plain, design):
    counts, sheet, truth = plain
    results = api.test_pairwise(counts, sheet, design=design, shrink=True)
    true, low, high = truth["log2FoldChange"].to_numpy(), results["lfcLow"], results["lfcHigh"]
    assert np.mean((low < true) & (true < high)) == pytest.approx(0.95, abs=0.025)
    assert (((low > 0) | (high < 0)) == (results["pvalue"] < 0.05)).all()
    assert (results["stat"] * results["log2FoldChange"] >= 0).all()
    raw, shrunk = (np.std(results[name] - true) for name in ("log2FoldChange", "log2FoldChangeShrunk"))
    assert shrunk < 0.8 * raw


def test_one_contrast_is_the_joint_test_of_it(plain):
    counts, sheet, _ = plain
    pairwise, multi = (test(counts, sheet, design=ADDITIVE) for test in (api.test_pairwise, api.test_multi))
    assert_allclose(np.log(pairwise["pvalue"]), np.log(multi["pvalue"]), rtol=1e-3, atol=1e-4)
    assert_allclose(pairwise["stat"] ** 2, multi["stat"], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("alternative", "threshold", "true"),
    [("greater", 1, [2]), ("less", 1, [-2]), ("greater-abs", 1, [-2, 2]), ("less-abs", 2, [0])],
)
def test_thresholds_find_the_genes_beyond_them(plain, alternative, threshold, true):
    counts, sheet, truth = plain
    results = api.test_pairwise(
        counts, sheet, design=ADDITIVE, alternative=alternative, lfc_threshold=threshold
    )
    beyond, found = truth["log2FoldChange"].isin(true).to_numpy(), results["pvalue"].to_numpy() < 0.05
    assert found[beyond].mean() > 0.5
    assert found[~beyond].mean() < (0.12 if alternative == "less-abs" else 0.01)  # those lie on the threshold


def test_a_spike_is_named_and_makes_no_hit_but_a_silenced_gene_does():
    counts, sheet, _ = experiment(replicates=3, visits=2)
    counts.iloc[0] = [100, 110, 90, 95, 105, 100, 98, 92, 111, 104, 99, 9000]
    counts.iloc[1] = [0] * 11 + [5000]
    counts.iloc[2] = [0, 0, 0, 0, 150, 0, 9000, 12000, 14000, 11000, 10000, 13000]
    counts.iloc[3] = [0] * 6 + [90, 120, 140, 110, 100, 130]
    counts.iloc[4] = 0
    between = api.test_pairwise(counts, sheet, design=ADDITIVE)
    interaction = api.test_multi(counts, sheet, design=CROSSED, reduced=ADDITIVE)
    assert between["status"].tolist()[:5] == ["outlier", "outlier", "outlier", "zero_group", "all_zero"]
    assert between["outlier"].tolist()[:3] == ["B3_2", "B3_2", "A3_1"]
    assert (between["pvalue"][:2] > 0.05).all()
    assert (between["pvalue"][2:4] < 1e-4).all()
    assert (between["lfcLow"][2:4] > 3).all()
    assert (interaction["pvalue"][:4] > 0.05).all()


def test_a_small_group_of_noisier_subjects_gives_no_excess_of_small_pvalues():
    quiet, sheet, _ = experiment(changed=0, replicates=(10, 3), visits=2, genes=1500, block_sd=0.2)
    noisy = experiment(changed=0, replicates=(10, 3), visits=2, genes=1500, block_sd=0.7)[0]
    quiet.loc[:, sheet["condition"] == "B"] = noisy
    assert np.mean(api.test_pairwise(quiet, sheet, design=ADDITIVE)["pvalue"] < 0.01) < 0.02


def test_the_order_of_genes_and_samples_does_not_matter(plain):
    counts, sheet, _ = plain
    options = {"design": ADDITIVE, "contrast": ("B", "A")}
    forward = api.test_pairwise(counts, sheet, **options)["pvalue"].to_numpy()
    backward = api.test_pairwise(counts.iloc[::-1, ::-1], sheet.iloc[::-1], **options)["pvalue"].to_numpy()
    assert_allclose(forward, backward[::-1], rtol=1e-4)


@pytest.mark.parametrize(
    ("test", "method"),
    [
        (api.test_pairwise, "wald"),
        (api.test_pairwise, "classic"),
        (api.test_multi, "lrt"),
        (api.test_multi, "exact"),
    ],
)
def test_other_methods_refuse_it_by_name(plain, test, method):
    with pytest.raises(
        UsageError, match=rf"--method {method} cannot fit .*\(1\|subject\).*--method moderated"
    ):
        test(*plain[:2], design=ADDITIVE, method=method)


def test_a_single_dispersion_is_refused(plain):
    with pytest.raises(UsageError, match=r"--value .*\(1\|subject\)"):
        api.dispersion(*plain[:2], design=ADDITIVE, value=0.1)


def test_repeats_that_the_terms_use_up_are_refused_with_remedies_that_work():
    counts, sheet, _ = experiment(genes=50, visits=2)
    kept = sheet[(sheet["visit"] == "visit1") | (sheet["subject"] == "subject1")]
    with pytest.raises(DataError, match="Drop a term that changes within a subject, or keep one"):
        api.test_pairwise(counts[kept.index], kept, design=ADDITIVE)
    once = kept[kept["visit"] == "visit1"]
    for samples, design in ((kept, "~ condition + (1|subject)"), (once, "~ condition")):
        assert pd.notna(api.test_pairwise(counts[samples.index], samples, design=design)["pvalue"]).all()

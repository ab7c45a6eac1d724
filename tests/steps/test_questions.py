"""Questions and nested designs, against the same question asked the plain way."""

import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from tests.steps.experiments import counts_for, sheet_of

FACTORIAL = sheet_of(strain=np.repeat(["wt", "mut"], 10), time=np.tile(np.repeat([0, 1, 3, 6, 12], 2), 2))
ANIMALS = sheet_of(
    time=np.repeat(["d0", "d3"], [4, 8]), animal=np.repeat(list("pqrstu"), 2), side=["R", "L"] * 6
)


def fitted(sheet, design, **options):
    return api.dispersion(counts_for(sheet, genes=60), sheet, design=design, value=0.02, **options)


def changes(fit, **options):
    results = api.test_pairwise(fit, **{"method": "wald"} | options)
    return {
        name: rows["log2FoldChange"].to_numpy()
        for name, rows in results.groupby("contrast", observed=True, sort=False)
    }


def statistic(fit, **options):
    return api.test_multi(fit, **{"method": "lrt"} | options)["stat"].to_numpy()


@pytest.fixture(scope="module")
def factorial():
    return fitted(FACTORIAL, "~ strain * time")


@pytest.mark.parametrize("method", ["wald", "moderated"])
def test_a_weighted_sum_is_that_of_the_pairs(factorial, method):
    pairs = changes(factorial, reference="0", within="strain=mut", method=method)
    asked = changes(factorial, compare="late = (6 + 12)/2 - 0", within="strain", method=method)
    assert list(asked) == ["late_in_wt", "late_in_mut"]
    expected = (pairs["6_vs_0_in_mut"] + pairs["12_vs_0_in_mut"]) / 2
    np.testing.assert_allclose(asked["late_in_mut"], expected, atol=1e-3)


def test_each_level_against_the_rest(factorial):
    each, pairs = changes(factorial, each_vs_rest=True), changes(factorial, reference="3")
    np.testing.assert_allclose(each["3_vs_rest"], -np.mean([*pairs.values()], axis=0), atol=1e-9)
    assert len(each) == 5


def test_a_joint_test_of_sums_is_that_of_the_model_without_them():
    fit = fitted(FACTORIAL, "~ strain + time")
    sums = ["1 - 0", "3 - (0 + 1)/2", "3 - 1"]
    np.testing.assert_allclose(statistic(fit, compare=sums), statistic(fit, level=["0", "1", "3"]), atol=1e-4)


def test_sums_are_not_given_to_the_exact_test():
    fit = fitted(FACTORIAL, "~ time")
    assert set(api.test_multi(fit, compare="0 - (1 + 3)/2")["method"]) == {"moderated"}
    for test in (api.test_multi, api.test_pairwise):
        with pytest.raises(UsageError, match="--compare"):
            test(fit, compare="0 - (1 + 3)/2", method="exact")


def test_a_joint_test_within_a_level_is_that_of_its_samples(factorial):
    sheet = FACTORIAL.assign(size=api.size_factors(factorial).to_numpy())
    counts = api.normalize(
        counts_for(sheet, genes=60), sheet, size_factors="size", where="strain=mut", factor="time"
    )
    alone = api.test_multi(api.dispersion(counts, value=0.02), method="moderated")
    within = api.test_multi(factorial, within={"strain": "mut"})
    assert set(within["contrast"]) == {"time_in_mut"}
    np.testing.assert_allclose(within["stat"], alone["stat"], rtol=0.02)
    # One is of fitted means and the other of plain ones, which weigh unequal libraries a little otherwise.
    ratios = (each["mean_3"] / each["mean_0"] for each in (within, alone))
    np.testing.assert_allclose(*ratios, rtol=0.003)


def test_run_asks_its_joint_test_what_it_asks_of_the_pairs(factorial):
    assert set(api.run(factorial, within="strain=mut")["multi"]["contrast"]) == {"time_in_mut"}
    assert set(api.run(factorial, within="strain=mut", compare="x = 1 - 0")["multi"]["contrast"]) == {
        "x_in_mut"
    }


def test_a_spline_with_a_knot_at_every_value_is_the_factor(factorial):
    curve = fitted(FACTORIAL, "~ strain * spline(time, 4)")
    ours, theirs = changes(curve, within="strain"), changes(factorial, reference="0", within="strain")
    assert list(ours) == list(theirs)
    np.testing.assert_allclose([*ours.values()], [*theirs.values()], atol=0.03)
    expected = statistic(factorial, reduced="~ strain + time")
    np.testing.assert_allclose(statistic(curve, reduced="~ strain + spline(time, 4)"), expected, rtol=0.02)


def test_a_curve_is_tested_against_a_line_and_not_beyond_its_ends():
    curve = fitted(FACTORIAL, "~ spline(time, 3)")
    assert set(api.test_multi(curve, reduced="~ time")["contrast"]) == {"spline(time, 3) beyond time"}
    assert list(changes(curve, contrast=("2.5", "0"))) == ["2.5_vs_0"]
    with pytest.raises(UsageError, match="from 0 to 12"):
        changes(curve, contrast=("24", "0"))


def test_effects_within_animals_are_those_of_a_design_of_full_rank():
    sheet = ANIMALS.assign(left_d0=[0, 1] * 2 + [0] * 8, left_d3=[0] * 4 + [0, 1] * 4)
    counts = api.normalize(counts_for(sheet, genes=60), sheet, method="ratio")
    nested = api.dispersion(counts, design="~ animal + time * side", value=0.02)
    by_hand = api.dispersion(counts, design="~ animal + left_d0 + left_d3", value=0.02)
    early, late = changes(by_hand, coef=["left_d0_1_vs_0", "left_d3_1_vs_0"]).values()
    np.testing.assert_allclose([*changes(nested, within="time").values()], [early, late], atol=1e-6)
    (extra,) = changes(nested, factor="time", interaction=("side", "L", "R")).values()
    np.testing.assert_allclose(extra, late - early, atol=1e-6)
    joint = api.test_multi(nested, reduced="~ animal + side", method="lrt")
    assert set(joint["contrast"]) == {"time:side"}
    np.testing.assert_allclose(joint["stat"], statistic(by_hand, reduced="~ animal + side"), atol=1e-5)


def test_an_empty_cell_loses_only_its_own_contrasts(caplog):
    fit = fitted(FACTORIAL.iloc[:-2], "~ strain * time")
    assert len(changes(fit, reference="0", within="strain")) == 7
    assert "Left out '12_vs_0_in_mut'" in caplog.text
    with pytest.raises(DataError, match="none for 'mut:12'"):
        changes(fit, contrast=("12", "0"), within="strain=mut")


def test_a_joint_test_says_that_a_batch_hides_some_levels(caplog):
    sheet = sheet_of(condition=np.repeat(list("abc"), 2), batch=[1, 1, 1, 1, 2, 2])
    fit = fitted(sheet, "~ batch + condition")
    np.testing.assert_allclose(statistic(fit), statistic(fit, level=["a", "b"]), atol=1e-5)
    assert "Only the others are tested" in caplog.text
    assert list(changes(fit)) == ["b_vs_a"]


@pytest.mark.parametrize(
    "design", ["~ strain + strain:time", "~ batch + strain/time", "~ batch + strain * time"]
)
def test_times_within_strains_are_not_taken_for_subjects(design):
    fit = fitted(FACTORIAL.assign(batch=[1, 2] * 10), design, factor="strain")
    assert list(changes(fit, within="time=3")) == ["mut_vs_wt_in_3"]


def test_where_is_a_shorter_sheet_and_can_be_repeated_along_a_pipe():
    counts, options = (
        counts_for(FACTORIAL, genes=60),
        {"design": "~ strain * time", "where": ["strain=mut", "time=0", "time=6"]},
    )
    chosen = api.dispersion(api.normalize(counts, FACTORIAL, **options), FACTORIAL, **options)
    by_hand = api.dispersion(counts, FACTORIAL.query("strain == 'mut' and time in (0, 6)"), design="~ time")
    pd.testing.assert_frame_equal(chosen, by_hand)
    pd.testing.assert_frame_equal(api.dispersion(chosen, FACTORIAL), by_hand)

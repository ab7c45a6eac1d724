"""What `run` asks when the options do not say, and the effect columns of what it asked."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from deseq_mc import api
from deseq_mc.errors import UsageError
from deseq_mc.io.frames import results_from_frame


@pytest.fixture(scope="module")
def crossed():
    counts, sheet, _ = api.simulate(genes=200, conditions=6, fold_change=8)
    return counts, sheet.assign(
        strain=np.repeat(["wt", "mut"], 9), time=np.tile(np.repeat(["t0", "t1", "t2"], 3), 2)
    )


def exact_fit(log2_means, design, **columns):
    """Counts without noise, so that the effects are known."""
    sheet = pd.DataFrame({"sample": [f"s{i}" for i in range(len(log2_means))], "one": 1, **columns})
    counts = pd.DataFrame([np.exp2(log2_means), np.arange(len(sheet)) + 5], ["g", "h"], sheet["sample"])
    return api.dispersion(api.normalize(counts, sheet, design=design, size_factors="one"), value=0.01)


def test_two_factors_give_the_interaction_and_the_factor_at_each_level(crossed):
    tables = api.run(*crossed, design="~ strain * time", reference="t0")
    assert tables["multi"]["contrast"].unique().tolist() == ["strain:time"]
    expected = [f"{time}_vs_t0_in_{strain}" for strain in ("wt", "mut") for time in ("t1", "t2")]
    expected += [f"mut_vs_wt_in_{time}" for time in ("t0", "t1", "t2")]
    assert tables["pairwise"]["contrast"].unique().tolist() == expected


@pytest.mark.parametrize("factor", ["time", "strain"])
def test_each_of_two_crossed_factors_has_the_numbers_of_its_own_test(crossed, factor):
    both = api.run(*crossed, design="~ strain * time")["pairwise"]
    other = {"time": "strain", "strain": "time"}[factor]
    alone = api.adjust(api.test_pairwise(*crossed, design="~ strain * time", factor=factor, within=other))
    rows = both[both.contrast.isin(alone.contrast)].reset_index(drop=True)
    columns = ["gene", "contrast", "log2FoldChange", "pvalue", "padj"]
    assert_frame_equal(rows[columns], alone[columns], rtol=1e-6)


def test_the_hypotheses_say_as_data_what_they_test(crossed):
    tables = api.run(*crossed, design="~ strain * time")
    multi, pairwise = (results_from_frame(tables[kind]).records for kind in ("multi", "pairwise"))
    joint, pair = multi["strain:time"].hypothesis, pairwise["mut_vs_wt_in_t2"].hypothesis
    assert (joint.factor, joint.partners, joint.terms) == ("time", ("strain",), (("strain", "time"),))
    assert (pair.factor, pair.sides, pair.where) == ("strain", ("mut", "wt"), {"time": "t2"})
    assert joint.is_difference_of_changes and not pair.is_difference_of_changes


def test_factors_with_the_same_levels_get_different_names(crossed):
    sheet = crossed[1].assign(a=np.repeat(["no", "yes"], 9), b=["no", "yes"] * 9)
    names = api.run(crossed[0], sheet, design="~ a * b", ignore=["condition", "time"])["pairwise"].contrast
    assert list(names.unique()) == [
        f"{start}yes_vs_no_in_{at}" for start in ("", "a_") for at in ("no", "yes")
    ]


def test_two_conditions_get_one_answer():
    counts, sheet, _ = api.simulate(genes=300, conditions=2, near_zero=0.2)
    counts.iloc[0] = [50, 60, 55, 50, 9000, 52]
    tables = api.run(counts, sheet)
    np.testing.assert_allclose(tables["multi"]["padj"], tables["pairwise"]["padj"], rtol=1e-12)
    assert_frame_equal(
        tables["multi"], api.adjust(api.test_multi(counts, sheet, method="moderated")), rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize(
    ("preset", "fit", "multi", "pairwise", "adjust"),
    [
        ("deseq2", "deseq2", {"method": "lrt"}, {"method": "wald"}, {"alpha": 0.1}),
        (
            "paper",
            "deseq",
            {"method": "classic"},
            {"method": "classic", "ordering": "double-tail"},
            {"scope": "pooled", "independent_filtering": False},
        ),
    ],
)
def test_a_preset_is_its_steps(preset, fit, multi, pairwise, adjust):
    counts, sheet, _ = api.simulate(genes=200)
    tables, fitted = (
        api.run(counts, sheet, preset=preset),
        api.dispersion(api.normalize(counts, sheet, method="ratio"), method=fit),
    )
    assert_frame_equal(tables["multi"], api.adjust(api.test_multi(fitted, **multi), **adjust))
    assert_frame_equal(tables["pairwise"], api.adjust(api.test_pairwise(fitted, **pairwise), **adjust))


def test_an_interaction_s_effect_is_its_largest_difference_of_differences():
    fit = exact_fit([8, 10, 12, 12, 10, 8], "~ strain * time", strain=list("aaabbb"), time=list("xyzxyz"))
    interaction, any_effect = (
        api.test_multi(fit, **null).iloc[0] for null in ({"reduced": "~ strain + time"}, {})
    )
    assert [interaction["maxLog2FoldChange"], any_effect["maxLog2FoldChange"]] == pytest.approx([8, 4])
    assert (interaction["highest"], interaction["lowest"]) == ("x", "z")


def test_means_and_effects_are_adjusted_for_an_unbalanced_batch():
    fit = exact_fit(
        [8, 8, 12, 9, 13, 13], "~ batch + condition", batch=list("ppqpqq"), condition=list("aaabbb")
    )
    row = api.test_multi(fit).iloc[0]
    assert row[["mean_a", "mean_b", "maxLog2FoldChange"]].tolist() == pytest.approx([2**10, 2**11, 1])


def test_a_weighted_sum_s_effect_is_that_sum():
    fit = exact_fit([10, 10, 10, 6, 12], "~ condition", condition=list("aaabc"))
    assert api.test_multi(fit, compare="a - (b + c)/2")["maxLog2FoldChange"][0] == pytest.approx(1)


def test_raw_counts_are_normalised_once(crossed):
    history = json.loads(api.test_pairwise(*crossed).attrs["deseq-mc"])["history"]
    assert [step["name"] for step in history] == ["normalize", "dispersion", "test-pairwise"]


def test_staged_tables_of_a_slope_keep_its_name(crossed):
    tables = api.run(crossed[0], crossed[1].assign(dose=np.arange(18) / 2), design="~ dose", scope="staged")
    assert {*tables["multi"]["contrast"], *tables["pairwise"]["contrast"]} == {"dose"}


def test_a_refused_method_is_traced_to_its_preset():
    counts, sheet, _ = api.simulate(genes=100, replicates=4, batches=2)
    with pytest.raises(UsageError, match="--preset paper chooses"):
        api.run(counts, sheet, design="~ batch + condition", preset="paper")
    assert len(api.run(counts, sheet, design="~ batch + condition")["multi"]) == 100

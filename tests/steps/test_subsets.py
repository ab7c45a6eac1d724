"""A contrast's name means the same under `--where` and `--by`, whatever samples they drop."""

import itertools

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from deseq_mc import api
from deseq_mc.errors import DataError
from deseq_mc.io.frames import results_from_frame
from tests.steps.experiments import counts_for, sheet_of

CROSSED = "~ geno * condition"


def experiment(leave_out=None):
    """In the brain the sheet lists the levels backwards. Ten genes rise fourfold in C, in mutants only."""
    cells = list(itertools.product(["wt", "mut"], "ABC", range(3)))
    rows = [("liver", *cell) for cell in cells] + [("brain", *cell) for cell in cells[::-1]]
    sheet = sheet_of(**dict(zip(["tissue", "geno", "condition"], zip(*rows, strict=True), strict=False)))
    counts = counts_for(sheet, genes=120)
    counts.iloc[:10, sheet.query("geno == 'mut' and condition == 'C'").index] *= 4
    return counts, sheet.query(f"not (tissue == 'brain' and {leave_out})") if leave_out else sheet


def changes(rows):
    """The planted genes' mean log2 fold change, by tissue and contrast."""
    planted = rows[rows.gene.isin([f"g{row}" for row in range(10)])]
    return planted.groupby(["tissue", "contrast"]).log2FoldChange.mean().round().to_dict()


def test_references_are_those_of_the_whole_sheet():
    rows = api.test_pairwise(*experiment(), design=CROSSED, by="tissue", contrast=("C", "A"))
    assert changes(rows) == {("liver", "C_vs_A"): 0, ("brain", "C_vs_A"): 0}
    brain = api.test_pairwise(*experiment(), design=CROSSED, where="tissue=brain")
    assert list(brain.contrast.unique()) == ["B_vs_A", "C_vs_A", "C_vs_B"]


def test_a_lost_reference_shows_in_the_name_even_after_a_stored_step(caplog):
    tables = experiment("geno == 'wt'")
    rows = api.test_pairwise(*tables, design=CROSSED, by="tissue", contrast=("C", "A"))
    assert changes(rows) == {("liver", "C_vs_A"): 0, ("brain", "C_vs_A_in_mut"): 2}
    assert "no geno 'wt'" in caplog.text
    fit = api.dispersion(*tables, design=CROSSED, where="tissue=brain")
    assert set(api.test_pairwise(fit, contrast=("C", "A")).contrast) == {"C_vs_A_in_mut"}


def test_a_level_chosen_by_name_keeps_the_plain_name():
    rows = api.test_pairwise(*experiment(), design=CROSSED, where="geno=mut", contrast=("C", "A"))
    assert set(rows.contrast) == {"C_vs_A"}


@pytest.mark.parametrize(
    ("leave_out", "test", "question", "in_brain"),
    [
        ("condition == 'B'", api.test_pairwise, {}, ["C_vs_A"]),
        ("condition == 'B'", api.test_pairwise, {"contrast": [("B", "A"), ("C", "A")]}, ["C_vs_A"]),
        ("condition == 'B'", api.test_pairwise, {"compare": ["x = (B + C)/2 - A", "y = C - A"]}, ["y"]),
        ("condition == 'B'", api.test_multi, {"compare": ["x = B - A", "y = C - A"]}, ["y"]),
        ("condition == 'B'", api.test_multi, {"level": ["A", "B", "C"]}, ["condition: A, C"]),
        ("condition == 'B'", api.test_multi, {"level": ["A", "B"]}, []),
        (
            "condition == 'B'",
            api.test_pairwise,
            {"each_vs_rest": True},
            ["A_vs_rest_without_B", "C_vs_rest_without_B"],
        ),
        (
            "condition == 'B'",
            api.test_pairwise,
            {"coef": ["condition_B_vs_A", "condition_C_vs_A"]},
            ["condition_C_vs_A"],
        ),
        ("condition == 'A'", api.test_pairwise, {"coef": "genomut.conditionC"}, []),
        ("condition == 'A'", api.test_pairwise, {"reference": "A"}, []),
        ("geno == 'wt'", api.test_pairwise, {"coef": "condition_C_vs_A"}, []),
        ("geno == 'wt'", api.test_pairwise, {"interaction": ("geno", "mut", "wt")}, []),
        ("geno == 'wt'", api.test_multi, {"reduced": "~ geno + condition"}, []),
        ("geno == 'mut'", api.test_pairwise, {"contrast": ("C", "A"), "within": "geno"}, ["C_vs_A_in_wt"]),
    ],
)
def test_a_level_gives_what_it_can_have_and_warns_of_the_rest(caplog, leave_out, test, question, in_brain):
    rows = test(*experiment(leave_out), design=CROSSED, by="tissue", **question)
    assert list(rows[rows.tissue == "brain"].contrast.unique()) == in_brain
    assert len(rows[rows.tissue == "liver"])
    assert any(
        (each.levelname == "WARNING" and " no " in each.message) or "Skipped" in each.message
        for each in caplog.records
    )


def test_a_misspelt_level_is_still_refused():
    with pytest.raises(DataError, match="no level 'D'"):
        api.test_pairwise(*experiment("condition == 'B'"), by="tissue", contrast=[("D", "A"), ("C", "A")])


@pytest.fixture(scope="module")
def aged():
    """Ten genes are fourfold in B at the age of 65, and the difference grows with age."""
    ages = np.linspace(50, 80, 24)
    sheet = sheet_of(age=ages, condition=["A", "B"] * 12, site=np.where(np.arange(24) % 8 < 4, "x", "y"))
    counts = counts_for(sheet, genes=120)
    effects = np.exp2((sheet.condition == "B") * (2 + (ages - 65) / 10)).to_numpy()
    counts.iloc[:10] = (counts.iloc[:10] * effects).round().astype(int)
    return counts, sheet


@pytest.mark.parametrize("design", ["~ age * condition", "~ spline(age, 2) * condition"])
def test_an_effect_that_interacts_with_a_measurement_is_taken_at_its_mean(aged, design):
    rows = api.test_pairwise(*aged, design=design)
    assert rows.log2FoldChange[:10].mean() == pytest.approx(2, abs=0.15)
    assert "age is at its mean (65)" in results_from_frame(rows).records["B_vs_A"].hypothesis.meaning


def test_the_mean_is_that_of_the_whole_sheet_and_a_coefficient_stays_at_zero(aged):
    tested = [
        api.test_pairwise(*aged, design="~ age * condition", by="site", within=at) for at in (None, "age=65")
    ]
    assert_frame_equal(*(each.drop(columns="contrast") for each in tested), rtol=1e-6)
    at_zero = api.test_pairwise(*aged, design="~ age * condition", coef="condition_B_vs_A")
    assert at_zero.log2FoldChange[:10].mean() == pytest.approx(2 - 6.5, abs=0.5)

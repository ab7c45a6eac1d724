import formulaic
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from deseq_mc.errors import DataError, DeseqMcError, UsageError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.column_kinds import is_measurement
from deseq_mc.model.design.comparison import parse_comparison
from deseq_mc.model.design.confounding import refuse_confounding
from deseq_mc.model.design.formula import Formula, parse_formula
from deseq_mc.model.design.matrix import rank_of
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.sheet import Experiment, SampleSheet

CROSSED = {
    "a": list("xy" * 12),
    "b": list("ppqqrr" * 4),
    "c": list("1" * 12 + "2" * 12),
    "n": list(map(str, range(24))),
}


def design(columns, formula=None, **options):
    samples = tuple(f"s{row}" for row in range(len(next(iter(columns.values())))))
    sheet = SampleSheet(samples, {name: tuple(values) for name, values in columns.items()})
    table = CountTable(
        pa.table({"gene": ["g"]}), samples, np.ones((len(samples), 1)), Experiment(sheet, formula, **options)
    )
    return design_of(table)


@pytest.mark.parametrize(
    "formula",
    ["a", "a + b + c", "a * b", "a:b", "a + a:b", "(a + b) * c", "a * b * c", "a * n", "a:n", "c + a:b",
     "0 + a + b", "c + c:a + c:b", "b:a + a + b", "a:b + a:c", "a:b:c + a"],
)  # fmt: skip
def test_the_model_is_the_one_that_formulaic_builds(formula):
    ours = design(CROSSED, f"~ {formula}", numeric=("n",) * ("n" in formula)).matrix
    theirs = formulaic.model_matrix(formula, pd.DataFrame(CROSSED).astype({"n": float})).to_numpy(float)
    assert ours.values.shape[1] == ours.rank == rank_of(theirs)
    assert ours.contains(theirs)
    assert ours.contains(np.eye(ours.groups.max() + 1)[ours.groups])


def test_coefficients_have_deseq2s_names_and_levels_keep_their_order():
    names = design(
        {"strain": ["wt", "mut"] * 2, "time": ["9", "9", "10", "10"]}, "~ strain * time"
    ).matrix.names
    assert names == ["Intercept", "strain_mut_vs_wt", "time_10_vs_9", "strainmut.time10"]


def test_defaults():
    assert design({"Condition": "aabb", "donor": "1212"}).formula == "~ Condition"
    assert design({"cell type": "aabb"}).formula == "~ cell type"
    assert design(CROSSED, "~ a:b + b + a").factor == "a"
    assert design(CROSSED, factor="b").formula == "~ b"
    with pytest.raises(DataError, match="--design"):
        design(CROSSED)


def test_confounded_terms_are_named_with_their_cross_table():
    columns = {"sex": "fmfmfm", "batch": "111222", "condition": "aaabbb"}
    with pytest.raises(DataError) as refusal:
        refuse_confounding(design(columns, "~ batch + sex + condition"))
    assert "'condition' is confounded with 'batch':" in str(refusal.value)
    assert [line.split() for line in str(refusal.value).splitlines()[2:4]] == [
        ["1", "3", "0"],
        ["2", "0", "3"],
    ]


@pytest.mark.parametrize("formula", ["animal + time * side", "time * side + animal", "time/n + time:side"])
def test_nested_terms_keep_the_span_with_independent_columns(formula):
    columns = {"time": "aaaabbbbbb", "animal": "ppqqrrsstt", "n": "1122112233", "side": "LR" * 5}
    ours = design(columns, formula).matrix
    theirs = formulaic.model_matrix(formula, pd.DataFrame({k: list(v) for k, v in columns.items()})).to_numpy(
        float
    )
    assert rank_of(ours.values) == ours.values.shape[1] == rank_of(theirs) == 7
    assert ours.contains(theirs) and np.all(ours.values[:, 0] == 1)


@given(st.lists(st.integers(0, 500), min_size=8, max_size=30, unique=True), st.integers(2, 5))
def test_a_spline_is_the_natural_cubic_through_its_knots(numbers, df):
    curve = design({"x": list(map(str, numbers))}, f"~ spline(x, df={df})")
    knots = np.quantile(numbers, np.linspace(0, 1, df + 1))
    expected = CubicSpline(knots, np.eye(df + 1), bc_type="natural")(numbers)
    np.testing.assert_allclose(curve.matrix.values[:, 1:], expected[:, 1:], atol=1e-6)
    assert curve.formula == f"~ spline(x, {df})"


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x", "34 51 51 29 60 47", True),
        ("x", "7.1 8.2 9 6.5 8.2 7.7", True),
        ("x", "0,5 1,25 3,1 2,2", True),
        ("donor_age", "34 51 51 29 60 47", True),
        ("age", "1 2 3 4 5 6", True),
        ("x", "1 2 3 4 1 2 3 4", False),
        ("x", "1 1 2 2 3 4 5 6 7", False),
        ("x", "0 0 0.1 0.1 1 1 10 10 100", False),
        ("x", "1023 1023 1187 1187 2210 2210 3050 4001", False),
        ("PatientID", "1023 1187 2210 3050 4001 4001", False),
        ("x", "1 2 4 high", False),
        ("x", "34 51 NULL 29 60 47", True),
        ("x", "34 51 unknown 29 >90 47", True),
        ("x", "34 51 29 60 a b c", False),
    ],
)
def test_measurements_are_told_from_labels(name, values, expected):
    cells = tuple(values.split())
    assert is_measurement(SampleSheet(tuple(map(str, range(len(cells)))), {name: cells}), name) == expected


def test_null_is_missing_among_numbers_and_a_level_among_words():
    with pytest.raises(DataError, match="has no 'x'"):
        design({"x": ["0", "0", "10", "NULL"]}, "~ x")
    assert design({"x": ["wt", "wt", "null", "null"]}, "~ x").levels == ("wt", "null")


@pytest.mark.parametrize(
    ("text", "levels", "name", "weights"),
    [
        ("A - (B + C)/2", "A B C", "A - (B + C)/2", [1, -0.5, -0.5]),
        ("up = -A+1/2*B + C*0.5", "A B C", "up", [-1, 0.5, 0.5]),
        ("x=IL-6 - (CD4+ + `a=b`)/2", "IL-6 CD4+ a=b", "x", [1, -0.5, -0.5]),
        ("x = (2 + 30)/2 - 0", "0 2 30", "x", [-1, 0.5, 0.5]),
        ("x = 0 - 2*2 + 30", "0 2 30", "x", [1, -2, 1]),
    ],
)
def test_comparisons_are_read(text, levels, name, weights):
    assert parse_comparison(text, levels.split()) == (name, dict(zip(levels.split(), weights, strict=True)))


@given(st.text("AB012+-*/()`= .", max_size=20))
def test_any_comparison_is_refused_or_adds_to_zero(text):
    try:
        weights = parse_comparison(text, ["A", "B", "2"])[1]
    except UsageError:
        return
    assert len(weights) > 1 and sum(weights.values()) == 0


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"condition": "aaaa"}, {}, "at least two"),
        ({"condition": ["a", "", "b", "b"]}, {}, "no 'condition' for 's1'"),
        ({"dose": ["1", "2 mg", "3"]}, {"numeric": ("dose",)}, "sample 's1' is '2 mg'"),
        ({"dose": ["10", "100", "1,000"]}, {"numeric": ("dose",)}, "Write 1.000 or 1000"),
        ({"condition": "aabb", "dose": "1234"}, {"numeric": ("dose",)}, "no such variable"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(DeseqMcError, match=message):
        design(columns, **options)


def test_one_plain_decimal_comma_settles_the_others():
    assert list(design({"dose": ["0,5", "1,250", "3"]}, numeric=("dose",)).matrix.values[:, 1]) == [
        0.5,
        1.25,
        3,
    ]


def test_a_formula_is_never_run(tmp_path):
    with pytest.raises(UsageError):
        design(CROSSED, f"~ open('{tmp_path}/made', 'w')")
    assert list(tmp_path.iterdir()) == []


@given(st.text("ab01+:*()`~ -|/", max_size=30))
def test_any_text_is_parsed_or_refused(text):
    try:
        formula = parse_formula(text, str)
    except UsageError:
        return
    assert parse_formula(str(formula), str) == formula


@given(st.text(min_size=1).filter(lambda name: "`" not in name))
def test_any_name_can_be_written_in_a_formula(name):
    assert parse_formula(str(Formula(((name,),))), str).variables == (name,)


def test_a_random_intercept_gives_each_sample_its_subject():
    visits = design({"arm": "aaaabbbb", "Donor": "xxyyzzww"}, "~ ( 1 | donor ) + arm")
    assert (visits.formula, list(visits.variables)) == ("~ arm + (1|Donor)", ["arm"])
    assert visits.subjects.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert not visits.is_one_factor


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a + (1 + n|b)", r"a \+ \(1\|b\)"),
        ("a + (1|b) + (1|c)", "takes one"),
        ("a + (1|b/c)", "takes one"),
        ("a + (1|b + c)", "takes one"),
        ("a * (1|b)", "by itself"),
        ("a + (1|n)", "independent"),
    ],
)
def test_other_random_terms_are_refused(formula, message):
    with pytest.raises(DeseqMcError, match=message):
        design(CROSSED, formula)

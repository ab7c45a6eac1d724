import formulaic
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deseq_mc.errors import DataError, DeseqMcError, UsageError
from deseq_mc.model.counts import CountTable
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
    with pytest.raises(DataError) as refusal:
        design({"sex": "fmfmfm", "batch": "111222", "condition": "aaabbb"}, "~ batch + sex + condition")
    assert "'condition' is confounded with 'batch':" in str(refusal.value)
    assert [line.split() for line in str(refusal.value).splitlines()[2:4]] == [
        ["1", "3", "0"],
        ["2", "0", "3"],
    ]


def test_an_empty_cell_is_named():
    with pytest.raises(DataError, match="none for 'm:2'"):
        design({"strain": "wwwwmm", "time": "112211"}, "~ strain * time")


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
        ("a + (1 + n|b)", r"Write \(1\|b\)"),
        ("a + (1|b) + (1|c)", "takes one"),
        ("a + (1|b/c)", "takes one"),
        ("a + (1|b:c)", "takes one"),
        ("a * (1|b)", "by itself"),
        ("a + (1|n)", "independent"),
    ],
)
def test_other_random_terms_are_refused(formula, message):
    with pytest.raises(DeseqMcError, match=message):
        design(CROSSED, formula)

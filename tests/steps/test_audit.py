"""The audit of the sheet against the counts, and the remedy of every design error."""

import logging
import re

import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError, DeseqMcError
from deseq_mc.stats.samples.likeness import Leftover
from tests.steps.experiments import counts_for, sheet_of

PEOPLE = sheet_of(
    grp=np.repeat(["X", "Y"], 8),
    who=np.repeat([f"p{number}" for number in range(8)], 2),
    n=np.tile(np.repeat([1, 2, 3, 4], 2), 2),
    cnd=["A", "B"] * 8,
    age=np.repeat([34, 51, 29, 60, 47, 38, 55, 42], 2),
)
PLAIN = sheet_of(condition=np.repeat(["a", "b"], 6))
GAPPED = sheet_of(strain=list("wwwwwwmmmm"), time=[0, 0, 3, 3, 9, 9, 0, 0, 3, 3])
REMEDY = re.compile(
    r"--(design|reduced|categorical|ignore) '([^']+)'(?: --factor '([^']+)')?|(?:give) --factor '([^']+)'"
)


@pytest.fixture(scope="module")
def people():
    return counts_for(PEOPLE, who=0.25)


def remedies(message):
    for name, value, factor, only_factor in REMEDY.findall(message.partition(". ")[2] or message):
        yield (
            {"factor": only_factor} if only_factor else {name: value} | ({"factor": factor} if factor else {})
        )


def followed(test, counts, sheet, **options):
    """The results of each remedy that the refusal names, in its order."""
    with pytest.raises(DeseqMcError) as refusal:
        test(counts, sheet, **options)
    found = list(remedies(str(refusal.value)))
    assert found, refusal.value
    for remedy in found:
        # A new design comes with new questions.
        kept = {} if "design" in remedy else options
        yield test(counts, sheet, **kept | remedy)


@pytest.mark.parametrize("test", [api.test_pairwise, api.test_multi])
@pytest.mark.parametrize(
    ("design", "columns"),
    [
        ("grp", ["who", "age"]),
        ("grp * cnd", ["n", "cnd"]),
        ("grp + (1|n)", ["n"]),
        ("who + grp", ["who"]),
        ("age + grp", ["who", "age"]),
        ("grp + who + (1|who)", ["who"]),
        ("grp + grp:n + grp:cnd", ["n", "cnd"]),
        ("grp * n + cnd", ["who", "n", "cnd"]),
        ("grp/who + cnd", ["who", "cnd"]),
    ],
)
def test_groups_are_tested_against_people_however_the_design_is_spelled(people, test, design, columns):
    sheet = PEOPLE[["sample", "grp", *columns]]
    results, *others = followed(test, people, sheet, design=f"~ {design}", factor="grp")
    assert np.mean(results["pvalue"] < 0.05) < 0.1  # With the samples taken for independent it is 0.16.
    assert all(other["pvalue"].notna().all() for other in others)


@pytest.mark.parametrize(
    ("sheet", "test", "options"),
    [
        (PLAIN.assign(batch=PLAIN["condition"]), api.test_pairwise, {"design": "~ batch + condition"}),
        (PLAIN.assign(x=[1.5] * 6 + [2] * 6), api.test_multi, {"design": "~ x + condition", "numeric": "x"}),
        (PLAIN.assign(id=range(12)), api.test_multi, {"design": "~ condition + (1|id)"}),
        (PLAIN.replace("a", "NA"), api.test_pairwise, {}),
        (
            PLAIN.assign(x=np.sqrt(range(12))),
            api.test_multi,
            {"design": "~ x + condition", "reduced": "~ x + condition"},
        ),
        (
            GAPPED,
            api.test_pairwise,
            {"design": "~ strain * time", "contrast": ("9", "0"), "within": "strain=m"},
        ),
        (GAPPED, api.test_multi, {"design": "~ strain + time", "reduced": "~ strain + (1|time)"}),
        (GAPPED, api.test_pairwise, {"design": "~ spline(time, 3)"}),
        (GAPPED, api.test_pairwise, {"design": "~ time + (1 + time|strain)"}),
        (
            PLAIN.assign(x=[0, 0, 0, 0, 0, 0, 3, 3, 7, 12, 20, 31]),
            api.test_pairwise,
            {"design": "~ x", "reference": "0"},
        ),
        (GAPPED, api.test_pairwise, {"design": "~ strain + time", "within": "strain"}),
    ],
)
def test_the_remedy_of_a_design_error_works(sheet, test, options):
    for results in followed(test, counts_for(sheet, genes=40), sheet, **options):
        assert results["pvalue"].notna().all()


def test_only_the_fit_is_stopped_and_ignoring_a_subject_covers_its_traits(people):
    normalized = api.normalize(people, PEOPLE, design="~ grp")
    with pytest.raises(DataError, match=r"'~ grp \+ \(1\|who\)'"):
        api.dispersion(normalized)
    assert np.mean(api.test_multi(api.normalize(normalized, ignore="who"))["pvalue"] < 0.05) > 0.1


def test_a_fitted_table_is_audited_again_for_another_factor(people):
    fit = api.dispersion(people, PEOPLE, design="~ grp + cnd")
    for test, question in [
        (api.test_pairwise, {"factor": "grp"}),
        (api.test_pairwise, {"coef": "grp_Y_vs_X"}),
        (api.test_multi, {"reduced": "~ cnd"}),
    ]:
        with pytest.raises(DataError, match="alike"):
            test(fit, **question)


def test_columns_that_mean_nothing_pass_in_silence(caplog):
    api.dispersion(counts_for(PEOPLE), PEOPLE, design="~ grp")
    assert "--ignore" not in caplog.text


def test_a_column_that_joins_two_others_names_no_subjects(caplog):
    sheet = PLAIN.assign(tissue=["gut", "skin"] * 6)
    sheet["both"] = sheet["condition"] + sheet["tissue"]
    api.dispersion(counts_for(sheet, tissue=0.4, both=0.2), sheet)
    assert "--design '~ tissue + condition'" in caplog.text


@pytest.mark.parametrize(
    "values", [list("xxxxyyxxyyyy"), list("111122223333"), np.linspace(6, 9, 12)[np.arange(12) * 5 % 12]]
)
def test_an_omitted_column_is_named_once_in_a_pipe_and_its_remedy_ends_the_warning(values, caplog):
    sheet = PLAIN.assign(anything=values)
    counts = counts_for(sheet, anything=0.2)
    api.test_pairwise(api.dispersion(api.normalize(counts, sheet), sheet), sheet)
    (warning,) = (record.message for record in caplog.records if "'anything'" in record.message)
    caplog.clear()
    for remedy in remedies(warning):
        api.dispersion(counts, sheet, **remedy)
    assert "--ignore" not in caplog.text


def test_a_batch_that_is_the_condition_is_named(caplog):
    api.dispersion(counts_for(PLAIN, genes=40), PLAIN.assign(batchNumber=[1] * 6 + [2] * 6))
    assert "'batchNumber' is confounded" in caplog.text


def test_a_measurement_is_a_slope_unless_the_table_or_the_user_says_otherwise(caplog, tmp_path):
    sheet = PLAIN.assign(Age=[31, 45, 52, 38, 60, 27, 45, 31, 66, 49, 57, 41])
    counts, design = counts_for(sheet, genes=40), "~ Age + condition"
    with caplog.at_level(logging.INFO):
        assert api.coefficients(counts, sheet, design=design) == ["Age", "condition_b_vs_a"]
    assert "--categorical 'Age'" in caplog.text
    api.write(api.normalize(counts, sheet, design=design, categorical="Age"), tmp_path / "table.tsv")
    assert len(api.coefficients(api.read(tmp_path / "table.tsv"), design=design)) == 10


def test_an_age_counts_once_for_each_patient(people):
    assert api.coefficients(people, PEOPLE, design="~ age + grp + (1|who)") == ["age", "grp_Y_vs_X"]


@pytest.mark.parametrize("mark", ["NA", "#N/A"])
def test_a_missing_number_is_never_a_level(mark):
    sheet = PLAIN.assign(batch=[mark, "2"] + ["1", "2"] * 5)
    with pytest.raises(DataError, match="no 'batch' for 's0'"):
        api.coefficients(counts_for(sheet), sheet, design="~ batch + condition", categorical="batch")


def test_the_explained_share_is_that_of_least_squares_and_chance_that_of_rotations():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(14, 3)) @ rng.normal(size=(3, 80)) + rng.normal(size=(14, 80))
    model, codes = np.column_stack([np.ones(14), rng.normal(size=14)]), np.arange(14) % 5
    before, after = (
        np.linalg.lstsq(x, logs)[1] for x in (model, np.hstack([model, np.eye(5)[codes][:, 1:]]))
    )
    left = Leftover(logs, model)
    assert left.by(codes)[:3] == (pytest.approx(np.mean(1 - after / before)), 4, 12)
    scores = [left.by(rng.normal(size=14)).z for _ in range(2000)]
    assert (np.mean(scores), np.std(scores)) == (pytest.approx(0, abs=0.07), pytest.approx(1, abs=0.07))


def test_lone_samples_of_a_noisy_group_make_no_unit():
    subjects, visits = np.repeat(np.arange(14), 2), np.tile(["v1", "v2"], 14)
    is_treated = subjects >= 10
    sheet = sheet_of(
        subject=[f"p{each}" for each in subjects], visit=visits, response=np.where(is_treated, visits, "v1")
    )
    rng = np.random.default_rng(0)
    logs = rng.normal(6, 0.3, (500, 14))[:, subjects] + rng.normal(
        0, np.where(is_treated, 0.4, 0.15), (500, 28)
    )
    counts = pd.DataFrame(rng.poisson(np.exp(logs)), [f"g{gene}" for gene in range(500)], sheet["sample"])
    assert len(api.test_multi(counts, sheet, design="~ subject + visit + response")) == 500

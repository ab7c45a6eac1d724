import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from deseq_mc.errors import DataError
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.results import Results
from deseq_mc.report import wording
from deseq_mc.report.methods import REFERENCES, methods_of
from deseq_mc.report.page import page
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.results import HitOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.present.contrasts import hit_rule, split_by_contrast
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.simulate import simulate


@pytest.fixture(scope="module")
def table():
    return simulate(SimulateOptions(genes=200, replicates=4, batches=2, fold_change=6, near_zero=0.3)).table


def without_history(numbers, table=None):
    tables = {contrast.name: Results(contrast.results.table) for contrast in numbers.contrasts}
    return overview_of(table or numbers.table, split_by_contrast(tables, hit_rule(HitOptions())))


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {},
            [
                "median-of-ratios",
                "~ batch + condition",
                "moderated",
                "95% intervals",
                "independent filtering",
            ],
            ["exact", "DESeq2", "multiplier"],
        ),
        ({"pairwise_method": "wald"}, ["Wald", "shrunk towards a parametric trend"], ["95% intervals"]),
        (
            {
                "normalize_method": "tmm",
                "fit": "local",
                "multi_method": "lrt",
                "pairwise_method": "wald",
                "adjust_method": "holm",
            },
            ["trimmed mean of M-values", "local-regression", "likelihood-ratio test of DESeq2", "Holm"],
            ["median-of-ratios", "Hochberg", "independent filtering", "posterior"],
        ),
        (
            {"value": 0.1, "shrink": True, "lfc_threshold": 1, "alternative": "less", "scope": "staged"},
            ["fixed at 0.1", "adaptive shrinkage", "log2 fold change below -1", "two stages"],
            ["posterior", "trend"],
        ),
        (
            {"min_count": 10, "min_samples": 3, "each_vs_rest": True},
            ["at least 10 reads in at least 3 samples", "“A against the mean of B and C”"],
            ["spline"],
        ),
    ],
)
def test_the_paragraph_follows_the_options(overview, table, options, said, unsaid):
    methods = methods_of(overview(table, **options))
    assert [words for words in said if words not in methods.text] == []
    assert [words for words in unsaid if words in methods.text] == []
    assert methods.unknown == []
    years = {citation for citation in REFERENCES if citation[:-5] in methods.text}
    assert methods.references == [REFERENCES[citation] for citation in sorted(years)]


def test_without_a_history_neither_design_nor_adjustment_is_claimed(overview, table):
    simpler = set_experiment(table, None, ExperimentOptions(design="~ condition"))
    other = overview(simpler, adjust_method="by", multi_method="moderated")
    methods = methods_of(without_history(other, overview(table).table))
    assert "[name the method]" in methods.text and "the design" in methods.unknown[0]
    assert "batch" not in methods.text and "Hochberg" not in methods.text


def test_without_a_history_a_threshold_is_noticed_and_not_invented(overview, table):
    numbers = without_history(overview(table, lfc_threshold=1, alternative="less-abs"))
    assert any("threshold" in gap for gap in methods_of(numbers).unknown)
    assert "up" not in numbers.contrasts[1].tally()


def test_a_fit_made_for_the_report_is_not_claimed_for_the_results(overview, table):
    numbers = overview(table, fit="local")
    methods = methods_of(without_history(replace(numbers, contrasts=numbers.contrasts[:1]), table))
    assert "dispersion" not in methods.text and "dispersions" in methods.unknown[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "higher in B than in A, in {0}"),
        ({"within": 1}, "higher in B than in A, in {1}"),
        ({"interaction": 1}, "more up, or less down, for B against A in {1} than in {0}"),
    ],
)
def test_directions_under_an_interaction(overview, table, options, words):
    batches = table.experiment.sheet.levels("batch")
    values = {"within": {"batch": batches[1]}, "interaction": ("batch", batches[1], batches[0])}
    crossed = set_experiment(table, None, ExperimentOptions(design="~ batch * condition"))
    numbers = overview(crossed, contrast=[("B", "A")], **{name: values[name] for name in options})
    assert wording.directions(numbers.contrasts[1])[0] == words.format(*batches)


def test_levels_that_look_like_contrast_names_are_quoted_whole(overview, table):
    labels = {"genotype": ("knock_in_het", "a_vs_b") * 6, "drug": ("yes_in_a",) * 6 + ("no",) * 6}
    crossed = set_experiment(
        table, SampleSheet(table.samples, labels), ExperimentOptions(design="~ genotype * drug")
    )
    numbers = overview(crossed, interaction=("genotype", "knock_in_het", "a_vs_b"))
    assert wording.directions(numbers.contrasts[1])[0].endswith(
        "no against yes_in_a in knock_in_het than in a_vs_b"
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"design": "~ spline(age, 2) + condition"}, "age as a natural cubic spline with 2 degrees"),
        ({"design": "~ condition + (1|donor)"}, "Each donor had a normal random intercept"),
        ({"where": {"condition": ["A", "C"]}}, "Only the samples whose condition is A or C"),
        ({"design": "~ condition", "ignore": ["batch"]}, "left out batch"),
    ],
)
def test_the_paragraph_follows_the_experiment(overview, table, options, said):
    columns = {"age": tuple(str(20 + number * 5 % 12) for number in range(12)), "donor": tuple("pqrs" * 3)}
    sheet = SampleSheet(table.samples, table.experiment.sheet.columns | columns)
    text = methods_of(overview(set_experiment(table, sheet, ExperimentOptions(**options)))).text
    assert said in text and "as numeric" not in text


def test_hidden_factors_are_shown_and_claimed_only_where_they_were_removed(overview):
    table = simulate(SimulateOptions(genes=1000, conditions=2, replicates=6, changed=0.1)).table
    random = np.random.default_rng(0)
    hidden = np.tile([-1.0, 1.0], 6)
    table.counts[:] = random.poisson(table.counts * np.exp(np.outer(hidden, random.normal(0, 0.5, 1000))))
    plain, adjusted = (
        overview(set_experiment(table, None, ExperimentOptions(latent=on))) for on in (False, True)
    )
    assert "robust regression" in methods_of(adjusted).text and "robust" not in methods_of(plain).text
    assert abs(np.corrcoef(plain.shared.factors[0].scores, hidden)[0, 1]) > 0.95
    measured, cleaned = adjusted.projections
    assert measured.scores == pytest.approx(plain.projections[0].scores)
    assert cleaned.removed == ("the hidden factors",)
    spared = replace(adjusted, projections=(measured, replace(cleaned, share_corrected=0.05)))
    assert [b"hardly change this figure" in page(each) for each in (adjusted, spared)] == [False, True]
    assert np.sum((hidden @ cleaned.scores) ** 2) < 0.1 * np.sum((hidden @ measured.scores) ** 2)


def test_results_stacked_by_level_are_refused_with_a_remedy(cli, testdata, tmp_path):
    sheet = pd.read_table(testdata / "samples.tsv")
    counts = pd.read_table(testdata / "counts.tsv", index_col=0)[:200]
    pd.concat([counts, counts.add_suffix("x") + 1], axis=1).to_csv(tmp_path / "c.csv")
    again = sheet.assign(sample=sheet["sample"] + "x", organ="gut")
    pd.concat([sheet.assign(organ="eye"), again]).to_csv(tmp_path / "s.csv", index=False)
    given = tmp_path / "c.csv", "-s", tmp_path / "s.csv"
    assert cli("run", *given, "--by", "organ", "--multi-method", "moderated", "-o", tmp_path).exit_code == 0
    refused = cli("report", *given, tmp_path / "pairwise.tsv", "-o", tmp_path / "again.html")
    assert refused.exit_code == 1 and "run --by 'organ'" in refused.stderr


def test_gene_sets_are_described_and_must_be_of_the_same_fit(time_course):
    numbers = time_course[1]
    assert re.search(r"Gene sets of 10 to 500 genes.* tested against the other", methods_of(numbers).text)
    with pytest.raises(DataError, match="do not belong"):
        overview_of(numbers.table, numbers.contrasts, [replace(numbers.sets[0], fit_digest="another")])


def test_a_numeric_factor_is_named_with_its_range(overview, table):
    sheet = SampleSheet(table.samples, {"age": tuple(str(50 + 2 * place) for place in range(12))})
    numbers = overview(
        set_experiment(
            replace(table, experiment=None), sheet, ExperimentOptions(design="~ age", numeric=["age"])
        )
    )
    assert "from 12 values of age between 50 and 72" in methods_of(numbers).text

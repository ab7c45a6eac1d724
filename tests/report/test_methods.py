from dataclasses import replace

import pytest

from deseq_mc.report import wording
from deseq_mc.report.methods import REFERENCES, methods_of
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.present.contrasts import hit_rule, outcomes_of
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.simulate import simulate


@pytest.fixture(scope="module")
def table():
    return simulate(genes=200, replicates=4, batches=2, fold_change=6, near_zero=0.3).table


def without_history(numbers, table=None):
    tables = {outcome.name: replace(outcome.results, history=()) for outcome in numbers.outcomes}
    return overview_of(table or numbers.table, outcomes_of(tables, hit_rule()))


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {},
            ["median-of-ratios", "~ batch + condition", "moderated", "Wald", "independent filtering"],
            ["exact"],
        ),
        (
            {"normalize_method": "tmm", "fit": "local", "multi_method": "lrt", "adjust_method": "holm"},
            ["trimmed mean of M-values", "local-regression", "likelihood-ratio test of DESeq2", "Holm"],
            ["median-of-ratios", "Hochberg", "independent filtering", "posterior"],
        ),
        (
            {"value": 0.1, "shrink": True, "lfc_threshold": 1, "alternative": "less", "scope": "staged"},
            ["fixed at 0.1", "adaptive shrinkage", "log2 fold change below -1", "two stages"],
            ["posterior", "trend"],
        ),
        (
            {"min_count": 10, "min_samples": 3, "rule": hit_rule(0.01, 4)},
            ["at least 10 reads in at least 3 samples", "below 0.01 and a fold change of at least 4"],
            ["0.05"],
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


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "by the method of Benjamini and Hochberg"),
        ({"adjust_method": "by"}, "by the method of Benjamini and Yekutieli"),
        ({"scope": "pooled"}, "over all contrasts together"),
        ({"scope": "staged"}, "[name the method]"),
    ],
)
def test_without_a_history_the_adjustment_is_recognised_or_left_open(overview, table, options, words):
    methods = methods_of(without_history(overview(table, **options)))
    assert words in methods.text and "reduced design" in methods.unknown[0]


def test_without_a_history_a_threshold_is_noticed_and_not_invented(overview, table):
    numbers = without_history(overview(table, lfc_threshold=1, alternative="less-abs"))
    assert any("threshold" in gap for gap in methods_of(numbers).unknown)
    assert "up" not in numbers.outcomes[1].tally()


def test_a_fit_made_for_the_report_is_not_claimed_for_the_results(overview, table):
    numbers = overview(table, fit="local")
    methods = methods_of(without_history(replace(numbers, outcomes=numbers.outcomes[:1]), table))
    assert "dispersion" not in methods.text and "dispersions" in methods.unknown[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "higher in B than in A, where batch is '{0}'"),
        ({"within": 1}, "higher in B than in A, where batch is '{1}'"),
        ({"interaction": 1}, "more up, or less down, for B vs A in {1} than in {0}"),
    ],
)
def test_directions_under_an_interaction(overview, table, options, words):
    batches = table.experiment.sheet.levels("batch")
    values = {"within": {"batch": batches[1]}, "interaction": ("batch", batches[1], batches[0])}
    crossed = set_experiment(table, design="~ batch * condition")
    numbers = overview(crossed, contrast=[("B", "A")], **{name: values[name] for name in options})
    for each in (numbers, without_history(numbers)):
        assert wording.directions(each.outcomes[1])[0] == words.format(*batches)

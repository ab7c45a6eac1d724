import numpy as np
import pytest

from deseq_mc.errors import DataError
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.results import Results
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.filter import filter_results
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.results import HitOptions, ResultFilterOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.present.contrasts import hit_rule, split_by_contrast
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.run import analyze
from deseq_mc.steps.simulate import simulate


def experiment(seed=0):
    table = simulate(
        SimulateOptions(genes=200, conditions=2, replicates=8, batches=2, fold_change=4, seed=seed)
    ).table
    table.counts[0, table.counts.min(axis=0).argmax()] *= 300  # The Wald test replaces this count.
    return set_experiment(table, None, ExperimentOptions(design="~ condition"))


@pytest.fixture(scope="module")
def analysis():
    return analyze(experiment(), RunOptions())


def report(table, results, history=False):
    return overview_of(
        table,
        split_by_contrast({"r": results if history else Results(results.table)}, hit_rule(HitOptions())),
    )


def relabelled():
    table = experiment()
    return set_experiment(
        table, SampleSheet(table.samples, {"condition": tuple("AAAAAAABABBBBBBB")}), ExperimentOptions()
    )


def test_shuffled_rows_and_replaced_outliers_belong(analysis):
    assert "outlier" in analysis.pairwise.column("status").to_pylist()
    order = np.random.default_rng(0).permutation(200)
    assert (
        report(analysis.fitted, analysis.pairwise.take(order)).gene_rows["B_vs_A"].tolist() == order.tolist()
    )


@pytest.mark.parametrize("kind", ["multi", "pairwise"])
@pytest.mark.parametrize(
    ("other", "evidence"),
    [
        (lambda: experiment(seed=1), "baseMean"),
        (lambda: experiment().take(np.arange(199)), "no gene"),
        (relabelled, "label"),
        (
            lambda: set_experiment(experiment(), None, ExperimentOptions(conditions=list("x" * 8 + "y" * 8))),
            "conditions",
        ),
    ],
)
def test_results_of_other_counts_or_labels_are_refused(analysis, kind, other, evidence):
    with pytest.raises(DataError, match=f"do not belong.*{evidence}"):
        report(other(), getattr(analysis, kind))


@pytest.mark.parametrize("kind", ["multi", "pairwise"])
def test_results_of_another_fit_are_refused(analysis, kind):
    for other in (
        set_experiment(experiment(), None, ExperimentOptions(design="~ batch + condition")),
        analyze(experiment(), RunOptions(value=0.3)).fitted,
    ):
        with pytest.raises(DataError, match="do not belong"):
            report(other, getattr(analysis, kind), history=True)


@pytest.mark.parametrize("history", [True, False])
def test_hits_alone_are_refused(analysis, history):
    with pytest.raises(DataError, match="through `filter`"):
        report(analysis.fitted, filter_results(analysis.pairwise, ResultFilterOptions()), history)


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("rows", [np.arange(150), np.arange(50, 200)])
def test_results_cut_between_rows_are_refused(analysis, history, rows):
    with pytest.raises(DataError, match="cut short"):
        report(analysis.fitted, analysis.pairwise.take(rows), history)


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("factor", ["treated", "infected"])
def test_two_factors_may_share_their_levels(factor, history):
    table = experiment()
    sheet = {"treated": ("no",) * 8 + ("yes",) * 8, "infected": ("no", "yes") * 8}
    options = ExperimentOptions(design="~ treated + infected", factor=factor)
    both = analyze(set_experiment(table, SampleSheet(table.samples, sheet), options), RunOptions())
    assert report(both.fitted, both.pairwise, history).contrasts[0].hypothesis.sides == ("yes", "no")


def test_a_plain_table_of_a_weighted_sum_belongs():
    summed = analyze(simulate(SimulateOptions(genes=200)).table, RunOptions(compare="A - (B + C)/2"))
    assert report(summed.fitted, summed.multi).contrasts[0].is_multi

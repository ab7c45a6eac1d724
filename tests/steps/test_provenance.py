from dataclasses import replace

import numpy as np
import pytest

from deseq_mc.errors import DataError
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.filter import filter_results
from deseq_mc.steps.present.contrasts import hit_rule, outcomes_of
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.run import analyze
from deseq_mc.steps.simulate import simulate


def experiment(seed=0):
    table = simulate(genes=200, conditions=2, replicates=8, batches=2, fold_change=4, seed=seed).table
    table.counts[0, table.counts.min(axis=0).argmax()] *= 300  # The Wald test replaces this count.
    return set_experiment(table, design="~ condition")


@pytest.fixture(scope="module")
def analysis():
    return analyze(experiment())


def report(table, results, history=False):
    return overview_of(
        table, outcomes_of({"r": results if history else replace(results, history=())}, hit_rule())
    )


def relabelled():
    table = experiment()
    return set_experiment(table, SampleSheet(table.samples, {"condition": tuple("AAAAAAABABBBBBBB")}))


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
        (lambda: set_experiment(experiment(), conditions=list("x" * 8 + "y" * 8)), "conditions"),
    ],
)
def test_results_of_other_counts_or_labels_are_refused(analysis, kind, other, evidence):
    with pytest.raises(DataError, match=f"do not belong.*{evidence}"):
        report(other(), getattr(analysis, kind))


@pytest.mark.parametrize(("kind", "history"), [("multi", True), ("pairwise", False)])
def test_results_of_another_fit_are_refused(analysis, kind, history):
    for other in (
        set_experiment(experiment(), design="~ batch + condition"),
        analyze(experiment(), value=0.3).fitted,
    ):
        with pytest.raises(DataError, match="do not belong"):
            report(other, getattr(analysis, kind), history)


@pytest.mark.parametrize("history", [True, False])
def test_hits_alone_are_refused(analysis, history):
    with pytest.raises(DataError, match="through `filter`"):
        report(analysis.fitted, filter_results(analysis.pairwise), history)

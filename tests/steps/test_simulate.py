import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from deseq_mc.errors import UsageError
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate


def test_the_default_is_the_papers_experiment():
    simulation = simulate(SimulateOptions())
    assert simulation.table.counts.shape == (9, 1000)
    assert simulation.table.experiment.sheet.values("condition") == tuple("AAABBBCCC")
    assert sorted(simulation.truth["log2Effect_C"].to_pylist()) == [-1] * 50 + [0] * 900 + [1] * 50
    assert not simulation.truth["log2Effect_B"].to_numpy().any()


def test_the_seed_decides():
    assert_array_equal(
        simulate(SimulateOptions(seed=1)).table.counts, simulate(SimulateOptions(seed=1)).table.counts
    )
    assert not np.array_equal(
        simulate(SimulateOptions(seed=1)).table.counts, simulate(SimulateOptions(seed=2)).table.counts
    )


@pytest.mark.parametrize("pattern", ["last", "any", "graded"])
def test_counts_have_the_stated_means_and_dispersions(pattern):
    simulation = simulate(
        SimulateOptions(genes=300, replicates=200, changed=0.5, pattern=pattern, depth_span=10)
    )
    truth = {name: simulation.truth[name].to_numpy() for name in simulation.truth.column_names}
    effects = np.repeat([truth[f"log2Effect_{level}"] for level in "ABC"], 200, axis=0)
    means = simulation.size_factors[:, None] * truth["mean"] * 2**effects
    scores = (simulation.table.counts - means) / np.sqrt(means + truth["dispersion"] * means**2)
    assert_allclose([scores.mean(), scores.std()], [0, 1], atol=0.01)
    assert simulation.size_factors.max() / simulation.size_factors.min() == pytest.approx(10)


def test_near_zero_genes_leave_the_depth_alone():
    simulation = simulate(SimulateOptions(near_zero=0.6, depth=1e7, changed=0, depth_span=1))
    assert np.sum(simulation.truth["mean"].to_numpy() < 1) == 600
    assert simulation.table.counts.sum(axis=1).mean() == pytest.approx(1e7, rel=0.05)


@pytest.mark.parametrize(("options", "block"), [({"paired": True}, "subject"), ({"batches": 3}, "batch")])
def test_samples_of_a_block_share_an_effect(options, block):
    table = simulate(
        SimulateOptions(conditions=2, changed=0, bcv=0, bcv_trend=0, depth=1e9, depth_span=1, **options)
    ).table
    logs = np.log2(table.counts)
    assert table.experiment.formula == f"~ {block} + condition"
    assert np.std(logs[0] - logs[3]) < 0.05
    assert np.std(logs[0] - logs[1]) == pytest.approx(0.5 * np.sqrt(2), rel=0.1)


@pytest.mark.parametrize(
    ("effect", "cells"), [("between", [0, 0, 1, 1]), ("within", [0, 1, 0, 1]), ("interaction", [0, 0, 0, 1])]
)
def test_repeated_measures_have_the_stated_effects_and_subjects(effect, cells):
    noiseless = {"bcv": 0, "bcv_trend": 0, "depth": 1e11, "depth_span": 1}
    simulation = simulate(
        SimulateOptions(genes=40, conditions=2, replicates=400, visits=2, effect=effect, **noiseless)
    )
    truth = {name: simulation.truth[name].to_numpy() for name in simulation.truth.column_names}
    effects = np.array([truth[f"log2Effect_{level}_visit{visit}"] for level in "AB" for visit in "12"])
    assert_array_equal(effects, np.outer(cells, truth["log2FoldChange"]))
    logs = np.log2(simulation.table.counts / truth["mean"]).reshape(2, 400, 2, 40)
    levels = logs - effects.reshape(2, 1, 2, 40)
    assert_allclose(levels[:, :, 0], levels[:, :, 1], atol=0.01)
    assert_allclose(np.sqrt(np.mean(levels**2, axis=(0, 1, 2))), truth["subjectSd"], rtol=0.1)
    assert np.std(np.log(truth["subjectSd"])) > 0.3


def test_a_subject_may_miss_all_visits_but_one():
    options = SimulateOptions(genes=2, replicates=(3, 2), visits=3, missing_visits=1)
    sheet = simulate(options).table.experiment.sheet
    assert [sheet.values("subject").count(level) for level in sheet.levels("subject")] == [3, 1, 1, 3, 1]
    assert sheet.samples[:3] == ("A1_1", "A1_2", "A1_3")


def test_unequal_and_many_conditions_get_distinct_names():
    assert simulate(SimulateOptions(replicates=(2, 1))).table.samples == ("A1", "A2", "B1")
    assert len(set(simulate(SimulateOptions(genes=2, conditions=30, replicates=12)).table.samples)) == 360


@pytest.mark.parametrize(
    "options",
    [
        {"genes": 0},
        {"conditions": 1},
        {"conditions": 2, "replicates": (3, 3, 1)},
        {"replicates": (3, 0)},
        {"changed": 10},
        {"depth": float("nan")},
        {"batches": 4},
        {"paired": True, "batches": 2},
        {"block_sd": 1},
        {"effect": "within"},
        {"missing_visits": 0.2},
        {"visits": 2, "paired": True},
        {"seed": -1},
        {"genes": 10**6, "replicates": 1000},
    ],
)
def test_impossible_scenarios_are_refused(options):
    with pytest.raises(UsageError):
        simulate(SimulateOptions(**options))

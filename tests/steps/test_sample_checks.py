from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.stats.samples.reversed_pairs import reversed_pairs
from deseq_mc.steps.experiment.sample_checks import check_samples
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.present.expression import Expression
from deseq_mc.steps.simulate import simulate
from tests.steps.experiments import counts_for, sheet_of

CLEAR = {"changed": 0.3, "fold_change": 6, "pattern": "any"}


def findings(table):
    return [(finding.kind, finding.samples) for finding in check_samples(Expression(table)).findings]


def with_counts_of(table, moves):
    counts = table.counts.copy()
    counts[list(moves)] = table.counts[list(moves.values())]
    return replace(table, counts=counts)


@pytest.mark.parametrize("effect", [{"changed": 0}, {"changed": 0.02}, CLEAR])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"conditions": 2},
        {"conditions": 6, "replicates": 2},
        {"replicates": (1, 3, 8), "depth_span": 5},
        {"paired": True, "conditions": 2, "replicates": 4, "block_sd": 2},
        {"batches": 2, "replicates": 3, "block_sd": 2},
        {"batches": 3, "replicates": 6, "block_sd": 1},
    ],
)
def test_sound_experiments_raise_no_alarm(effect, layout):
    table = simulate(SimulateOptions(genes=400, **effect, **layout)).table
    assert findings(table) == []
    # Nor do they when the design leaves out the pairs or batches.
    unadjusted = replace(table, experiment=Experiment(table.experiment.sheet, "~ condition"))
    assert set(findings(unadjusted)) <= {("omitted", ())}


@pytest.mark.parametrize(
    ("layout", "pair"),
    [({}, (1, 7)), ({"conditions": 2}, (0, 4)), ({"paired": True, "replicates": 4, "block_sd": 2}, (1, 5))],
)
def test_a_swap_is_named(layout, pair, caplog):
    table = with_counts_of(
        simulate(SimulateOptions(genes=400, **CLEAR, **layout)).table, {pair[0]: pair[1], pair[1]: pair[0]}
    )
    assert findings(table) == [("swapped", tuple(table.samples[sample] for sample in pair))]
    assert "may be swapped" in caplog.text


@pytest.mark.parametrize("design", ["~ donor + condition", "~ condition + (1|donor)"])
def test_swaps_within_donors_are_named_although_few_genes_respond(design):
    sheet = sheet_of(donor=np.repeat(list("abcdefghij"), 2), condition=["before", "after"] * 10)
    counts = counts_for(sheet, genes=600, donor=0.6).to_numpy().T.astype(float, order="C")
    counts[1::2, :40] *= 2
    labels = SampleSheet(
        tuple(sheet["sample"]), {name: tuple(sheet[name]) for name in ("donor", "condition")}
    )
    genes = pa.table({"gene": [f"g{row}" for row in range(600)]})
    table = CountTable(genes, labels.samples, counts, Experiment(labels, design))
    assert findings(table) == []
    swapped = with_counts_of(table, {2: 3, 3: 2, 8: 9, 9: 8})
    assert findings(swapped) == [("swapped", ("s2", "s3")), ("swapped", ("s8", "s9"))]


def test_two_swaps_do_not_hide_each_other():
    table = with_counts_of(
        simulate(SimulateOptions(genes=400, conditions=4, **CLEAR)).table, {0: 3, 3: 0, 6: 9, 9: 6}
    )
    assert sorted(findings(table)) == [("swapped", ("A1", "B1")), ("swapped", ("C1", "D1"))]


def test_with_two_replicates_both_readings_of_a_swap_are_named():
    table = with_counts_of(
        simulate(SimulateOptions(genes=400, conditions=4, replicates=2, **CLEAR)).table, {0: 2, 2: 0}
    )
    ((kind, samples),) = findings(table)
    assert (kind, sorted(samples)) == ("swapped", ["A1", "A2", "B1", "B2"])


def test_a_wrong_label_is_named():
    table = simulate(SimulateOptions(genes=400, replicates=4, **CLEAR)).table
    sheet = SampleSheet(table.samples, {"condition": tuple("AAAABBBACCCC")})
    (finding,) = check_samples(Expression(replace(table, experiment=Experiment(sheet)))).findings
    assert "'B4' is labelled 'A' but looks like 'B'" in finding.message


def test_a_column_that_explains_the_grouping_is_named_instead():
    table = simulate(SimulateOptions(genes=400, conditions=2, replicates=4, **CLEAR)).table
    sheet = SampleSheet(table.samples, {"condition": tuple("xxxyxyyy"), "day": tuple("11112222")})
    (finding,) = check_samples(Expression(replace(table, experiment=Experiment(sheet)))).findings
    assert (finding.kind, finding.column) == ("omitted", "day")


def test_failed_samples_are_named_and_their_replicates_are_not():
    table, generator = (
        simulate(SimulateOptions(genes=400, replicates=4, changed=0)).table,
        np.random.default_rng(0),
    )
    table.counts[1] = np.round(table.counts[1] * generator.lognormal(0, 1.2, 400))
    table.counts[6] = generator.binomial(table.counts[6].astype(int), 0.01)
    assert findings(table) == [("shallow", ("B3",)), ("outlier", ("A2",))]


@pytest.mark.parametrize(("mean", "spread"), [(0, 0), (3, 3)])
def test_donors_who_respond_unequally_or_not_at_all_are_seldom_called_swapped(mean, spread):
    rng, alarms = np.random.default_rng(0), 0
    subjects, groups = np.divmod(np.arange(16), 2)
    for _ in range(200):
        values = rng.normal(size=(16, 300))
        values[1::2, :40] += rng.normal(mean, spread, (8, 1))
        alarms += bool(reversed_pairs(values, groups, subjects))
    assert alarms <= 0.03 * 200


def test_a_few_genes_among_thousands_show_a_swap():
    values = np.random.default_rng(1).normal(size=(16, 5000))
    values[[0, 3, 5, 7, 9, 11, 13, 15], :30] += 4
    subjects, groups = np.divmod(np.arange(16), 2)
    assert reversed_pairs(values, groups, subjects) == [(0, 1)]

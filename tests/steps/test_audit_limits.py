"""Where the audit draws its lines: cases that each of its tuned limits decides."""

import numpy as np
import pytest

from deseq_mc.io.frames import counts_from_frame, sheet_from_frame
from deseq_mc.model.design.resolved import design_of
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.experiment.audit import column_findings
from deseq_mc.steps.options.experiment import ExperimentOptions
from tests.steps.experiments import counts_for, sheet_of


def findings(counts, sheet):
    table = set_experiment(counts_from_frame(counts), sheet_from_frame(sheet), ExperimentOptions())
    return [(each.kind, each.column) for each in column_findings(table, design_of(table))]


@pytest.mark.parametrize(
    ("name", "values", "spread", "is_named"),
    [
        ("batch", "xxxyyyxxxyyy", 0.085, True),
        ("hood", "xxxyyyxxxyyy", 0.085, False),
        ("hood", "xxxxxyxyyyyy", 0.11, True),
    ],
)
def test_a_weak_column_is_named_only_if_it_is_a_batch_or_uneven(name, values, spread, is_named):
    sheet = sheet_of(condition=list("aaaaaabbbbbb"), **{name: list(values)})
    counts = counts_for(sheet, **{name: spread})
    assert findings(counts, sheet) == [("omitted", name)] * is_named


@pytest.mark.parametrize(("left", "is_stopped"), [(0.7, False), (0.3, True)])
def test_only_a_column_far_below_chance_was_corrected(left, is_stopped):
    sheet = sheet_of(condition=list("aaaaaabbbbbb"), prep=list("xy") * 6)
    raw, signs = counts_for(sheet), np.tile([1, -1], 6)
    shifts = np.outer(np.log(raw) @ signs / 12, signs)
    counts = (raw / np.exp((1 - left) * shifts)).round()
    assert findings(counts, sheet) == [("corrected", "prep")] * is_stopped


def test_four_samples_are_too_few_to_show_a_correction():
    sheet = sheet_of(condition=list("aabb"), side=list("xyyx"))
    counts = counts_for(sheet)
    counts.iloc[::2, ::2] *= 2  # An unrecorded day takes up the only other direction.
    counts.iloc[1::2, 1::2] *= 2
    assert findings(counts, sheet) == []


def test_donors_that_are_alike_by_chance_along_a_hidden_factor_stop_nothing():
    sheet = sheet_of(condition=np.repeat(["a", "b"], 6), donor=np.repeat(list("uvwxyz"), 2))
    for seed in range(10):
        hidden = sheet.assign(hidden=np.random.default_rng(seed).normal(size=12))
        assert ("subjects", "donor") not in findings(counts_for(hidden, seed=seed, hidden=0.3), sheet)


def test_one_unit_that_holds_both_groups_does_not_excuse_the_others():
    sheet = sheet_of(condition=np.repeat(["a", "b"], [11, 13]), flask=np.repeat(list("stuvwxyz"), 3))
    assert findings(counts_for(sheet, flask=0.3), sheet) == [("subjects", "flask")]


def test_two_donors_that_respond_differently_are_no_units():
    sheet = sheet_of(condition=np.repeat(["a", "b"], 6), donor=list("xxxyyy") * 2)
    counts = counts_for(sheet.assign(cell=np.arange(12) // 3), donor=0.3, cell=0.2)
    assert findings(counts, sheet) == [("omitted", "donor")]

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.counts import CountTable, Normalization
from deseq_mc.model.design.sheet import SampleSheet, SheetRows
from deseq_mc.model.fit import DispersionFit
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions

SAMPLES = ("a1", "a2", "b1", "b2")


def table_of(counts, samples=SAMPLES):
    counts = np.array(counts, dtype=float)
    return CountTable(pa.table({"gene": [f"g{i}" for i in range(counts.shape[1])]}), samples, counts)


def sheet_of(samples=SAMPLES, **columns):
    columns = {"condition": [sample[0] for sample in samples], **columns}
    return SampleSheet(tuple(samples), {name: tuple(values) for name, values in columns.items()})


def noisy(dispersion):
    random = np.random.default_rng(0)
    means = random.uniform(100, 2000, 500) * np.array([[1], [1.5], [0.7], [1]])
    return random.poisson(means * random.gamma(1 / dispersion, dispersion, means.shape))


def warnings(caplog):
    return [record.message for record in caplog.records if record.levelno == logging.WARNING]


SMALL = table_of([[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]])
SHEET = sheet_of(donor="1212", dose="1236")


@pytest.fixture
def fitted():
    table = set_experiment(
        SMALL, SHEET, ExperimentOptions(design="~ dose + condition", numeric=["dose"], factor="dose")
    )
    normalization = Normalization(np.array([1.0, 2, 3, 4]), "tmm")
    return replace(table, normalization=normalization, fit=DispersionFit("value", {})).after("normalize")


def test_samples_are_joined_by_name_in_the_sheets_order():
    table = set_experiment(SMALL, sheet_of(["b2", "A1", "bams/b1.sorted.bam"]), ExperimentOptions())
    assert table.samples == table.experiment.sheet.samples == ("b2", "a1", "b1")
    assert table.counts[:, 0].tolist() == [10, 1, 7]


def test_a_sample_without_a_column_is_refused_with_the_likely_pairing():
    table = table_of(SMALL.counts, ("X7.liver", "X8.liver", "treated1", "untreated1"))
    with pytest.raises(DataError, match=r"'7-liver' may be 'X7\.liver', 'treated1fb' may be 'treated1'"):
        set_experiment(table, sheet_of(["7-liver", "treated1fb"]), ExperimentOptions())


@pytest.mark.parametrize(
    "options",
    [
        {"conditions": "a,b"},
        {"conditions": "a,a,,b"},
        {"conditions": "a,a,b,b", "sheet": SHEET},
        {"design": "~ x"},
    ],
)
def test_options_that_cannot_apply_are_refused(options):
    with pytest.raises(UsageError):
        set_experiment(SMALL, options.pop("sheet", None), ExperimentOptions(**options))


def test_a_design_is_checked_at_once():
    with pytest.raises(DataError, match="batch"):
        set_experiment(SMALL, sheet_of(batch="1122"), ExperimentOptions(design="~ batch + condition"))


def test_lanes_are_summed_once_however_often_the_option_is_given():
    sheet = SheetRows(
        SMALL.samples, sheet_of(library="xxyz", lane="1211").columns, "sample", "", tuple("2345")
    )
    table = set_experiment(SMALL, sheet, ExperimentOptions(collapse="library"))
    assert (table.samples, table.counts[:, 0].tolist()) == (("x", "y", "z"), [5, 7, 10])
    assert table.experiment.sheet.columns == {"condition": ("a", "b", "b"), "library": ("x", "y", "z")}
    assert set_experiment(table, sheet, ExperimentOptions(collapse="library")) is table
    assert set_experiment(table, None, ExperimentOptions(collapse="library")) is table


def test_lanes_of_different_conditions_are_not_summed():
    with pytest.raises(DataError, match="'1' differ in the design variable 'condition'"):
        set_experiment(SMALL, SHEET, ExperimentOptions(collapse="donor"))


def test_the_same_experiment_keeps_the_fit(fitted):
    assert set_experiment(fitted, SHEET, ExperimentOptions()) is fitted
    assert (
        set_experiment(
            fitted, sheet_of(dose="1236", note="wxyz"), ExperimentOptions(design="~dose+condition")
        ).fit
        is fitted.fit
    )


def test_another_design_drops_the_fit_and_the_options_that_no_longer_apply(fitted):
    table = set_experiment(fitted, None, ExperimentOptions(design="~ donor + condition"))
    assert (table.fit, table.experiment.factor, table.experiment.numeric) == (None, None, ())
    assert table.size_factors.tolist() == [1, 2, 3, 4]


def test_size_factors_follow_their_samples(fitted):
    table = set_experiment(fitted, sheet_of(SAMPLES[::-1], dose="6321"), ExperimentOptions())
    assert (table.size_factors.tolist(), table.experiment.formula) == ([4, 3, 2, 1], "~ dose + condition")


def test_other_samples_drop_the_size_factors_and_keep_the_history(fitted):
    table = set_experiment(fitted, sheet_of(SAMPLES[:3], dose="123"), ExperimentOptions())
    assert (table.normalization, table.fit, table.history) == (None, None, fitted.history)


def test_a_refit_keeps_the_earlier_choices(cli, testdata, tmp_path):
    counts, samples, fewer = (
        testdata / "format-v1/counts.tsv",
        testdata / "format-v1/samples.tsv",
        tmp_path / "s.tsv",
    )
    fewer.write_text("".join(samples.read_text().splitlines(True)[:-1]))

    def fit(sheet):
        normalized = cli("normalize", counts, "-s", sheet, "--method", "tmm").stdout
        return cli("dispersion", "--value", 0.1, input=normalized).stdout

    assert (
        cli("test-pairwise", "-s", fewer, input=fit(samples)).stdout
        == cli("test-pairwise", input=fit(fewer)).stdout
        != ""
    )


@pytest.mark.parametrize(
    ("source", "message"), [(None, "zero in sample 'b2'"), (0, "'a1' and 'b2' have identical")]
)
def test_a_broken_sample_is_refused_only_if_it_is_analysed(source, message):
    counts = noisy(0.05)
    counts[3] = 0 if source is None else counts[source]
    with pytest.raises(DataError, match=message):
        set_experiment(table_of(counts), None, ExperimentOptions())
    assert set_experiment(table_of(counts), sheet_of(SAMPLES[:3]), ExperimentOptions()).samples == SAMPLES[:3]


def test_ordinary_and_hand_made_tables_pass_in_silence(caplog):
    for counts in (noisy(0.005), [[10, 20, 30]] * 4, [[0], [0], [5], [7]]):
        set_experiment(table_of(counts), None, ExperimentOptions(conditions="a,a,b,b"))
    assert warnings(caplog) == []


@pytest.mark.parametrize(
    ("counts", "conditions", "message"),
    [
        (noisy(0.05) // [[1], [1], [1], [50]], "a,a,b,b", "Sample 'b2' has"),
        (noisy(1e-9), "a,a,b,c", "Poisson noise, like lanes of one library: 'a1' and 'a2'."),
        (noisy(0.05), "Mock,mock,b,b", "'Mock' and 'mock'"),
    ],
)
def test_a_doubtful_experiment_is_warned_about_once(caplog, counts, conditions, message):
    table = set_experiment(table_of(counts), None, ExperimentOptions(conditions=conditions))
    set_experiment(
        set_experiment(table, None, ExperimentOptions()), None, ExperimentOptions(conditions=conditions)
    )
    assert [message in warning for warning in warnings(caplog)] == [True]

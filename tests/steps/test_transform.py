from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.steps.normalize import normalize
from deseq_mc.steps.options.fitting import NormalizeOptions, TransformOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate
from deseq_mc.steps.transform import transform, transformed

FITS = ["parametric", "local", "mean"]


def with_sheet(formula, numeric=(), **columns):
    table = normalize(
        simulate(SimulateOptions(genes=50, conditions=2, replicates=4)).table,
        NormalizeOptions(method="ratio"),
    )
    columns = {"condition": tuple("AAAABBBB")} | {name: tuple(values) for name, values in columns.items()}
    return replace(
        table, experiment=Experiment(SampleSheet(table.samples, columns), formula, numeric=numeric)
    )


@pytest.mark.parametrize("fit", ["parametric", "local"])
def test_vst_evens_out_the_variance_and_tends_to_log2(fit):
    table = normalize(
        simulate(SimulateOptions(genes=2000, changed=0, bcv_trend=0.3, depth=4e5)).table, NormalizeOptions()
    )
    values, means = transformed(table, TransformOptions(fit=fit)), table.base_mean()
    spreads = values.std(axis=0)
    assert spreads[(means > 2) & (means < 10)].mean() == pytest.approx(spreads[means > 300].mean(), rel=0.15)
    assert_allclose(values[:, means > 3000], np.log2(table.normalized()[:, means > 3000]), atol=0.15)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    "options", [{"genes": 1}, {"genes": 400, "near_zero": 1}, {"bcv": 0, "bcv_trend": 0}]
)
def test_vst_keeps_the_order_of_values_in_degenerate_tables(fit, options):
    table = normalize(simulate(SimulateOptions(**options)).table, NormalizeOptions())
    values = transformed(table, TransformOptions(fit=fit)).ravel()[np.argsort(table.normalized(), axis=None)]
    assert np.isfinite(values).all()
    assert np.diff(values).min() >= 0


@pytest.mark.parametrize("name", ["rlog-blind", "rlog-design", "vst-design"])
def test_the_values_are_deseq2s(testdata, name):
    counts, sheet = (
        pd.read_csv(testdata / "peers" / f"{part}.tsv", sep="\t") for part in ("counts", "samples")
    )
    table = api.normalize(counts, sheet, method="ratio")
    ours = api.transform(table, method=name.partition("-")[0], blind=name.endswith("blind"))
    theirs = pd.read_csv(testdata / "peers" / f"{name}.csv.gz", index_col=0)
    assert_allclose(ours[: len(theirs)], theirs, atol=0.01)


def test_vst_is_blind_to_the_design():
    table = simulate(SimulateOptions(genes=200)).table
    assert transform(table, TransformOptions()).equals(
        transform(replace(table, experiment=None), TransformOptions())
    )


@pytest.mark.parametrize(
    "formula", ["~ condition", "~ lane + condition", "~ condition + lane", "~ condition * lane"]
)
def test_an_unbalanced_batch_goes_and_the_conditions_stay(formula):
    table = with_sheet(formula, lane="xxxyxyyy")
    condition, lane = np.repeat([0, 3], 4), np.array([1, 1, 1, -1, 1, -1, -1, -1])
    counts = np.outer(2.0 ** (5 + condition + lane) - 1, np.ones(50))
    table = replace(table, counts=counts, normalization=replace(table.normalization, size_factors=np.ones(8)))
    assert_allclose(
        transformed(table, TransformOptions(method="log2", remove_batch="Lane"))[:, 0], 5 + condition
    )


def test_a_numeric_covariate_is_removed_around_its_mean():
    table = with_sheet("~ rin + condition", ("rin",), rin="56795679")
    values = transformed(table, TransformOptions(method="log2", remove_batch="rin"))
    assert_allclose((np.array([5, 6, 7, 9] * 2) - 6.75) @ values, 0, atol=1e-9)
    assert_allclose(values.mean(axis=0), transformed(table, TransformOptions(method="log2")).mean(axis=0))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"remove_batch": "day"}, DataError, "'day' is confounded with 'condition'"),
        ({"remove_batch": "site"}, DataError, "same 'site'"),
        ({"remove_batch": "plate"}, DataError, "no column 'plate'"),
        ({"remove_batch": "condition"}, UsageError, "what to keep"),
        ({"method": "log2", "fit": "mean"}, UsageError, "--fit"),
        ({"method": "log2", "blind": False}, UsageError, "--no-blind"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        transform(with_sheet(None, day="11223344", site="aaaaaaaa"), TransformOptions(**options))

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.model.fit import DispersionFit
from deseq_mc.steps.normalize import ESTIMATORS, ensure_normalized, ensure_normalized_for, normalize
from deseq_mc.steps.options.fitting import NormalizeOptions

DEPTHS = np.array([0.5, 1, 2])
PROPORTIONAL = np.outer(DEPTHS, np.arange(2, 42, 2))


def table_of(counts, **columns):
    samples = tuple(f"s{number}" for number in range(len(counts)))
    genes = pa.table({"gene": [f"g{number}" for number in range(counts.shape[1])]})
    experiment = Experiment(SampleSheet(samples, columns)) if columns else None
    return CountTable(genes, samples, counts.astype(float), experiment)


def sparse(complete, genes):
    counts = np.full((3, genes), 5)
    counts[np.arange(complete, genes) % 3, np.arange(complete, genes)] = 0
    return table_of(counts)


@pytest.mark.parametrize("method", ["stable", *ESTIMATORS])
def test_proportional_samples_give_their_depths(method):
    assert_allclose(normalize(table_of(PROPORTIONAL), NormalizeOptions(method=method)).size_factors, DEPTHS)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(int, st.tuples(st.integers(1, 4), st.integers(1, 12)), elements=st.integers(0, 5)), st.data())
def test_any_table_gets_positive_factors_whatever_its_row_order(counts, data):
    counts[:, 0] += counts.sum(axis=1) == 0
    method = data.draw(st.sampled_from([None, "poscounts", "tmm", "total"]))
    factors = normalize(table_of(counts), NormalizeOptions(method=method)).size_factors
    assert np.all((factors > 0) & np.isfinite(factors))
    assert_allclose(
        normalize(table_of(counts[:, ::-1]), NormalizeOptions(method=method)).size_factors, factors
    )


@pytest.mark.parametrize(
    ("complete", "genes", "method"), [(9, 100, "poscounts"), (10, 200, "ratio"), (5, 50, "ratio")]
)
def test_wald_takes_raw_counts_by_ratio_unless_few_genes_lack_a_zero(complete, genes, method):
    assert ensure_normalized_for(sparse(complete, genes), "wald").normalization.method == method


def test_an_explicit_ratio_is_never_replaced(caplog):
    assert normalize(sparse(2, 100), NormalizeOptions(method="ratio")).normalization.method == "ratio"
    assert "rest on very little" in caplog.text
    with pytest.raises(DataError, match="Use --method stable"):
        normalize(sparse(0, 100), NormalizeOptions(method="ratio"))


def test_control_genes_alone_decide_and_are_used_again_for_other_samples():
    counts = PROPORTIONAL.copy()
    counts[:, :2] = 7
    table = normalize(table_of(counts), NormalizeOptions(method="total", control_genes=["g0", "g1"]))
    assert_allclose(table.size_factors, 1)
    again = ensure_normalized(
        replace(table, samples=table.samples[:2], counts=counts[:2], normalization=None)
    )
    assert_allclose(again.size_factors, [1, 1])
    assert again.normalization.method == "total"


def test_normalising_anew_drops_the_fit_and_ensuring_keeps_it():
    fitted = replace(normalize(table_of(PROPORTIONAL), NormalizeOptions()), fit=DispersionFit("value", {}))
    assert ensure_normalized(fitted) is fitted
    assert normalize(fitted, NormalizeOptions(method="tmm")).fit is None


def test_given_values_are_used_as_they_are():
    table = table_of(PROPORTIONAL, Depth=("0,5", "3", "1e1"))
    assert normalize(table, NormalizeOptions(size_factors="depth")).size_factors.tolist() == [0.5, 3, 10]


@pytest.mark.parametrize("text", ["0", "-1", "NA", "", "inf", "nan"])
def test_a_bad_given_value_names_its_sample(text):
    with pytest.raises(DataError, match="sample 's1'"):
        normalize(table_of(PROPORTIONAL, depth=("1", text, "1")), NormalizeOptions(size_factors="depth"))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "rpkm"}, UsageError, "Choose one of"),
        ({"method": "tmm", "size_factors": "depth"}, UsageError, "leave out --method"),
        ({"size_factors": "depth"}, UsageError, "with -s"),
        ({"control_genes": ["g1", "ERCC-1"]}, DataError, "ERCC-1"),
        ({"control_genes": []}, DataError, "empty"),
        ({"control_genes": ["g1"]}, DataError, "no reads in 's1'"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        normalize(sparse(0, 10), NormalizeOptions(**options))

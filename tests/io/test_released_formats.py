"""A table that a release wrote opens whole in every later one. See testdata/make_stored.sh."""

import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.io.read import read_counts

SAMPLES = pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in (1, 2, 3) for name in ("fit.tsv", "fit.parquet")]
)


def plain_tsv(path):
    return pd.read_csv(path, sep="\t", comment="#", index_col=0, float_precision="round_trip")


@SAMPLES
def test_every_format_gives_back_its_counts_and_all_its_columns(testdata, version, name):
    folder = testdata / f"format-v{version}"
    raw = plain_tsv(testdata / f"format-v{3 if version == 3 else 1}/counts.tsv")
    assert read_counts(folder / name).counts.T.tolist() == raw.to_numpy().tolist()
    written, opened = plain_tsv(folder / "fit.tsv"), api.read(folder / name)
    assert (list(opened.index), list(opened.columns)) == (list(written.index), list(written.columns))
    np.testing.assert_allclose(opened.astype(float), written, rtol=1e-12)


@SAMPLES
@pytest.mark.parametrize("test", ["test-multi", "test-pairwise"])
def test_every_format_can_be_tested_without_a_new_fit(cli, testdata, version, name, test):
    folder = testdata / f"format-v{version}"
    done = cli(test, folder / name)
    assert done.exit_code == 0
    assert "running `" not in done.stderr
    assert ("was converted" in done.stderr) == (version < 3)
    assert done.stdout.count("\tok") >= 0.9 * len(plain_tsv(folder / "fit.tsv"))


@pytest.mark.parametrize("name", ["fit.tsv", "fit.parquet"])
def test_format_3_keeps_its_curves_and_its_order_of_levels(testdata, name):
    fit = api.read(testdata / "format-v3" / name)
    factors = plain_tsv(testdata / "format-v3/counts.tsv")["s1"] / fit["s1"]
    assert abs(factors.corr(fit["bias:gc"])) > 0.9
    assert set(api.test_pairwise(fit)["contrast"]) == {"control_vs_treated"}


@pytest.mark.parametrize(
    "name", ["v1/fit.tsv", "v2/fit.tsv", "v2/unequal.tsv.gz", "v2/subjects.tsv.gz", "v2/latent.tsv.gz"]
)
def test_a_migrated_fit_tests_nearly_as_a_fresh_one(testdata, tmp_path, name):
    fit = api.read(testdata / f"format-{name}")
    migrated, fresh = api.test_pairwise(fit), api.test_pairwise(api.dispersion(fit))
    z_errors = (migrated["stat"] - fresh["stat"]).abs() / np.maximum(1, fresh["stat"].abs())
    assert 0 < z_errors.quantile(0.95) < 0.15
    assert (migrated["stat"] / fresh["stat"]).median() == pytest.approx(1, abs=0.02)
    api.write(fit, tmp_path / "again.parquet")
    assert api.test_pairwise(api.read(tmp_path / "again.parquet"))["pvalue"].equals(migrated["pvalue"])


def test_the_size_factors_of_a_stored_table_come_from_its_path(testdata):
    factors = api.size_factors(testdata / "format-v1/fit.tsv")
    raw, normalized = (plain_tsv(testdata / f"format-v1/{name}.tsv") for name in ("counts", "fit"))
    np.testing.assert_allclose(factors, raw.sum() / normalized[raw.columns].sum())


def test_a_migrated_fit_keeps_what_it_had_learned(testdata):
    unequal, subjects, latent = (
        read_counts(testdata / f"format-v2/{name}.tsv.gz").fit for name in ("unequal", "subjects", "latent")
    )
    # The treated samples were simulated with four times the dispersion.
    np.testing.assert_allclose(unequal.shared.multipliers.of_group, np.repeat([1, 4], 6), rtol=0.3)
    assert subjects.shared.between is not None
    assert latent.latent.strata[0].share > 0.5

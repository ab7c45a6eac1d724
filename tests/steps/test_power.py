"""`power`, against the share of changes that the test finds in studies simulated like the pilot."""

import io

import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.power import planning
from deseq_mc.steps.power.reach import reaches_of
from deseq_mc.steps.simulate import simulate

GENES = 2000
LIKE = {"genes": GENES, "conditions": 2, "depth": 400 * GENES, "bcv": 0.3, "bcv_trend": 0}


@pytest.fixture(autouse=True)
def fewer_genes(monkeypatch):
    monkeypatch.setattr(planning, "MOST_GENES", 1000)


def pilot(replicates=4, **options):
    return api.simulate(**LIKE | {"replicates": replicates, "changed": 0} | options)[:2]


def found_in_studies(design=None, **options):
    counts, sheet, truth = api.simulate(
        **LIKE | {"genes": 3 * GENES, "depth": 1200 * GENES, "seed": 1} | options
    )
    hits = api.adjust(api.test_pairwise(counts, sheet, design=design))["padj"] < 0.05
    return hits[(truth.filter(like="log2Effect").any(axis=1) & (truth["mean"] >= 10)).to_numpy()].mean()


@pytest.mark.parametrize(
    ("design", "options"), [(None, {}), ("~ subject + condition", {"paired": True, "block_sd": 1})]
)
def test_the_forecast_is_the_power_of_such_studies(design, options):
    row = api.power(*pilot(**options), design=design, replicates=6, fold_change=2).iloc[0]
    truth = found_in_studies(design, replicates=6, fold_change=2, **options)
    assert 0.3 < truth < 0.8 and row.power == pytest.approx(truth, abs=0.08) and row.low < truth < row.high


def test_power_rises_with_replicates_size_depth_and_the_share_that_changes():
    counts, sheet = pilot()
    rows = api.power(counts, sheet, replicates=[8, 4], fold_change=[2, 3], depth=[0.05, 1])
    assert list(rows) == ["replicates", "fold_change", "depth", "power", "low", "high"]
    cube = rows["power"].to_numpy().reshape(2, 2, 2)
    assert all((np.diff(cube, axis=axis) > 0).all() for axis in range(3))
    assert api.power(counts, sheet, replicates=8, fold_change=2, changed=0.01).power[0] < cube[1, 0, 1] - 0.1


def test_replicates_that_vary_unequally_widen_the_interval():
    counts, sheet = pilot()
    uneven = counts.assign(A1=np.rint(counts["A1"] * np.random.default_rng(0).lognormal(0, 0.4, GENES)))
    even, wide = (api.power(each, sheet, replicates=8, fold_change=2).iloc[0] for each in (counts, uneven))
    assert wide.high - wide.low > 1.3 * (even.high - even.low)


def test_the_interval_allows_for_what_a_pilot_of_alike_samples_cannot_show():
    hopeless, usual = api.power(*pilot(), replicates=6, fold_change=[1.05, 2]).itertuples()
    assert hopeless.power < 0.002 and hopeless.high >= 0.02 and usual.high - usual.low > 0.15


def test_a_pilot_of_one_condition_plans_for_two_groups():
    counts, sheet = pilot(8)
    one, both = (api.power(counts, each, replicates=6, fold_change=2).power[0] for each in (sheet[:8], sheet))
    assert one == pytest.approx(both, abs=0.08)


def test_a_random_intercept_plans_for_pairs_or_for_subjects():
    counts, sheet = pilot(paired=True)
    planned = {"replicates": 6, "fold_change": 2}
    fixed, random = (
        api.power(counts, sheet, design=each, **planned)
        for each in ("~ subject + condition", "~ condition + (1|subject)")
    )
    assert random.power[0] == pytest.approx(fixed.power[0], abs=0.02)
    counts, sheet = pilot(visits=2, block_sd=0.5)
    row = api.power(counts, sheet, design="~ condition + (1|subject)", replicates=8, fold_change=2.5).iloc[0]
    truth = found_in_studies(
        "~ condition + (1|subject)", replicates=8, fold_change=2.5, visits=2, block_sd=0.5
    )
    assert row.power == pytest.approx(truth, abs=0.08)


def test_the_reach_is_the_change_that_such_studies_find_in_four_genes_of_five():
    table = ensure_normalized(simulate(SimulateOptions(**LIKE, replicates=4, changed=0)).table)
    reach = reaches_of(table, {"B_vs_A": Hypothesis("B_vs_A", Kind.LEVELS, sides=("B", "A"))}, 0.05)["B_vs_A"]
    assert found_in_studies(replicates=4, fold_change=reach.fold_change) == pytest.approx(0.8, abs=0.1)
    assert reach.command == "deseq-mc power fit.parquet --replicates 4,8,16"


@pytest.mark.parametrize(
    ("genes", "samples", "options", "error", "message"),
    [
        (30, range(8), {}, DataError, "needs 50"),
        (GENES, [0, 4], {}, DataError, "no replicates"),
        (GENES, range(8), {"replicates": [1, 3]}, UsageError, "--replicates cannot be 1"),
        (GENES, range(8), {"fold_change": 1}, UsageError, "--fold-change cannot be 1"),
        (GENES, range(8), {"latent": True}, UsageError, "Leave out --latent"),
    ],
)
def test_refuses_what_it_cannot_do(genes, samples, options, error, message):
    counts, sheet = pilot()
    with pytest.raises(error, match=message):
        api.power(counts[:genes], sheet.iloc[list(samples)], **options)


def test_the_table_goes_by_level_through_a_pipe_into_the_figure(cli, tmp_path):
    counts, sheet = pilot(batches=2, genes=300)
    api.write(api.normalize(counts, sheet, ignore="batch"), tmp_path / "pilot.parquet")
    table = cli(
        "power", tmp_path / "pilot.parquet", "--by", "batch", "--replicates", "3", "--fold-change", "4"
    ).stdout
    assert pd.read_table(io.StringIO(table))["batch"].nunique() == 2
    assert cli("plot", "power", "--format", "svg", input=table).stdout.count("Power at the pilot") == 2
    assert "Run `deseq-mc power`" in cli("plot", "power", tmp_path / "pilot.parquet").stderr

"""Spikes, noisy samples and noisy groups under the default test, against a simulation's truth."""

import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deseq_mc import api
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.multipliers import fit_multipliers


def drawn(rng, sizes, genes=300, dispersions=0.05, log_means=(3, 7), changes=1.0):
    """Genes × samples, and a sheet. `changes` multiplies the means of the last group."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    means = np.exp(rng.uniform(*log_means, (genes, 1))) * np.where(groups == groups[-1], changes, 1)
    counts = rng.poisson(rng.gamma(1 / dispersions, means * dispersions, (genes, len(groups))))
    names = [f"s{sample}" for sample in range(len(groups))]
    sheet = pd.DataFrame({"sample": names, "condition": np.array(list("ABCDEFGH"))[groups]})
    return pd.DataFrame(counts, [f"g{gene}" for gene in range(genes)], names), sheet


def hits_of(results):
    return api.adjust(results)["padj"].to_numpy() < 0.05


DESIGNS = {
    "cohort": {"design": "~ condition"},
    "covariates": {"design": "~ age + condition", "numeric": ["age"]},
    "paired": {"design": "~ pair + condition"},
    "within subjects": {"design": "~ condition + (1|pair)"},
    "between subjects": {"design": "~ condition + (1|twin)"},
    "latent": {"design": "~ condition", "latent": True},
}


@pytest.mark.parametrize("design", DESIGNS)
@settings(derandomize=True, max_examples=4, deadline=None)
@given(st.sampled_from([4, 10, 30]), st.integers(0, 10**6))
def test_a_rows_estimate_interval_statistic_and_pvalue_agree(design, size, seed):
    rng = np.random.default_rng(seed)
    changes = np.where(rng.random((300, 1)) < 0.3, rng.choice([0, 0.3, 0.6, 2, 5], (300, 1)), 1)
    counts, sheet = drawn(rng, (size, size), log_means=(-1, 7), changes=changes)
    is_spike = (rng.random(counts.shape) < 0.08) & (rng.random((300, 1)) < 0.3)
    counts += is_spike * (counts + 1) * rng.integers(3, 80, counts.shape)
    counts = counts.apply(lambda column: rng.binomial(column, rng.uniform(0.3, 1)))
    sheet["pair"], sheet["age"] = [f"p{n % size}" for n in range(2 * size)], rng.uniform(20, 70, 2 * size)
    sheet["twin"] = [f"t{n // 2}" for n in range(2 * size)]
    table = api.normalize(counts, sheet, method="poscounts", **DESIGNS[design])
    rows = api.test_pairwise(table).dropna(subset="lfcLow")
    assert (rows.stat * rows.log2FoldChange >= 0).all()
    assert ((rows.lfcLow <= rows.log2FoldChange) & (rows.log2FoldChange <= rows.lfcHigh)).all()
    assert ((rows.lfcLow * rows.lfcHigh > 0) == (rows.pvalue < 0.05)).all()
    assert ((rows.stat.abs() > 1.959964) == (rows.pvalue < 0.05)).all()


def test_a_few_high_samples_do_not_turn_a_fall_into_a_rise():
    rng = np.random.default_rng(0)
    counts, sheet = drawn(rng, (40, 40), changes=np.where(np.arange(300) < 30, 0.5, 1)[:, None])
    counts.iloc[:30, -4:] *= 40
    rows = api.test_pairwise(counts, sheet).iloc[:30]
    assert (rows.stat < -4).all() and set(rows.status) == {"outlier"}
    assert rows.log2FoldChange.to_numpy() == pytest.approx(-1, abs=0.45)


@pytest.mark.parametrize("design", ["~ condition", "~ batch + condition", "~ pair + condition"])
def test_spikes_that_could_hide_each_other_make_no_hit_whatever_the_leverages(design, caplog):
    caplog.set_level(logging.INFO)
    counts, sheet = drawn(np.random.default_rng(1), (30, 30))
    counts.iloc[:30, -5:] *= 12
    sheet["batch"], sheet["pair"] = ["alone"] + ["usual"] * 59, [f"p{n % 30}" for n in range(60)]
    assert not hits_of(api.test_pairwise(counts, sheet, design=design))[:30].any()
    assert "30 of 300 genes have the status 'outlier'" in caplog.text


def test_the_high_counts_of_variable_genes_are_no_spikes():
    dispersions = np.where(np.arange(2000) < 300, 0.4, 0.02)[:, None]
    counts, sheet = drawn(np.random.default_rng(2), (3, 3, 3), 2000, dispersions)
    assert (api.test_multi(counts, sheet, method="moderated").status == "outlier").sum() < 20


@pytest.mark.parametrize("method", ["moderated", "exact"])
@pytest.mark.parametrize(
    "gene", [[300, 340, 280, 9, 40, 600, 20, 25, 15], [144, 73, 150, 25, 22, 17, 3, 15, 229]]
)
def test_a_result_does_not_leap_where_a_high_count_becomes_a_spike(gene, method):
    counts, sheet = drawn(np.random.default_rng(2), (3, 3, 3), 2000, 0.1)
    heights = np.unique(np.geomspace(20, max(gene), 25).astype(int))
    counts.iloc[: len(heights)] = np.where(np.array(gene) == max(gene), heights[:, None], gene)
    rows = api.test_multi(counts, sheet, method=method)[: len(heights)]
    first = np.argmax(rows.status == "outlier")
    assert first > 0 and rows.pvalue[first] > rows.pvalue[first - 1] / 2


def test_one_noisy_sample_is_named_and_costs_no_more_than_leaving_it_out(caplog):
    caplog.set_level(logging.INFO)
    rng, changed = np.random.default_rng(3), np.arange(1500) < 300
    changes = np.where(changed, 2.0 ** rng.choice([-1, 1], 1500), 1)[:, None]
    counts, sheet = drawn(rng, (3,) * 4, 1500, np.r_[[0.03] * 11, 0.35], changes=changes)
    ours = hits_of(api.test_multi(counts, sheet))
    assert "varies far more than its replicates: 's11'" in caplog.text
    without = hits_of(api.test_multi(counts.iloc[:, :-1], sheet.iloc[:-1]))
    assert ours[changed].sum() >= 0.9 * without[changed].sum() > 150
    assert np.mean(~changed[ours]) < 0.06


def multipliers_of(spreads, groups, genes=3000, blocks=None, seed=0):
    logs = np.random.default_rng(seed).normal(7, 0.2 * np.sqrt(spreads)[:, None], (len(groups), genes))
    model = LinearModel.of_groups(groups)
    if blocks is not None:
        model = LinearModel(np.hstack([model.matrix, blocks]), groups)
    return fit_multipliers(Observations(np.rint(np.exp(logs)), np.ones((len(groups), 1))), model, groups)


@pytest.mark.parametrize(("size", "sound", "noisy"), [(3, 10, 30), (20, 2, 4)])
def test_a_sample_must_stand_out_further_among_few(size, sound, noisy):
    groups, others = np.repeat([0, 1], size), np.ones(2 * size - 1)
    assert max(multipliers_of(np.r_[others, sound], groups).own) == 1
    assert multipliers_of(np.r_[others, noisy], groups).own == pytest.approx([*others, noisy], rel=0.25)


def test_a_group_counts_as_noisier_only_beyond_chance():
    groups = np.repeat([0, 1], [10, 3])
    assert max(multipliers_of(np.where(groups, 1, 1.2), groups).of_group) == 1
    assert multipliers_of(np.where(groups, 4, 1), groups).of_group[-1] == pytest.approx(4, rel=0.2)


def test_few_genes_name_no_sample():
    groups = np.repeat([0, 1], 3)
    assert all(max(multipliers_of(np.ones(6), groups, 15, seed=seed).own) == 1 for seed in range(30))


def test_groups_that_a_covariate_mixes_are_not_told_apart():
    for seed in range(12):
        covariate = np.random.default_rng(seed).normal(size=(6, 1))
        assert multipliers_of(np.ones(6), np.repeat([0, 1], 3), 200, covariate, seed).column() is None


def test_groups_whose_noise_differs_from_gene_to_gene_hold_the_level():
    rng, groups = np.random.default_rng(4), np.repeat(np.arange(6), 3)
    excess = np.where(groups == 5, rng.lognormal(1.5, 1, (4000, 6))[:, groups], 0)
    counts, sheet = drawn(rng, (3,) * 6, 4000, 0.02 * (1 + excess))
    assert np.mean(api.test_multi(counts, sheet, method="moderated").pvalue < 0.01) <= 0.01


@pytest.mark.parametrize(
    ("size", "gene"), [(2, [300, 310, 290, 305, 900, 0]), (3, [500, 480, 520] * 3 + [900, 0, 950])]
)
def test_one_low_count_makes_no_spikes_of_its_neighbours_and_no_hit(size, gene):
    counts, sheet = drawn(np.random.default_rng(5), (size,) * (len(gene) // size), dispersions=0.02)
    counts.iloc[0] = gene
    row = api.test_multi(counts, sheet).iloc[0]
    assert row.status == "ok" and row.pvalue > 0.1


@pytest.mark.parametrize("design", ["~ condition", "~ batch + condition"])
@pytest.mark.parametrize("sizes", [(6, 6), (6, 6, 6)])
def test_the_means_of_a_joint_test_lack_the_spike_that_its_pvalue_lacks(design, sizes):
    counts, sheet = drawn(np.random.default_rng(6), sizes, dispersions=0.02)
    sheet = sheet.assign(batch=np.resize(["x", "y"], len(sheet))) if "batch" in design else sheet
    counts.iloc[0] = np.repeat([100, 200, 150], 6)[: len(sheet)]
    counts.iloc[0, 0] = 50_000
    for results in (
        api.test_multi(counts, sheet, design=design),
        api.run(counts, sheet, design=design)["multi"],
    ):
        row, means = results.iloc[0], results.filter(like="mean_").iloc[0].to_numpy(float)
        assert row.status == "outlier" and row.pvalue < 0.001
        assert row.maxLog2FoldChange == pytest.approx(1, abs=0.1) and means.argmax() == 1
        assert means[:2] == pytest.approx([100, 200], rel=0.1)


@pytest.mark.parametrize("method", ["moderated", "exact"])
def test_spikes_make_no_hits_among_several_groups(method):
    rng = np.random.default_rng(7)
    counts, sheet = drawn(rng, (3, 3, 3), dispersions=0.02)
    spiked = counts.index[counts.min(axis=1) > 20][:100]
    for gene in spiked:
        counts.loc[gene, rng.choice(counts.columns)] *= 30
    results = api.test_multi(counts, sheet, method=method).set_index("gene").loc[spiked]
    assert np.mean(results.status == "outlier") > 0.9 and results.pvalue.min() > 1e-3


def test_both_samples_of_noisy_pairs_count_for_less_when_only_they_compare_the_levels():
    rng, subjects = np.random.default_rng(9), np.repeat(np.arange(14), 2)
    visits, is_treated = np.tile(["v1", "v2"], 14), subjects >= 10
    columns = {
        "subject": subjects.astype(str),
        "visit": visits,
        "response": np.where(is_treated, visits, "v1"),
    }
    sheet = pd.DataFrame({"sample": [f"s{each}" for each in range(28)], **columns})
    noise = rng.normal(0, np.where(is_treated, 0.3, 0.15), (3000, 28))
    means = np.exp(rng.normal(6, 0.3, (3000, 14))[:, subjects] + noise)
    counts = pd.DataFrame(rng.poisson(means), [f"g{gene}" for gene in range(3000)], sheet["sample"])
    results = api.test_multi(counts, sheet, design="~ subject + visit + response", categorical=["subject"])
    assert np.mean(results.pvalue < 0.01) < 0.015

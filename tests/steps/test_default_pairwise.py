"""What the default pairwise test promises, against a simulation's truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from deseq_mc import api


def planted(rows, **scenario):
    counts, sheet, _ = api.simulate(
        genes=600, depth=3e5, depth_span=1, changed=0.1, fold_change=4, **scenario
    )
    counts.iloc[: len(rows)] = rows
    return counts, sheet


def drawn(dispersions, sizes, fold_change=1.0, genes=3000):
    """The first tenth of the genes changes in the second group."""
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], sizes)
    changes = np.where(np.arange(genes) < genes // 10, fold_change ** rng.choice([-1.0, 1], genes), 1)
    means = rng.lognormal(5, 1, (genes, 1)) * changes[:, None] ** groups
    alphas = np.array(dispersions)[groups] * rng.lognormal(0, 0.4, (genes, 1))
    counts = (
        pd.DataFrame(rng.poisson(rng.gamma(1 / alphas, means * alphas))).add_prefix("s").rename("g{}".format)
    )
    return counts, ["ab"[group] for group in groups], np.log2(changes)


@pytest.mark.parametrize("test", [api.test_pairwise, api.test_multi])
@pytest.mark.parametrize("sizes", [(10, 4), (4, 10)])
def test_a_noisier_group_costs_neither_the_error_rate_nor_the_power(test, sizes):
    counts, conditions, truth = drawn([0.02, 0.15], sizes, fold_change=3)
    hits = api.adjust(test(counts, conditions=conditions))["padj"].to_numpy() < 0.05
    assert np.mean(truth[hits] == 0) < 0.06
    assert np.mean(hits[truth != 0]) > 0.75


def test_beside_a_noisier_group_the_exact_test_stays_near_the_moderated():
    """Its floor lacks Bartlett's factor, so it may lie a little lower. With no floor it falls sixfold."""
    counts, conditions, _ = drawn([0.05, 1.0], (6, 4))
    counts //= 10
    exact, moderated = (
        api.test_multi(counts, conditions=conditions, method=method).pvalue.dropna()
        for method in ("exact", "moderated")
    )
    assert (exact > moderated / 2).all()


def test_intervals_cover_the_truth_and_agree_with_the_test():
    counts, conditions, truth = drawn([0.05, 0.05], (3, 3), fold_change=2, genes=6000)
    results = api.test_pairwise(counts, conditions=conditions)
    assert 0.94 < np.mean((results.lfcLow <= truth) & (truth <= results.lfcHigh)) < 0.96
    clear = abs(results.pvalue - 0.05) > 0.002
    assert ((results.lfcLow * results.lfcHigh > 0) == (results.pvalue < 0.05))[clear].all()
    assert (np.sign(results.stat) == np.sign(results.log2FoldChange)).all()


@pytest.mark.parametrize("alternative", ["greater-abs", "less-abs", "greater", "less"])
def test_a_threshold_is_tested_by_the_likelihood_ratio_at_its_ends(alternative):
    counts, sheet, _ = api.simulate(genes=3, depth=900, conditions=2, replicates=4, batches=2, changed=1)
    fit = api.dispersion(counts, sheet, design="~ batch + condition", value=0.1)
    factors, treated = api.size_factors(fit).to_numpy(), (sheet.condition == "B").to_numpy()
    batches = pd.get_dummies(sheet.batch).to_numpy(float)
    results = api.test_pairwise(fit, lfc_threshold=0.5, alternative=alternative)
    for gene, row in zip(counts.to_numpy(), results.itertuples(), strict=True):

        def deviance(change, gene=gene):
            def loss(levels):
                means = factors * 2 ** (batches @ levels + change * treated)
                return -2 * stats.nbinom.logpmf(gene, 10, 10 / (10 + means)).sum()

            return optimize.minimize(loss, np.full(2, np.log2(gene.mean()))).fun

        best = row.log2FoldChange
        upper, lower = (np.sign(best - end) * np.sqrt(deviance(end) - deviance(best)) for end in (0.5, -0.5))
        above, below = stats.norm.sf([upper, lower]), stats.norm.cdf([upper, lower])
        expected = {
            "greater": above[0],
            "less": below[1],
            "less-abs": max(below[0], above[1]),
            "greater-abs": (above if best > 0 else below).sum(),
        }
        assert row.pvalue == pytest.approx(expected[alternative], rel=1e-3)


def test_a_spike_in_a_third_group_is_named_and_spoils_no_pair():
    results = api.test_pairwise(*planted([[50, 55, 45, 800, 850, 780, 50, 50, 90000]]))
    rows = results[results.gene == results.gene[0]].set_index("contrast")
    assert rows.status.tolist() == ["ok", "outlier", "outlier"]
    assert rows.outlier.tolist()[1:] == ["C3", "C3"]
    assert rows.log2FoldChange.tolist() == pytest.approx([4, 0, -4], abs=0.25)
    assert rows.pvalue["B_vs_A"] < 1e-6 and rows.pvalue["C_vs_A"] > 0.3


def test_a_silenced_gene_with_a_trace_is_a_hit_of_its_full_size():
    counts, sheet = planted([[9000, 9900, 8700, 0, 110, 0]], conditions=2)
    row = api.adjust(api.test_pairwise(counts, sheet, shrink=True)).iloc[0]
    assert row.padj < 1e-4 and row.log2FoldChangeShrunk == pytest.approx(np.log2(110 / 27600), abs=0.3)


@pytest.mark.parametrize(
    ("replicates", "design"), [(2, "~ condition"), (3, "~ age + condition"), (50, "~ condition")]
)
@pytest.mark.parametrize("test", [api.test_pairwise, api.test_multi])
def test_spikes_make_no_hits(replicates, design, test):
    rng, samples = np.random.default_rng(1), 2 * replicates
    rows = rng.poisson(rng.gamma(20, 5, (30, samples)))
    for _ in range(1 + replicates // 20):
        rows[np.arange(30), rng.integers(replicates, samples, 30)] *= rng.integers(20, 200, 30)
    counts, sheet = planted(rows, conditions=2, replicates=replicates)
    sheet["age"] = rng.uniform(20, 70, samples).round(1)
    results = test(counts, sheet, design=design, numeric=["age"] * ("age" in design))
    assert not (api.adjust(results).padj[:30] < 0.05).any()


@pytest.mark.parametrize("method", ["exact", "classic", "moderated", "lrt"])
def test_counts_near_the_limit_are_tested_like_any_deep_counts(method):
    counts, sheet, _ = api.simulate(genes=60, conditions=2, depth=1e9)
    huge = counts * (10**15 // counts.to_numpy().max())
    ours, expected = (api.test_multi(each, sheet, method=method).pvalue for each in (huge, counts))
    assert ours.notna().all() and ours.corr(expected, method="spearman") > 0.98
    if method in ("exact", "moderated"):  # Where DESeq2's search for a dispersion ends depends on the scale.
        assert np.abs(np.log(ours / expected)).max() < 0.15

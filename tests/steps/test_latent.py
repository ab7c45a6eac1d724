"""`--latent`, on counts that hold two known hidden factors."""

import json
import logging

import numpy as np
import pandas as pd
import pytest

from deseq_mc import api
from deseq_mc.errors import UsageError

GENES, CHANGED = 900, 90


def experiment(replicates=4, strength=0.3, seed=0, genes=GENES, effect=0.8, changed=CHANGED, donors=0):
    """The first genes change. One factor is the sheet's `lab`, which leans towards B; one is unrecorded."""
    rng, samples = np.random.default_rng(seed), 2 * replicates
    is_b = np.repeat([0, 1], replicates)
    lab = np.r_[np.arange(replicates) % 4 == 0, np.arange(replicates) % 4 != 0]
    factors = np.column_stack([2 * lab - 1, rng.normal(size=samples) / 2])
    truth = np.zeros(genes)
    truth[:changed] = effect * rng.choice([-1, 1], changed)
    logs = factors @ rng.normal(0, strength, (2, genes)) + np.outer(is_b, truth) * np.log(2)
    names = [f"s{n}" for n in range(samples)]
    sheet = pd.DataFrame(
        {"sample": names, "lab": np.where(lab, "x", "y"), "condition": np.where(is_b, "B", "A")}
    )
    if donors:
        donor = np.arange(samples) // (samples // donors)
        logs = logs[donor * (samples // donors)] + rng.normal(0, 0.05, (donors, genes))[donor]
        sheet = sheet.assign(lab=[f"d{n}" for n in donor]).rename(columns={"lab": "donor"})
    means = np.exp(logs + rng.uniform(4, 8, genes))
    counts = rng.poisson(means * rng.gamma(100, 0.01, means.shape))
    return pd.DataFrame(counts.T, [f"g{n}" for n in range(genes)], names), sheet, truth


def hits(results):
    """The numbers of true and false ones."""
    found = (api.adjust(results)["padj"] < 0.05).to_numpy()
    return found[:CHANGED].sum(), found[CHANGED:].sum()


@pytest.mark.parametrize("test", [api.test_pairwise, api.test_multi])
def test_finds_what_the_factors_hide(test):
    counts, sheet, _ = experiment()
    true, false = hits(test(counts, sheet, latent=True))
    assert true > 70 > 2 * hits(test(counts, sheet))[0]
    assert false <= 0.1 * true


@pytest.mark.parametrize("replicates", [4, 40])
def test_estimates_are_adjusted_and_intervals_cover(replicates):
    counts, sheet, truth = experiment(replicates)
    plain, latent = (api.test_pairwise(counts, sheet, latent=on) for on in (False, True))
    errors = [np.std(each["log2FoldChange"] - truth) for each in (plain, latent)]
    assert errors[1] < errors[0] / 2
    assert 0.93 < np.mean((latent["lfcLow"] < truth) & (truth < latent["lfcHigh"])) < 0.99


def test_the_means_of_the_joint_test_and_the_transform_are_adjusted():
    counts, sheet, truth = experiment()
    joint = api.test_multi(counts, sheet, latent=True, method="moderated")
    values = api.transform(counts, sheet, latent=True, method="log2").to_numpy()
    assert np.std(np.log2(joint["mean_B"] / joint["mean_A"]) - truth) < 0.2
    assert np.std(values[:, 4:].mean(axis=1) - values[:, :4].mean(axis=1) - truth) < 0.2


def test_pairs_do_not_pass_for_real_effects():
    counts, sheet, _ = experiment(6)
    levels = np.random.default_rng(1).uniform(0.1, 1, (GENES, 6))
    counts[:] = np.random.default_rng(2).binomial(counts, np.tile(levels, 2))
    sheet["pair"] = list("abcdef") * 2
    true, false = hits(api.test_pairwise(counts, sheet, design="~ pair + condition", latent=True))
    assert true > 70 and false <= 0.1 * true


def test_factors_between_donors_are_taken_out_of_a_test_between_donors():
    counts, sheet, _ = experiment(15, donors=10)
    design = "~ condition + (1|donor)"
    true, false = hits(api.test_pairwise(counts, sheet, design=design, latent=True))
    assert true > 60 > 2 * hits(api.test_pairwise(counts, sheet, design=design))[0]
    assert false <= 0.1 * true


def test_a_set_that_follows_a_factor_loses_its_effect_and_a_changed_one_keeps_it():
    counts, sheet, truth = experiment()
    logs = np.log(counts[CHANGED:]).T.groupby(sheet["lab"].to_numpy()).mean()
    sets = {
        "risen": list(counts.index[truth > 0]),
        "of a lab": list((logs.loc["x"] - logs.loc["y"]).nlargest(50).index),
    }
    plain, latent = (api.enrich(counts, sheet, sets=sets, latent=on).set_index("set") for on in (False, True))
    assert (
        latent.loc["risen", "effect"] == pytest.approx(0.8, abs=0.1) and latent.loc["risen", "pvalue"] < 1e-4
    )
    assert abs(latent.loc["of a lab", "effect"]) < 0.1 < plain.loc["of a lab", "effect"] / 5


def test_a_batch_that_leans_far_towards_one_group_is_taken_out_of_a_cohort():
    counts, sheet, _ = experiment(60, effect=0.3)
    is_usual = (sheet["lab"] == "x") == (sheet["condition"] == "B")
    sheet = sheet[is_usual | (sheet.index % 3 == 0)]
    true, false = hits(api.test_pairwise(counts, sheet, latent=True))
    assert true > 70 and false <= 0.1 * true
    assert hits(api.test_pairwise(counts, sheet))[1] > 400


def test_real_effects_that_resemble_a_factor_stay():
    counts, sheet, _ = experiment(changed=0)
    logs = np.log(counts.to_numpy())
    in_x = (sheet["lab"] == "x").to_numpy()
    loadings = logs[:, in_x].mean(axis=1) - logs[:, ~in_x].mean(axis=1)
    truth = loadings + np.random.default_rng(1).normal(0, 1, GENES)
    counts.iloc[:, 4:] = np.rint(counts.iloc[:, 4:].mul(np.exp(truth), axis=0)).astype(int)
    plain, latent = (api.test_pairwise(counts, sheet, latent=on)["log2FoldChange"] for on in (False, True))
    assert np.std(latent * np.log(2) - truth) <= np.std(plain * np.log(2) - truth)


def test_the_counting_noise_of_a_shallow_library_is_no_factor():
    counts, sheet, _ = experiment(6)
    counts["s3"] = np.random.default_rng(0).binomial(counts["s3"], 1 / 300)
    true, false = hits(api.test_pairwise(counts, sheet, latent=True))
    assert true > 70 and false <= 0.1 * true


def test_three_against_three_do_not_trust_each_genes_own_variance():
    found = [hits(api.test_pairwise(*experiment(3, seed=seed)[:2], latent=True)) for seed in range(4)]
    true, false = np.mean(found, axis=0)
    assert true > CHANGED / 2 and false <= 0.05 * true


def test_a_group_of_two_mostly_borrows_the_noise_of_the_others(monkeypatch):
    def found():
        trials = (experiment(8, seed=seed, effect=0.6)[:2] for seed in range(12))
        return np.sum([hits(api.test_pairwise(c, sheet[:10], latent=True)) for c, sheet in trials], axis=0)

    true, false = found()
    monkeypatch.setattr("deseq_mc.stats.latent.factors.GROUP_DF", 0)
    assert true > 1.05 * found()[0] and false <= 0.05 * true


@pytest.mark.parametrize(("replicates", "reads"), [(4, 9), (40, 3)])
def test_a_shallow_table_shows_its_factors_if_it_has_reads_enough_in_all(replicates, reads, caplog):
    counts, sheet, _ = experiment(replicates, strength=0.5)
    shares = reads / counts.mean(axis=1).to_numpy()[:, None]
    counts[:] = np.random.default_rng(0).binomial(counts, shares)
    caplog.set_level(logging.INFO, "deseq_mc")
    api.dispersion(counts, sheet, latent=True)
    assert "the sheet's 'lab'" in caplog.text


def test_a_gene_with_hardly_a_read_is_left_as_it_is():
    counts, sheet, _ = experiment()
    counts.iloc[-20:] = np.random.default_rng(0).binomial(2, 0.5, (20, 8))
    plain, latent = (api.transform(counts, sheet, method="log2", latent=on) for on in (False, True))
    np.testing.assert_allclose(latent[-20:], plain[-20:])


def test_a_spike_makes_no_hit_and_a_silenced_gene_stays_one():
    counts, sheet, _ = experiment()
    counts.iloc[100:140, 5] *= 50
    counts.iloc[140:150, 4:] = 0
    results = api.adjust(api.test_pairwise(counts, sheet, latent=True))
    assert (results["padj"][100:140] > 0.05).all() and (results["padj"][140:150] < 0.05).all()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"strength": 0}, "no more variation than chance"),
        ({"genes": 150}, "needs 200 genes"),
        ({}, "replicates"),
    ],
)
def test_with_nothing_to_learn_it_says_so_and_changes_nothing(options, reason, caplog):
    counts, sheet, _ = experiment(**options)
    sheet = sheet if options else sheet.iloc[[0, 1, 4]]
    latent, plain = (api.test_pairwise(counts, sheet, latent=on) for on in (True, False))
    assert reason in caplog.text
    np.testing.assert_array_equal(latent["pvalue"], plain["pvalue"])


def test_the_order_of_rows_and_samples_does_not_matter():
    counts, sheet, _ = experiment()
    straight = api.test_pairwise(counts, sheet, latent=True).set_index("gene")
    turned = api.test_pairwise(counts[::-1], sheet.iloc[[3, 1, 2, 0, 7, 6, 5, 4]], latent=True).set_index(
        "gene"
    )
    np.testing.assert_allclose(turned.loc[straight.index, "stat"], straight["stat"], atol=1e-3)


@pytest.mark.parametrize("suffix", ["tsv", "parquet"])
def test_the_fit_travels_and_a_gene_needs_only_its_row(suffix, cli, tmp_path):
    counts, sheet, _ = experiment()
    fit = tmp_path / f"fit.{suffix}"
    api.write(api.dispersion(counts, sheet, latent=True), fit)
    whole = api.test_pairwise(counts, sheet, latent=True).set_index("gene")
    few = api.test_pairwise(api.filter(api.read(fit), min_count=4000)).set_index("gene")
    assert 0 < len(few) < 200
    np.testing.assert_allclose(few["stat"], whole.loc[few.index, "stat"], rtol=1e-6)
    shared = json.loads(cli("info", fit, "--json").stdout)["latent"]
    assert list(shared["factors"][0]["follows"]) == ["lab"] and shared["share"] > 0.7
    assert "follow the sheet's 'lab'" in cli("info", fit).stdout


@pytest.mark.parametrize(("strength", "is_suggested"), [(0.3, True), (0, False)])
def test_run_says_when_it_would_help(strength, is_suggested, caplog):
    caplog.set_level(logging.INFO, "deseq_mc")
    api.run(*experiment(strength=strength)[:2], multi_method="moderated")
    assert ("Consider --latent" in caplog.text) == is_suggested


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (api.test_pairwise, {"method": "wald"}, "wald .* takes no --latent"),
        (api.test_multi, {"method": "lrt"}, "lrt .* takes no --latent"),
        (api.test_multi, {"method": "classic"}, "classic .* takes no --latent"),
        (api.dispersion, {"value": 0.1}, "--value cannot"),
        (api.test_multi, {"design": "~ lab + condition", "reduced": "~ condition"}, "--factor 'lab'"),
        (api.test_pairwise, {"design": "~ lab + condition", "coef": ["lab_y_vs_x"]}, "--factor 'lab'"),
    ],
)
def test_refuses_what_it_would_get_wrong(step, options, message):
    with pytest.raises(UsageError, match=message):
        step(*experiment()[:2], latent=True, **options)


def test_the_remedy_for_another_term_works():
    counts, sheet, _ = experiment()
    results = api.test_pairwise(counts, sheet, design="~ lab + condition", factor="lab", latent=True)
    assert (results["pvalue"] < 0.01).mean() > 0.3

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deseq_mc import api
from deseq_mc.observations import Observations
from deseq_mc.priors import DispersionPrior, Multipliers, SharedDispersion
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated import testing
from deseq_mc.stats.moderated.fixed import FixedFitter, Variances, fit_means
from deseq_mc.stats.moderated.hypotheses import null_of_contrast, null_of_model
from deseq_mc.stats.moderated.rows import Alternative

NARROW = DispersionPrior([0.0, 1.0], [np.log(0.05)] * 2, [0.1] * 2, 0.001)
WIDE = DispersionPrior([0.0, 1.0], [np.log(0.3)] * 2, [1.4] * 2, 0.001)
GROUPS = np.repeat([0, 1, 2], 3)


def one_factor(groups):
    return SimpleNamespace(full=LinearModel.of_groups(groups), reduced=LinearModel.of_groups(0 * groups))


def paired(pairs):
    subjects, treated = np.tile(np.arange(pairs), 2), np.repeat([0, 1], pairs)
    full = LinearModel(np.column_stack([np.eye(pairs)[subjects], treated]), subjects, may_approximate=True)
    return SimpleNamespace(full=full, reduced=LinearModel.of_groups(subjects))


def run_genes(data, fitter, prior, null):
    shared = SharedDispersion(prior, Multipliers.equal(len(data.counts)))
    return testing.test_moderated(data, fitter, shared, [null], Alternative())


def verdict_of(genes, comparison, prior=NARROW, size_factors=None):
    counts, fitter = np.array(genes, dtype=float).T, FixedFitter(comparison.full)
    data = Observations(counts, (np.ones(len(counts)) if size_factors is None else size_factors)[:, None])
    results = run_genes(data, fitter, prior, null_of_model(fitter, comparison.reduced))
    fields = {name: getattr(results, name)[0] for name in ("log_pvalue", "stat", "dispersion")}
    return SimpleNamespace(**fields, outlier=results.outlier[0] >= 0)


@pytest.mark.parametrize("prior", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    ("gene", "comparison"),
    [
        ([50, 55, 45, 50, 52, 48, 50, 50, 90000], one_factor(GROUPS)),
        ([0, 0, 0, 0, 41000, 0, 0, 0, 0], one_factor(GROUPS)),
        ([50, 55, 48, 90000], one_factor(np.repeat([0, 1], 2))),
        ([100, 110, 90] * 19 + [100, 110, 5000], one_factor(np.repeat([0, 1], 30))),
        ([20, 50, 200, 90, 22, 48, 190, 90000], paired(4)),
    ],
)
def test_a_spike_is_an_outlier_and_no_hit(gene, comparison, prior):
    verdict = verdict_of([gene], comparison, prior)
    assert verdict.outlier[0]
    assert verdict.log_pvalue[0] > np.log(0.3)


def test_an_on_off_gene_is_no_outlier_in_a_paired_design():
    verdict = verdict_of([[0, 0, 0, 0, 90, 300, 110, 50]], paired(4))
    assert not verdict.outlier[0]
    assert verdict.log_pvalue[0] < np.log(1e-4)


def test_a_real_change_survives_a_spike():
    verdict = verdict_of(
        [[100, 110, 90] * 10 + [400, 440, 360] * 9 + [400, 440, 90000]], one_factor(np.repeat([0, 1], 30))
    )
    assert verdict.outlier[0]
    assert verdict.log_pvalue[0] < np.log(1e-6)


def test_an_unreplicated_sample_is_never_left_out():
    verdict = verdict_of([[50, 55, 45, 50, 52, 48, 90000]], one_factor(GROUPS[:7]))
    assert not verdict.outlier[0]
    assert verdict.log_pvalue[0] < np.log(1e-6)


@pytest.mark.parametrize("model", [one_factor(GROUPS[:8]).full, paired(4).full], ids=["groups", "paired"])
def test_boundless_noise_gives_the_fit_without_the_sample(model):
    rng = np.random.default_rng(4)
    size_factors, dispersions = rng.lognormal(0, 0.3, 8), np.full(20, 0.1)
    counts = rng.poisson(rng.gamma(10, 10, (8, 20))).astype(float)
    counts[0] = 90000
    data = Observations(counts, size_factors[:, None]).without(np.eye(8, dtype=bool)[:, [0] * 20])
    imputed = fit_means(data, model, Variances(dispersions)).means
    others = Observations(counts[1:], size_factors[1:, None])
    expected = fit_means(
        others, LinearModel(model.matrix[1:], model.groups[1:]), Variances(dispersions)
    ).means
    assert imputed[1:] == pytest.approx(expected, rel=1e-6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from([0, 0, 1, 7, 1000, 10**6, 10**12]), min_size=8, max_size=8).filter(any),
    st.sampled_from([one_factor(GROUPS[:8]), paired(4)]),
)
def test_any_counts_give_a_finite_log_pvalue(gene, comparison):
    verdict = verdict_of([gene], comparison, size_factors=np.geomspace(0.1, 10, 8))
    assert -np.inf < verdict.log_pvalue[0] <= 0
    assert 0 <= verdict.stat[0] < np.inf
    assert 0.99e-7 < verdict.dispersion[0] < 30.01


def test_a_design_with_many_covariates_gets_the_answers_of_exact_algebra():
    rng, (subjects, treated) = np.random.default_rng(5), np.divmod(np.arange(120), 2)
    batches = np.eye(15)[rng.permutation(120) % 15]
    matrix = np.column_stack([np.eye(60)[subjects], batches[:, 1:], treated])
    means = np.geomspace(1, 1000, 40) * np.exp(matrix @ rng.normal(0, 0.3, (75, 40)))
    data = Observations(rng.poisson(rng.gamma(10, means / 10)).astype(float), np.ones((120, 1)))
    fitters = (
        FixedFitter(LinearModel(matrix, subjects, may_approximate)) for may_approximate in (True, False)
    )
    ours, exact = (run_genes(data, f, WIDE, null_of_contrast(f, np.linalg.pinv(matrix)[-1])) for f in fitters)
    assert ours.converged.all()
    assert ours.log_pvalue == pytest.approx(exact.log_pvalue, rel=0.03, abs=0.02)
    assert ours.effects == pytest.approx(exact.effects, abs=0.01)


def test_faint_bursty_genes_in_many_groups_give_few_false_hits():
    counts, sheet, truth = api.simulate(
        seed=5, genes=2000, depth=10_000, conditions=12, bcv=1.0, fold_change=16
    )
    pvalues = api.test_multi(counts, sheet)["pvalue"].to_numpy()
    unchanged = truth.filter(like="log2Effect_").nunique(axis=1).to_numpy() == 1
    assert np.mean(pvalues[unchanged] < 0.01) < 0.02


def test_a_group_that_is_tight_by_chance_makes_few_false_hits():
    """All genes follow one hidden trait of the samples, in which three replicates happen to agree."""
    rng, trait = np.random.default_rng(0), np.r_[1.8, 1.8, 1.8, np.tile([-1.4, -0.2, 1], 5)]
    logs = (
        rng.uniform(5, 8, (2000, 1)) + rng.normal(0, 0.2, (2000, 1)) * trait + rng.normal(0, 0.06, (2000, 18))
    )
    counts = pd.DataFrame(rng.poisson(np.exp(logs))).add_prefix("s").add_prefix("g", axis=0)
    sheet = pd.DataFrame({"sample": counts.columns, "condition": np.repeat(list("ABCDEF"), 3)})
    assert (api.adjust(api.test_multi(counts, sheet))["padj"] < 0.05).sum() <= 2

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln, logsumexp

from deseq_mc import api
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.contrasts import ContrastTests
from deseq_mc.stats.moderated.grid import fit_means
from deseq_mc.stats.moderated.marginal import usual
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.testing import joint_tests
from deseq_mc.stats.moderated.testing import test_genes as run_genes

NARROW = Prior([0.0, 1.0], [np.log(0.05)] * 2, [10.0] * 2, 0.005)
WIDE = Prior([0.0, 1.0], [np.log(0.3)] * 2, [0.7] * 2, 0.005)
GROUPS = np.repeat([0, 1, 2], 3)


def one_factor(groups):
    return Comparison(
        np.arange(len(groups)), LinearModel.of_groups(groups), LinearModel.of_groups(0 * groups)
    )


def paired(pairs):
    subjects, treated = np.tile(np.arange(pairs), 2), np.repeat([0, 1], pairs)
    full = LinearModel(np.column_stack([np.eye(pairs)[subjects], treated]), subjects)
    return Comparison(np.arange(2 * pairs), full, LinearModel.of_groups(subjects))


def verdict_of(genes, comparison, prior=NARROW, size_factors=None):
    counts = np.array(genes, dtype=float).T
    data = Observations(counts, (np.ones(len(counts)) if size_factors is None else size_factors)[:, None])
    answers, outliers = run_genes(data, comparison.full, prior, joint_tests([comparison]))
    fields = {name: getattr(answers, name)[0] for name in ("log_pvalue", "stat", "dispersion")}
    return SimpleNamespace(**fields, outlier=outliers >= 0)


def stirling_error(x):
    return gammaln(x) - ((x - 0.5) * np.log(x) - x + np.log(2 * np.pi) / 2)


def brute_force(gene, size_factors, comparison, prior):
    """The average tail on a dense grid, from SciPy's densities, with the means refitted at each point."""
    alphas = np.geomspace(1e-7, 30, 600)
    counts = np.tile(gene[:, None], len(alphas))
    full, reduced = (
        fit_means(Observations(counts, size_factors[:, None]), m, alphas)[0]
        for m in (comparison.full, comparison.reduced)
    )
    of_full = stats.nbinom.logpmf(counts, 1 / alphas, 1 / (1 + alphas * full)).sum(axis=0)
    matrix = comparison.full.matrix
    information = np.einsum("si,sx,sj->xij", matrix, full / (1 + alphas * full), matrix)
    shape, location = prior.shapes[0], np.exp(prior.locations[0])
    density = stats.invgamma.pdf(alphas, shape, scale=shape * location)
    background = prior.erratic_odds * stats.invgamma.pdf(alphas, 1, scale=0.5) * alphas + 0.001 / np.log(3e8)
    likelihood = of_full - np.linalg.slogdet(information)[1] / 2
    for members in comparison.full.indicators:
        size = members.sum() / alphas
        likelihood += stirling_error(size) - stirling_error(size + members @ gene)
    posterior = likelihood + np.log(density * alphas + background)
    weights = np.exp(posterior - logsumexp(posterior))
    typical, means = np.exp(np.log(alphas) @ weights), full @ weights

    def log_likelihood(means, alphas):
        return stats.nbinom.logpmf(counts, 1 / alphas, 1 / (1 + alphas * means)).sum(axis=0)

    pearson = np.sum((gene - means) ** 2 / ((means + 0.5) * (1 + typical * means)))
    deviance = 2 * (log_likelihood(counts + 1e-9, typical) - log_likelihood(means[:, None], typical))[0]
    heavier = alphas * max(1, pearson / max(deviance, comparison.full.residual_df))
    stat = 2 * (log_likelihood(full, heavier) - log_likelihood(reduced, heavier))
    tails = stats.chi2.logsf(stat, comparison.df)
    return logsumexp(posterior + tails) - logsumexp(posterior)


@pytest.mark.parametrize("prior", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    "comparison",
    [one_factor(np.repeat([0, 1], 2)), one_factor(GROUPS), one_factor(np.repeat([0, 1], 100)), paired(5)],
    ids=["2 x 2", "3 x 3", "2 x 100", "paired"],
)
@pytest.mark.parametrize("is_faintest", [True, False], ids=["faintest", "others"])
def test_agrees_with_a_brute_force_integral(comparison, prior, is_faintest, request):
    if is_faintest and prior is WIDE and not comparison.full.is_group_means:
        reason = "A known miss: with its means held fixed, the faintest gene has p = 0.945, and not 0.904."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    rng, samples = np.random.default_rng(3), len(comparison.samples)
    size_factors = rng.lognormal(0, 0.4, samples)
    effects = np.exp(np.outer(rng.normal(0, 2 / np.sqrt(samples), 12), np.arange(samples) >= samples / 2))
    means = np.geomspace(5, 1e5, 12)[:, None] * effects * size_factors
    genes = rng.poisson(rng.gamma(15, means / 15)).astype(float)
    verdict = verdict_of(genes, comparison, prior, size_factors)
    expected = np.array([brute_force(gene, size_factors, comparison, prior) for gene in genes])
    ordinary = ~verdict.outlier
    assert ordinary.sum() >= 11
    # The product holds the means fixed, which costs a few percent of a large p-value at low counts.
    judged = ordinary & ((np.arange(12) == 0) == is_faintest)
    assert verdict.log_pvalue[judged] == pytest.approx(expected[judged], rel=0.01, abs=0.04)
    assert stats.chi2.logsf(verdict.stat, comparison.df) == pytest.approx(
        verdict.log_pvalue, rel=0.01, abs=0.005
    )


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
    imputed, _ = fit_means(data, model, dispersions)
    expected, _ = fit_means(
        Observations(counts[1:], size_factors[1:, None]),
        LinearModel(model.matrix[1:], model.groups[1:]),
        dispersions,
    )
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


@pytest.mark.parametrize("skew", [0.15, 1.0])
def test_the_prior_is_the_generalised_gamma(skew):
    points, location, shape = np.linspace(-7, 1, 30), np.log(0.05), 2.0
    power = shape / skew**2
    density = stats.gengamma.pdf(np.exp(points), power, -skew, scale=0.05 * power ** (1 / skew)) * np.exp(
        points
    )
    ours = usual(points, np.array([location]), np.array([shape]), skew)[:, 0]
    assert ours == pytest.approx(density, rel=1e-8, abs=1e-100)


def test_a_design_with_many_covariates_gets_the_answers_of_exact_algebra():
    rng, (subjects, treated) = np.random.default_rng(5), np.divmod(np.arange(120), 2)
    batches = np.eye(15)[rng.permutation(120) % 15]
    matrix = np.column_stack([np.eye(60)[subjects], batches[:, 1:], treated])
    means = np.geomspace(1, 1000, 40) * np.exp(matrix @ rng.normal(0, 0.3, (75, 40)))
    data = Observations(rng.poisson(rng.gamma(10, means / 10)).astype(float), np.ones((120, 1)))
    models = (LinearModel(matrix, subjects, may_approximate) for may_approximate in (True, False))
    ours, exact = (run_genes(data, m, WIDE, ContrastTests(m, np.eye(75)[-1:]))[0] for m in models)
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

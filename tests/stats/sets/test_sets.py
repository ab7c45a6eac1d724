from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.sparse import csr_array

from deseq_mc.stats.sets.correlated import CorrelatedTest
from deseq_mc.stats.sets.either_way import EitherWayTest, shared_variance, sum_tail
from deseq_mc.stats.sets.overlap import BLOCK, carriers_of, leaders_of, upper_tail
from deseq_mc.stats.sets.scores import LogLinearFit

GENES, SIZE = 3000, 30
DISJOINT = csr_array(np.repeat(np.eye(GENES // SIZE), SIZE, axis=1))


def two_groups(size):
    return np.column_stack([np.ones(2 * size), np.repeat([0, 1], size)])


def pvalues(values, members=DISJOINT, kind=CorrelatedTest, means=(50.0, 300, 5000)):
    fit = LogLinearFit(values, two_groups(len(values) // 2), np.ones(len(values)), None)
    effects = fit.effects(np.array([0, 1]))
    test = kind(members, np.resize(means, GENES), effects.residuals)
    return test.test(effects.estimates, effects.scale).pvalues


def correlated(rng, samples):
    """The genes of each set share a factor, whose strength differs from set to set."""
    shared = rng.normal(size=(samples, GENES // SIZE)) * rng.lognormal(-1, 0.5, GENES // SIZE)
    return rng.normal(size=(samples, GENES)) + np.repeat(shared, SIZE, axis=1)


@given(st.integers(1, 200), st.data())
def test_the_hypergeometric_tail_is_the_exact_sum(genes, data):
    hits, size = data.draw(st.integers(0, genes)), data.draw(st.integers(1, genes))
    found = data.draw(st.integers(max(0, hits + size - genes), min(hits, size)))
    ways = sum(comb(hits, k) * comb(genes - hits, size - k) for k in range(found, size + 1))
    ours = upper_tail(np.array([found]), np.array([size]), hits, genes)
    assert ours[0] == pytest.approx(float(Fraction(ways, comb(genes, size))), rel=1e-10, abs=0)


@pytest.mark.parametrize("samples", [6, 20])
def test_correlated_sets_have_calibrated_pvalues(samples):
    rng = np.random.default_rng(0)
    found = np.concatenate([pvalues(correlated(rng, samples)) for _ in range(40)])
    assert 0.035 < np.mean(found < 0.05) < 0.06
    assert np.mean(found < 0.002) < 0.004


def test_groups_that_differ_a_little_more_than_replicates_make_no_set():
    rng, found = np.random.default_rng(11), []
    for _ in range(60):
        values = correlated(rng, 20)
        values[10:] += (np.sqrt(1.2) - 1) * (values[10:].mean(axis=0) - values[:10].mean(axis=0))
        found.append(pvalues(values))
    assert np.mean(np.array(found) < 0.05) < 0.06


def test_groups_that_differ_along_a_factor_of_their_replicates_make_no_set():
    rng, factor = np.random.default_rng(12), np.array([-1, 0, 1, 1, 2, 3])[:, None]
    found = [pvalues(rng.normal(size=(6, GENES)) + factor * correlated(rng, 1)) for _ in range(10)]
    assert np.mean(np.array(found) < 0.05) < 0.06


def test_two_against_two_keeps_a_margin_in_the_far_tail():
    rng = np.random.default_rng(13)
    found = np.array([pvalues(correlated(rng, 4)) for _ in range(40)])
    assert np.mean(found < 0.002) < 0.001  # Real splits need this margin of two.


def test_two_sets_do_not_vouch_for_each_other():
    rng = np.random.default_rng(14)
    found = np.array([pvalues(correlated(rng, 6), DISJOINT[:2]) for _ in range(300)])
    assert np.mean(found < 0.01) < 0.02


def test_genes_with_hardly_a_read_have_little_say():
    values, means = np.random.default_rng(15).normal(size=(8, GENES)), np.resize([0.5, 500], GENES)
    values[4:, 1:SIZE:2] += 1  # the first set's deep genes
    values[4:, SIZE : 2 * SIZE : 2] += 1  # and the second's faint ones
    deep, faint = pvalues(values, means=means)[:2]
    assert deep < 1e-4 and faint > 0.05


@pytest.mark.parametrize("samples", [4, 6, 20])
def test_genes_that_vary_together_with_either_sign_make_no_set_either_way(samples):
    rng = np.random.default_rng(7)
    signs = rng.choice([-1, 1], GENES)
    found = np.concatenate([pvalues(signs * correlated(rng, samples), kind=EitherWayTest) for _ in range(30)])
    assert 0.01 < np.mean(found < 0.05) < 0.06
    assert np.mean(found < 0.01) < 0.012


def test_either_way_allows_for_a_factor_with_heavier_tails_than_normal():
    rng, found = np.random.default_rng(8), []
    for _ in range(40):
        shared = 0.7 * rng.standard_t(3, size=(8, GENES // SIZE))
        values = rng.normal(size=(8, GENES)) + np.repeat(shared, SIZE, axis=1)
        found.append(pvalues(values, kind=EitherWayTest))
    assert np.mean(np.array(found) < 0.01) < 0.005  # Real splits need this margin of two.


def test_changes_that_cancel_are_found_only_either_way():
    values = np.random.default_rng(9).normal(size=(8, GENES))
    values[4:, :SIZE] += np.resize([2, -2], SIZE)
    values[4:, SIZE] += 100
    found = pvalues(values, kind=EitherWayTest)
    assert pvalues(values)[0] > 0.05
    assert found[0] < 1e-5
    assert found[1] > 0.01


@pytest.mark.parametrize("df", [4, 60])
def test_the_variance_that_genes_share_is_recovered(df):
    rng = np.random.default_rng(10)
    shared = np.repeat(rng.normal(size=(df, GENES // SIZE)), SIZE, axis=1) * rng.choice([-1, 1], GENES)
    residuals = (np.sqrt(0.7) * rng.normal(size=(df, GENES)) + np.sqrt(0.3) * shared) / np.sqrt(df)
    shares = shared_variance(DISJOINT, residuals, np.ones(GENES), df)
    assert np.sqrt(np.mean(shares**2)) == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("factor", [0.0, 0.02, 0.5])
@pytest.mark.parametrize("excess", [-0.4, 0, 1, 6])
def test_the_tail_of_a_gamma_and_a_factor_is_that_of_their_convolution(factor, excess):
    x, gamma = 1 + factor + excess, stats.gamma(10, scale=0.1)
    grid = np.linspace(0, 30, 3001)
    exact = integrate.trapezoid(2 * stats.norm.pdf(grid) * gamma.sf(x - factor * grid**2), grid)
    assert sum_tail(np.array(x), np.array(1.0), np.array(0.1), np.array(factor)) == pytest.approx(
        exact, rel=0.1, abs=0
    )


def test_a_lone_set_gets_its_own_t_test():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(10, GENES))
    values[:, :300] += 0.3 * rng.normal(size=(10, 1)) + np.repeat([0, 0.4], 5)[:, None]
    lone = csr_array(np.arange(GENES)[None] < 300, dtype=float)
    means = values[:, :300].mean(axis=1) - values[:, 300:].mean(axis=1)
    expected = stats.ttest_ind(means[5:], means[:5]).pvalue
    assert expected < 0.2
    assert np.log(pvalues(values, lone)[0]) == pytest.approx(np.log(expected), rel=0.15)


def test_one_extreme_gene_does_not_carry_its_set():
    values = np.random.default_rng(2).normal(size=(8, GENES))
    values[4:, 0] += 100
    values[4:, SIZE : 2 * SIZE] += 1
    found = pvalues(values)
    assert found[0] > 0.05
    assert found[1] < 1e-4


@pytest.mark.parametrize(("weights", "df"), [([0, 1, 0], 4), ([0, 0, 1], 11), ([0, 1, 4], None)])
def test_residuals_give_a_contrasts_variance_between_and_within_subjects(weights, df):
    rng, subjects = np.random.default_rng(3), np.repeat(np.arange(6), 3)
    matrix = np.column_stack([np.ones(18), subjects >= 3, np.tile([0, 1, 2], 6)])
    values = rng.normal(size=(18, 20_000)) + 2 * rng.normal(size=(6, 20_000))[subjects]
    effects = LogLinearFit(values, matrix, np.ones(18), subjects).effects(np.array(weights))
    estimated = effects.scale**2 * np.mean(np.sum(effects.residuals.values**2, axis=0))
    assert estimated == pytest.approx(effects.estimates.var(), rel=0.04)
    assert effects.residuals.df == pytest.approx(df) if df else 4 < effects.residuals.df < 15


def test_empty_and_repeated_columns_of_the_design_change_nothing():
    values, matrix = np.random.default_rng(6).normal(size=(6, 10)), two_groups(3)
    padded = np.column_stack([matrix, np.zeros(6), 1e6 * matrix[:, 0]])
    effects = LogLinearFit(values, padded, np.ones(6), None).effects(np.array([0, 1, 0, 0]))
    assert effects.estimates == pytest.approx(values[3:].mean(axis=0) - values[:3].mean(axis=0))
    assert effects.residuals.df == 4


def test_a_noisy_group_counts_for_less_in_the_residuals():
    matrix, noise = two_groups(6)[3:], np.repeat([1, 9], [3, 6])
    values = np.random.default_rng(4).normal(size=(9, 20_000)) * np.sqrt(noise)[:, None]
    effects = LogLinearFit(values, matrix, noise, None).effects(np.array([0, 1]))
    estimated = effects.scale**2 * np.mean(np.sum(effects.residuals.values**2, axis=0))
    assert estimated == pytest.approx(1 / 3 + 9 / 6, rel=0.02)


@given(st.integers(0, 10_000))
def test_carriers_are_the_fewest_genes_that_explain_a_score(seed):
    rng = np.random.default_rng(seed)
    members, values = rng.random((5, 12)) < 0.4, rng.normal(size=12)
    carriers = carriers_of(csr_array(members, dtype=float), values, np.argsort(-values))
    for row, found in zip(members, np.split(carriers.indices, carriers.indptr[1:-1]), strict=True):
        signed = values * np.sign(values[row].sum())
        left, expected = sorted(np.flatnonzero(row), key=signed.__getitem__), []
        while signed[left].sum() > 1e-6:
            expected.append(left.pop())
        assert found.tolist() == expected


def test_sets_join_the_first_leader_that_they_overlap():
    rng = np.random.default_rng(5)
    carriers, ranked = rng.random((3 * BLOCK, 60)) < 0.1, rng.permutation(3 * BLOCK)[:-20]
    genes, expected, leaders = [set(np.flatnonzero(row)) for row in carriers], np.arange(3 * BLOCK), []
    for row in (row for row in ranked if genes[row]):
        alike = (o for o in leaders if 2 * len(genes[o] & genes[row]) >= min(len(genes[o]), len(genes[row])))
        expected[row] = next(alike, row)
        leaders += [row] * bool(expected[row] == row)
    assert leaders_of(csr_array(carriers, dtype=float), ranked).tolist() == expected.tolist()

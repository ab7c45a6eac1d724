from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from deseq_mc.stats.multiplicity import procedures as testing
from deseq_mc.stats.multiplicity.independent_filtering import lowess, most_expected, most_rejections
from deseq_mc.stats.multiplicity.procedures import confirmed, most_equal_pairs

PVALUES = st.lists(st.sampled_from([0, 1e-300, 0.01, 0.5, 1, np.nan]) | st.floats(0, 1), max_size=25).map(
    np.array
)
PROCEDURES = [testing.benjamini_hochberg, testing.benjamini_yekutieli, testing.holm, testing.bonferroni]


def step_up(pvalues, level):
    passing = [p for rank, p in enumerate(sorted(pvalues), 1) if p <= level * rank / len(pvalues)]
    return pvalues <= max(passing, default=-1)


def step_down(pvalues, level):
    failing = [p for rank, p in enumerate(sorted(pvalues)) if p > level / (len(pvalues) - rank)]
    return pvalues < min(failing, default=2)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(PVALUES, st.sampled_from([0.0137, 0.2113, 0.7919]))
def test_adjusted_values_reject_what_the_procedures_reject(pvalues, level):
    tested = ~np.isnan(pvalues)
    for procedure, oracle in ((testing.benjamini_hochberg, step_up), (testing.holm, step_down)):
        padj = testing.adjusted(pvalues, procedure)
        assert_array_equal(np.isnan(padj), ~tested)
        assert_array_equal(padj[tested] <= level, oracle(pvalues[tested], level))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(PVALUES, st.sampled_from([*PROCEDURES, testing.storey]))
def test_row_order_does_not_matter(pvalues, procedure):
    assert_array_equal(testing.adjusted(pvalues[::-1], procedure)[::-1], testing.adjusted(pvalues, procedure))


def test_qvalues_scale_by_the_share_of_nulls():
    pvalues = np.append(np.linspace(0, 1, 6000), np.full(4000, 1e-5))
    ratio = testing.adjusted(pvalues, testing.storey)[1:] / testing.adjusted(pvalues, PROCEDURES[0])[1:]
    assert_allclose(ratio, 0.6, atol=0.001)


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_the_filtering_curve_counts_what_adjusting_each_subset_would(procedure):
    rng = np.random.default_rng(0)
    means = rng.poisson(rng.lognormal(1, 2, 600)).astype(float)
    pvalues = np.where(means > 0, rng.uniform(size=600) ** (1 + means / 5), np.nan)
    curve = most_rejections(pvalues, means, 0.1, procedure)
    expected = [np.sum(testing.adjusted(pvalues[means >= cut], procedure) < 0.1) for cut in curve.thresholds]
    assert curve.rejections.tolist() == expected


def test_ten_rejections_are_too_few_to_filter_for():
    means = np.arange(1.0, 1001)
    ten, eleven = (np.where(means > 1000 - hits, 0.002, 0.9) for hits in (10, 11))
    assert most_rejections(ten, means, 0.1, PROCEDURES[0]).threshold == 1
    assert most_rejections(eleven, means, 0.1, PROCEDURES[0]).threshold > 400


def test_lowess_follows_a_line_past_an_outlier():
    x = np.linspace(0, 1, 50)
    y = 3 * x + 0.01 * np.cos(100 * x) + 10 * (np.arange(50) == 20)
    assert_allclose(lowess(x, y, 0.4), 3 * x, atol=0.01)


@pytest.mark.parametrize("level", [0.001, 0.02, 0.05, 0.3, 0.9])
def test_staged_values_give_the_two_stage_procedure_at_every_level(level):
    rng = np.random.default_rng(1)
    screen, pairs = rng.uniform(size=200) ** 4, rng.uniform(size=(4, 200)) ** 6
    pairs[0, ::7] = np.nan
    passed = step_up(screen, level)
    expected = np.zeros(pairs.shape, dtype=bool)
    for gene in np.flatnonzero(passed):
        tested = ~np.isnan(pairs[:, gene])
        expected[tested, gene] = step_down(pairs[tested, gene], level * passed.mean())
    padj = confirmed(testing.adjusted(screen, testing.benjamini_hochberg), pairs, np.arange(4, 0, -1))
    assert_array_equal(padj <= level, expected)
    assert_array_equal(np.isnan(padj), np.isnan(pairs))


def test_the_expected_threshold_holds_the_fdr_of_a_few_hits():
    rng, means = np.random.default_rng(0), np.geomspace(0.1, 5000, 2000)
    false_shares = {most_rejections: [], most_expected: []}
    for _ in range(300):
        pvalues = np.append(rng.uniform(size=1985), np.full(15, 1e-20))
        for choose, shares in false_shares.items():
            kept = means >= choose(pvalues, means, 0.05, PROCEDURES[0]).threshold
            shares.append(1 - 15 / step_up(pvalues[kept], 0.05).sum())
    assert np.mean(false_shares[most_expected]) < 0.06 < 0.09 < np.mean(false_shares[most_rejections])


def test_the_expected_threshold_finds_as_many_where_hits_are_many():
    rng, means = np.random.default_rng(0), np.geomspace(0.01, 5000, 6000)
    pvalues = rng.uniform(size=6000) ** np.where(rng.random(6000) < 0.3, 1 + np.minimum(means, 50) / 5, 1)
    ours, theirs = (
        choose(pvalues, means, 0.05, PROCEDURES[0]) for choose in (most_expected, most_rejections)
    )
    assert ours.rejections[ours.chosen] >= 0.99 * theirs.rejections[theirs.chosen] > ours.rejections[0]


def test_a_faint_gene_beyond_doubt_is_not_filtered():
    means, pvalues = np.geomspace(0.1, 5000, 2000), np.full(2000, 0.5)
    assert most_expected(pvalues, means, 0.05, PROCEDURES[0]).threshold > means[400]
    pvalues[400] = 1e-12
    assert most_expected(pvalues, means, 0.05, PROCEDURES[0]).threshold <= means[400]


@pytest.mark.parametrize("levels", ["abc", "abcd", "abcde"])
def test_shaffers_bounds_are_those_that_enumeration_gives(levels):
    pairs = list(combinations(levels, 2))
    splits = [values for values in product(range(len(levels)), repeat=len(levels)) if len(set(values)) > 1]
    equal = {sum(first == second for first, second in combinations(values, 2)) for values in splits}
    expected = [max(count for count in equal if count <= len(pairs) - known) for known in range(len(pairs))]
    assert most_equal_pairs(pairs, set(levels)).tolist() == expected


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [("ba ca da", [2, 2, 1]), ("ba dc", [2, 1]), ("ba ca cb", [3, 2, 1]), ("ba ca da ea", [4, 3, 2, 1])],
)
def test_only_pairs_that_connect_the_screened_levels_gain(pairs, expected):
    assert most_equal_pairs([tuple(pair) for pair in pairs.split()], set("abcd")).tolist() == expected


def test_without_hits_faint_genes_are_dropped_but_never_most_of_a_sparse_table():
    pvalues = np.full(2000, 0.5)
    assert 7 < most_expected(pvalues, np.geomspace(0.1, 5000, 2000), 0.05, PROCEDURES[0]).threshold < 20
    sparse = np.geomspace(0.05, 3, 2000)
    assert np.mean(sparse >= most_expected(pvalues, sparse, 0.05, PROCEDURES[0]).threshold) > 0.4


def test_a_few_bright_hits_do_not_filter_out_the_well_counted_genes():
    means, pvalues = np.geomspace(0.1, 5000, 2000), np.append(np.full(1997, 0.5), np.full(3, 1e-9))
    assert most_expected(pvalues, means, 0.05, PROCEDURES[0]).threshold < 50

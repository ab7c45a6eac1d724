from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

from deseq_mc.stats.samples.ordination import high_groups
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.present.expression import Expression, variances_of
from deseq_mc.steps.present.groupings import conditions_of
from deseq_mc.steps.simulate import simulate


@pytest.fixture(scope="module")
def simulation():
    return simulate(
        SimulateOptions(genes=2000, changed=0.5, fold_change=16, paired=True, block_sd=1, pattern="any")
    )


def test_components_are_those_of_the_covariance(simulation):
    expression = Expression(simulation.table)
    values = expression.values[:, np.argsort(expression.values.var(axis=0))[-100:]]
    variances = np.linalg.eigvalsh(np.cov(values.T))[::-1]
    projection = expression.projection(100)
    assert_allclose(projection.shares[:8], variances[:8] / variances.sum())
    assert_allclose(pdist(projection.scores), pdist(values))


def test_distances_put_replicates_side_by_side():
    expression = Expression(
        simulate(SimulateOptions(genes=300, changed=0.3, fold_change=4, pattern="any")).table
    )
    distances = expression.distances()
    expected = squareform(pdist(expression.expressed)) / np.sqrt(expression.expressed.shape[1])
    assert_allclose(distances.values, expected, atol=1e-7)
    assert np.count_nonzero(np.diff(distances.order // 3)) == 2


def test_patterns_are_the_simulated_ones_despite_the_pairs(simulation):
    effects = np.array([simulation.truth[f"log2Effect_{level}"].to_numpy() for level in "ABC"])
    rows = np.flatnonzero(np.ptp(effects, axis=0) * (simulation.truth["mean"].to_numpy() > 30))
    heat = Expression(simulation.table).heat_map(rows, conditions_of(simulation.table))
    expected = [tuple(np.array(list("ABC"))[gene > gene.mean()]) for gene in effects.T[rows]]
    assert {pattern.high: pattern.genes for pattern in heat.patterns} == {
        p: expected.count(p) for p in expected
    }
    assert heat.removed == ("subject",)
    assert sum(pattern.shown for pattern in heat.patterns) == len(heat.values) == 600


@given(st.lists(st.integers(0, 30), min_size=2, max_size=7))
def test_the_cut_leaves_the_least_variance_of_any_split(means):
    values = np.array(means, dtype=float)

    def left_over(high):
        return sum(len(part) * part.var() for part in (values[high], values[~high]) if len(part))

    groups = np.arange(len(values))
    splits = [np.isin(groups, part) for size in groups[1:] for part in combinations(groups, size)]
    assert left_over(high_groups(values[:, None], groups)[0]) == pytest.approx(min(map(left_over, splits)))


def test_variances_are_pooled_within_conditions():
    table = estimate_dispersion(
        simulate(SimulateOptions(genes=100, fold_change=8)).table, DispersionOptions()
    )
    pooled = table.normalized().reshape(3, 3, -1).var(axis=1, ddof=1).mean(axis=0)
    assert_allclose(variances_of(table).observed, pooled[table.counts.any(axis=0)])

from dataclasses import replace

import numpy as np
import pytest

from deseq_mc.model.counts import Normalization
from deseq_mc.model.design.contrasts import level_contrast
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.testable import with_levels_merged
from deseq_mc.model.results import Status
from deseq_mc.stats.multiplicity.procedures import adjusted, benjamini_hochberg
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.simulate import simulate
from deseq_mc.steps.testing import exact as runner

PLANTED = {
    "spike": [50, 55, 45, 50, 52, 48, 50, 50, 90000],
    "lone count": [0, 0, 0, 0, 41000, 0, 0, 0, 0],
    "one high sample in every condition": [50, 3000, 45, 50, 52, 5000, 9000, 50, 50],
    "on/off": [0, 0, 0, 0, 0, 0, 90, 100, 110],
    "all zero": [0] * 9,
}
ROW = {name: row for row, name in enumerate(PLANTED)}
ALL = [0, 1, 2]


def table_with(rows, size_factors=None, **scenario):
    """A simulated table whose first genes are replaced by `rows`."""
    simulation = simulate(SimulateOptions(**scenario))
    counts = simulation.table.counts.copy()
    counts[:, : len(rows)] = np.transpose(rows)
    factors = simulation.size_factors if size_factors is None else np.array(size_factors, dtype=float)
    return replace(simulation.table, counts=counts, normalization=Normalization(factors, "given"))


def exact(table, levels=ALL, sampler="auto", method="exact", **options):
    design, options = design_of(table), MultiOptions(method=method, sampler=sampler, **options)
    return runner.test_jointly(table, design, with_levels_merged(design, levels), options)[1]


def padj_of(evidence):
    return adjusted(np.exp(evidence.log_pvalue), benjamini_hochberg)


@pytest.fixture(scope="module", params=[5, 600], ids=["alone", "among others"])
def planted(request):
    return estimate_dispersion(
        table_with(list(PLANTED.values()), [1] * 9, genes=request.param, depth_span=1), DispersionOptions()
    )


@pytest.mark.parametrize("gene", ["spike", "lone count"])
@pytest.mark.parametrize("levels", [ALL, [1, 2]])
def test_a_spike_is_no_hit(planted, gene, levels):
    evidence = exact(planted, levels)
    assert evidence.log_pvalue[ROW[gene]] > np.log(0.5)
    assert evidence.status[ROW[gene]] == Status.OUTLIER


def test_one_high_sample_in_every_condition_is_no_hit(planted):
    assert exact(planted).log_pvalue[ROW["one high sample in every condition"]] > np.log(0.05)


def test_an_on_off_gene_is_a_hit(planted):
    evidence = exact(planted)
    assert padj_of(evidence)[ROW["on/off"]] < 0.01
    assert evidence.status[ROW["on/off"]] == Status.OK


def test_levels_without_reads_get_one_and_genes_without_reads_nothing(planted):
    default = exact(planted, [0, 1])
    classic = exact(planted, [0, 1], "auto", "classic", ordering="probability")
    for evidence in default, classic:
        assert evidence.log_pvalue[ROW["on/off"]] == 0
        assert np.isnan(evidence.log_pvalue[ROW["all zero"]])
        assert evidence.status[ROW["all zero"]] == Status.ALL_ZERO


def test_levels_without_a_read_in_any_gene_can_be_tested(planted):
    assert exact(planted.take(np.array([ROW["on/off"]])), [0, 1]).log_pvalue.tolist() == [0]


def test_a_gene_needs_only_its_own_row_and_the_prior(planted):
    rows = np.array([3, 0])
    assert exact(planted.take(rows)).log_pvalue == pytest.approx(exact(planted).log_pvalue[rows], abs=1e-6)


def test_pairs_get_the_p_values_of_two_level_tests(planted):
    design = design_of(planted)
    contrasts = [level_contrast(design, pair, {}) for pair in (("B", "A"), ("A", "C"))]
    _, tests = runner.test_contrasts(planted, design, contrasts, PairwiseOptions(method="exact"))
    for levels, test in zip([[0, 1], [2, 0]], tests, strict=True):
        np.testing.assert_allclose(test.significance.log_pvalue, exact(planted, levels).log_pvalue, atol=1e-6)


@pytest.mark.parametrize("replicates", [1, (2, 3, 4)])
@pytest.mark.parametrize("levels", [ALL, [2, 0]])
@pytest.mark.parametrize("sampler", ["auto", "enumerate"])
def test_with_equal_depths_and_a_known_dispersion_it_is_the_classic_test(replicates, levels, sampler):
    samples = np.sum(np.broadcast_to(replicates, 3))
    table = table_with([[0] * samples], [1] * samples, genes=60, depth=900, replicates=replicates)
    table = estimate_dispersion(table, DispersionOptions(value=0.1))
    classic = exact(table, levels, sampler, "classic", ordering="deviance")
    np.testing.assert_allclose(exact(table, levels, sampler).log_pvalue, classic.log_pvalue, atol=1e-10)


def test_the_classic_test_gives_the_enumerated_value_for_unequal_libraries():
    gene, factors = [12, 30, 41, 25, 60, 95, 140, 77, 102], [0.5, 1.1, 1, 0.8, 1.4, 1.2, 1.6, 0.9, 1]
    table = estimate_dispersion(
        table_with([gene], factors, genes=1, replicates=(2, 3, 4)), DispersionOptions(value=0.1)
    )
    evidence = exact(table, ALL, "enumerate", "classic", ordering="probability")
    assert np.exp(evidence.log_pvalue) == pytest.approx([4.50725e-4], rel=1e-5)


def test_unequal_depths_cost_neither_power_nor_the_error_rate():
    simulation = simulate(SimulateOptions(genes=4000, depth=4e6, depth_span=10, changed=0.2, seed=5))
    changed = simulation.truth["changed"].to_numpy() == 1
    hits = padj_of(exact(estimate_dispersion(simulation.table, DispersionOptions()))) < 0.05
    assert np.mean(~changed[hits]) < 0.06
    assert np.mean(hits[changed]) > 0.55  # Raw totals find a small fraction of this.

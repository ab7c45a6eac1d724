import numpy as np
import pytest
from scipy import special, stats

from deseq_mc.stats.exact.engine import Sampling, exact_test
from deseq_mc.stats.exact.importance import passes
from deseq_mc.stats.exact.null import Null
from deseq_mc.stats.exact.orderings import ORDERINGS
from deseq_mc.stats.exact.rays import sample_rays
from deseq_mc.stats.exact.tail_sum import TailSum
from deseq_mc.stats.exact.tilted.tables import sample_from_tables
from tests.stats.exact import oracles
from tests.stats.exact.cases import accuracy_limit, dirichlet_gene, simulated_gene
from tests.stats.exact.oracles import Gene, stacked


def tail_of(genes, ordering):
    totals, means, sizes = stacked(genes)
    return TailSum.about(totals, Null(means, sizes), ORDERINGS[ordering])


def assert_accurate_and_honest(genes, truth, ordering):
    result = exact_test(*stacked(genes), ordering, Sampling())
    error = np.abs(result.log_pvalue - truth)
    over_limit = error / accuracy_limit(np.array(truth), len(genes[0].totals))
    assert np.mean(over_limit <= 1) >= 0.95
    assert over_limit.max() <= 5
    sampled = result.mc_error > 0
    # 95% is the aim; with a few dozen genes, chance alone can give 87%.
    assert np.mean(error[sampled] < 2 * result.mc_error[sampled]) >= 0.87


@pytest.mark.parametrize(
    ("conditions", "totals", "classic", "ordering"),
    [
        (2, (1, 5000), False, "deviance"),
        (2, (50, 5000), True, "probability"),
        (2, (50, 5000), True, "double-tail"),
        (3, (1, 500), False, "deviance"),
        (3, (40, 400), True, "probability"),
        (3, (40, 400), True, "deviance"),
        (6, (10, 40), False, "deviance"),
        (6, (10, 40), True, "probability"),
        (12, (5, 30), False, "deviance"),
    ],
)
def test_against_exact_sums(conditions, totals, classic, ordering):
    generator = np.random.default_rng(conditions)
    genes = [simulated_gene(generator, conditions, totals, classic) for _ in range(80)]
    oracle = oracles.by_listing if conditions <= 3 else oracles.by_convolution
    assert_accurate_and_honest(genes, [oracle(gene, ordering) for gene in genes], ordering)


@pytest.mark.parametrize("conditions", [2, 3, 6, 12, 50])
def test_huge_totals_against_the_dirichlet_limit(conditions):
    generator = np.random.default_rng(conditions)
    genes = [simulated_gene(generator, conditions, (1e8, 1e10)) for _ in range(100)]
    genes = list(filter(oracles.near_dirichlet_limit, genes))
    assert_accurate_and_honest(genes, [oracles.by_dirichlet_limit(gene) for gene in genes], "deviance")


@pytest.mark.parametrize("conditions", [2, 3, 4, 6, 24])
@pytest.mark.parametrize(
    ("total", "size"), [(35, 1600.0), (569, 17.5), (300, 1e8), (10**5, 20.0), (10**8, 0.5)]
)
def test_a_gene_on_in_one_condition_has_the_weight_of_the_corners(conditions, total, size):
    gene = dirichlet_gene([0] * (conditions - 1) + [total], size)
    truth = np.log(conditions) + stats.betabinom.logpmf(total, total, size, size * (conditions - 1))
    result = exact_test(*stacked([gene]), "deviance", Sampling())
    assert result.log_pvalue[0] == pytest.approx(
        truth, abs=min(3 * result.mc_error[0] + 1e-9, -0.01 * truth + 0.1)
    )


@pytest.mark.parametrize(
    ("gene", "ordering"),
    [
        pytest.param(dirichlet_gene([69, 1], [146, 19]), "double-tail", id="a tail of two counts"),
        pytest.param(dirichlet_gene([87, 454, 159], [0.38, 2.67, 0.92]), "probability", id="sizes round 1"),
        pytest.param(dirichlet_gene([200, 203, 197], 0.6), "probability", id="too even"),
        pytest.param(dirichlet_gene([541, 0, 8], 4.83), "deviance", id="near a corner"),
        pytest.param(
            Gene(np.array([900.0, 2000]), np.array([400.0, 300]), np.array([5000.0, 60])),
            "double-tail",
            id="means far from the total",
        ),
    ],
)
def test_awkward_genes_on_several_seeds(gene, ordering):
    truth = oracles.by_listing(gene, ordering)
    found = np.array([exact_test(*stacked([gene]), ordering, Sampling(seed=seed))[0][0] for seed in range(8)])
    assert np.abs(found - truth).max() < 1.5 * accuracy_limit(truth, len(gene.totals))


def test_a_general_null_at_deep_counts_against_a_long_run():
    gene = Gene(np.array([3e6, 9e6, 4e6, 2e6]), np.array([5e6, 4e6, 6e6, 3e6]), np.array([12.0, 30, 9, 20]))
    truth, oracle_error = oracles.by_importance(gene, "probability", 40_000, np.random.default_rng(0))
    result = exact_test(*stacked([gene]), "probability", Sampling(draws=4000))
    assert result.log_pvalue[0] == pytest.approx(truth, abs=3 * np.hypot(oracle_error, result.mc_error[0]))


@pytest.mark.parametrize(("classic", "ordering"), [(False, "deviance"), (True, "probability")])
def test_rays_agree_with_the_sum_or_leave_the_gene(classic, ordering):
    generator = np.random.default_rng(7)
    genes = [simulated_gene(generator, 3, (100, 700), classic) for _ in range(120)]
    truth = np.array([oracles.by_listing(gene, ordering) for gene in genes])
    found = sample_rays(tail_of(genes, ordering), seed=0)
    taken = np.isfinite(found.error)
    assert 20 < taken.sum() < 100
    assert np.all(np.abs(found.log_value - truth)[taken] < 3 * found.error[taken])


@pytest.mark.parametrize(("classic", "ordering"), [(False, "deviance"), (True, "probability")])
def test_tables_are_unbiased_and_their_error_is_honest(classic, ordering):
    generator = np.random.default_rng(8)
    genes = [simulated_gene(generator, 4, (15, 50), classic) for _ in range(100)]
    truth = [oracles.by_listing(gene, ordering) for gene in genes]
    runs = [sample_from_tables(tail_of(genes, ordering), seed) for seed in range(5)]
    scores = np.array([(run.log_value - truth) / run.error for run in runs])
    assert abs(scores.mean()) < 0.15
    assert 0.6 < scores.std() < 1.1


@pytest.mark.parametrize("totals", [[36, 1, 0, 2, 0, 0], [1, 900, 0, 3]])
def test_binned_draws_converge_on_an_on_off_gene(totals):
    gene = dirichlet_gene(totals, np.linspace(4, 5, len(totals)))
    if gene.total < 100:
        truth, oracle_error = oracles.by_listing(gene, "deviance"), 0
    else:
        truth, oracle_error = oracles.by_importance(gene, "deviance", 60_000, np.random.default_rng(0))
    result = exact_test(*stacked([gene]), "deviance", Sampling(draws=30_000))
    assert 0 < result.mc_error[0] < 0.03
    assert result.log_pvalue[0] == pytest.approx(truth, abs=3 * np.hypot(oracle_error, result.mc_error[0]))


@pytest.mark.parametrize("on", [15, 3000])
def test_on_off_genes_in_50_conditions_need_no_last_resort(on, monkeypatch):
    monkeypatch.setattr(passes, "plain_walk", None)
    generator = np.random.default_rng(on)
    genes = [dirichlet_gene([on, *generator.poisson(0.1, 49)], size) for size in (2, 6, 20)]
    result = exact_test(*stacked(genes), "deviance", Sampling())
    assert np.all(result.mc_error < accuracy_limit(result.log_pvalue, 50) / 2)


def test_given_draws_buy_accuracy():
    gene = dirichlet_gene([300, 310, 600], 75)
    few, many = (exact_test(*stacked([gene]), "deviance", Sampling(draws=draws)) for draws in (8, 40_000))
    assert few.mc_error[0] > 0.03
    assert many.mc_error[0] < 0.001
    assert many.log_pvalue[0] == pytest.approx(oracles.by_listing(gene, "deviance"), abs=0.002)


def test_small_totals_are_enumerated_and_large_ones_sampled():
    null = stacked([dirichlet_gene([3, 9, 20], 10), dirichlet_gene([300, 900, 2000], 10)])
    assert list(exact_test(*null, "deviance", Sampling()).mc_error > 0) == [False, True]


@pytest.mark.parametrize("conditions", [3, 6])
def test_sizes_below_1_make_a_small_ball_of_even_splits_extreme(conditions):
    gene, bars = dirichlet_gene(10**7 + 20_000 * np.arange(conditions), 0.5), conditions - 1
    squared_radius = np.var(gene.totals / gene.total) * conditions
    volume = (np.pi * squared_radius) ** (bars / 2) / special.gamma(bars / 2 + 1) / np.sqrt(conditions)
    truth = np.log(volume) + stats.dirichlet.logpdf(np.full(conditions, 1 / conditions), gene.sizes)
    found = exact_test(*stacked([gene]), "probability", Sampling()).log_pvalue[0]
    assert found == pytest.approx(truth, abs=float(accuracy_limit(truth, conditions)))

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deseq_mc.errors import UsageError
from deseq_mc.parallel import THREADS_VARIABLE
from deseq_mc.stats.exact.engine import Sampling, exact_test
from tests.stats.exact.cases import dirichlet_gene, simulated_gene
from tests.stats.exact.oracles import Gene, deviances, stacked

SAMPLINGS = [Sampling(), Sampling("uniform", draws=100)]


def table(conditions, genes, classic=False):
    generator = np.random.default_rng(conditions)
    return stacked([simulated_gene(generator, conditions, (1, 1e5), classic) for _ in range(genes)])


@st.composite
def wild_genes(draw):
    conditions = draw(st.sampled_from([2, 3, 4, 7]))

    def each(values):
        return np.array(draw(st.lists(values, min_size=conditions, max_size=conditions)), dtype=float)

    totals = each(st.integers(0, 5) | st.integers(0, 10**10))
    sizes = each(st.sampled_from([0.5, 1.0, 2.0]) | st.floats(-4, 20).map(np.exp))
    return Gene(totals, each(st.floats(0.01, 10)) * max(totals.sum(), 1) / conditions, sizes)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(wild_genes(), st.sampled_from(["probability", "deviance"]), st.sampled_from([1, 2, 50]))
def test_any_gene_gets_a_finite_answer(gene, ordering, draws):
    for sampler in ("auto", "uniform"):
        result = exact_test(*stacked([gene]), ordering, Sampling(sampler, draws))
        assert np.isfinite(result).all()
        assert result.log_pvalue[0] <= 0 <= min(result.mc_error[0], result.deviance[0])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 5]), st.booleans(), st.sampled_from(SAMPLINGS))
def test_the_order_of_conditions_and_their_last_bits_do_not_matter(seed, conditions, classic, sampling):
    generator = np.random.default_rng(seed)
    gene = simulated_gene(generator, conditions, (1, 1e6), classic)
    order = generator.permutation(conditions)
    nudges = 1 + generator.integers(-2, 3, (2, conditions)) * 2e-16
    shuffled = Gene(gene.totals[order], gene.means[order] * nudges[0], gene.sizes[order] * nudges[1])
    ordering = "probability" if classic else "deviance"
    first, second = exact_test(*stacked([gene, shuffled]), ordering, sampling).log_pvalue
    assert first == pytest.approx(second, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("sampling", SAMPLINGS, ids=["auto", "uniform"])
@pytest.mark.parametrize(
    ("conditions", "ordering"), [(2, "double-tail"), (3, "probability"), (9, "deviance")]
)
def test_a_gene_does_not_depend_on_its_neighbours(conditions, ordering, sampling):
    null = table(conditions, 30, classic=ordering != "deviance")
    together = np.array(exact_test(*null, ordering, sampling))
    for genes in (np.arange(30)[::-2], [3], [11], [29]):
        apart = exact_test(*(values[:, genes] for values in null), ordering, sampling)
        assert np.array_equal(apart, together[:, genes])


def test_threads_change_nothing_and_the_seed_does(monkeypatch):
    null = table(3, 2500)

    def run(threads, seed):
        monkeypatch.setenv(THREADS_VARIABLE, str(threads))
        return np.array(exact_test(*null, "deviance", Sampling(seed=seed)))

    assert np.array_equal(run(1, 0), run(3, 0))
    assert not np.array_equal(run(1, 0), run(1, 1))


@pytest.mark.parametrize("sampler", ["auto", "enumerate", "uniform"])
def test_no_genes_and_no_counts(sampler):
    nothing, zeros = np.empty((3, 0)), np.zeros((3, 2))
    assert np.shape(exact_test(nothing, nothing, nothing, "deviance", Sampling(sampler))) == (3, 0)
    assert not np.any(exact_test(zeros, zeros, zeros + np.nan, "probability", Sampling(sampler)))


def test_the_deviance_is_of_the_given_means():
    gene = Gene(np.array([0.0, 40, 900]), np.array([100.0, 200, 300]), np.array([0.4, 7, 1e6]))
    found = exact_test(*stacked([gene]), "probability", Sampling()).deviance[0]
    assert found == pytest.approx(deviances(gene, gene.totals[:, None]).sum(), rel=1e-10)


def test_a_pvalue_goes_on_far_below_the_smallest_float():
    result = exact_test(*stacked([dirichlet_gene([10**5, 10**5, 10**7], 3000)]), "deviance", Sampling())
    assert result.log_pvalue[0] == pytest.approx(-result.deviance[0] / 2, rel=1e-3)
    assert result.log_pvalue[0] < -10_000


@pytest.mark.parametrize("totals", [[10, 30], [1000, 3000]])
def test_double_tail_is_1_for_a_split_in_proportion(totals):
    gene = dirichlet_gene(totals, [0.5, 1.5])
    null = stacked([gene, Gene(*(values[::-1] for values in gene))])
    assert not exact_test(*null, "double-tail", Sampling()).log_pvalue.any()


def test_double_tail_needs_two_conditions():
    with pytest.raises(UsageError, match="two conditions"):
        exact_test(*table(3, 2), "double-tail", Sampling())

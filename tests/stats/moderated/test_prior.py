import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial

from deseq_mc.observations import Observations
from deseq_mc.priors import DispersionPrior
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import NODES, dispersion_likelihood, log_mean
from deseq_mc.stats.moderated.prior import MOST_GENES, Marginal, learning_genes
from deseq_mc.stats.moderated.prior import fit_prior as fit_to_likelihood

GROUPS = np.repeat([0, 1, 2], 3)
MODEL = LinearModel.of_groups(GROUPS)
EVEN = np.ones(9)


def node_likelihood(data, model):
    return dispersion_likelihood(data, model).at_nodes


def fit_prior(data, model):
    data = data.of_genes(learning_genes(data, model))
    return fit_to_likelihood(node_likelihood(data, model), log_mean(data.counts))


def draw(genes, log_means=(2, 8), shape=8, samples=9):
    rng = np.random.default_rng(1)
    means = np.exp(rng.uniform(*log_means, genes))
    dispersions = (0.04 + 2 / means) * rng.lognormal(0, shape**-0.5, genes)
    return rng.poisson(rng.gamma(1 / dispersions, means * dispersions, (samples, genes))).astype(float)


def test_recovers_the_simulated_prior():
    prior = fit_prior(Observations(draw(3000), EVEN[:, None]), MODEL)
    log_means = np.array([3.0, 5.0, 7.0])
    assert prior.centre(log_means) == pytest.approx(np.log(0.04 + 2 / np.exp(log_means)), abs=0.1)
    assert 1 / prior.variance(log_means) == pytest.approx(8, rel=0.3)
    assert prior.erratic_odds < 0.005


def test_spiked_genes_do_not_widen_the_prior_of_the_others():
    counts = draw(3000)
    counts[0, :150] *= 30
    prior = fit_prior(Observations(counts, EVEN[:, None]), MODEL)
    assert (
        1 / prior.variance(np.array([6.0])) > 7
    )  # The others have 8. Without the erratic part this is about 2.
    assert 0.04 < prior.erratic_odds < 0.1  # The part is broader than these spikes, so it takes more than 5%.


def test_few_genes_give_a_wider_prior():
    counts = draw(1000)
    shapes = [
        1 / min(fit_prior(Observations(counts[:, :genes], EVEN[:, None]), MODEL).variances)
        for genes in (1, 10, 1000)
    ]
    assert shapes == sorted(shapes)
    assert shapes[0] < shapes[-1] / 5


@pytest.mark.parametrize("blocks", [np.zeros(9), np.tile([0, 1, 2], 3)], ids=["one factor", "paired"])
def test_the_order_of_rows_and_columns_does_not_matter(blocks):
    def model(samples):
        matrix = np.column_stack([np.eye(3)[GROUPS], blocks[:, None] == np.unique(blocks)[1:]])
        return LinearModel(matrix[samples], GROUPS[samples])

    counts = draw(3 * MOST_GENES, log_means=(-1, 4))  # Most totals are tied.
    rng = np.random.default_rng(2)
    genes, samples = rng.permutation(counts.shape[1]), rng.permutation(9)
    shuffled = fit_prior(Observations(counts[samples][:, genes], EVEN[:, None]), model(samples))
    for name, values in asdict(fit_prior(Observations(counts, EVEN[:, None]), model(np.arange(9)))).items():
        assert getattr(shuffled, name) == pytest.approx(values, rel=1e-7)


@pytest.mark.parametrize(
    "counts",
    [np.eye(9)[:, :1], np.eye(9), np.full((9, 50), 1000.0), draw(200, log_means=(-3, -1)), draw(5) * 1e9],
    ids=["one count", "single counts", "no variance", "near zero", "huge"],
)
def test_degenerate_tables_give_a_prior_that_survives_json(counts):
    prior = fit_prior(Observations(counts, EVEN[:, None]), MODEL)
    assert DispersionPrior(**json.loads(json.dumps(asdict(prior), allow_nan=False))) == prior
    assert min(prior.variances) > 0


def test_the_derivatives_are_those_of_the_marginal_likelihood():
    shares = np.linspace(0, 1, 60)
    marginal = Marginal(
        node_likelihood(Observations(draw(60), EVEN[:, None]), MODEL), np.stack([shares, 1 - shares])
    )
    at = np.array([-2.0, -3.0, -1.0, -2.0, -2.5])
    pairs = [(marginal.expand(at + step), marginal.expand(at - step)) for step in 1e-5 * np.eye(5)]
    here = marginal.expand(at)
    assert here.gradient == pytest.approx([(up.value - down.value) / 2e-5 for up, down in pairs], rel=1e-6)
    curvature = np.array([(down.gradient - up.gradient) / 2e-5 for up, down in pairs])
    assert here.curvature == pytest.approx(curvature, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("log_means", [(-1, 1), (3, 6)])
def test_the_likelihood_is_that_given_the_groups_totals(log_means):
    counts = draw(50, log_means)
    found = node_likelihood(Observations(counts, EVEN[:, None]), MODEL)[8:]
    groups = counts.reshape(3, 3, -1).transpose(0, 2, 1).reshape(-1, 3)
    totals = groups.sum(axis=1)
    given_totals = np.zeros((len(found), len(groups)))
    for row, size in zip(given_totals, np.exp(-NODES[8:]), strict=True):
        row[totals > 0] = dirichlet_multinomial.logpmf(groups[totals > 0], [size] * 3, totals[totals > 0])
    expected = given_totals.reshape(len(found), 3, -1).sum(axis=1)
    # Cox-Reid alone is off by more than 1 at the largest dispersions.
    assert found - found[0] == pytest.approx(expected - expected[0], abs=0.1)


def test_a_few_genes_get_a_level_and_nearly_straight_prior():
    counts = draw(40, log_means=(5, 10), shape=2)
    centres = np.array(fit_prior(Observations(counts, EVEN[:, None]), MODEL).centres)
    assert np.abs(np.diff(centres, 2)).max() < 0.1
    pair = np.array([[150.0] * 9, [100, 300, 900] * 3]).T
    assert np.ptp(fit_prior(Observations(pair, EVEN[:, None]), MODEL).centres) < 1


def test_genes_that_show_nothing_leave_the_prior_at_a_usual_dispersion():
    counts = np.array([[0.0, 0, 0, 0, 0, 0, 0, 0, 1]]).T
    assert np.exp(fit_prior(Observations(counts, EVEN[:, None]), MODEL).centres) == pytest.approx(
        0.1, abs=0.09
    )

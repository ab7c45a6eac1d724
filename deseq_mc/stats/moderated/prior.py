"""Fit the prior of the dispersions, by the penalised marginal likelihood of a sample of the genes.

The parameters are the centre at each knot, the log of the variance at each knot, and the log odds of the
erratic part. Without that part, a few spiked genes would widen the prior of all.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import ENOUGH_READS, Observations
from deseq_mc.priors import DispersionPrior
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import HALF_READ, fine_grid, rough_dispersions
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.stats.numerics.newton import Expansion, maximise

MOST_GENES = 3000
ERRATIC_MODE = 0.5
# Before the data, the centre's level is about this, and both curves have these spreads.
USUAL_DISPERSION = 0.1
LEVEL_SPREAD, SLOPE_SPREAD, BEND_SPREAD = 3.0, 0.5, 0.15
GRID_STEP, LEAST_VARIANCE = 0.14, 0.01  # The grid resolves the narrowest prior.


def usual_density(log_dispersions: Floats, centres: Floats, variances: Floats) -> Floats:
    """Return the normal density at each point for each gene, points × genes."""
    constant = -(centres**2 / variances + np.log(2 * np.pi * variances)) / 2
    powers = np.vander(log_dispersions, 3, increasing=True)
    return bounded_exp(powers @ np.stack([constant, centres / variances, -0.5 / variances]))


def erratic_density(log_dispersions: Floats) -> Floats:
    """Return the density of the log of an inverse gamma of shape 1, which is the same at any mean count."""
    inverse = ERRATIC_MODE * np.exp(-log_dispersions)
    return inverse * bounded_exp(-inverse)


def bounded_exp(logs: Floats) -> Floats:
    """Exponentiate in place. Subnormal numbers are slow, and so are products that would give them."""
    return np.exp(np.maximum(logs, -300, out=logs), out=logs)


def fit_prior(at_nodes: Floats, log_means: Floats) -> DispersionPrior:
    """Fit the prior to the genes' log-likelihoods at the nodes."""
    knots = np.arange(np.floor(log_means.min()), np.floor(log_means.max()) + 2)
    marginal = Marginal(at_nodes, np.maximum(1 - np.abs(log_means - knots[:, None]), 0))
    parameters, covariance = maximise(marginal.expand, marginal.start())
    centres, log_variances = np.split(parameters[:-1], 2)
    # Few genes leave the centre in doubt, and a prior that hid the doubt would give false discoveries.
    variances = LEAST_VARIANCE + np.exp(log_variances) + np.diag(covariance)[: len(knots)]
    return DispersionPrior(
        knots.tolist(), centres.tolist(), variances.tolist(), float(np.exp(parameters[-1]))
    )


class Marginal:
    """The penalised log marginal likelihood of the prior's parameters. `basis` is knots × genes."""

    def __init__(self, at_nodes: Floats, basis: Floats) -> None:
        self._basis, knots = basis, len(basis)
        self._points, interpolation = fine_grid(GRID_STEP)
        log_likelihood = interpolation @ at_nodes
        self._likelihood = bounded_exp(log_likelihood - log_likelihood.max(axis=0))
        self._erratic = erratic_density(self._points) @ self._likelihood
        self._expected = np.repeat([np.log(USUAL_DISPERSION), 0], [knots, knots + 1])
        self._penalty = np.pad(np.kron(np.eye(2), _curve_precision(knots)), (0, 1))

    def start(self) -> Floats:
        """Return a curve through the larger of the dispersions that each gene makes plausible."""
        tilt, basis, knots = np.exp(self._points / 4), self._basis, len(self._basis)
        estimates = (self._points * tilt) @ self._likelihood / (tilt @ self._likelihood)
        gram = basis @ basis.T + _curve_precision(knots)
        centres = self._expected[0] + np.linalg.solve(gram, basis @ (estimates - self._expected[0]))
        return np.r_[centres, np.full(knots, -1), -np.log(len(estimates))]

    def expand(self, parameters: Floats) -> Expansion:
        """Return the value, gradient and curvature at these parameters."""
        centres, log_variances = parameters[:-1].reshape(2, -1) @ self._basis
        value, scores, curvatures = self._per_gene(centres, np.exp(log_variances), np.exp(parameters[-1]))
        bases = self._basis, self._basis, np.ones((1, len(centres)))
        gradient = np.concatenate([basis @ score for basis, score in zip(bases, scores, strict=True)])
        curvature = np.block(
            [[(bases[i] * curvatures[i, j]) @ bases[j].T for j in range(3)] for i in range(3)]
        )
        # The parts' weights are 1 - share and share. By Laplace's rule, each part gets one more gene.
        share, genes = expit(parameters[-1]), len(centres) + 2
        value += parameters[-1] - genes * np.logaddexp(0, parameters[-1])
        gradient[-1] += 1 - genes * share
        curvature[-1, -1] += genes * share * (1 - share)
        pull = self._penalty @ (parameters - self._expected)
        value -= pull @ (parameters - self._expected) / 2
        return Expansion(value, gradient - pull, curvature + self._penalty)

    def _per_gene(self, centres: Floats, excess: Floats, odds: float) -> tuple[float, Floats, Floats]:
        """Return the sum of the log marginals, and each gene's scores and curvatures."""
        variances = LEAST_VARIANCE + excess
        weights = usual_density(self._points, centres, variances)
        weights *= self._likelihood
        moments = np.vander(self._points, 5, increasing=True).T @ weights
        marginal = moments[0] + odds * self._erratic
        # A normal density's derivatives by its centre are Hermite polynomials, which follow a recurrence.
        # Its derivative by the variance is half the second one by the centre.
        earlier, derivatives = np.zeros_like(moments), [moments / marginal]
        for order in range(4):
            last = derivatives[-1]
            derivatives.append((last[1:] - centres * last[:-1] - order * earlier[: 4 - order]) / variances)
            earlier = last
        by_centre = [each[0] for each in derivatives]
        scores = np.stack([by_centre[1], excess * by_centre[2] / 2, 1 - by_centre[0]])
        second = np.zeros((3, *scores.shape))
        second[0, 0], second[2, 2] = by_centre[2], scores[2]
        second[0, 1] = second[1, 0] = excess * by_centre[3] / 2
        second[1, 1] = excess**2 * by_centre[4] / 4 + scores[1]
        return float(np.log(marginal).sum()), scores, scores[:, None] * scores - second


def _curve_precision(knots: int) -> Floats:
    identity = np.eye(knots)
    level = identity.mean(axis=0, keepdims=True) / LEVEL_SPREAD
    rows = np.vstack([level, np.diff(identity, axis=0) / SLOPE_SPREAD, np.diff(identity, 2, 0) / BEND_SPREAD])
    return rows.T @ rows


def learning_genes(data: Observations, model: LinearModel) -> Integers:
    """Choose genes at even steps through a list, with wider steps where counts are low.

    The list runs through the dispersions within each octave of the total, so the sample has their spread.
    """
    totals = data.counts.sum(axis=0)
    expressed = np.flatnonzero(totals > 0)
    if len(expressed) <= MOST_GENES:
        return expressed

    def of_genes(key: Callable[[Observations, LinearModel], Floats], genes: Integers) -> Floats:
        return map_blocks(
            lambda block: (key(data.of_genes(genes[block]), model),), len(genes), model.samples
        )[0]

    # In single precision, so that the order of the samples cannot break a tie.
    dispersions = of_genes(rough_dispersions, expressed).astype(np.float32)
    _, value, repeats = np.unique(dispersions, return_inverse=True, return_counts=True)
    is_tied, fingerprints = repeats[value] > 1, np.zeros(len(expressed))
    fingerprints[is_tied] = of_genes(_fingerprint, expressed[is_tied])
    order = expressed[np.lexsort((fingerprints, dispersions, np.frexp(totals[expressed])[1]))]
    reach = np.cumsum(totals[order] / (totals[order] + ENOUGH_READS * model.samples))
    steps = (np.arange(MOST_GENES) + 0.5) * reach[-1] / MOST_GENES
    return order[np.unique(np.searchsorted(reach, steps))]


def _fingerprint(data: Observations, model: LinearModel) -> Floats:
    """Return a number that genes share only if they are alike to the model, in any order of the samples.

    It is no polynomial, because small counts in a balanced design make many sums coincide.
    """
    roots = np.sqrt((data.counts + HALF_READ) / data.size_factors)
    mixed = np.log1p(roots + model.group_means(roots)[model.groups] ** 2)
    return np.sum(np.log1p(roots + model.project(mixed) ** 2), axis=0)

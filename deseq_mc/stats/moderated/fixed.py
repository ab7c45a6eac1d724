"""The fitter of a design with fixed effects alone, which that of a random intercept extends."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import BOUNDLESS, Observations
from deseq_mc.priors import Multipliers, SharedDispersion
from deseq_mc.stats.glm.fit import fit_glm, information_weights, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.likelihood import (
    HALF_READ,
    LAST_STEP,
    MEAN_FLOOR,
    dispersion_likelihood,
    log_mean,
)
from deseq_mc.stats.moderated.multipliers import fit_multipliers, welch_factor
from deseq_mc.stats.moderated.posterior import Posterior
from deseq_mc.stats.moderated.prior import fit_prior
from deseq_mc.stats.numerics.blocks import map_blocks


class Variances(NamedTuple):
    """What is known of how a block of genes varies."""

    dispersions: Floats  # known, or else typical of the posterior
    posteriors: tuple[Posterior, ...] = ()  # of the dispersion, and then of that between subjects
    inflations: tuple[Floats, ...] = ()  # at least 1; each multiplies its dispersion in a test
    shared: SharedDispersion | None = None
    precisions: Floats | None = None  # of the subjects' levels, subjects × genes


class Fit(NamedTuple):
    """The means that are likeliest under some variances. Its rows are the samples, and then any subjects."""

    data: Observations
    variances: Variances
    parameters: Floats
    rows: Floats  # the log of each sample's normalised mean, and then each subject's level
    means: Floats
    converged: Flags

    def weights(self) -> Floats:
        """Return each row's information about its value."""
        dispersions = self.data.dispersions(self.variances.dispersions)
        of_samples, of_subjects = information_weights(self.means, dispersions), self.variances.precisions
        return of_samples if of_subjects is None else np.vstack([of_samples, of_subjects])


def fit_means(
    data: Observations,
    model: LinearModel,
    variances: Variances,
    start: Floats | None = None,
    constraint: Floats | None = None,
) -> Fit:
    """Fit a model of the rows. With `constraint`, that sum of the rows stays as it is at `start`."""
    parameters, converged = fit_glm(
        data, model, variances.dispersions, MEAN_FLOOR, start, LAST_STEP, variances.precisions, constraint
    )
    rows = model.predict(parameters)
    means = np.exp(rows[: len(data.counts)]) * data.size_factors
    return Fit(data, variances, parameters, rows, means, converged)


class FixedFitter:
    """Fits a design to blocks of genes, and compares two of its fits."""

    def __init__(self, model: LinearModel) -> None:
        self.fixed = model  # the fixed effects
        self.within = model  # its residuals show the dispersion
        self.of_rows = model  # the model that is fitted

    def learn(self, data: Observations, groups: Integers) -> SharedDispersion:
        """Learn what these genes share. `groups` are the samples' groups, which may vary unequally."""
        multipliers = fit_multipliers(data, self.within, groups)
        data = data._replace(noise=multipliers.column())
        return SharedDispersion(fit_prior(self._at_nodes(data), log_mean(data.counts)), multipliers)

    def _at_nodes(self, data: Observations) -> Floats:
        def of_block(block: slice) -> tuple[Floats]:
            return (dispersion_likelihood(data.of_genes(block), self.within).at_nodes,)

        return map_blocks(of_block, data.gene_count, self.within.samples)[0]

    def fit(self, data: Observations, shared: SharedDispersion) -> Fit:
        """Fit the design at each gene's moderated dispersion."""
        return fit_means(data, self.of_rows, *self._variances(data, shared))

    def _variances(self, data: Observations, shared: SharedDispersion) -> tuple[Variances, Floats]:
        """Return the variances, and parameters that are near the fit."""
        likelihood, log_means = dispersion_likelihood(data, self.within), log_mean(data.counts)
        posterior = Posterior(
            likelihood.at_nodes, log_means, shared.prior, self.within.residual_df, np.exp(-log_means)
        )
        dispersions, means = data.dispersions(posterior.typical), likelihood.means
        squares = (data.counts - means) ** 2 / ((means + HALF_READ) * (1 + dispersions * means))
        deviance = likelihood_ratio(data.counts, data.counts + 1e-12, means, dispersions)
        weights = pearson_weights(shared.multipliers, self.fixed)
        if data.noise is not None:
            weights = weights * (data.noise < BOUNDLESS)
        inflation = pearson_inflation(squares, deviance, self.within, weights)
        return Variances(posterior.typical, (posterior,), (inflation,), shared), likelihood.parameters

    def row_weights(self, of_samples: Floats) -> Floats:
        """Turn weights on the samples' fixed effects into weights on the rows."""
        return of_samples

    def model_of_rows(self, fixed: LinearModel) -> LinearModel:
        """Return the model that is fitted for other fixed effects."""
        return fixed

    def inflations(self, variances: Variances, tested: Floats) -> list[Floats]:
        """Return the factor of each dispersion, in a test that takes this leverage from the samples."""
        shared = variances.shared
        return [variances.inflations[0] * welch_factor(shared.multipliers, tested)] if shared else []

    def effect(self, full: Fit, null: Fit) -> Floats:
        """Return how much the tested effect adds to each sample's log mean."""
        return full.rows - null.rows

    def compare(self, full: Fit, null: Fit) -> tuple[Floats, list[Floats]]:
        """Return the likelihood ratio, and the share of its variance that each dispersion makes."""
        dispersions = full.data.dispersions(full.variances.dispersions)
        stat = np.maximum(likelihood_ratio(full.data.counts, full.means, null.means, dispersions), 0)
        return stat, [posterior.biological_share for posterior in full.variances.posteriors]


def pearson_inflation(squares: Floats, deviance: Floats, model: LinearModel, weights: Floats) -> Floats:
    """Return how far the variance of a group's mean exceeds what the likelihood says.

    The likelihood follows the deviance, and a mean's variance follows Pearson's residuals, which are larger
    under heavy tails.
    """
    pearson = np.sum(weights * squares, axis=0) / ((1 - model.leverage) @ weights + 1e-9)
    return np.maximum(pearson / np.maximum(deviance / max(model.residual_df, 1), 1), 1)


def pearson_weights(multipliers: Multipliers, model: LinearModel) -> Floats:
    """Return each residual's weight as a column. Among unequal groups, it is its part in the errors."""
    weights = (
        multipliers.of_group * model.leverage**2 if np.ptp(multipliers.of_group) else np.ones(model.samples)
    )
    return weights[:, None]

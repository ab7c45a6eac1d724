"""The model with a random intercept, and its fit for known variances.

Each subject adds a row to the design that observes its own level to be zero, with variance τ (Henderson's
equations). The subjects are then the absorbed factor of an ordinary `LinearModel`. "Rows" are the samples
followed by these.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.equations import Equations
from deseq_mc.stats.glm.fit import MOST_STEPS, information_weights, likelihood_ratio
from deseq_mc.stats.glm.linear import LinearModel

# Reads added for each coefficient, so that a group of zeros has a finite mean.
PSEUDO_COUNT = 0.125
LAST_STEP = 0.02  # Newton's method squares this error


class Variances(NamedTuple):
    """For each gene."""

    dispersion: Floats  # among the samples of one subject
    tau: Floats  # of the subjects' log levels

    def of_genes(self, genes: Integers) -> "Variances":
        return Variances(self.dispersion[genes], self.tau[genes])

    def weights(self, of_samples: Floats, subjects: int) -> Floats:
        """The weights of all rows."""
        return np.vstack([of_samples, np.broadcast_to(1 / self.tau, (subjects, len(self.tau)))])


class MixedModel:
    """A model matrix of fixed effects, and each sample's subject."""

    def __init__(self, matrix: Floats, subjects: Integers) -> None:
        self.matrix, self.samples = matrix, len(matrix)
        self.within = LinearModel(matrix, subjects)  # with a fixed effect for each subject
        self.subjects, self.visits = self.within.groups, self.within.group_sizes
        self.fixed = LinearModel(matrix, np.zeros_like(subjects))
        self.basis = self.fixed.basis.T / np.sqrt(self.samples)  # orthonormal columns

    @cached_property
    def joint(self) -> LinearModel:
        return self.of_rows(self.basis)

    @cached_property
    def between(self) -> LinearModel:
        """A model of the subjects' means, with the effects that vary more between subjects than within."""
        means = self.within.group_means(self.basis)
        shares, directions = np.linalg.eigh(means.T @ (means * self.visits[:, None]))
        count = min(int(np.count_nonzero(shares > 0.5 + 1e-6)), len(self.visits) - 1)
        return LinearModel(means @ directions[:, -count:], np.zeros_like(self.visits))

    def of_rows(self, matrix: Floats) -> LinearModel:
        """These fixed effects and the subjects' levels."""
        subjects = np.arange(len(self.visits))
        return LinearModel(np.pad(matrix, ((0, len(subjects)), (0, 0))), np.r_[self.subjects, subjects])

    def sums(self, values: Floats) -> Floats:
        """Over the samples of each subject."""
        return self.within.group_sums(values)


class MixedFit:
    """The joint mode of the coefficients and the subjects' levels, for a block of genes."""

    def __init__(
        self,
        data: Observations,
        model: MixedModel,
        variances: Variances,
        start: Floats,
        joint: LinearModel | None = None,
    ) -> None:
        """The rows' values move from `start` only within `joint`, so a constraint that it meets stays met."""
        self.data, self.model, self.variances = data, model, variances
        self.padded = data.counts + PSEUDO_COUNT * model.fixed.leverage[:, None]
        self.rows, self.converged = _maximise(
            data.with_counts(self.padded), joint or model.joint, variances, start
        )
        self.means = np.exp(self.rows[: model.samples]) * data.size_factors
        self.levels = self.rows[model.samples :]  # each subject's departure from the fixed effects

    @cached_property
    def weights(self) -> Floats:
        """The samples' information about their log means."""
        return information_weights(self.means, self.data.dispersions(self.variances.dispersion))

    @cached_property
    def information(self) -> Floats:
        """The subjects' information about their levels."""
        return self.model.sums(self.weights)

    @cached_property
    def subject_variances(self) -> Floats:
        """Of each subject's mean, about the fixed effects."""
        return self.variances.tau + 1 / self.information

    @cached_property
    def equations(self) -> Equations:
        return self.model.joint.equations(self.variances.weights(self.weights, len(self.levels)))

    def residuals(self) -> tuple[Floats, Floats]:
        """Working residuals of the samples from their subject's mean, and of that from the fixed effects."""
        working = self.padded / self.means - 1
        centres = self.model.sums(self.weights * working) / self.information
        return working - centres[self.model.subjects], centres + self.levels

    def likelihood_ratio(self, genes: Integers, start: Floats, joint: LinearModel) -> tuple[Floats, Flags]:
        """Against a smaller model, for some of the genes, and whether its fit converged."""
        variances = self.variances.of_genes(genes)
        reduced = MixedFit(self.data.of_genes(genes), self.model, variances, start, joint)
        means, levels = self.means.take(genes, axis=1), self.levels.take(genes, axis=1)
        dispersions = reduced.data.dispersions(variances.dispersion)
        of_counts = likelihood_ratio(reduced.padded, means, reduced.means, dispersions)
        of_levels = np.sum(reduced.levels**2 - levels**2, axis=0) / variances.tau
        return np.maximum(of_counts + of_levels, 0), reduced.converged


def rough_fit(data: Observations, model: MixedModel, dispersion: Floats) -> MixedFit:
    """A fit whose τ is the scatter of the subjects' log totals: good enough to linearise the model."""
    totals = np.log((model.sums(data.counts) + 0.5) / model.sums(data.size_factors))
    scatter = np.sum((totals - model.between.project(totals)) ** 2, axis=0) / model.between.residual_df
    variances = Variances(dispersion, scatter + dispersion / 100)
    weights = variances.weights(
        information_weights(data.counts + 0.5, data.dispersions(dispersion)), len(totals)
    )
    start = model.joint.equations(weights).solve(weights * log_rows(data, model))
    return MixedFit(data, model, variances, model.joint.predict(start))


def log_rows(data: Observations, model: MixedModel) -> Floats:
    """What the rows observe, for a linear model of the log counts."""
    return np.pad(np.log((data.counts + 0.5) / data.size_factors), ((0, len(model.visits)), (0, 0)))


def _maximise(
    data: Observations, joint: LinearModel, variances: Variances, rows: Floats
) -> tuple[Floats, Flags]:
    active, result = np.arange(data.gene_count), np.empty_like(rows)
    for _ in range(MOST_STEPS):
        change = _newton_step(data, joint, variances, rows)
        size = np.abs(change).max(axis=0) + 1e-300
        # The curvature changes by at most e^size along the step, so this fraction cannot overshoot.
        result[:, active] = rows = rows + change * (np.log1p(size) / size)
        moving = np.flatnonzero(size > LAST_STEP)
        active, rows = active[moving], rows.take(moving, axis=1)
        if len(active) == 0:
            break
        data, variances = data.of_genes(moving), variances.of_genes(moving)
    return result, ~np.isin(np.arange(result.shape[1]), active)


def _newton_step(data: Observations, joint: LinearModel, variances: Variances, rows: Floats) -> Floats:
    counts, dispersion, tau = data.counts, data.dispersions(variances.dispersion), variances.tau
    means, levels = np.exp(rows[: len(counts)]) * data.size_factors, rows[len(counts) :]
    damped = 1 / (1 + dispersion * means)
    scores = np.vstack([(counts - means) * damped, -levels / tau])
    curvature = variances.weights(means * damped**2 * (1 + dispersion * counts), len(levels))
    return joint.predict(joint.equations(curvature).solve(scores))

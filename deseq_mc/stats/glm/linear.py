"""Weighted least squares with one design and different weights for each gene.

The design's largest factor is absorbed: each of its groups gets a level of its own, so its block of
X'WX is diagonal and only the remaining columns need a solve. One-factor designs then need none, and 70
pairs cost little more than two groups.
"""

from functools import cached_property
from typing import Any

import numpy as np

from deseq_mc.arrays import Floats, Integers

# Keeps a pivot positive when the weights of all samples that carry a covariate have vanished.
SMALLEST_PIVOT = 1e-12
DEPENDENT_BELOW = 1e-8
ROUGH_TOLERANCE, FINE_TOLERANCE = 0.01, 0.001
MOST_DENSE = 100  # groups
MOST_FACTORED = 10  # covariates


class LinearModel:
    """A model matrix, and groups of samples whose indicators lie in its column space.

    Parameters are the groups' levels followed by the slopes of `covariates`. They span the same space
    as the matrix's coefficients; `contrast` translates between the two.
    """

    def __init__(self, matrix: Floats, groups: Integers, may_approximate: bool = False) -> None:
        self.matrix = matrix
        self.groups = np.unique(groups, return_inverse=True)[1]
        self.group_sizes = np.bincount(self.groups)
        self.indicators = (self.groups == np.arange(len(self.group_sizes))[:, None]).astype(float)
        means = self.indicators @ matrix / self.group_sizes[:, None]
        self.covariates = _independent_rows((matrix - means[self.groups]).T)
        self.basis = np.vstack([self.indicators, self.covariates])
        self.rank, self.samples = self.basis.shape
        self.residual_df = self.samples - self.rank
        self.may_approximate = may_approximate

    @classmethod
    def of_groups(cls, groups: Integers) -> "LinearModel":
        """One mean for each group."""
        return cls((groups[:, None] == np.unique(groups)).astype(float), groups)

    @property
    def is_group_means(self) -> bool:
        return len(self.covariates) == 0

    @property
    def has_one_coefficient_per_cell(self) -> bool:
        return self.cells.max() + 1 == self.rank

    @cached_property
    def cells(self) -> Integers:
        """For each sample, the index of its set of replicates: samples with equal rows in the matrix."""
        return np.unique(self.matrix, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def leverage(self) -> Floats:
        """The diagonal of the hat matrix, with equal weights."""
        return np.sum(self.basis**2 / np.sum(self.basis**2, axis=1)[:, None], axis=0)

    @cached_property
    def cross_terms(self) -> Floats:
        """Rows whose products with the weights are the covariates' part of X'WX."""
        return (self.covariates[:, None, :] * self.basis).reshape(-1, self.samples)

    def equations(self, weights: Floats) -> "NormalEquations | WideEquations":
        is_wide = self.may_approximate and len(self.covariates) > MOST_FACTORED
        return (WideEquations if is_wide else NormalEquations)(self, weights)

    def group_sums(self, values: Floats) -> Floats:
        return (self.indicators if len(self.indicators) <= MOST_DENSE else self._sparse_indicators) @ values

    @cached_property
    def _sparse_indicators(self) -> Any:
        from scipy.sparse import csr_array  # Slow to import, and few designs need it.

        return csr_array(self.indicators)

    def group_means(self, values: Floats) -> Floats:
        return self.group_sums(values) / self.group_sizes[:, None]

    def predict(self, parameters: Floats) -> Floats:
        if self.is_group_means:
            return parameters[self.groups]
        if len(self.indicators) <= MOST_DENSE:
            return self.basis.T @ parameters
        return parameters[self.groups] + self.covariates.T @ parameters[len(self.indicators) :]

    def project(self, values: Floats) -> Floats:
        """Fitted values of unweighted least squares. The basis is orthogonal."""
        return self.predict(self.basis @ values / np.sum(self.basis**2, axis=1)[:, None])

    def contrast(self, coefficient_weights: Floats) -> Floats:
        """Weights on the matrix's coefficients, as weights on the parameters."""
        return self.basis @ np.linalg.lstsq(self.matrix.T, coefficient_weights, rcond=None)[0]


class NormalEquations:
    """X'WX of every gene, factored."""

    def __init__(self, model: LinearModel, weights: Floats) -> None:
        self._model = model
        self._weights = weights
        self._group_weights = model.group_sums(weights)
        products = (model.cross_terms @ weights).reshape(len(model.covariates), model.rank, weights.shape[1])
        mixed, among_covariates = products[:, : len(model.indicators)], products[:, len(model.indicators) :]
        self._centres = mixed / self._group_weights  # each covariate's weighted mean in each group
        self._cholesky = _cholesky(among_covariates - np.einsum("igx,jgx->ijx", mixed, self._centres))

    def log_determinant(self) -> Floats:
        pivots = np.einsum("iix->ix", self._cholesky)
        return np.log(self._group_weights).sum(axis=0) + 2 * np.log(pivots).sum(axis=0)

    def solve(self, scores: Floats) -> Floats:
        """The parameters (X'WX)⁻¹ X' scores."""
        of_groups, of_covariates = self._parts(self._model.basis @ scores)
        slopes = _solve_upper(self._cholesky, self._whitened(of_groups, of_covariates))
        levels = of_groups / self._group_weights - np.einsum("igx,ix->gx", self._centres, slopes)
        return np.vstack([levels, slopes])

    def variance(self, contrast: Floats) -> Floats:
        """c' (X'WX)⁻¹ c for weights c on the parameters."""
        of_groups, of_covariates = self._parts(contrast[:, None])
        whitened = self._whitened(of_groups, of_covariates)
        return np.sum(of_groups**2 / self._group_weights, axis=0) + np.sum(whitened**2, axis=0)

    def leverage(self) -> Floats:
        """The diagonal of the hat matrix."""
        groups = self._model.groups
        centred = self._model.covariates[:, :, None] - self._centres[:, groups]
        whitened = _solve_lower(self._cholesky, centred)
        return self._weights * (1 / self._group_weights[groups] + np.sum(whitened**2, axis=0))

    def _parts(self, by_parameter: Floats) -> tuple[Floats, Floats]:
        return by_parameter[: len(self._group_weights)], by_parameter[len(self._group_weights) :]

    def _whitened(self, of_groups: Floats, of_covariates: Floats) -> Floats:
        return _solve_lower(self._cholesky, of_covariates - np.sum(self._centres * of_groups, axis=1))


class WideEquations:
    """For so many covariates that factoring X'WX would take the cube of their number for each gene.

    Solutions are found by conjugate gradients. The determinant and the leverages are right to first order
    in how a gene's weights differ among its samples.
    """

    def __init__(self, model: LinearModel, weights: Floats) -> None:
        self._model, self._weights, self._group_weights = model, weights, model.group_sums(weights)
        self._own_leverage = np.sum(model.covariates**2, axis=0) / model.samples

    def log_determinant(self) -> Floats:
        # A count that is left out has no weight, but the other samples still determine the covariates.
        floored = np.maximum(self._weights, self._usual_weight() / 1000)
        return np.log(self._group_weights).sum(axis=0) + self._own_leverage @ np.log(floored)

    def solve(self, scores: Floats) -> Floats:
        return self._solve(self._model.group_sums(scores), self._model.covariates @ scores, ROUGH_TOLERANCE)

    def variance(self, contrast: Floats) -> Floats:
        sides = np.broadcast_to(contrast[:, None], (len(contrast), self._weights.shape[1]))
        groups = len(self._group_weights)
        return np.sum(sides * self._solve(sides[:groups], sides[groups:], FINE_TOLERANCE), axis=0)

    def leverage(self) -> Floats:
        within = self._weights / self._group_weights[self._model.groups]
        free = 1 - 1 / self._model.group_sizes[self._model.groups]
        return within + (1 - within) * (self._own_leverage / np.maximum(free, SMALLEST_PIVOT))[:, None]

    def _usual_weight(self) -> Floats:
        return self._own_leverage @ self._weights / self._own_leverage.sum()

    def _solve(self, of_groups: Floats, of_covariates: Floats, tolerance: float) -> Floats:
        model, weights = self._model, self._weights
        levels = of_groups / self._group_weights
        residual = of_covariates - model.covariates @ (weights * levels[model.groups])
        slopes, direction, size = np.zeros_like(residual), residual.copy(), np.sum(residual**2, axis=0)
        goal, active, group_weights = tolerance**2 * size, np.arange(len(size)), self._group_weights
        for _ in range(2 * len(residual)):
            values = model.covariates.T @ direction
            centres = model.group_sums(weights * values) / group_weights
            values -= centres[model.groups]
            image = model.covariates @ np.multiply(values, weights, out=values)
            step = size / np.maximum(np.sum(direction * image, axis=0), SMALLEST_PIVOT * size + 1e-300)
            slopes[:, active] += step * direction
            levels[:, active] -= step * centres
            residual -= step * image
            earlier, size = size, np.sum(residual**2, axis=0)
            direction = residual + size / (earlier + 1e-300) * direction
            if not (is_open := size > goal[active]).all():
                active, size, residual, direction, weights, group_weights = (
                    each.compress(is_open, axis=-1)
                    for each in (active, size, residual, direction, weights, group_weights)
                )
            if not len(active):
                break
        return np.vstack([levels, slopes])


def _independent_rows(rows: Floats) -> Floats:
    """An orthogonal basis of the rows' span, scaled like a column of ±1."""
    lengths = np.linalg.norm(rows, axis=1)
    varying = lengths > DEPENDENT_BELOW
    _, singular_values, basis = np.linalg.svd(rows[varying] / lengths[varying, None], full_matrices=False)
    return basis[singular_values > DEPENDENT_BELOW] * np.sqrt(rows.shape[1])


# LAPACK's batched routines pay a call per gene. With genes on the last axis, these loop over the few
# covariates instead.


def _cholesky(matrices: Floats) -> Floats:
    lower = np.zeros_like(matrices)
    for j in range(len(matrices)):
        column = matrices[j:, j] - np.einsum("ikx,kx->ix", lower[j:, :j], lower[j, :j])
        lower[j, j] = np.sqrt(np.maximum(column[0], SMALLEST_PIVOT))
        lower[j + 1 :, j] = column[1:] / lower[j, j]
    return lower


def _solve_lower(lower: Floats, right: Floats) -> Floats:
    solution = np.empty_like(right)
    for j in range(len(lower)):
        solution[j] = (right[j] - np.einsum("kx,k...x->...x", lower[j, :j], solution[:j])) / lower[j, j]
    return solution


def _solve_upper(lower: Floats, right: Floats) -> Floats:
    """Solve with the transpose of `lower`, which is lower triangular when read backwards."""
    return _solve_lower(lower.transpose(1, 0, 2)[::-1, ::-1], right[::-1])[::-1]

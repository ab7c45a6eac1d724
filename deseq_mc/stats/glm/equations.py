"""X'WX of a block of genes, each with weights of its own. `LinearModel.equations` chooses the form."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from deseq_mc.arrays import Floats

if TYPE_CHECKING:
    from deseq_mc.stats.glm.linear import LinearModel

# Keeps a pivot positive when the weights of all samples that carry a covariate have vanished.
SMALLEST_PIVOT = 1e-12
ROUGH_TOLERANCE, FINE_TOLERANCE = 0.01, 0.001


class NormalEquations:
    """X'WX of every gene, factored."""

    def __init__(self, model: "LinearModel", weights: Floats) -> None:
        self._model, self._weights = model, weights
        self._cholesky = _cholesky(self._within_groups(), weights.shape[1])

    def log_determinant(self) -> Floats:
        pivots = np.einsum("iix->ix", self._cholesky)
        return np.log(self._group_weights).sum(axis=0) + 2 * np.log(pivots).sum(axis=0)

    def solve(self, scores: Floats) -> Floats:
        """The parameters (X'WX)⁻¹ X' scores."""
        of_groups, of_covariates = self._model.group_sums(scores), self._model.covariates @ scores
        slopes = _solve_upper(self._cholesky, self._whitened(of_groups, of_covariates))
        return np.vstack([of_groups / self._group_weights - self._at_centres(slopes), slopes])

    def variance(self, contrast: Floats) -> Floats:
        """c' (X'WX)⁻¹ c for weights c on the parameters."""
        of_groups, of_covariates = np.split(contrast[:, None], [len(self._group_weights)])
        whitened = self._whitened(of_groups, of_covariates)
        return np.sum(of_groups**2 / self._group_weights, axis=0) + np.sum(whitened**2, axis=0)

    def leverage(self) -> Floats:
        """The diagonal of the hat matrix."""
        groups = self._model.groups
        centred = self._model.covariates[:, :, None] - self._centres[:, groups]
        whitened = _solve_lower(self._cholesky, centred)
        return self._weights * (1 / self._group_weights[groups] + np.sum(whitened**2, axis=0))

    def _whitened(self, of_groups: Floats, of_covariates: Floats) -> Floats:
        return _solve_lower(self._cholesky, of_covariates - self._summed_centres(of_groups))

    def _within_groups(self) -> list[Floats]:
        """The covariates' weighted products about their centres: the columns of the lower triangle."""
        sums = self._model.moments_by_group(self._weights)
        # Each covariate's weighted mean in each group.
        self._group_weights, self._centres = sums[0], sums[1:] / sums[0]
        products, count = self._model.covariate_products @ self._weights, len(self._centres)
        starts = list(accumulate(range(count, 0, -1), initial=0))
        return [
            products[starts[j] : starts[j + 1]] - np.einsum("igx,gx->ix", self._centres[j:], sums[j + 1])
            for j in range(count)
        ]

    def _at_centres(self, slopes: Floats) -> Floats:
        return np.einsum("igx,ix->gx", self._centres, slopes)

    def _summed_centres(self, of_groups: Floats) -> Floats:
        return np.sum(self._centres * of_groups, axis=1)


class PairedEquations(NormalEquations):
    """The same numbers without the centres, which are slow where covariates are many and groups small.

    Products about a group's centre are a sum over its pairs of samples, and so one matrix product.
    """

    def leverage(self) -> Floats:
        model, (first, second, columns) = self._model, self._model.pair_terms
        root = np.linalg.inv(self._cholesky.transpose(2, 0, 1))
        inverse = (root.mT @ root).transpose(1, 2, 0) * (2 - np.eye(len(columns))[:, :, None])
        gaps = np.concatenate(columns).T @ inverse[np.triu_indices(len(columns))]  # squared, whitened
        shares, samples = self._weights / self._group_weights[model.groups], np.arange(model.samples)[:, None]
        # A sample's mean squared gap to its group is that to the centre, plus the group's own spread.
        to_group = (samples == first) @ (shares[second] * gaps) + (samples == second) @ (shares[first] * gaps)
        return shares + self._weights * (to_group - model.group_sums(shares * to_group)[model.groups] / 2)

    def _within_groups(self) -> list[Floats]:
        first, second, columns = self._model.pair_terms
        self._group_weights = self._model.group_sums(self._weights)
        weights = (
            self._weights[first] * self._weights[second] / self._group_weights[self._model.groups[first]]
        )
        return [column @ weights for column in columns]

    def _at_centres(self, slopes: Floats) -> Floats:
        model = self._model
        return model.group_sums(self._weights * (model.covariates.T @ slopes)) / self._group_weights

    def _summed_centres(self, of_groups: Floats) -> Floats:
        model = self._model
        return model.covariates @ (self._weights * (of_groups / self._group_weights)[model.groups])


class WideEquations:
    """For so many covariates that factoring X'WX would take the cube of their number for each gene.

    Solutions are found by conjugate gradients.
    """

    def __init__(self, model: "LinearModel", weights: Floats) -> None:
        self._model, self._weights, self._group_weights = model, weights, model.group_sums(weights)

    def solve(self, scores: Floats) -> Floats:
        return self._solve(self._model.group_sums(scores), self._model.covariates @ scores, ROUGH_TOLERANCE)

    def variance(self, contrast: Floats) -> Floats:
        sides = np.broadcast_to(contrast[:, None], (len(contrast), self._weights.shape[1]))
        groups = len(self._group_weights)
        return np.sum(sides * self._solve(sides[:groups], sides[groups:], FINE_TOLERANCE), axis=0)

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


Equations: TypeAlias = NormalEquations | WideEquations


# LAPACK's batched routines pay a call per gene. With genes on the last axis, these loop over the few
# covariates instead.


def _cholesky(columns: Sequence[Floats], genes: int) -> Floats:
    lower = np.zeros((len(columns), len(columns), genes))
    for j, given in enumerate(columns):
        column = given - np.einsum("ikx,kx->ix", lower[j:, :j], lower[j, :j])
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

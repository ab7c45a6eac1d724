"""Weighted least squares with one design and different weights for each gene.

The design's largest factor is absorbed: each of its groups gets a level of its own, so its block of
X'WX is diagonal and only the remaining columns need a solve. One-factor designs then need none, and 70
pairs cost little more than two groups.
"""

from functools import cached_property
from typing import Any

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.glm.equations import Equations, NormalEquations, PairedEquations, WideEquations

DEPENDENT_BELOW = 1e-8
MOST_DENSE = 15  # groups; with more, a sparse product is quicker
MOST_FACTORED = 10  # covariates
LARGE_GROUP = 20  # samples, from which a product for each group is quicker than one for all
MOST_PAIRS = 3  # for each sample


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
        self._squared_lengths = np.sum(self.basis**2, axis=1)[:, None]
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
        return np.sum(self.basis**2 / self._squared_lengths, axis=0)

    @cached_property
    def covariate_shares(self) -> Floats:
        """The part of each leverage that the covariates make, over the part that its group leaves them."""
        return np.mean(self.covariates**2, axis=0) / np.maximum(1 - 1 / self.group_sizes, 0.5)[self.groups]

    def equations(self, weights: Floats) -> Equations:
        """Return the normal equations for each gene's weights, in the form that is quickest to solve."""
        if self.may_approximate and len(self.covariates) > MOST_FACTORED:
            return WideEquations(self, weights)
        return self.factored(weights)

    def factored(self, weights: Floats) -> NormalEquations:
        """Return the normal equations in a form that also gives their determinant and the leverages."""
        if len(self.covariates) <= MOST_FACTORED:
            return NormalEquations(self, weights)
        pairs = self.group_sizes @ (self.group_sizes - 1) / 2
        return (PairedEquations if pairs <= MOST_PAIRS * self.samples else NormalEquations)(self, weights)

    def moments_by_group(self, weights: Floats) -> Floats:
        """Sum the weights, and each covariate times them, in each group: terms × groups × genes."""
        terms = self._group_terms
        if isinstance(terms, list):
            return np.stack([rows @ weights.take(members, axis=0) for members, rows in terms], axis=1)
        return (terms @ weights).reshape(-1, len(self.group_sizes), weights.shape[1])

    @cached_property
    def _group_terms(self) -> Any:
        """One matrix, which is mostly zeros, or for large groups their members and a small matrix each."""
        terms = np.vstack([np.ones(self.samples), self.covariates])
        if (
            self.samples >= LARGE_GROUP * len(self.group_sizes)
            and len(self.group_sizes) * len(terms) > LARGE_GROUP
        ):
            return [(members, terms[:, members]) for members in map(np.flatnonzero, self.indicators)]
        return self._sparse_if_large((terms[:, None] * self.indicators).reshape(-1, self.samples))

    @cached_property
    def covariate_products(self) -> Floats:
        """The products of the covariates with each other, for the lower triangle column by column."""
        first, second = np.triu_indices(len(self.covariates))
        return self.covariates[first] * self.covariates[second]

    @cached_property
    def pair_terms(self) -> tuple[Integers, Integers, list[Floats]]:
        """The two samples of each pair in a group; and products of their covariates' gaps, by column."""
        first, second = np.nonzero(np.triu(self.groups[:, None] == self.groups, 1))
        gaps = self.covariates[:, first] - self.covariates[:, second]
        return first, second, [gaps[column:] * gaps[column] for column in range(len(gaps))]

    def group_sums(self, values: Floats) -> Floats:
        return self._summing @ values

    @cached_property
    def _summing(self) -> Any:
        return self._sparse_if_large(self.indicators)

    def _sparse_if_large(self, rows_of_groups: Floats) -> Any:
        """Dense rows would make the time grow with the groups times the samples."""
        if len(self.indicators) <= MOST_DENSE:
            return rows_of_groups
        from scipy.sparse import csr_array  # Slow to import, and small designs do without it.

        return csr_array(rows_of_groups)

    def group_means(self, values: Floats) -> Floats:
        return self.group_sums(values) / self.group_sizes[:, None]

    def predict(self, parameters: Floats) -> Floats:
        if self.is_group_means:
            return parameters[self.groups]
        if len(self.indicators) <= MOST_DENSE:
            return self.basis.T @ parameters
        values = self.covariates.T @ parameters[len(self.indicators) :]
        values += parameters[self.groups]
        return values

    def coefficients(self, values: Floats) -> Floats:
        """Return the parameters of unweighted least squares. The basis is orthogonal."""
        return np.concatenate([self.group_sums(values), self.covariates @ values]) / self._squared_lengths

    def project(self, values: Floats) -> Floats:
        """Return the fitted values of unweighted least squares."""
        return self.predict(self.coefficients(values))

    def contrast(self, coefficient_weights: Floats) -> Floats:
        """Weights on the matrix's coefficients, as weights on the parameters."""
        return self.basis @ np.linalg.lstsq(self.matrix.T, coefficient_weights, rcond=None)[0]


def _independent_rows(rows: Floats) -> Floats:
    """An orthogonal basis of the rows' span, scaled like a column of ±1."""
    lengths = np.linalg.norm(rows, axis=1)
    varying = lengths > DEPENDENT_BELOW
    _, singular_values, basis = np.linalg.svd(rows[varying] / lengths[varying, None], full_matrices=False)
    return basis[singular_values > DEPENDENT_BELOW] * np.sqrt(rows.shape[1])

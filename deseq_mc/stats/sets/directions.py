"""Split the samples' space into a contrast's estimate, and residuals that vary as it would by chance."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.glm.linear import DEPENDENT_BELOW

NEGLIGIBLE = 1e-6
LARGEST_RATIO = 100  # of the variance between subjects to that within


class Residuals(NamedTuple):
    values: Floats  # directions × genes; a gene's squares add up to an estimate of its variance
    df: float


class Effects(NamedTuple):
    estimates: Floats
    scale: float  # the estimates' variance is scale² times that of the residuals
    residuals: Residuals


class LogLinearFit:
    """Least squares on log counts, with the same weights for every gene, so that genes can be added up.

    With subjects there are two kinds of residual, and a contrast gets the mixture of them that its own
    variance is. So a comparison of groups of subjects rests on the number of subjects.
    """

    def __init__(self, values: Floats, matrix: Floats, noise: Floats, subjects: Integers | None) -> None:
        roots = 1 / np.sqrt(noise)[:, None]
        lengths = np.linalg.norm(matrix, axis=0)
        lengths[lengths == 0] = 1  # Unit columns, so that a covariate's unit does not matter.
        self._values, matrix = values * roots, matrix * roots / lengths
        self._levels = np.empty((len(matrix), 0))
        if subjects is not None:
            self._levels = np.eye(subjects.max() + 1)[subjects] * roots
        leftover = np.linalg.svd(matrix)[0][:, np.linalg.matrix_rank(matrix, DEPENDENT_BELOW) :]
        # Along each of these axes the variance is that within subjects, plus `loads` times that between.
        loads, axes = np.linalg.eigh(leftover.T @ self._levels @ self._levels.T @ leftover)
        residuals, is_between = (leftover @ axes).T @ self._values, loads > NEGLIGIBLE
        self._within = residuals[~is_between]
        self._between = residuals[is_between] / np.sqrt(loads[is_between, None])
        self._leak = np.mean(1 / loads[is_between]) if is_between.any() else 0.0
        self._plain = Residuals(self._within / np.sqrt(len(self._within)), len(self._within))
        covariance = np.eye(len(matrix)) + self._usual_ratio() * self._levels @ self._levels.T
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        self._estimators = np.linalg.pinv(whitener @ matrix, DEPENDENT_BELOW) @ whitener / lengths[:, None]

    def effects(self, weights: Floats) -> Effects:
        estimator = weights @ self._estimators
        estimates, scale = estimator @ self._values, float(np.linalg.norm(estimator))
        between = np.sum((estimator @ self._levels) ** 2) / scale**2
        if between < NEGLIGIBLE or not len(self._between):
            return Effects(estimates, scale, self._plain)
        within = 1 - between * self._leak
        strata = [(between, self._between)]
        strata += [(within, self._within)] if within > NEGLIGIBLE and len(self._within) else []
        parts = [values * np.sqrt(share / len(values)) for share, values in strata]
        sizes = np.array([np.median(np.sum(part**2, axis=0)) + 1e-300 for part in parts])
        # Satterthwaite's degrees of freedom, for a typical gene.
        df = 1 / np.sum((sizes / sizes.sum()) ** 2 / [len(part) for part in parts])
        return Effects(estimates, scale, Residuals(np.vstack(parts), df))

    def _usual_ratio(self) -> float:
        """Of the variance between subjects to that within. It affects only the estimates' precision."""
        if not (len(self._between) and len(self._within)):
            return 0.0
        between, within = (np.median(np.mean(part**2, axis=0)) for part in (self._between, self._within))
        return float(np.clip(between / (within + 1e-12) - self._leak, 0, LARGEST_RATIO))

"""The covariance of the genes' residuals: a few axes, and one variance for the directions that are left."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers

MOST_AXES = 50
GENES_PER_AXIS = 10
POWER_STEPS = 4
BEYOND_CHANCE = 1.1
# Samples that are copies of each other leave a direction without any variance.
WEAKEST = 1e-2


class Spectrum(NamedTuple):
    """The principal axes of the residuals, and the variance along each."""

    axes: Floats  # units × axes, orthonormal, the strongest first
    strengths: Floats  # the variance along each
    rest: float  # the variance of any other direction
    df: int
    genes: int

    @property
    def rest_df(self) -> int:
        """The number of directions that are not among the axes."""
        return self.df - len(self.strengths)

    @property
    def floor(self) -> float:
        """What is left of a typical direction's variance once all the others have predicted it."""
        precision = np.sum(1 / self.strengths) + self.rest_df / self.rest
        return float(self.df / precision / (1 - len(self.strengths) / self.genes))

    @property
    def mean(self) -> float:
        """The mean variance of a direction."""
        return float(self.strengths.sum() + self.rest_df * self.rest) / self.df

    @property
    def has_factors(self) -> bool:
        """Whether any axis is stronger than independent genes would make it."""
        return bool(np.any(self.strengths > _chance_limit(self.df, self.genes) * self.mean))

    def group_floors(self, groups: Integers, unit_df: Floats) -> Floats:
        """Give each group's floor, as a multiple of the floor of all units."""
        squares = self.axes**2
        precision = squares @ (1 / self.strengths) + (unit_df - squares.sum(axis=1)) / self.rest
        floors = (np.bincount(groups, unit_df) + 1e-6) / (np.bincount(groups, precision) + 1e-6 / self.floor)
        return floors / self.floor


def spectrum_of(residuals: Floats, df: int) -> Spectrum:
    """Find the principal axes of residuals that are units × genes.

    Subspace iteration is exact where every axis is kept, and takes time linear in the units where not.
    """
    genes = residuals.shape[1]
    count = min(df, MOST_AXES, genes // GENES_PER_AXIS)
    axes = residuals[:, :: genes // count][:, :count]
    for _ in range(POWER_STEPS):
        axes = np.linalg.qr(residuals @ (residuals.T @ np.linalg.qr(axes)[0]))[0]
    scores = axes.T @ residuals
    strengths, rotation = np.linalg.eigh(scores @ scores.T / genes)
    strengths, axes = strengths[::-1], axes @ rotation[:, ::-1]
    total = np.sum(residuals**2) / genes
    if count < df:  # the strongest of many directions are strong by chance too
        rest = (total - strengths.sum()) / (df - count)
        count = np.count_nonzero(strengths > _chance_limit(df, genes) * rest)
    strengths = strengths[:count]
    rest = (total - strengths.sum()) / (df - count) if count < df else total / df
    weakest = WEAKEST * total / df
    return Spectrum(axes[:, :count], np.maximum(strengths, weakest), max(rest, weakest), df, genes)


def _chance_limit(df: int, genes: int) -> float:
    """Give a limit just past the largest eigenvalue of independent genes, after Marchenko and Pastur."""
    return float(BEYOND_CHANCE * (1 + np.sqrt(df / genes)) ** 2)

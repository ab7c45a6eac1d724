"""Across genes, regress the tested effects on the residuals, and judge how far that can be trusted."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from deseq_mc.arrays import Floats
from deseq_mc.stats.latent.spectrum import Spectrum

STEPS = 8
CORE = 0.4  # the power of the normal density that weights a gene in the fit of a variance
GUARD = 2.0  # how much more real effects resemble the factors than a random direction does
BEYOND_ERROR = 4.0  # a squared slope counts as far as it exceeds this many times its error
PLAUSIBLE = 2.0  # effects that spread this many times further than factors could make them are real
RESEMBLANCE = 1.5  # effects that follow any factor closely are taken to follow them all
SLACK = 0.5  # where the residuals hold strong factors, the effects may hold one that the residuals miss


class Correction(NamedTuple):
    """What to take out of the effects, and how much of the residuals' variance to keep."""

    slopes: Floats  # effects × axes: subtract these times the residuals
    variances: Floats  # the factor on the residuals' variance along each axis
    rest_variance: float  # and along any other direction


def correction_of(effects: Floats, scores: Floats, spectrum: Spectrum) -> Correction:
    """Estimate how much of the effects the residuals predict, and how much noise is left.

    `scores` are the residuals along the axes. A gene is a column, in its own standard deviations.
    """
    strengths, floor, df = spectrum.strengths, spectrum.floor, spectrum.df
    slopes, misfit = _robust_regression(effects, scores)
    spread = _upper_mean(_core_variances(misfit))
    noise = _core_variances(scores * np.sqrt(floor / strengths)[:, None]).mean()

    # Subtracting the residuals adds their own noise to the effects. Up to that, a wide spread is noise.
    added = _upper_mean(1 + np.linalg.eigvalsh(slopes @ slopes.T))
    plausible = min(1, PLAUSIBLE * added * noise / spread) ** 2
    inflation = 1 + max(min(spread / noise, added * (spectrum.mean / floor) ** SLACK) - 1, 0) * plausible

    # True effects in the bulk of the genes could add excess/strength to a slope's variance. By chance it is
    # 1/df; a batch that leans towards one group makes it larger than either can.
    excess = max(spread - inflation * noise, 0)
    errors = (GUARD * excess + spread / spectrum.genes) / strengths
    squares = np.sum(slopes**2, axis=0) / len(slopes)
    trust = 1 / (1 + errors / np.maximum(1 / df, squares - BEYOND_ERROR * errors))

    # A factor that stays in the effects must stay in the residuals that they are tested against.
    left = (1 - trust) * np.minimum(1, np.maximum(df * squares, RESEMBLANCE * squares.sum()))
    level = inflation * floor
    return Correction(slopes * trust, left + (1 - left) * level / strengths, level / spectrum.rest)


def _robust_regression(effects: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Return the slopes, and the misfit along its own principal axes. Changed genes are the outliers."""
    count, weights = len(effects), np.ones(effects.shape[1])
    for _ in range(STEPS):
        weighted = scores * weights
        slopes = np.linalg.lstsq(weighted @ scores.T, weighted @ effects.T, rcond=1e-6)[0].T
        misfit = effects - slopes @ scores
        squares = np.sum(misfit**2, axis=0)
        spread = np.median(squares) / chdtri(count, 0.5) + 1e-12
        weights = 1 / (1 + (squares / spread / (count + 4)) ** 2)
    return slopes.astype(float), np.linalg.eigh((misfit * weights) @ misfit.T)[1].T @ misfit


def _core_variances(rows: Floats) -> Floats:
    """Fit a normal's variance to the centre of each row. Far values, which move a median, do not move it."""
    squares = rows**2 + 1e-12
    variances = np.median(squares, axis=1) / chdtri(1, 0.5)
    for _ in range(STEPS):
        weights = np.exp(-CORE / 2 * squares / variances[:, None])
        variances = (1 + CORE) * np.sum(weights * squares, axis=1) / weights.sum(axis=1)
    return variances


def _upper_mean(variances: Floats) -> float:
    """Average the variances, each weighted by itself: false hits come from the widest direction."""
    return float(np.sum(variances**2) / variances.sum())

"""Adaptive shrinkage (Stephens 2017): the posterior of each effect under a prior fitted to all of them.

The prior is a mixture of normals centred on zero, so an estimate keeps its sign and only its size
matters to the fit.
"""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.numerics.blocks import map_blocks

WIDTH_RATIO = np.sqrt(2)
# The prior is fitted to cells of estimates, this wide in ln(standard error) and in asinh(|z|).
ERROR_CELL, SCORE_CELL = 0.1, 0.04
BARRIERS = np.geomspace(1e-2, 1e-10, 17)
NEWTON_STEPS = 2


def shrink(estimates: Floats, standard_errors: Floats) -> tuple[Floats, Floats]:
    """Return each effect's posterior mean and standard deviation.

    An exact estimate stays as it is, and a missing one stays missing.
    """
    known = np.isfinite(estimates) & np.isfinite(standard_errors)
    means, deviations = np.where(known, estimates, np.nan), np.where(known, 0.0, np.nan)
    noisy = known & (standard_errors > 0)
    if noisy.any():
        values, errors = estimates[noisy], standard_errors[noisy]
        variances = _prior_variances(values, errors)
        cell_sizes, cell_errors, shares = _cells(np.abs(values), errors)
        weights = _mixture_weights(_likelihoods(cell_sizes, cell_errors, variances), shares)
        means[noisy], deviations[noisy] = map_blocks(
            lambda rows: _posterior(values[rows], errors[rows], variances, weights), len(values), len(weights)
        )
    return means, deviations


def _prior_variances(estimates: Floats, errors: Floats) -> Floats:
    """A column, from too narrow to tell from zero up to wide enough for the largest effect."""
    narrowest = errors.min() / 10
    excess = np.max(estimates**2 - errors**2)
    widest = max(2 * np.sqrt(max(excess, 0)), 8 * narrowest)
    steps = np.ceil(np.log(widest / narrowest) / np.log(WIDTH_RATIO) - 1e-9)
    return (widest / WIDTH_RATIO ** np.arange(steps + 1))[:, None] ** 2


def _cells(sizes: Floats, errors: Floats) -> tuple[Floats, Floats, Floats]:
    """Near-equal estimates, merged: the root mean squares of their sizes and errors, and their share."""
    by_error = (np.log(errors / errors.min()) / ERROR_CELL).astype(np.int64)
    by_score = (np.arcsinh(sizes / errors) / SCORE_CELL).astype(np.int64)
    cells = by_error * (by_score.max() + 1) + by_score
    members = np.bincount(cells)
    used = members > 0
    size, error = (np.sqrt(np.bincount(cells, x**2)[used] / members[used]) for x in (sizes, errors))
    return size, error, members[used] / len(sizes)


def _likelihoods(estimates: Floats, errors: Floats, variances: Floats) -> Floats:
    """Components × estimates, up to a factor for each estimate. The widest never underflows."""
    precisions = 1 / (variances + errors**2)
    return np.exp(-0.5 * estimates**2 * precisions) * np.sqrt(precisions / precisions[0])


def _mixture_weights(likelihoods: Floats, shares: Floats) -> Floats:
    """Maximise Σ share·ln(weights·likelihood) − Σ weights, whose optimum sums to 1, over weights > 0.

    A primal-dual interior-point method: EM takes thousands of steps, because neighbouring components
    are nearly the same.
    """
    weights, slacks = np.full(len(likelihoods), 1 / len(likelihoods)), np.ones(len(likelihoods))
    for barrier in np.repeat(BARRIERS, NEWTON_STEPS):
        relative = likelihoods / (weights @ likelihoods)
        curvature = (relative * shares) @ relative.T + np.diag(slacks / weights)
        step = np.linalg.solve(curvature, relative @ shares - 1 + barrier / weights)
        slack_step = (barrier - slacks * step) / weights - slacks
        weights, slacks = _advanced(weights, step), _advanced(slacks, slack_step)
    return weights / weights.sum()


def _advanced(positive: Floats, step: Floats) -> Floats:
    """As far along the step as keeps every value above a tenth of what it was."""
    return positive + step * 0.9 / max(0.9, np.max(-step / positive))


def _posterior(
    estimates: Floats, errors: Floats, variances: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    posterior = weights[:, None] * _likelihoods(estimates, errors, variances)
    posterior /= posterior.sum(axis=0)
    retained = variances / (variances + errors**2)
    mean_retained = np.sum(posterior * retained, axis=0)
    between = np.sum(posterior * (retained - mean_retained) ** 2, axis=0)
    return estimates * mean_retained, np.sqrt(errors**2 * mean_retained + estimates**2 * between)

"""Each gene's posterior over its log dispersion."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.moderated.grid import Grid, fine_grid
from deseq_mc.stats.moderated.marginal import FLAT_DENSITY, bounded_exp, erratic, inverse_gamma
from deseq_mc.stats.moderated.prior import Prior

# The trapezoid rule integrates a normal curve to 1e-4 with a step of this many standard deviations.
STEP_IN_SPREADS = 1.4
LONGEST_STEP = 0.35


class Posterior(NamedTuple):
    grid: Grid
    log_weights: Floats  # points × genes; the weights of a gene add up to 1
    typical: Floats  # the geometric mean of the dispersion
    beyond_prior: Flags  # most of the weight is on the prior's flat and erratic parts, above its location


def posterior_grid(prior: Prior, residual_df: int) -> Grid:
    return fine_grid(min(STEP_IN_SPREADS / np.sqrt(residual_df / 2 + max(prior.shapes)), LONGEST_STEP))


def posterior_of(node_likelihood: Floats, log_means: Floats, prior: Prior, grid: Grid) -> Posterior:
    x, locations = grid.log_dispersions, prior.location(log_means)
    background = FLAT_DENSITY + prior.erratic_odds * erratic(x)
    density = inverse_gamma(x, locations, prior.shape(log_means))
    density += background[:, None]
    log_weights = grid.interpolation @ node_likelihood
    log_weights += np.log(density)
    log_weights -= log_weights.max(axis=0)
    weights = bounded_exp(log_weights.copy())
    total = weights.sum(axis=0)
    centre = x @ weights / total
    background_share = background @ np.divide(weights, density, out=density) / total
    log_weights -= np.log(total)
    return Posterior(grid, log_weights, np.exp(centre), (background_share > 0.5) & (centre > locations))

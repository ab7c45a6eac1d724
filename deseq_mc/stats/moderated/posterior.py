"""Each gene's posterior over its log dispersion."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.stats.moderated.grid import Grid, fine_grid
from deseq_mc.stats.moderated.marginal import FLAT_DENSITY, bounded_exp, erratic, usual
from deseq_mc.stats.moderated.prior import Prior

# The trapezoid rule integrates a normal curve to 1e-4 with a step of this many standard deviations.
STEP_IN_SPREADS = 1.4
LONGEST_STEP = 0.35
# The prior's background counts only for a gene whose own counts give it this share or more. Any share
# at all would put a floor under the p-values of every gene, however well its replicates agree.
BACKGROUND_FROM, BACKGROUND_IN_FULL = 0.01, 0.05
COMMON_ODDS = 0.005  # Where erratic genes are this common, any gene may be one.


class Posterior(NamedTuple):
    grid: Grid
    log_weights: Floats  # points × genes; the weights of a gene add up to 1
    typical: Floats  # the geometric mean of the dispersion
    variance: Floats  # of its log
    beyond_prior: Flags  # most of the weight is on the prior's flat and erratic parts, above its location


def posterior_grid(prior: Prior, residual_df: int) -> Grid:
    return fine_grid(min(STEP_IN_SPREADS / np.sqrt(residual_df / 2 + max(prior.shapes)), LONGEST_STEP))


def posterior_of(node_likelihood: Floats, log_means: Floats, prior: Prior, grid: Grid) -> Posterior:
    x, locations = grid.log_dispersions, prior.location(log_means)
    log_weights = grid.interpolation @ node_likelihood
    log_weights -= log_weights.max(axis=0)
    likelihood = bounded_exp(log_weights.copy())
    density = usual(x, locations, prior.shape(log_means), prior.skew)
    background = FLAT_DENSITY + prior.erratic_odds * erratic(x)
    of_background, of_usual = background @ likelihood, np.einsum("xg,xg->g", density, likelihood)
    share = of_background / (of_background + of_usual)
    admitted = np.clip((share - BACKGROUND_FROM) / (BACKGROUND_IN_FULL - BACKGROUND_FROM), 0, 1)
    admitted = np.maximum(admitted, min(prior.erratic_odds / COMMON_ODDS, 1) ** 4)
    density += background[:, None] * admitted
    density /= of_usual + of_background * admitted
    centre, square = np.stack([x, x**2]) @ (likelihood * density)
    log_weights += np.log(density)
    return Posterior(
        grid, log_weights, np.exp(centre), square - centre**2, (share > 0.5) & (centre > locations)
    )

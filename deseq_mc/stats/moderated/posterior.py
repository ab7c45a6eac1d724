"""Each gene's posterior over its dispersion, and the χ² tail averaged over it."""

from collections.abc import Sequence

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.priors import DispersionPrior
from deseq_mc.stats.moderated.likelihood import Grid, fine_grid
from deseq_mc.stats.moderated.prior import bounded_exp, erratic_density, usual_density
from deseq_mc.stats.numerics.chi_square import log_tail, tabulated_log_tail

# The trapezoid rule integrates a normal curve to 1e-4 with a step of this many standard deviations.
STEP_IN_SPREADS = 1.4
LONGEST_STEP = 0.35


def posterior_grid(prior: DispersionPrior, residual_df: int) -> Grid:
    """Return a grid that resolves the narrowest posterior."""
    return fine_grid(min(STEP_IN_SPREADS / np.sqrt(residual_df / 2 + 1 / min(prior.variances)), LONGEST_STEP))


class Posterior:
    """The posteriors of a block of genes. `counting` is the variance that counting adds to a log count."""

    def __init__(
        self, at_nodes: Floats, log_means: Floats, prior: DispersionPrior, residual_df: int, counting: Floats
    ) -> None:
        points, interpolation = posterior_grid(prior, residual_df)
        log_weights = interpolation @ at_nodes
        log_weights -= log_weights.max(axis=0)
        density = usual_density(points, prior.centre(log_means), prior.variance(log_means))
        density += prior.erratic_odds * erratic_density(points)[:, None]
        weights = bounded_exp(log_weights.copy())
        weights *= density
        total = weights.sum(axis=0)
        self.log_mean, square = np.stack([points, points**2]) @ weights / total
        self.log_variance = square - self.log_mean**2

        dispersions = np.exp(points)
        weights /= dispersions[:, None] + counting
        # With this dispersion a log count's variance is its harmonic mean, the scale of a t statistic.
        self.typical = dispersions @ weights / weights.sum(axis=0)
        self.counting, self.biological_share = counting, self.typical / (self.typical + counting)
        # Single precision halves the time of each test, and is far finer than the interpolation.
        self._dispersions = dispersions[:, None].astype(np.float32)
        self._log_weights = (log_weights + np.log(density) - np.log(total)).astype(np.float32)

    def log_tail(self, stat: Floats, df: int, share: Floats) -> Floats:
        """Average the log χ² tail of a statistic whose variance owes `share` to this dispersion."""
        variances = self._dispersions * (share / self.typical).astype(np.float32)
        variances += (1 - share).astype(np.float32)
        terms = tabulated_log_tail(np.log1p(stat.astype(np.float32) / variances), df)
        terms += self._log_weights
        peak = terms.max(axis=0)
        terms -= peak
        return peak + np.log(np.exp(np.maximum(terms, -80, out=terms), out=terms).sum(axis=0, dtype=float))


def averaged_log_tail(
    stat: Floats, df: int, posteriors: Sequence[Posterior], shares: Sequence[Floats]
) -> Floats:
    """Return the log p-value: the plain χ² tail, plus what the doubt about each dispersion adds to it.

    That is exact for one dispersion. For two it is the first order of the double integral.
    """
    tails = [each.log_tail(stat, df, share) for each, share in zip(posteriors, shares, strict=True)]
    if len(tails) < 2:
        return np.minimum(tails[0], 0) if tails else log_tail(stat, df)
    both, plain = np.logaddexp(*tails), np.min([tabulated_log_tail(np.log1p(stat), df), *tails], axis=0)
    return np.minimum(both + np.log1p(-np.exp(plain - both)), 0)

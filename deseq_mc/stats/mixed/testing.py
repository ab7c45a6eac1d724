"""The tests of all genes: contrasts with their intervals, and joint tests, under the outlier rule."""

from collections.abc import Callable

import numpy as np
from scipy.special import chdtri

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.mixed.hypothesis import Constraint, Effect
from deseq_mc.stats.mixed.model import MixedFit, MixedModel
from deseq_mc.stats.mixed.spikes import candidates, spike_log_pvalues
from deseq_mc.stats.mixed.strata import MixedPrior, Moderated, moderate
from deseq_mc.stats.moderated.contrasts import LOG_2, Z_95
from deseq_mc.stats.moderated.outlier_rule import Answers, OutlierRule
from deseq_mc.stats.thresholds import threshold_test

GRID_CELLS = 60  # what the posteriors add to the work on a gene, in samples
LEAST_LOG_PVALUE = -700

Ask = Callable[[Moderated], Answers]


def contrast_tests(
    model: MixedModel, weights: Floats, threshold: float = 0.0, alternative: str = "greater-abs"
) -> Ask:
    """Each row of `weights` is a contrast of the coefficients. The threshold and the effects are in log2."""
    constraints = [Constraint.of(model, row[None]) for row in weights]

    def answer(moderated: Moderated, constraint: Constraint) -> Answers:
        effect = Effect(moderated, constraint)
        root = effect.signed_root()
        ends = [effect.signed_root(end * LOG_2) if end else root for end in (threshold, -threshold)]
        stat, log_pvalue = threshold_test(ends[0], ends[1], alternative)
        effects = np.stack([effect.estimates, effect.errors, *_interval(effect, root)]) / LOG_2
        return Answers(log_pvalue, stat, moderated.within.dispersion, effect.converged, effects)

    def ask(moderated: Moderated) -> Answers:
        rows = [answer(moderated, constraint) for constraint in constraints]
        return Answers._make(np.stack(field, axis=-2) for field in zip(*rows, strict=True))

    return ask


def joint_test(model: MixedModel, reduced: Floats) -> Ask:
    """Against a smaller model matrix. The statistic is the χ² whose tail is the p-value."""
    constraint = Constraint.beyond(model, reduced)

    def ask(moderated: Moderated) -> Answers:
        effect = Effect(moderated, constraint)
        log_pvalue = effect.log_pvalue()[None]
        stat = chdtri(effect.df, np.exp(np.maximum(log_pvalue, LEAST_LOG_PVALUE)))
        no_effects = np.empty((0, *stat.shape))
        return Answers(
            log_pvalue, stat, moderated.within.dispersion[None], effect.converged[None], no_effects
        )

    return ask


class MixedTests(OutlierRule[Moderated]):
    def __init__(self, data: Observations, model: MixedModel, prior: MixedPrior, ask: Ask) -> None:
        super().__init__(data, model.fixed, ask, GRID_CELLS)
        self._mixed, self._prior = model, prior

    def fit(self, data: Observations) -> Moderated:
        return moderate(data, self._mixed, self._prior)

    def refit(self, fit: Moderated, data: Observations) -> Moderated:
        return fit._replace(fit=MixedFit(data, self._mixed, fit.fit.variances, fit.fit.rows))

    def screen(self, fit: Moderated) -> tuple[Integers, Flags, Flags, Floats]:
        return *candidates(fit.fit), fit.within.posterior.beyond_prior, fit.heaviness

    def spike_log_pvalues(self, data: Observations, cells: Flags) -> Floats:
        return spike_log_pvalues(data, cells, self.fit(data.without(cells)))


def _interval(effect: Effect, root: Floats) -> tuple[Floats, Floats]:
    """The bounds are approximate, so the test of zero decides on which side of zero they lie."""
    estimates = effect.estimates
    low, high = (estimates + side * effect.distance_to_bound(side) for side in (-1, 1))
    by_test = estimates * (1 - Z_95 / np.maximum(np.abs(root), 1e-3))
    low = np.where((low > 0) != (root > Z_95), by_test, low)
    return low, np.where((high < 0) != (root < -Z_95), by_test, high)

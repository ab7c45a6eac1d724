"""The tests of all genes: single contrasts with their intervals, joint tests, and the outlier rule."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, log_ndtr, ndtri

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.mixed.hypothesis import Constraint, Effect
from deseq_mc.stats.mixed.model import MixedModel
from deseq_mc.stats.mixed.spikes import candidates, is_spike, with_replaced
from deseq_mc.stats.mixed.strata import MixedPrior, Moderated, moderate
from deseq_mc.stats.moderated.spikes import CANDIDATES, has_dominant_count
from deseq_mc.stats.numerics.blocks import map_blocks

GRID_CELLS = 60  # what the posteriors add to the work on a gene, in samples
LEAST_LOG_PVALUE = -700


class MixedTests(NamedTuple):
    """Hypotheses × genes, in natural logs. A joint test has no estimate, error or interval."""

    log_pvalue: Floats
    stat: Floats  # the signed normal deviate of a contrast, or the χ² whose tail is a joint test's p-value
    low: Floats
    high: Floats
    estimates: Floats
    errors: Floats
    converged: Flags
    outlier: Flags


class RandomIntercept:
    """The moderated tests of these counts."""

    def __init__(self, data: Observations, model: MixedModel, prior: MixedPrior) -> None:
        self._data, self._model, self._prior = data, model, prior

    def test_contrasts(
        self, contrasts: Floats, threshold: float = 0, alternative: str = "greater-abs"
    ) -> MixedTests:
        """Each row of `contrasts` weights the coefficients."""

        def test(effect: Effect) -> tuple[Floats, ...]:
            root = effect.signed_root()
            stat, log_pvalue = _against(effect, root, threshold, alternative)
            return log_pvalue, stat, *_interval(effect, root), effect.estimates, effect.errors

        return self._run([Constraint.of(self._model, row[None]) for row in contrasts], test)

    def test_jointly(self, reduced: Floats) -> MixedTests:
        """Against a smaller model matrix."""

        def test(effect: Effect) -> tuple[Floats, ...]:
            log_pvalue = effect.log_pvalue()
            stat = chdtri(effect.df, np.exp(np.maximum(log_pvalue, LEAST_LOG_PVALUE)))
            return log_pvalue, stat, *np.full((4, len(stat)), np.nan)

        return self._run([Constraint.beyond(self._model, reduced)], test)

    def _run(
        self, constraints: Sequence[Constraint], test: Callable[[Effect], tuple[Floats, ...]]
    ) -> MixedTests:
        def test_all(moderated: Moderated, outlier: Flags) -> MixedTests:
            effects = (Effect(moderated, constraint) for constraint in constraints)
            rows = [(*test(effect), effect.converged, outlier) for effect in effects]
            return MixedTests._make(np.stack(field) for field in zip(*rows, strict=True))

        def of_block(block: slice) -> tuple[np.ndarray, ...]:
            data = self._data.of_genes(np.arange(block.start, block.stop))
            moderated = moderate(data, self._model, self._prior)
            outlier = moderated.within.posterior.beyond_prior | has_dominant_count(data, self._model.fixed)
            return *test_all(moderated, outlier), *candidates(moderated.fit)

        def retest(genes: Integers, samples: Integers, replacements: Floats) -> MixedTests:
            data = with_replaced(self._data.of_genes(genes), samples, replacements)
            without = moderate(data, self._model, self._prior)
            return test_all(without, is_spike(without, samples, self._data.counts[samples, genes]))

        cells = self._model.samples + GRID_CELLS
        *fields, samples, replacements, suspect = map_blocks(of_block, self._data.gene_count, cells)
        tests = MixedTests(*fields)
        genes = np.flatnonzero(suspect | tests.outlier[0])
        if len(genes):
            twice = np.tile(genes, CANDIDATES)
            samples, replacements = samples[:, genes].ravel(), replacements[:, genes].ravel()
            retests = map_blocks(
                lambda block: retest(twice[block], samples[block], replacements[block]), len(twice), cells
            )
            _apply_outlier_rule(tests, genes, retests)
        return tests


def _apply_outlier_rule(tests: MixedTests, genes: Integers, retests: MixedTests) -> None:
    """An outlier gene gets the largest of its p-values, and an interval that spans all of its intervals."""
    tests.outlier[:, genes] |= retests.outlier[0].reshape(CANDIDATES, -1).any(axis=0)
    chosen = np.flatnonzero(tests.outlier[0, genes])
    outliers = genes[chosen]
    for candidate in range(CANDIDATES):
        log_pvalue, stat, low, high = (field[:, chosen + candidate * len(genes)] for field in retests[:4])
        raised = log_pvalue > tests.log_pvalue[:, outliers]
        tests.stat[:, outliers] = np.where(raised, stat, tests.stat[:, outliers])
        tests.log_pvalue[:, outliers] = np.maximum(log_pvalue, tests.log_pvalue[:, outliers])
        tests.low[:, outliers] = np.minimum(low, tests.low[:, outliers])
        tests.high[:, outliers] = np.maximum(high, tests.high[:, outliers])


def _interval(effect: Effect, root: Floats) -> tuple[Floats, Floats]:
    """The bounds are approximate, so the test of zero decides on which side of zero they lie."""
    estimates, critical = effect.estimates, ndtri(0.975)
    low, high = (estimates + side * effect.distance_to_bound(side) for side in (-1, 1))
    by_test = estimates * (1 - critical / np.maximum(np.abs(root), 1e-3))
    low = np.where((low > 0) != (root > critical), by_test, low)
    return low, np.where((high < 0) != (root < -critical), by_test, high)


def _against(effect: Effect, root: Floats, threshold: float, alternative: str) -> tuple[Floats, Floats]:
    above, below = (effect.signed_root(value) if value else root for value in (threshold, -threshold))
    if alternative == "greater":
        return np.maximum(above, 0), log_ndtr(-above)
    if alternative == "less":
        return np.minimum(below, 0), log_ndtr(below)
    if alternative == "less-abs":
        margin = np.minimum(-above, below)
        return np.maximum(margin, 0), log_ndtr(-margin)
    side = np.where(root < 0, 1, -1)
    return root, np.minimum(np.logaddexp(log_ndtr(side * above), log_ndtr(side * below)), 0)

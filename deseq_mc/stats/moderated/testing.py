"""The moderated test: a likelihood ratio averaged over the dispersion's posterior, and the outlier rule."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison, averaged_tail, fit_nested, known_tail
from deseq_mc.stats.moderated.grid import NODES, fit_means, log_mean, node_likelihood
from deseq_mc.stats.moderated.posterior import Posterior, posterior_grid, posterior_of
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.spikes import (
    CANDIDATES,
    SPIKE_RATIO,
    has_dominant_count,
    highest_residuals,
    means_without,
    replicated,
)
from deseq_mc.stats.numerics.blocks import map_blocks

# A count is a spike if a test of its own residual gives this, after Bonferroni's correction for the samples.
SPIKE_BELOW = 0.01
# With a count of zero, a mean this small takes a sample out of every likelihood.
ABSENT = 1e-12


class ModeratedTest(NamedTuple):
    log_pvalue: Floats
    dispersion: Floats  # at which the plain χ² tail, on all the compared samples, equals the average
    stat: Floats  # whose χ² tail is the p-value
    converged: Flags
    outlier: Flags


class KnownDispersions:
    """The plain likelihood-ratio test."""

    def __init__(self, data: Observations, dispersions: Floats) -> None:
        self._data, self._dispersions = data, dispersions

    def test(self, comparison: Comparison) -> ModeratedTest:
        def of_block(block: slice) -> ModeratedTest:
            data = self._data.of_genes(block).of_samples(comparison.samples)
            dispersions = self._dispersions[block]
            fit = fit_nested(data, comparison, dispersions)
            tail = known_tail(data.counts, fit.full, fit.reduced, comparison.df, dispersions)
            return ModeratedTest(*tail, fit.converged, np.zeros_like(fit.converged))

        return map_blocks(of_block, self._data.gene_count, len(comparison.samples))


class UncertainDispersions:
    """The posteriors that all the samples give under `model`. They serve any number of comparisons."""

    def __init__(self, data: Observations, model: LinearModel, prior: Prior) -> None:
        self._data, self._model, self._prior = data, model, prior
        self._grid = posterior_grid(prior, model.residual_df)
        self._likelihood = node_likelihood(data, model)
        self._log_means = log_mean(data.counts)
        # A cell of the grid passes through about a quarter of the operations that a count does.
        self._grid_cells = len(self._grid.log_dispersions) // 4

    def test(self, comparison: Comparison) -> ModeratedTest:
        *fields, candidates, suspect = map_blocks(
            lambda block: self._test_block(block, comparison),
            self._data.gene_count,
            len(comparison.samples) + self._grid_cells,
        )
        tested = ModeratedTest(*fields)
        genes = np.flatnonzero(suspect | tested.outlier)
        if len(genes) and replicated(comparison.full).any():
            self._apply_outlier_rule(tested, genes, candidates[:, genes], comparison)
        return tested

    def _posterior(self, likelihood: Floats, log_means: Floats) -> Posterior:
        return posterior_of(likelihood, log_means, self._prior, self._grid)

    def _test_block(self, block: slice, comparison: Comparison) -> tuple[np.ndarray, ...]:
        posterior = self._posterior(self._likelihood[:, block], self._log_means[block])
        data = self._data.of_genes(block).of_samples(comparison.samples)
        counts, fit = data.counts, fit_nested(data, comparison, posterior.typical)
        tail = averaged_tail(counts, fit.full, fit.reduced, comparison.df, posterior, comparison.smallness)
        candidates, suspect = highest_residuals(counts, fit.full, comparison.full, posterior.typical)
        outlier = posterior.beyond_prior | has_dominant_count(data, comparison.full)
        return *tail, fit.converged, outlier, candidates, suspect

    def _apply_outlier_rule(
        self, tested: ModeratedTest, genes: Integers, candidates: Integers, comparison: Comparison
    ) -> None:
        """An outlier gene gets the largest of its p-values, with all samples and without each candidate."""
        repeated, samples = np.tile(genes, CANDIDATES), comparison.samples[candidates.ravel()]
        retests = map_blocks(
            lambda block: self._test_without(repeated[block], samples[block], comparison),
            len(repeated),
            self._model.samples + self._grid_cells,
        )
        log_pvalues, stats, spiked = retests
        tested.outlier[repeated[spiked]] = True
        for log_pvalue, stat in zip(
            np.split(log_pvalues, CANDIDATES), np.split(stats, CANDIDATES), strict=True
        ):
            raised = tested.outlier[genes] & (log_pvalue > tested.log_pvalue[genes])
            tested.log_pvalue[genes[raised]], tested.stat[genes[raised]] = log_pvalue[raised], stat[raised]

    def _test_without(
        self, genes: Integers, samples: Integers, comparison: Comparison
    ) -> tuple[Floats, Floats, Flags]:
        """Each gene's log p-value and statistic without one sample, and whether that count is a spike."""
        data = self._data.of_genes(genes)
        counts = data.counts
        left_out = np.arange(len(counts))[:, None] == samples
        log_means = log_mean(np.where(left_out, 0, counts))
        likelihood = self._likelihood_without(data, left_out, log_means)
        posterior = self._posterior(likelihood, log_means)
        data, left_out = data.of_samples(comparison.samples), left_out[comparison.samples]
        counts = data.counts
        full, reduced = (
            means_without(data, left_out, model, posterior.typical)
            for model in (comparison.full, comparison.reduced)
        )
        tail = averaged_tail(
            counts, full, np.where(left_out, full, reduced), comparison.df, posterior, comparison.smallness
        )
        # Were the count genuine, the gene's prior would be that of its mean with the count.
        if_genuine = self._posterior(likelihood, self._log_means[genes])
        return tail.log_pvalue, tail.stat, self._is_spike(data, left_out, full, if_genuine, comparison)

    def _likelihood_without(self, data: Observations, left_out: Flags, log_means: Floats) -> Floats:
        usual = np.exp(self._prior.location(log_means))
        means = means_without(data, left_out, self._model, usual)
        kept, kept_means = np.where(left_out, 0, data.counts), np.where(left_out, ABSENT, means)
        return cox_reid_likelihood(kept, kept_means, self._model, NODES)

    def _is_spike(
        self,
        data: Observations,
        left_out: Flags,
        by_others: Floats,
        posterior: Posterior,
        comparison: Comparison,
    ) -> Flags:
        """The moderated test of giving the count a mean of its own."""
        counts, model = data.counts, comparison.full
        together, _ = fit_means(data, model, posterior.typical)
        apart = np.where(left_out, counts + ABSENT, by_others)
        log_pvalue = averaged_tail(counts, apart, together, 1, posterior).log_pvalue
        high = np.any(left_out & (counts > SPIKE_RATIO * by_others), axis=0)
        return high & (log_pvalue < np.log(SPIKE_BELOW / len(counts)))

"""Test every gene, under the outlier rule: no result may rest on a single count."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison, tail_of
from deseq_mc.stats.moderated.gene_fit import GeneFit, fit_genes
from deseq_mc.stats.moderated.grid import block_likelihood, log_mean
from deseq_mc.stats.moderated.posterior import posterior_grid, posterior_of
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.spikes import (
    capped,
    has_dominant_count,
    highest_residuals,
    replicated,
    spike_log_pvalues,
)
from deseq_mc.stats.numerics.blocks import map_blocks

NO_OUTLIER = -1
HEAVY = 1.3
TAIL_SHARE = 0.2  # of the replicates of the smallest group


class Answers(NamedTuple):
    """Hypotheses × genes. A joint test has no effects."""

    log_pvalue: Floats
    stat: Floats
    dispersion: Floats  # at which the plain χ² tail equals the p-value
    converged: Flags
    effects: Floats  # estimate, error and the ends of the interval, on an axis of their own in front


Ask = Callable[[GeneFit], Answers]
Retest = Callable[[Answers, Observations, Flags], Answers]


def joint_tests(comparisons: Sequence[Comparison]) -> Ask:
    def ask(gene_fit: GeneFit) -> Answers:
        tails, converged = zip(*(tail_of(gene_fit, each) for each in comparisons), strict=True)
        log_pvalue, dispersion, stat = np.stack(tails, axis=1)
        return Answers(
            log_pvalue, stat, dispersion, converged & gene_fit.converged, np.empty((0, *stat.shape))
        )

    return ask


def test_genes(
    data: Observations, model: LinearModel, dispersions: Prior | Floats, ask: Ask
) -> tuple[Answers, Integers]:
    """The answers, and each gene's outlying sample. With known dispersions the test is plain."""
    if isinstance(dispersions, Prior):
        return _Moderated(data, model, dispersions, ask).run()
    answers = map_blocks(
        lambda block: ask(fit_genes(data.of_genes(block), model, dispersions[block])),
        data.gene_count,
        model.samples,
    )
    return answers, np.full(data.gene_count, NO_OUTLIER)


class _Moderated:
    def __init__(self, data: Observations, model: LinearModel, prior: Prior, ask: Ask) -> None:
        self._data, self._model, self._prior, self._ask = data, model, prior, ask
        self._grid = posterior_grid(prior, model.residual_df)
        # A cell of the grid passes through about a quarter of the operations that a count does.
        self._cells = model.samples + len(self._grid.log_dispersions) // 4
        self._tail_length = round(TAIL_SHARE / model.leverage.max())

    def run(self) -> tuple[Answers, Integers]:
        *fields, candidates, suspect, doubtful, heavy = map_blocks(
            self._first_pass, self._data.gene_count, self._cells
        )
        answers, outliers = Answers(*fields), np.full(self._data.gene_count, NO_OUTLIER)
        genes = np.flatnonzero(suspect | doubtful)
        if len(genes) and replicated(self._model).any():
            evidence = self._spike_evidence(np.tile(genes, len(candidates)), candidates[:, genes].ravel())
            evidence = evidence.reshape(len(candidates), -1)
            is_spike = evidence.min(axis=0) < 0
            outliers[genes] = np.where(
                is_spike | doubtful[genes], candidates[evidence.argmin(axis=0), genes], NO_OUTLIER
            )
            spiked, doubted = genes[is_spike], genes[~is_spike & doubtful[genes]]
            self._retest(answers, spiked, outliers, self._around_spike)
            for samples in candidates:
                self._retest(answers, doubted, samples, self._without)
        if self._tail_length > 1:
            self._retest(
                answers, np.flatnonzero(heavy | (outliers != NO_OUTLIER)), outliers, self._without_tail
            )
        return answers, outliers

    def _first_pass(self, block: slice) -> tuple[np.ndarray, ...]:
        data = self._data.of_genes(np.arange(block.start, block.stop))
        gene_fit = self._fit(data)[0]
        assert gene_fit.posterior is not None
        doubtful = gene_fit.posterior.beyond_prior | has_dominant_count(data, self._model)
        return (
            *self._ask(gene_fit),
            *highest_residuals(gene_fit, self._model),
            doubtful,
            gene_fit.heaviness > HEAVY,
        )

    def _fit(self, data: Observations) -> tuple[GeneFit, Floats]:
        likelihood, start = block_likelihood(data, self._model)
        posterior = posterior_of(likelihood, log_mean(data.counts), self._prior, self._grid)
        return fit_genes(data, self._model, posterior, start), likelihood

    def _marked(self, genes: Integers, samples: Integers) -> tuple[Observations, Flags]:
        return self._data.of_genes(genes), np.arange(self._model.samples)[:, None] == samples

    def _spike_evidence(self, genes: Integers, samples: Integers) -> Floats:
        def of_block(block: slice) -> tuple[Floats]:
            data, cells = self._marked(genes[block], samples[block])
            by_others, likelihood = self._fit(data.without(cells))
            # Were the count genuine, the gene's prior would be that of its mean with the count.
            if_genuine = posterior_of(likelihood, log_mean(data.counts), self._prior, self._grid)
            return (spike_log_pvalues(data, cells, by_others.means, if_genuine, self._model),)

        return map_blocks(of_block, len(genes), self._cells)[0]

    def _retest(self, answers: Answers, genes: Integers, samples: Integers, retest: Retest) -> None:
        """Replace the answers of these genes by those of a retest around one sample each."""

        def of_block(block: slice) -> Answers:
            chosen = genes[block]
            so_far = Answers._make(values[..., chosen] for values in answers)
            return retest(so_far, *self._marked(chosen, samples[chosen]))

        if len(genes):
            for values, new in zip(answers, map_blocks(of_block, len(genes), self._cells), strict=True):
                values[..., genes] = new

    def _without(self, so_far: Answers, data: Observations, cells: Flags) -> Answers:
        return _weaker(so_far, self._ask(self._fit(data.without(cells))[0]))

    def _around_spike(self, _: Answers, data: Observations, cells: Flags) -> Answers:
        """The spike says nothing about the dispersion, so the first answer is dropped.

        To leave out the highest count of a low group would widen a change, so it is also kept, capped.
        """
        by_others = self._fit(data.without(cells))[0]
        assert by_others.posterior is not None
        kept = fit_genes(capped(data, cells), self._model, by_others.posterior)
        is_capped = kept.data.counts.sum(axis=0) < data.counts.sum(axis=0)
        return _weaker(
            self._ask(by_others), self._ask(kept._replace(heaviness=by_others.heaviness)), is_capped
        )

    def _without_tail(self, so_far: Answers, data: Observations, _: Flags) -> Answers:
        """In a cohort, spikes hide each other. Cap the highest counts, whichever group they are in."""
        highest = data.normalized() > np.sort(data.normalized(), axis=0)[-1 - self._tail_length]
        return _weaker(so_far, self._ask(self._fit(capped(data, highest))[0]), is_made_up=True)


def _weaker(first: Answers, second: Answers, is_made_up: Flags | bool = False) -> Answers:
    """Counts that were made up for the second may undo a finding, but do not enter the estimate of one."""
    chosen = second.log_pvalue > first.log_pvalue
    weaker = Answers(*(np.where(chosen, *pair) for pair in zip(second, first, strict=True)))
    is_finding = weaker.log_pvalue < np.log(0.05)
    return weaker._replace(effects=np.where(is_made_up & is_finding, first.effects, weaker.effects))

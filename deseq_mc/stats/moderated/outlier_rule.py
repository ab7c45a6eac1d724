"""Test every gene, under the outlier rule: no result may rest on a single count."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.spikes import capped, has_dominant_count, replicated
from deseq_mc.stats.numerics.blocks import map_blocks

NO_OUTLIER = -1
# Only so clear a spike is left out of the dispersion. A lesser one may be the mark of a variable gene.
SURE_BELOW = 2e-4
HEAVY = 1.3
SWAYED = np.log(10)  # in the log p-value
TAIL_SHARE = 0.2  # of the replicates of the smallest group


class Answers(NamedTuple):
    """Hypotheses × genes. A joint test has no effects."""

    log_pvalue: Floats
    stat: Floats
    dispersion: Floats  # at which the plain χ² tail equals the p-value
    converged: Flags
    effects: Floats  # estimate, error and the ends of the interval, on an axis of their own in front


Fit = TypeVar("Fit")
Retest = Callable[[Answers, Observations, Flags], Answers]


class OutlierRule(ABC, Generic[Fit]):
    """A subclass fits a block of genes. `cells` marks one count of each gene."""

    def __init__(
        self, data: Observations, model: LinearModel, ask: Callable[[Fit], Answers], grid_cells: int
    ) -> None:
        self._data, self._model, self._ask, self._cells = data, model, ask, model.samples + grid_cells
        self._tail_length = round(TAIL_SHARE / model.leverage.max())

    @abstractmethod
    def fit(self, data: Observations) -> Fit: ...

    @abstractmethod
    def refit(self, fit: Fit, data: Observations) -> Fit:
        """To other counts, with what `fit` knows of the variance."""

    @abstractmethod
    def screen(self, fit: Fit) -> tuple[Integers, Flags, Flags, Floats]:
        """The candidates, if the first is suspect, if the gene is beyond the prior, and its heaviness."""

    @abstractmethod
    def spike_log_pvalues(self, data: Observations, cells: Flags) -> Floats:
        """0 where the count is no spike."""

    def run(self) -> tuple[Answers, Integers]:
        *fields, candidates, suspect, doubtful, heavy = map_blocks(
            self._first_pass, self._data.gene_count, self._cells
        )
        answers, outliers = Answers(*fields), np.full(self._data.gene_count, NO_OUTLIER)
        genes = np.flatnonzero(suspect | doubtful)
        if len(genes) and replicated(self._model).any():
            evidence = self._spike_evidence(np.tile(genes, len(candidates)), candidates[:, genes].ravel())
            evidence = evidence.reshape(len(candidates), -1)
            is_sure = evidence.min(axis=0) < np.log(SURE_BELOW / self._model.samples)
            is_outlier = (evidence.min(axis=0) < 0) | doubtful[genes]
            outliers[genes] = np.where(is_outlier, candidates[evidence.argmin(axis=0), genes], NO_OUTLIER)
            spiked, doubted = genes[is_sure], genes[is_outlier & ~is_sure]
            self._retest(answers, spiked, outliers, self._around_spike)
            for samples in candidates:
                self._retest(answers, doubted, samples, self._without)
        if self._tail_length > 1:
            genes = np.flatnonzero(heavy | (outliers != NO_OUTLIER))
            before = answers.log_pvalue[:, genes]
            self._retest(answers, genes, outliers, self._without_tail)
            swayed = genes[
                (answers.log_pvalue[:, genes] > before + SWAYED).any(axis=0) & (outliers[genes] == NO_OUTLIER)
            ]
            outliers[swayed] = candidates[0, swayed]
        return answers, outliers

    def _first_pass(self, block: slice) -> tuple[np.ndarray, ...]:
        data = self._data.of_genes(np.arange(block.start, block.stop))
        fit = self.fit(data)
        candidates, suspect, beyond_prior, heaviness = self.screen(fit)
        doubtful = beyond_prior | has_dominant_count(data, self._model)
        return *self._ask(fit), candidates, suspect, doubtful, heaviness > HEAVY

    def _marked(self, genes: Integers, samples: Integers) -> tuple[Observations, Flags]:
        return self._data.of_genes(genes), np.arange(self._model.samples)[:, None] == samples

    def _spike_evidence(self, genes: Integers, samples: Integers) -> Floats:
        def of_block(block: slice) -> tuple[Floats]:
            return (self.spike_log_pvalues(*self._marked(genes[block], samples[block])),)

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
        return _weaker(so_far, self._ask(self.fit(data.without(cells))))

    def _around_spike(self, _: Answers, data: Observations, cells: Flags) -> Answers:
        """The spike says nothing about the dispersion, so the first answer is dropped.

        To leave out the highest count of a low group would widen a change, so it is also kept, capped.
        """
        by_others, kept = self.fit(data.without(cells)), capped(data, cells)
        is_capped = kept.counts.sum(axis=0) < data.counts.sum(axis=0)
        return _weaker(self._ask(by_others), self._ask(self.refit(by_others, kept)), is_capped)

    def _without_tail(self, so_far: Answers, data: Observations, _: Flags) -> Answers:
        """In a cohort, spikes hide each other. Cap the highest counts, whichever group they are in."""
        highest = data.normalized() > np.sort(data.normalized(), axis=0)[-1 - self._tail_length]
        weaker = _weaker(so_far, self._ask(self.fit(capped(data, highest))), is_made_up=True)
        return weaker._replace(dispersion=so_far.dispersion)  # The exact test sees the counts as they are.


def _weaker(first: Answers, second: Answers, is_made_up: Flags | bool = False) -> Answers:
    """Counts that were made up for the second may undo a finding, but do not enter the estimate of one."""
    chosen = second.log_pvalue > first.log_pvalue
    weaker = Answers(*(np.where(chosen, *pair) for pair in zip(second, first, strict=True)))
    is_finding = weaker.log_pvalue < np.log(0.05)
    return weaker._replace(effects=np.where(is_made_up & is_finding, first.effects, weaker.effects))

"""Give each gene batches of draws, and add them up."""

from collections.abc import Callable
from functools import partial

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.stats.exact.importance.walk import Weights, convergence_order, variance_of_mean
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum
from deseq_mc.stats.numerics.blocks import map_blocks

Walker = Callable[[TailSum, int, np.random.Generator], Weights]
_BATCHES = [24, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 2048, 4096, 8192, *[16384] * 12]
MOST_DRAWS = sum(_BATCHES)
_STIRLING_ERROR = 3e-4


class Tally:
    """A weighted mean of each gene's batches, which estimates its extreme weight."""

    def __init__(self, walker: Walker, tail: TailSum, seed: int) -> None:
        self._walker, self._question, self._seed = walker, tail, seed
        self._order = convergence_order(tail.conditions - 1)
        self._weight = np.zeros(tail.genes)
        self._log_sum, self._log_variance = np.full((2, tail.genes), -np.inf)

    @property
    def draws(self) -> Floats:
        """The size of the one batch that would be as accurate as all so far."""
        return self._weight ** (1 / self._order)

    def estimate(self) -> Estimate:
        """The error includes a tenth of a draw, for what the draws missed. With no extreme draw it is 1."""
        with np.errstate(invalid="ignore"):
            error = np.nan_to_num(np.exp(self._log_variance / 2 - self._log_sum), nan=1.0)
        unseen = np.where(self.draws > 3, 0.1 / self.draws, 1)
        error = np.sqrt(error**2 + unseen**2 + _STIRLING_ERROR**2)
        return Estimate(self._log_sum - np.log(self._weight), error)

    def draw_exactly(self, draws: int) -> Floats:
        """Returns the draws that each gene lacks, as `draw_until` does: none."""
        everyone, batches = np.arange(self._question.genes), -(-draws // _BATCHES[-1])
        for batch in range(batches):
            self._add(everyone, (draws + batch) // batches, batch)
        return np.zeros(everyone.size)

    def draw_until(
        self, first: int, wanted: Callable[[Estimate], Floats], gives_up: Callable[[Floats], Flags]
    ) -> Floats:
        """Draw until each error is as `wanted`, or the gene `gives_up` on the draws it lacks; return those.

        The batches grow, and a gene waits for one of about the size that it lacks.
        """
        waits_for = lacking = np.zeros(self._question.genes)
        for batch, draws in enumerate([first, *_BATCHES]):
            genes = np.flatnonzero(waits_for <= draws)
            if genes.size:
                self._add(genes, draws, batch)
                lacking = self._lacking(wanted)
                waits_for = np.minimum(0.8 * lacking, np.minimum(3**self._order * self.draws, _BATCHES[-1]))
                waits_for[(lacking == 0) | gives_up(lacking)] = np.inf
        return lacking

    def _lacking(self, wanted: Callable[[Estimate], Floats]) -> Floats:
        estimate, draws = self.estimate(), self.draws
        excess = np.maximum(
            (estimate.error / np.minimum(wanted(estimate), _credible_error(draws))) ** 2 - 1, 0
        )
        return draws * excess ** (1 / self._order)

    def _add(self, genes: Integers, draws: int, batch: int) -> None:
        compute = partial(self._block, self._question[genes], draws, batch)
        log_mean, log_variance = map_blocks(
            compute, genes.size, draws * max(self._question.conditions // 2, 4)
        )
        log_weight = self._order * np.log(draws)
        self._weight[genes] += draws**self._order
        self._log_sum[genes] = np.logaddexp(self._log_sum[genes], log_weight + log_mean)
        self._log_variance[genes] = np.logaddexp(self._log_variance[genes], 2 * log_weight + log_variance)

    def _block(self, tail: TailSum, draws: int, batch: int, genes: slice) -> tuple[Floats, Floats]:
        """The numbers drawn depend on the seed and the batch, and not on which genes take part."""
        unit, weights = self._walker(tail[genes], draws, np.random.default_rng([self._seed, batch]))
        variance = variance_of_mean(weights, tail.conditions - 1)
        with np.errstate(divide="ignore"):
            return unit + np.log(weights.mean(axis=1)), 2 * unit + np.log(variance)


def _credible_error(draws: Floats) -> Floats:
    """A larger error says that a few draws hold most of the weight, and then it is usually too low.

    Only p-values far below 1e-8 may be that rough anyway, and they are not worth many thousands of draws.
    """
    root = np.sqrt(draws)
    return np.clip(0.2, root / 300, root / 90)

"""The moderated test of every gene, for a fixed design."""

from collections.abc import Callable, Sequence

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison, tail_of
from deseq_mc.stats.moderated.gene_fit import GeneFit, fit_genes
from deseq_mc.stats.moderated.grid import block_likelihood, log_mean
from deseq_mc.stats.moderated.outlier_rule import NO_OUTLIER, Answers, OutlierRule
from deseq_mc.stats.moderated.posterior import posterior_grid, posterior_of
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.spikes import highest_residuals, spike_log_pvalues
from deseq_mc.stats.numerics.blocks import map_blocks

Ask = Callable[[GeneFit], Answers]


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


class _Moderated(OutlierRule[GeneFit]):
    def __init__(self, data: Observations, model: LinearModel, prior: Prior, ask: Ask) -> None:
        self._prior, self._grid = prior, posterior_grid(prior, model.residual_df)
        # A cell of the grid passes through about a quarter of the operations that a count does.
        super().__init__(data, model, ask, len(self._grid.log_dispersions) // 4)

    def fit(self, data: Observations) -> GeneFit:
        return self._fit(data)[0]

    def refit(self, fit: GeneFit, data: Observations) -> GeneFit:
        assert fit.posterior is not None
        return fit_genes(data, self._model, fit.posterior)._replace(heaviness=fit.heaviness)

    def screen(self, fit: GeneFit) -> tuple[Integers, Flags, Flags, Floats]:
        assert fit.posterior is not None
        return *highest_residuals(fit, self._model), fit.posterior.beyond_prior, fit.heaviness

    def spike_log_pvalues(self, data: Observations, cells: Flags) -> Floats:
        by_others, likelihood = self._fit(data.without(cells))
        # Were the count genuine, the gene's prior would be that of its mean with the count.
        if_genuine = posterior_of(likelihood, log_mean(data.counts), self._prior, self._grid)
        return spike_log_pvalues(data, cells, by_others.means, if_genuine, self._model)

    def _fit(self, data: Observations) -> tuple[GeneFit, Floats]:
        likelihood, start = block_likelihood(data, self._model)
        posterior = posterior_of(likelihood, log_mean(data.counts), self._prior, self._grid)
        return fit_genes(data, self._model, posterior, start), likelihood

"""The moderated tests of a count table, for any fixed design."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Integers
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.design.contrasts import Contrast, Reduced
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.results import Status
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.contrasts import ContrastTests
from deseq_mc.stats.moderated.noise import Noise
from deseq_mc.stats.moderated.outlier_rule import NO_OUTLIER, Answers
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.testing import Ask, joint_tests, test_genes
from deseq_mc.steps.latent import adjusted_data
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.testing.rows import ContrastTest, Significance


class ModeratedRun(NamedTuple):
    """Arrays hold the expressed genes only; what the methods return holds every gene."""

    expressed: Flags
    data: Observations
    answers: Answers
    outliers: Integers

    def significance(self, row: int) -> Significance:
        doubts = [self.outliers != NO_OUTLIER, ~self.answers.converged[row]]
        status = np.select(doubts, [Status.OUTLIER, Status.NOT_CONVERGED], Status.OK).astype(np.int8)
        found = Significance(
            self.answers.stat[row], self.answers.log_pvalue[row], status, None, self.outliers
        )
        return found.over_all_genes(self.expressed)

    def contrast_test(self, row: int) -> ContrastTest:
        estimates, errors, *interval = spread(self.answers.effects[:, row], self.expressed)
        return ContrastTest(estimates, errors, self.significance(row), interval)


def test_contrasts(
    table: CountTable, design: Design, contrasts: Sequence[Contrast], options: PairwiseOptions
) -> tuple[CountTable, Iterator[ContrastTest]]:
    model, weights = model_of(design), np.array([contrast.weights for contrast in contrasts])
    ask = ContrastTests(model, weights, options.lfc_threshold or 0.0, options.alternative or "greater-abs")
    return table, map(run_moderated(table, model, ask).contrast_test, range(len(contrasts)))


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    model, simpler = (
        model_of(design),
        LinearModel(reduced.matrix.values, reduced.matrix.groups, may_approximate=True),
    )
    comparison = Comparison(np.arange(model.samples), model, simpler, corrected=True)
    return table, run_moderated(table, model, joint_tests([comparison])).significance(0)


def model_of(design: Design) -> LinearModel:
    return LinearModel(design.matrix.values, design.matrix.groups, may_approximate=True)


def moderated_data(table: CountTable) -> tuple[Flags, Observations]:
    """The expressed genes of a fitted table, with all that the fit knows of their samples."""
    assert table.fit is not None
    expressed, data = adjusted_data(table)
    return expressed, Noise(**table.fit.noise).of(data) if table.fit.noise else data


def run_moderated(table: CountTable, model: LinearModel, ask: Ask) -> ModeratedRun:
    assert table.fit is not None
    expressed, data = moderated_data(table)
    prior = table.fit.prior
    dispersions = Prior(**prior) if prior else table.fit.columns["dispersion"][expressed]
    return ModeratedRun(expressed, data, *test_genes(data, model, dispersions, ask))

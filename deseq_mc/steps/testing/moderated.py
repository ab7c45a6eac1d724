"""The moderated tests of a count table, with or without a random intercept."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.testable import Reduced
from deseq_mc.model.results import Status
from deseq_mc.observations import Observations
from deseq_mc.stats.moderated.fixed import FixedFitter
from deseq_mc.stats.moderated.hypotheses import Null, null_of_contrast, null_of_model
from deseq_mc.stats.moderated.rows import Alternative
from deseq_mc.stats.moderated.testing import NO_OUTLIER, TestResults, test_known, test_moderated
from deseq_mc.steps.moderation import fitter_of, model_of, tested_data
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.testing.rows import ContrastTest, Significance


class ModeratedRun(NamedTuple):
    """Its arrays hold the expressed genes only, and what its methods return holds every gene."""

    expressed: Flags
    data: Observations
    results: TestResults

    def significance(self, row: int) -> Significance:
        """Return the test of the hypothesis at this position."""
        results = self.results
        has_outlier = results.outlier[row] != NO_OUTLIER
        left_out = results.spikes[:, has_outlier] & results.leaves_out[row, has_outlier]
        doubts = [has_outlier, ~results.converged[row]]
        status = np.select(doubts, [Status.OUTLIER, Status.NOT_CONVERGED], Status.OK).astype(np.int8)
        found = Significance(
            results.stat[row], results.log_pvalue[row], status, None, results.outlier[row], left_out
        )
        return found.over_all_genes(self.expressed)

    def contrast_test(self, row: int) -> ContrastTest:
        """Return the estimate and the test of the contrast at this position."""
        estimates, errors, *interval = spread(self.results.effects[row], self.expressed)
        return ContrastTest(estimates, errors, self.significance(row), interval)


def test_contrasts(
    table: CountTable, design: Design, contrasts: Sequence[Contrast], options: PairwiseOptions
) -> tuple[CountTable, Iterator[ContrastTest]]:
    """Test each contrast."""
    fitter = fitter_of(design)
    alternative = Alternative(options.lfc_threshold or 0.0, options.alternative or "greater-abs")
    run = run_moderated(table, fitter, nulls_of(fitter, contrasts), alternative)
    return table, map(run.contrast_test, range(len(contrasts)))


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    """Test the design against a smaller one."""
    fitter = fitter_of(design)
    null = null_of_model(fitter, model_of(reduced.matrix))
    return table, run_moderated(table, fitter, [null], Alternative()).significance(0)


def nulls_of(fitter: FixedFitter, contrasts: Sequence[Contrast]) -> list[Null]:
    """Return the hypothesis that each contrast is 0."""
    model = fitter.fixed
    of_parameters = model.contrast(np.array([contrast.weights for contrast in contrasts]).T)
    of_samples: Floats = model.predict(of_parameters / np.sum(model.basis**2, axis=1)[:, None])
    return [null_of_contrast(fitter, weights) for weights in of_samples.T]


def run_moderated(
    table: CountTable, fitter: FixedFitter, nulls: Sequence[Null], alternative: Alternative
) -> ModeratedRun:
    """Test the expressed genes of a fitted table."""
    assert table.fit is not None
    expressed, data = tested_data(table)
    if table.fit.shared is None:
        results = test_known(data, fitter, table.fit.columns["dispersion"][expressed], nulls, alternative)
    else:
        results = test_moderated(data, fitter, table.fit.shared, nulls, alternative)
    return ModeratedRun(expressed, data, results)

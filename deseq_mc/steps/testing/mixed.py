"""The moderated tests of a count table, for a design with a random intercept."""

from collections.abc import Iterator, Sequence

import numpy as np

from deseq_mc.errors import DataError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.contrasts import Contrast, Reduced
from deseq_mc.model.design.resolved import Design
from deseq_mc.stats.mixed.model import MixedModel
from deseq_mc.stats.mixed.strata import MixedPrior
from deseq_mc.stats.mixed.testing import Ask, MixedTests, contrast_tests, joint_test
from deseq_mc.steps.latent import adjusted_data
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.testing.moderated import ModeratedRun
from deseq_mc.steps.testing.rows import ContrastTest, Significance


def test_contrasts(
    table: CountTable, design: Design, contrasts: Sequence[Contrast], options: PairwiseOptions
) -> tuple[CountTable, Iterator[ContrastTest]]:
    model, weights = mixed_model_of(design), np.array([contrast.weights for contrast in contrasts])
    ask = contrast_tests(model, weights, options.lfc_threshold or 0.0, options.alternative or "greater-abs")
    return table, map(_run(table, model, ask).contrast_test, range(len(contrasts)))


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    model = mixed_model_of(design)
    return table, _run(table, model, joint_test(model, reduced.matrix.values)).significance(0)


def _run(table: CountTable, model: MixedModel, ask: Ask) -> ModeratedRun:
    assert table.fit is not None and table.fit.prior is not None
    expressed, data = adjusted_data(table)
    tests = MixedTests(data, model, MixedPrior.from_json(table.fit.prior), ask)
    return ModeratedRun(expressed, data, *tests.run())


def mixed_model_of(design: Design) -> MixedModel:
    assert design.subjects is not None
    model = MixedModel(design.matrix.values, design.subjects)
    if model.within.residual_df == 0:
        raise DataError(
            f"The terms of '{design.formula}' take up every repeated sample of a {design.subject}, so none "
            f"is left to show how those vary. Drop a term that changes within a {design.subject}, or keep "
            f"one sample of each and leave out (1|{design.subject})."
        )
    return model

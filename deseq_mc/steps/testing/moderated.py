"""The moderated test of a count table, for any nested pair of designs."""

import numpy as np

from deseq_mc.arrays import Flags
from deseq_mc.model.counts import CountTable, expressed_data
from deseq_mc.model.design.contrasts import Reduced
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.results import Status
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.testing import KnownDispersions, ModeratedTest, UncertainDispersions
from deseq_mc.steps.options.testing import MultiOptions
from deseq_mc.steps.testing.rows import Significance


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    model = LinearModel(design.matrix.values, design.matrix.groups)
    simpler = LinearModel(reduced.matrix.values, reduced.matrix.groups)
    comparison = Comparison(np.arange(model.samples), model, simpler, corrected=True)
    expressed, data = expressed_data(table)
    tested = dispersions_of(table, expressed, data, model).test(comparison)
    return table, Significance(tested.stat, tested.log_pvalue, status_of(tested)).over_all_genes(expressed)


def dispersions_of(
    table: CountTable, expressed: Flags, data: Observations, model: LinearModel
) -> KnownDispersions | UncertainDispersions:
    """What a fitted table knows of the dispersions of its expressed genes."""
    assert table.fit is not None
    if table.fit.prior is None:
        known = table.fit.columns["dispersion"][expressed]
        return KnownDispersions(data, known)
    return UncertainDispersions(data, model, Prior(**table.fit.prior))


def status_of(tested: ModeratedTest) -> np.ndarray:
    doubts = [tested.outlier, ~tested.converged], [Status.OUTLIER, Status.NOT_CONVERGED]
    return np.select(*doubts, default=Status.OK).astype(np.int8)

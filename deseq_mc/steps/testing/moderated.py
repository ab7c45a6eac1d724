"""The moderated test of a count table, for any nested pair of designs."""

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.model.counts import CountTable, expressed_counts, spread
from deseq_mc.model.design.matrix import ModelMatrix
from deseq_mc.model.results import Status
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.prior import Prior
from deseq_mc.stats.moderated.testing import KnownDispersions, UncertainDispersions, Verdict
from deseq_mc.steps.testing.rows import Evidence


def moderated_evidence(table: CountTable, full: ModelMatrix, reduced: ModelMatrix) -> Evidence:
    model = LinearModel(full.values, full.groups)
    simpler = LinearModel(reduced.values, reduced.groups)
    comparison = Comparison(np.arange(model.samples), model, simpler, corrected=True)
    expressed, counts = expressed_counts(table)
    verdict = dispersions_of(table, expressed, counts, model).test(comparison)
    return over_all_genes(Evidence(verdict.stat, verdict.log_pvalue, status_of(verdict)), expressed)


def dispersions_of(
    table: CountTable, expressed: Flags, counts: Floats, model: LinearModel
) -> KnownDispersions | UncertainDispersions:
    """What a fitted table knows of the dispersions of its expressed genes, which have these counts."""
    assert table.fit is not None
    if table.fit.prior is None:
        known = table.fit.columns["dispersion"][expressed]
        return KnownDispersions(counts, table.size_factors, known)
    return UncertainDispersions(counts, table.size_factors, model, Prior(**table.fit.prior))


def status_of(verdict: Verdict) -> np.ndarray:
    doubts = [verdict.outlier, ~verdict.converged], [Status.OUTLIER, Status.NOT_CONVERGED]
    return np.select(*doubts, default=Status.OK).astype(np.int8)


def over_all_genes(evidence: Evidence, expressed: Flags) -> Evidence:
    stat, log_pvalue, status, mc_error = evidence
    return Evidence(
        spread(stat, expressed),
        spread(log_pvalue, expressed),
        spread(status, expressed, Status.ALL_ZERO),
        None if mc_error is None else spread(mc_error, expressed),
    )

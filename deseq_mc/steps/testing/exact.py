"""The exact tests of a count table: the default, and the paper's."""

from collections.abc import Iterator, Sequence

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.counts import CountTable, expressed_counts
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.results import Status
from deseq_mc.stats.exact.engine import Sampling, exact_test
from deseq_mc.stats.exact.equalize import equalized_null
from deseq_mc.stats.exact.null import classic_null
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.testing import Verdict
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.steps.testing.moderated import dispersions_of, over_all_genes, status_of
from deseq_mc.steps.testing.rows import Evidence

NullArrays = tuple[Floats, Floats, Floats]  # totals, means and sizes, conditions × genes


def exact_evidences(
    table: CountTable, design: Design, level_sets: Sequence[Sequence[int]], sampling: Sampling
) -> Iterator[Evidence]:
    """The default test of each set of levels. They share the work on the dispersions."""
    expressed, counts = expressed_counts(table)
    dispersions = dispersions_of(table, expressed, counts, LinearModel.of_groups(design.groups))
    for levels in level_sets:
        samples, groups = _samples_of(design, levels)
        comparison = Comparison(samples, LinearModel.of_groups(groups), LinearModel.of_groups(0 * groups))
        verdict = dispersions.test(comparison)
        null = _equalized(counts, table.size_factors, comparison, verdict.dispersion)
        evidence = _evidence(null, "deviance", sampling, status_of(verdict))
        yield over_all_genes(_no_lower_for_outliers(evidence, verdict), expressed)


def classic_evidence(
    table: CountTable, design: Design, levels: Sequence[int], ordering: str, sampling: Sampling
) -> Evidence:
    assert table.fit is not None
    expressed, counts = expressed_counts(table)
    samples, groups = _samples_of(design, levels)
    dispersions = table.fit.columns["dispersion"][expressed]
    null = classic_null(counts[samples], table.size_factors[samples], groups, dispersions)
    status = np.full(counts.shape[1], Status.OK, dtype=np.int8)
    return over_all_genes(_evidence(null, ordering, sampling, status), expressed)


def _samples_of(design: Design, levels: Sequence[int]) -> tuple[Integers, Integers]:
    """The samples of these levels, and for each the place of its level among them."""
    samples, places = np.nonzero(design.groups[:, None] == np.asarray(levels))
    return samples, places


def _equalized(
    counts: Floats, size_factors: Floats, comparison: Comparison, dispersions: Floats
) -> NullArrays:
    samples, conditions = comparison.samples, comparison.full

    def of_block(block: slice) -> NullArrays:
        return equalized_null(counts[samples, block], size_factors[samples], conditions, dispersions[block])

    return map_blocks(of_block, counts.shape[1], len(samples))


def _evidence(null: NullArrays, ordering: str, sampling: Sampling, status: np.ndarray) -> Evidence:
    result = exact_test(*null, ordering, sampling)
    return Evidence(result.deviance, result.log_pvalue, status, result.mc_error)


def _no_lower_for_outliers(evidence: Evidence, verdict: Verdict) -> Evidence:
    """The exact test sees the outlying count, so it may raise the moderated p-value but not lower it."""
    assert evidence.mc_error is not None
    kept = verdict.outlier & (verdict.log_pvalue > evidence.log_pvalue)
    return evidence._replace(
        stat=np.where(kept, verdict.stat, evidence.stat),
        log_pvalue=np.where(kept, verdict.log_pvalue, evidence.log_pvalue),
        mc_error=np.where(kept, 0, evidence.mc_error),
    )

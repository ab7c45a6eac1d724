"""The exact tests of a count table: the default, and the paper's."""

from collections.abc import Iterator, Sequence

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.counts import CountTable, expressed_data, spread
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.testable import Reduced
from deseq_mc.model.results import Status
from deseq_mc.stats.exact.engine import ExactResult, Sampling, exact_test
from deseq_mc.stats.exact.equalize import equalized_null
from deseq_mc.stats.exact.null import classic_null
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.hypotheses import null_of_equal_groups
from deseq_mc.stats.moderated.rows import Alternative
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.steps.moderation import fitter_of
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions, SamplingOptions
from deseq_mc.steps.testing.moderated import ModeratedRun, nulls_of, run_moderated
from deseq_mc.steps.testing.rows import ContrastTest, Significance

NullArrays = tuple[Floats, Floats, Floats]  # totals, means and sizes, conditions × genes


def test_contrasts(
    table: CountTable, design: Design, contrasts: Sequence[Contrast], options: PairwiseOptions
) -> tuple[CountTable, Iterator[ContrastTest]]:
    pairs = [[design.levels.index(side) for side in each.hypothesis.sides[::-1]] for each in contrasts]
    if options.method == "classic":
        from deseq_mc.steps.testing.deseq2 import fit_model

        changes = fit_model(table, design.matrix).log2_fold_changes(contrasts)
        return table, (
            ContrastTest(*change, _classic_test(table, design, pair, options))
            for change, pair in zip(changes, pairs, strict=True)
        )
    fitter = fitter_of(design)
    nulls = [null._replace(bartlett_scale=0) for null in nulls_of(fitter, contrasts)]
    run = run_moderated(table, fitter, nulls, Alternative())
    run = run._replace(results=run.results._replace(stat=run.results.stat**2))
    return table, (
        run.contrast_test(row)._replace(significance=_default_test(run, row, design, pair, options))
        for row, pair in enumerate(pairs)
    )


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    levels = [design.levels.index(side) for side in reduced.hypothesis.sides]
    if options.method == "classic":
        return table, _classic_test(table, design, levels, options)
    fitter = fitter_of(design)
    null = null_of_equal_groups(fitter.fixed, _samples_of(design, levels)[0])
    return table, _default_test(
        run_moderated(table, fitter, [null], Alternative()), 0, design, levels, options
    )


def _default_test(
    run: ModeratedRun, row: int, design: Design, levels: Sequence[int], options: SamplingOptions
) -> Significance:
    """Run the exact test at the dispersion under which the likelihood ratio has the moderated p-value.

    Its null law has one dispersion for all counts. Where they differ, or a spike is left out, it may raise
    the moderated p-value but not lower it.
    """
    samples, groups = _samples_of(design, levels)
    data, conditions = run.data.of_samples(samples), LinearModel.of_groups(groups)
    left_out = run.results.spikes[samples] & run.results.leaves_out[row]

    def of_block(block: slice) -> NullArrays:
        genes = data.of_genes(block).without(left_out[:, block])
        return equalized_null(genes, conditions, run.results.dispersion[row, block])

    exact = _summed(map_blocks(of_block, data.gene_count, len(samples)), "deviance", options)
    is_unequal = left_out.any(axis=0) | (data.noise is not None and np.ptp(data.noise) > 0)
    kept = is_unequal & (run.results.log_pvalue[row] > exact.log_pvalue)
    moderated = run.results.stat[row], run.results.log_pvalue[row], np.zeros(len(kept))
    stat, log_pvalue, error = spread(
        np.where(kept, moderated, (exact.deviance, exact.log_pvalue, exact.mc_error)), run.expressed
    )
    return run.significance(row)._replace(stat=stat, log_pvalue=log_pvalue, mc_error=error)


def _classic_test(
    table: CountTable, design: Design, levels: Sequence[int], options: SamplingOptions
) -> Significance:
    assert table.fit is not None
    expressed, data = expressed_data(table)
    samples, groups = _samples_of(design, levels)
    dispersions = table.fit.columns["dispersion"][expressed]
    null = classic_null(data.counts[samples], data.size_factors[samples], groups, dispersions)
    status = np.full(data.gene_count, Status.OK, dtype=np.int8)
    exact = _summed(null, options.ordering or "probability", options)
    return Significance(exact.deviance, exact.log_pvalue, status, exact.mc_error).over_all_genes(expressed)


def _samples_of(design: Design, levels: Sequence[int]) -> tuple[Integers, Integers]:
    """The samples of these levels, and for each the place of its level among them."""
    samples, places = np.nonzero(design.groups[:, None] == np.asarray(levels))
    return samples, places


def _summed(null: NullArrays, ordering: str, options: SamplingOptions) -> ExactResult:
    return exact_test(*null, ordering, Sampling(options.sampler or "auto", options.draws, options.seed or 0))

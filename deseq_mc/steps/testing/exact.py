"""The exact tests of a count table: the default, and the paper's."""

from collections.abc import Iterator, Sequence

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.counts import CountTable, expressed_data, spread
from deseq_mc.model.design.contrasts import Contrast, Reduced
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.results import Status
from deseq_mc.observations import Observations
from deseq_mc.stats.exact.engine import ExactResult, Sampling, exact_test
from deseq_mc.stats.exact.equalize import equalized_null
from deseq_mc.stats.exact.null import classic_null
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.contrasts import ContrastTests
from deseq_mc.stats.moderated.testing import joint_tests
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions, SamplingOptions
from deseq_mc.steps.testing.moderated import ModeratedRun, model_of, run_moderated
from deseq_mc.steps.testing.rows import ContrastTest, Significance

NullArrays = tuple[Floats, Floats, Floats]  # totals, means and sizes, conditions × genes
UNEQUAL_NOISE = 2  # the noisiest group's dispersion over the tightest's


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
    model = model_of(design)
    ask = ContrastTests(model, np.array([contrast.weights for contrast in contrasts]), corrected=False)
    run = run_moderated(table, model, ask)
    run = run._replace(answers=run.answers._replace(stat=run.answers.stat**2))
    return table, (
        run.contrast_test(row)._replace(
            significance=_default_test(run, row, _comparison(design, pair), options)
        )
        for row, pair in enumerate(pairs)
    )


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    levels = [design.levels.index(side) for side in reduced.hypothesis.sides]
    if options.method == "classic":
        return table, _classic_test(table, design, levels, options)
    comparison = _comparison(design, levels)
    run = run_moderated(table, model_of(design), joint_tests([comparison]))
    return table, _default_test(run, 0, comparison, options)


def _default_test(
    run: ModeratedRun, row: int, comparison: Comparison, options: SamplingOptions
) -> Significance:
    """At the dispersion under which the plain likelihood-ratio test equals the moderated one."""
    exact = _summed(_equalized(run.data, comparison, run.answers.dispersion[row]), "deviance", options)
    stat, log_pvalue, error = spread(
        np.stack([exact.deviance, exact.log_pvalue, exact.mc_error]), run.expressed
    )
    # The exact test sees an outlying count, and has one dispersion for groups that vary unequally.
    # There it may raise the moderated p-value, but not lower it.
    moderated = run.significance(row)
    doubted = moderated.status == Status.OUTLIER
    if run.data.noise is not None:
        noise = run.data.noise[comparison.samples]
        doubted[run.expressed] |= noise.max(axis=0) > UNEQUAL_NOISE * noise.min(axis=0)
    kept = doubted & (moderated.log_pvalue > log_pvalue)
    return moderated._replace(
        stat=np.where(kept, moderated.stat, stat),
        log_pvalue=np.where(kept, moderated.log_pvalue, log_pvalue),
        mc_error=np.where(kept, 0, error),
    )


def _comparison(design: Design, levels: Sequence[int]) -> Comparison:
    samples, groups = _samples_of(design, levels)
    return Comparison(samples, LinearModel.of_groups(groups), LinearModel.of_groups(0 * groups))


def _classic_test(
    table: CountTable, design: Design, levels: Sequence[int], options: SamplingOptions
) -> Significance:
    assert table.fit is not None
    expressed, data = expressed_data(table)
    samples, groups = _samples_of(design, levels)
    dispersions = table.fit.columns["dispersion"][expressed]
    null = classic_null(data.counts[samples], table.size_factors[samples], groups, dispersions)
    status = np.full(data.gene_count, Status.OK, dtype=np.int8)
    exact = _summed(null, options.ordering or "probability", options)
    return Significance(exact.deviance, exact.log_pvalue, status, exact.mc_error).over_all_genes(expressed)


def _samples_of(design: Design, levels: Sequence[int]) -> tuple[Integers, Integers]:
    """The samples of these levels, and for each the place of its level among them."""
    samples, places = np.nonzero(design.groups[:, None] == np.asarray(levels))
    return samples, places


def _equalized(data: Observations, comparison: Comparison, dispersions: Floats) -> NullArrays:
    samples, conditions = comparison.samples, comparison.full

    def of_block(block: slice) -> NullArrays:
        return equalized_null(data.of_genes(block).of_samples(samples), conditions, dispersions[block])

    return map_blocks(of_block, data.gene_count, len(samples))


def _summed(null: NullArrays, ordering: str, options: SamplingOptions) -> ExactResult:
    return exact_test(*null, ordering, Sampling(options.sampler or "auto", options.draws, options.seed or 0))

"""The exact tests of a count table: the default, and the paper's."""

from collections.abc import Iterator, Sequence

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.counts import CountTable, expressed_data
from deseq_mc.model.design.contrasts import Contrast, Reduced
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.results import Status
from deseq_mc.observations import Observations
from deseq_mc.stats.exact.engine import Sampling, exact_test
from deseq_mc.stats.exact.equalize import equalized_null
from deseq_mc.stats.exact.null import classic_null
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.averaged_tail import Comparison
from deseq_mc.stats.moderated.testing import ModeratedTest
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.testing.deseq2 import fit_model
from deseq_mc.steps.testing.moderated import dispersions_of, status_of
from deseq_mc.steps.testing.rows import ContrastTest, Significance

NullArrays = tuple[Floats, Floats, Floats]  # totals, means and sizes, conditions × genes


def test_contrasts(
    table: CountTable, design: Design, contrasts: Sequence[Contrast], options: PairwiseOptions
) -> tuple[CountTable, Iterator[ContrastTest]]:
    changes = fit_model(table, design.matrix).log2_fold_changes(contrasts)
    tests = _tests(table, design, [contrast.hypothesis.sides[::-1] for contrast in contrasts], options)
    return table, (ContrastTest(*change, test) for change, test in zip(changes, tests, strict=True))


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    return table, next(_tests(table, design, [reduced.hypothesis.sides], options))


def _tests(
    table: CountTable, design: Design, sides: Sequence[Sequence[str]], options: PairwiseOptions | MultiOptions
) -> Iterator[Significance]:
    level_sets = [[design.levels.index(level) for level in levels] for levels in sides]
    sampling = Sampling(options.sampler or "auto", options.draws, options.seed or 0)
    if options.method == "exact":
        return _default_tests(table, design, level_sets, sampling)
    ordering = options.ordering or "probability"
    return (_classic_test(table, design, levels, ordering, sampling) for levels in level_sets)


def _default_tests(
    table: CountTable, design: Design, level_sets: Sequence[Sequence[int]], sampling: Sampling
) -> Iterator[Significance]:
    """The default test of each set of levels. They share the work on the dispersions."""
    expressed, data = expressed_data(table)
    dispersions = dispersions_of(table, expressed, data, LinearModel.of_groups(design.groups))
    for levels in level_sets:
        samples, groups = _samples_of(design, levels)
        comparison = Comparison(samples, LinearModel.of_groups(groups), LinearModel.of_groups(0 * groups))
        moderated = dispersions.test(comparison)
        null = _equalized(data, comparison, moderated.dispersion)
        exact = _summed(null, "deviance", sampling, status_of(moderated))
        yield _no_lower_for_outliers(exact, moderated).over_all_genes(expressed)


def _classic_test(
    table: CountTable, design: Design, levels: Sequence[int], ordering: str, sampling: Sampling
) -> Significance:
    assert table.fit is not None
    expressed, data = expressed_data(table)
    samples, groups = _samples_of(design, levels)
    dispersions = table.fit.columns["dispersion"][expressed]
    null = classic_null(data.counts[samples], table.size_factors[samples], groups, dispersions)
    status = np.full(data.gene_count, Status.OK, dtype=np.int8)
    return _summed(null, ordering, sampling, status).over_all_genes(expressed)


def _samples_of(design: Design, levels: Sequence[int]) -> tuple[Integers, Integers]:
    """The samples of these levels, and for each the place of its level among them."""
    samples, places = np.nonzero(design.groups[:, None] == np.asarray(levels))
    return samples, places


def _equalized(data: Observations, comparison: Comparison, dispersions: Floats) -> NullArrays:
    samples, conditions = comparison.samples, comparison.full

    def of_block(block: slice) -> NullArrays:
        return equalized_null(data.of_genes(block).of_samples(samples), conditions, dispersions[block])

    return map_blocks(of_block, data.gene_count, len(samples))


def _summed(null: NullArrays, ordering: str, sampling: Sampling, status: np.ndarray) -> Significance:
    result = exact_test(*null, ordering, sampling)
    return Significance(result.deviance, result.log_pvalue, status, result.mc_error)


def _no_lower_for_outliers(exact: Significance, moderated: ModeratedTest) -> Significance:
    """The exact test sees the outlying count, so it may raise the moderated p-value but not lower it."""
    assert exact.mc_error is not None
    kept = moderated.outlier & (moderated.log_pvalue > exact.log_pvalue)
    return exact._replace(
        stat=np.where(kept, moderated.stat, exact.stat),
        log_pvalue=np.where(kept, moderated.log_pvalue, exact.log_pvalue),
        mc_error=np.where(kept, 0, exact.mc_error),
    )

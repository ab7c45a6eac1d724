"""DESeq2's fit of a count table, outliers dealt with, and its two tests."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deseq_mc.arrays import Flags, Floats
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.matrix import ModelMatrix
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.testable import Reduced
from deseq_mc.model.results import Status
from deseq_mc.observations import Observations
from deseq_mc.stats.deseq2.cooks import FEWEST_TO_REPLACE, Outliers, find_outliers, with_replacements
from deseq_mc.stats.deseq2.genewise import gene_wise_dispersions
from deseq_mc.stats.deseq2.shrinkage import shrunken_dispersions
from deseq_mc.stats.glm.fit import fit_glm, fitted_means, likelihood_ratio, standard_errors
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks
from deseq_mc.stats.numerics.chi_square import log_tail
from deseq_mc.stats.thresholds import wald_test
from deseq_mc.steps.options.testing import MultiOptions, PairwiseOptions
from deseq_mc.steps.testing.rows import ContrastTest, Significance

log = logging.getLogger(__name__)


def test_contrasts(
    table: CountTable, design: Design, contrasts: Sequence[Contrast], options: PairwiseOptions
) -> tuple[CountTable, Iterator[ContrastTest]]:
    """Run the Wald test of each contrast. The table comes back with any outlying counts replaced."""
    fit = fit_without_outliers(table, design.matrix)
    threshold, alternative = options.lfc_threshold or 0.0, options.alternative or "greater-abs"
    return fit.table, (
        ContrastTest(*change, fit.significance(*wald_test(*change, threshold, alternative)))
        for change in fit.log2_fold_changes(contrasts)
    )


def test_jointly(
    table: CountTable, design: Design, reduced: Reduced, options: MultiOptions
) -> tuple[CountTable, Significance]:
    """Run the likelihood-ratio test. The table comes back with any outlying counts replaced."""
    fit = fit_without_outliers(table, design.matrix)
    return fit.table, fit.likelihood_ratio_test(reduced.matrix)


@dataclass(frozen=True)
class ModelFit:
    """DESeq2's fit of a table. Its arrays hold the expressed genes, and its tests return every gene."""

    table: CountTable  # with the replaced counts, if any
    expressed: Flags
    model: LinearModel
    dispersions: Floats
    parameters: Floats
    converged: Flags
    replaced: Flags
    untestable: Flags

    def log2_fold_changes(self, contrasts: Sequence[Contrast]) -> Iterator[tuple[Floats, Floats]]:
        """Yield each contrast's estimates and standard errors."""
        weights = self.model.contrast(np.array([contrast.weights for contrast in contrasts]).T).T

        def estimate(block: slice) -> tuple[Floats, Floats]:
            errors = standard_errors(self.model, self.means(block), self.dispersions[block], weights)
            return weights @ self.parameters[:, block] / np.log(2), errors / np.log(2)

        estimates, errors = map_blocks(estimate, len(self.dispersions), self.model.samples)
        return zip(
            spread(estimates * self._has_reads, self.expressed), spread(errors, self.expressed), strict=True
        )

    def likelihood_ratio_test(self, matrix: ModelMatrix) -> Significance:
        """Test the fit against a smaller model, at the same dispersions."""
        reduced = LinearModel(matrix.values, matrix.groups)

        def compare(block: slice) -> tuple[Floats, Flags]:
            data, dispersions = self.data(block), self.dispersions[block]
            means, converged = _reduced_means(data, reduced, dispersions)
            return likelihood_ratio(data.counts, self.means(block), means, dispersions), converged

        stat, converged = map_blocks(compare, len(self.dispersions), self.model.samples)
        stat = np.where(self._has_reads, stat, 0)
        log_pvalue = log_tail(np.maximum(stat, 0), self.model.rank - reduced.rank)
        both = replace(self, converged=self.converged & converged)
        return both.significance(spread(stat, self.expressed), spread(log_pvalue, self.expressed))

    def significance(self, stat: Floats, log_pvalue: Floats) -> Significance:
        """Give a test's numbers their statuses. A gene whose outlier was not replaced gets no p-value."""
        doubts = [self.untestable | self.replaced, ~self.converged], [Status.OUTLIER, Status.NOT_CONVERGED]
        status = spread(np.select(*doubts, Status.OK).astype(np.int8), self.expressed, Status.ALL_ZERO)
        return Significance(
            stat, np.where(spread(self.untestable, self.expressed, False), np.nan, log_pvalue), status
        )

    def data(self, block: slice) -> Observations:
        """Return the counts and offsets of a block of the expressed genes."""
        return self.table.data().of_genes(self.rows[block])

    def means(self, block: slice) -> Floats:
        """Return the fitted means of a block of the expressed genes."""
        return fitted_means(self.parameters[:, block], self.data(block), self.model)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows of the expressed genes in the table."""
        return np.flatnonzero(self.expressed)

    @cached_property
    def _has_reads(self) -> Flags:
        """False where a gene's only reads were an outlier that has been replaced."""
        return self.table.expressed()[self.expressed]


def fit_model(table: CountTable, matrix: ModelMatrix) -> ModelFit:
    """Fit the counts as they are, at the table's `dispersion` column."""
    assert table.fit is not None
    model = LinearModel(matrix.values, matrix.groups)
    expressed = table.expressed()
    dispersions = table.fit.columns["dispersion"][expressed]
    parameters, converged = _fit_rows(table, np.flatnonzero(expressed), model, dispersions)
    none = np.zeros(len(dispersions), dtype=bool)
    return ModelFit(table, expressed, model, dispersions, parameters, converged, none, none)


def fit_without_outliers(table: CountTable, matrix: ModelMatrix) -> ModelFit:
    """Fit the counts, and fit again the genes whose outlying counts can be replaced."""
    fit = fit_model(table, matrix)

    def find(block: slice) -> Outliers:
        means, dispersions = fit.means(block), fit.dispersions[block]
        return find_outliers(fit.data(block), fit.model, means, dispersions)

    outliers = map_blocks(find, len(fit.dispersions), fit.model.samples)
    fit = replace(fit, untestable=outliers.untestable, replaced=outliers.replaceable.max(axis=0))
    if not fit.replaced.any():
        return fit
    log.info(
        f"{fit.replaced.sum():,} genes have an outlying count among {FEWEST_TO_REPLACE} or more replicates. "
        "It is replaced by the gene's trimmed mean, and the gene is fitted again (status `outlier`)."
    )
    return _refitted(fit, outliers.replaceable[:, fit.replaced])


def _refitted(fit: ModelFit, replaceable: Flags) -> ModelFit:
    rows = fit.rows[fit.replaced]
    counts = fit.table.counts.copy()
    counts[:, rows] = with_replacements(fit.table.data().with_counts(counts).of_genes(rows), replaceable)
    table = replace(fit.table, counts=counts)
    dispersions, parameters, converged = fit.dispersions.copy(), fit.parameters.copy(), fit.converged.copy()
    again = fit.replaced & table.expressed()[fit.expressed]
    assert table.fit is not None
    if table.fit.shrinkage is not None and again.any():
        genes = table.take(fit.rows[again])
        own = gene_wise_dispersions(genes.data(), fit.model)
        shrinkage = table.fit.shrinkage
        dispersions[again] = shrunken_dispersions(own, genes.base_mean(), shrinkage, fit.model)
    refit = _fit_rows(table, rows, fit.model, dispersions[fit.replaced])
    parameters[:, fit.replaced], converged[fit.replaced] = refit
    return replace(fit, table=table, dispersions=dispersions, parameters=parameters, converged=converged)


def _fit_rows(
    table: CountTable, rows: np.ndarray, model: LinearModel, dispersions: Floats
) -> tuple[Floats, Flags]:
    return map_blocks(
        lambda block: fit_glm(table.data().of_genes(rows[block]), model, dispersions[block]),
        len(rows),
        model.samples,
    )


def _reduced_means(data: Observations, reduced: LinearModel, dispersions: Floats) -> tuple[Floats, Flags]:
    if reduced.rank == 1:
        # For `~ 1` R takes the mean of the normalised counts, which is near the maximum but not at it.
        mean = np.maximum(np.mean(data.normalized(), axis=0), 1e-100)
        return data.size_factors * mean, np.ones(len(mean), dtype=bool)
    fit = fit_glm(data, reduced, dispersions)
    return fitted_means(fit.parameters, data, reduced), fit.converged

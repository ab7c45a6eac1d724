"""The numbers behind the figures of samples and genes."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import Distances, Grouping, HeatMap, Pattern, Profiles, Projection, Variances
from deseq_mc.model.genes import gene_labels
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks, map_columns
from deseq_mc.stats.samples import ordination
from deseq_mc.stats.samples.ordination import high_groups, standardized
from deseq_mc.stats.samples.transforms import without_effects
from deseq_mc.steps.latent import for_display, is_latent
from deseq_mc.steps.moderation import fitter_of
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.fitting import TransformOptions
from deseq_mc.steps.present.groupings import conditions_of, covariates_of, optional_design
from deseq_mc.steps.transform import transformed

PCA_GENES = 500  # as DESeq2's plotPCA
MOST_PATTERNS = 10
MOST_ROWS = 600  # of a heat map: about as many as it has pixels


class Expression:
    """The variance-stabilised counts of a table, computed once for all its figures."""

    def __init__(self, table: CountTable, remove_batch: str | None = None) -> None:
        if len(table.samples) < 2:
            raise DataError("This figure compares samples, and the table has only one. Give it at least two.")
        self.table = ensure_normalized(table)
        self.values = transformed(self.table, TransformOptions(remove_batch=remove_batch))
        self.batch = () if remove_batch is None else (remove_batch,)
        self.removed = self.batch + (("the hidden factors",) if is_latent(table) else ())
        self.design = optional_design(table)

    @cached_property
    def expressed(self) -> Floats:
        """The values of the genes that have a read."""
        expressed = self.table.expressed()
        return self.values if expressed.all() else self.values.compress(expressed, axis=1)

    def projection(self, genes: int = PCA_GENES) -> Projection:
        """Returns the principal components of the most variable genes."""
        return self._projection(self.expressed, genes, self.removed)

    def adjusted_projection(self, measured: "Expression") -> Projection | None:
        """Returns the PCA corrected for the design's covariates and the hidden factors, if there are any.

        `measured` is the same table without the correction for hidden factors.
        """
        values, removed = self._adjusted(self.expressed)
        if not removed:
            return None
        projection = self._projection(values, PCA_GENES, removed)
        if measured is self or self.design is None:
            return projection
        model = LinearModel(self.design.matrix.values, self.design.matrix.groups)
        genes = ordination.most_variable(values, PCA_GENES)
        parts = (each.expressed[:, genes] for each in (self, measured))
        left, whole = (np.sum((part - model.project(part)) ** 2) for part in parts)
        return replace(projection, share_corrected=max(0.0, float(1 - left / whole)))

    def distances(self) -> Distances:
        """Returns the distance between every two samples."""
        values = np.sqrt(ordination.squared_distances(self.expressed) / self.expressed.shape[1])
        return Distances(self.table.samples, values, ordination.clustered_order(values))

    def most_variable(self, count: int) -> Integers:
        """Returns the rows of the genes that vary most."""
        return ordination.most_variable(self.values, count)

    def profiles(self, rows: Integers, grouping: Grouping, levels: tuple[str, ...] = ()) -> Profiles:
        """Returns how the genes in `rows` vary, across the samples of `levels` or across all."""
        by_design = grouping.name == conditions_of(self.table).name and not self.batch
        values = self.values.take(rows, axis=1)
        values, removed = self._adjusted(values) if by_design else (values, self.removed)
        samples, grouping = _samples_by_group(grouping, levels)
        values = map_columns(lambda block: standardized(block[samples]), values)
        # Without conditions, each sample is a group of its own.
        groups = grouping.codes if len(grouping.levels) > 1 else np.arange(len(samples))
        return Profiles(samples, grouping, values, high_groups(values, groups), removed)

    def heat_map(self, rows: Integers, grouping: Grouping, levels: tuple[str, ...] = ()) -> HeatMap:
        """Sorts genes into patterns for a heat map. `rows` come best first."""
        profiles = self.profiles(rows, grouping, levels)
        patterns, order = _patterns(profiles.high, profiles.grouping)
        names = tuple(self.table.samples[sample] for sample in profiles.samples)
        labels = gene_labels(self.table.genes, rows[order])
        values = profiles.values[:, order].T
        return HeatMap(labels, names, values, profiles.grouping, patterns, profiles.removed)

    def _projection(self, values: Floats, genes: int, removed: tuple[str, ...]) -> Projection:
        chosen = values[:, ordination.most_variable(values, genes)]
        return Projection(
            self.table.samples, *ordination.principal_components(chosen), chosen.shape[1], removed
        )

    def _adjusted(self, values: Floats) -> tuple[Floats, tuple[str, ...]]:
        if self.design is None:
            return values, self.removed
        names, columns = covariates_of(self.design)
        if not names:
            return values, self.removed
        kept = [set(names).isdisjoint(c.levels) for c in self.design.matrix.coefficients]
        return without_effects(values, self.design.matrix.values[:, kept], columns), names + self.removed


def as_measured(table: CountTable) -> CountTable:
    """Returns the table as it would be without `--latent`."""
    return replace(table, experiment=table.experiment and replace(table.experiment, latent=False))


def variances_of(table: CountTable, by_prior: bool = True) -> Variances | None:
    """Returns a fitted table's variances around the design's fit, or None without replicates.

    The trend is the centre of the prior that the default tests use; or, if not `by_prior`, DESeq2's.
    """
    assert table.fit is not None
    design, shared = design_of(table), table.fit.shared if by_prior or not table.fit.columns else None
    model = LinearModel(design.matrix.values, design.matrix.groups)
    if shared and shared.between:  # This prior is of the variation within subjects.
        model = fitter_of(design).within
    if model.residual_df == 0:
        return None
    expressed, shown = table.expressed(), for_display(table)

    def of_block(block: slice) -> tuple[Floats, Floats]:
        normalized = shown.normalized(block)
        squares = np.sum((normalized - model.project(normalized)) ** 2, axis=0)
        return normalized.mean(axis=0), squares / model.residual_df

    means, observed = (each[expressed] for each in map_blocks(of_block, len(expressed), model.samples))
    poisson = means * np.broadcast_to(table.data().shot_noise(), len(expressed))[expressed]
    if shared is None:
        return Variances(means, observed, poisson, table.fit.columns["dispFit"][expressed], None)
    log_means = np.log(table.counts.mean(axis=0)[expressed])
    centre, variance = shared.prior.centre(log_means), shared.prior.variance(log_means)
    return Variances(means, observed, poisson, np.exp(centre), np.sqrt(variance))


def _samples_by_group(grouping: Grouping, levels: tuple[str, ...]) -> tuple[Integers, Grouping]:
    levels = levels if levels and set(levels) <= set(grouping.levels) else grouping.levels
    codes, samples = np.nonzero(
        np.array([[grouping.levels.index(level)] for level in levels]) == grouping.codes
    )
    return samples, Grouping(grouping.name, levels, codes)


def _patterns(high: Flags, grouping: Grouping) -> tuple[tuple[Pattern, ...], Integers]:
    """The commonest patterns, and the genes to show for each: a share in keeping with its size."""
    kinds, kind_of_gene, sizes = np.unique(high, axis=0, return_inverse=True, return_counts=True)
    by_size = np.argsort(-sizes, kind="stable")
    place_of_gene = np.argsort(by_size)[kind_of_gene.ravel()]
    order = np.argsort(place_of_gene, kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_ROWS)).round().astype(int)]
    named = min(len(kinds), MOST_PATTERNS) if len(grouping.levels) > 1 else 0
    totals, shown = (
        np.bincount(np.minimum(places, named), minlength=named + 1)
        for places in (place_of_gene, place_of_gene[order])
    )
    sides = [_sides(kinds[kind], grouping) for kind in by_size[:named]] + [((), ())]
    patterns = (
        Pattern(*side, int(total), int(rows)) for side, total, rows in zip(sides, totals, shown, strict=True)
    )
    return tuple(pattern for pattern in patterns if pattern.genes), order


def _sides(high: Flags, grouping: Grouping) -> tuple[tuple[str, ...], tuple[str, ...]]:
    levels = np.array(grouping.levels, dtype=object)
    return tuple(levels[high]), tuple(levels[~high])

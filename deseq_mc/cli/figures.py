"""For each kind of `plot`: get its numbers from the steps, and hand them to its drawing."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from deseq_mc.arrays import Integers
from deseq_mc.cli.loading import Tables
from deseq_mc.cli.options import refuse_inapplicable
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.methods import COLUMN, PRIOR
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Pattern
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.power import PowerCurve
from deseq_mc.report import geometry
from deseq_mc.report.charts import bias as bias_charts
from deseq_mc.report.charts import changes as change_charts
from deseq_mc.report.charts import fit as fit_charts
from deseq_mc.report.charts import pvalues as pvalue_charts
from deseq_mc.report.charts import trust as trust_charts
from deseq_mc.report.charts.chart import Chart
from deseq_mc.report.plots import canvas, described, gene_plots, list_plots, result_plots, sample_plots
from deseq_mc.report.plots.canvas import Drawing
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.latent import for_display
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.plot import OF_HITS, FigureOptions
from deseq_mc.steps.present.contrasts import (
    choose,
    genes_and_sets,
    hit_rule,
    require_columns,
    warn_if_filtered,
)
from deseq_mc.steps.present.courses import courses_of, subjects_of
from deseq_mc.steps.present.expression import PCA_GENES, Expression, variances_of
from deseq_mc.steps.present.groupings import conditions_of, covariate_grouping, tested_grouping
from deseq_mc.steps.present.overlap import overlap_of, paired_changes
from deseq_mc.steps.present.overview import filterings_of
from deseq_mc.steps.present.provenance import best_rows, best_sets, named_rows

HEAT_MAP_GENES, COUNT_PANELS, MOST_COUNT_PANELS = 40, 6, 60
MOST_PANELS, SHOWN_COMBINATIONS, SHOWN_SETS = 12, 30, 20


@dataclass(frozen=True)
class Request:
    """The tables and options of one `plot` command."""

    kind: str
    tables: Tables
    options: FigureOptions

    @cached_property
    def table(self) -> CountTable:
        """The count table, which this figure needs."""
        if self.tables.counts is None:
            raise DataError(
                f"plot {self.kind} needs a count table. Give the counts, or the output of `dispersion`."
            )
        return self.tables.counts

    def table_alone(self) -> CountTable:
        """Return the count table, for a figure that takes no results."""
        table = self.table
        if self.tables.results:
            raise UsageError(f"plot {self.kind} uses no results. Leave out {listing(self.tables.results)}.")
        return table

    @cached_property
    def contrasts(self) -> list[ContrastResults]:
        """The contrasts that the options choose from the results."""
        if not self.tables.results:
            raise DataError(
                f"plot {self.kind} needs test results. Run test-pairwise or test-multi, and adjust."
            )
        genes, sets = genes_and_sets(self.tables.results, hit_rule(self.options))
        if self.kind == "sets" and genes:
            raise DataError("plot sets draws only the table of `enrich`, and these results are of genes.")
        if self.kind not in ("sets", "pvalues") and sets:
            raise DataError(
                f"plot {self.kind} draws genes, and these results are of gene sets. Use plot sets."
            )
        return choose(genes + sets, self.options.contrast)

    def panels(self, *columns: str, whole: bool = True) -> list[ContrastResults]:
        """Return the contrasts, for a figure that gives each a panel."""
        contrasts = self.contrasts
        if self.tables.counts is not None:
            raise UsageError(f"plot {self.kind} uses only results. Leave out the count table.")
        if len(contrasts) > MOST_PANELS:
            raise UsageError(
                f"The results hold {len(contrasts)} contrasts, and a figure has room for {MOST_PANELS}. "
                f"Choose with --contrast among {listing(contrast.name for contrast in contrasts)}."
            )
        require_columns(contrasts, "pvalue", *columns)
        warn_if_filtered(contrasts if whole else (), "This figure")
        return contrasts

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The genes that the options name."""
        return (*self.options.gene, *(self.options.genes or ()))

    def refuse(self, reason: str, *options: str) -> None:
        """Refuses those of these options that were given."""
        given = self.options.given()
        refuse_inapplicable(f"plot {self.kind} {reason}", given, given.keys() - options)


def drawn(*charts: Chart) -> Drawing:
    """Returns the drawing of described charts, with a panel for each."""
    return partial(described.figure_of, charts)


def ma(request: Request) -> Drawing:
    """Plot each gene's fold change over its mean count."""
    return partial(result_plots.ma, *_with_named_genes(request, "baseMean"))


def volcano(request: Request) -> Drawing:
    """Plot each gene's p-value over its fold change."""
    return partial(result_plots.volcano, *_with_named_genes(request))


def pvalues(request: Request) -> Drawing:
    """Plot a histogram of each contrast's p-values."""
    return drawn(*map(pvalue_charts.pvalues, request.panels()))


def filtering(request: Request) -> Drawing:
    """Plot the number of hits over the threshold of independent filtering."""
    curves = filterings_of(request.panels("baseMean"), alpha=request.options.padj)
    if not curves:
        raise DataError("These results were adjusted without independent filtering, so it has no curve.")
    charts = {
        curves[contrast.name].name: pvalue_charts.filtering(curves[contrast.name], contrast)
        for contrast in request.contrasts
        if contrast.name in curves
    }
    return drawn(*charts.values())


def overlap(request: Request) -> Drawing:
    """Plot the hits that the contrasts share."""
    contrasts = request.panels("padj", whole=False)
    if len(contrasts) < 2:
        raise DataError("plot overlap needs two contrasts or more. Test more, or give several result tables.")
    shared = overlap_of(contrasts, request.options.direction)
    if not len(shared.sizes):
        raise DataError("No gene is a hit, so there is no overlap. Try a higher --padj.")
    return partial(
        list_plots.upset, shared, contrasts, _top(request, SHOWN_COMBINATIONS), request.options.direction
    )


def changes(request: Request) -> Drawing:
    """Plot the fold changes of two contrasts against each other."""
    contrasts = request.contrasts
    if len(contrasts) != 2 or not all(contrast.is_directed for contrast in contrasts):
        raise UsageError(
            "plot changes needs exactly two contrasts whose hits go up or down. Choose each with --contrast "
            f"among {listing(contrast.name for contrast in contrasts)}."
        )
    values, signs = paired_changes(*request.panels("padj"))
    if not signs.size:
        raise DataError("No gene that both contrasts have is a hit of either. Try a higher --padj.")
    return drawn(change_charts.changes(values, signs, *contrasts))


def sets(request: Request) -> Drawing:
    """Plot the best gene sets of each contrast."""
    contrasts = request.panels("padj", "size", whole=False)
    shown = [best_sets(contrast)[: _top(request, SHOWN_SETS)] for contrast in contrasts]
    if not all(map(len, shown)):
        raise DataError("The table has no sets to draw. Give the one that `adjust` wrote.")
    return partial(list_plots.sets, contrasts, shown)


def dispersion(request: Request) -> Drawing:
    """Plot each gene's dispersion over its mean count."""
    table = ensure_fitted(request.table_alone(), [COLUMN, PRIOR])
    variances = variances_of(table)
    prior = [fit_charts.prior(table, variances)] if variances and variances.spread is not None else []
    return drawn(*prior, fit_charts.dispersions(table))


def mean_variance(request: Request) -> Drawing:
    """Plot each gene's variance over its mean, beside the model's."""
    table = ensure_fitted(request.table_alone(), [COLUMN, PRIOR])
    variances = variances_of(table)
    if variances is None:
        raise DataError("The experiment has no replicates, so there is no variance to draw.")
    return drawn(fit_charts.mean_variance(table, variances))


def distribution(request: Request) -> Drawing:
    """Plot a histogram of one sample's counts."""
    table = request.table_alone()
    if request.options.sample not in (None, *table.samples):
        raise DataError(
            f"There is no sample '{request.options.sample}'. The samples are {listing(table.samples)}."
        )
    return drawn(fit_charts.distribution(table, request.options.sample))


def depths(request: Request) -> Drawing:
    """Plot each sample's reads and size factor."""
    table = ensure_normalized(request.table_alone())
    return partial(sample_plots.depths, table, conditions_of(table, request.options.color_by))


def bias(request: Request) -> Drawing:
    """Plot each sample's curve along a property of the genes."""
    table = request.table_alone()
    charts = bias_charts.curves(table, conditions_of(table, request.options.color_by))
    if not charts:
        raise DataError("The table has no curves to draw. Give the output of `normalize --bias NAME`.")
    return drawn(*charts)


def pca(request: Request) -> Drawing:
    """Plot the samples on two principal components."""
    table, components = request.table_alone(), request.options.components or (1, 2)
    colors = conditions_of(table, request.options.color_by)
    shapes = (
        conditions_of(table, request.options.shape_by)
        if request.options.shape_by
        else covariate_grouping(table)
    )
    if request.options.shape_by and shapes and not sample_plots.can_show_shapes(colors, shapes):
        raise UsageError(
            f"--shape-by can tell {len(canvas.MARKERS)} values apart beside {len(geometry.PALETTE)} colours, "
            f"and there are {len(shapes.levels)} and {len(colors.levels)}. Use --color-by instead."
        )
    if request.options.top is not None and request.options.top < 2:
        raise UsageError("plot pca needs a --top of at least 2 genes.")
    projection = Expression(table, request.options.remove_batch).projection(request.options.top or PCA_GENES)
    if max(components) > len(projection.shares) or components[0] == components[1]:
        raise UsageError(f"--components needs two different numbers up to {len(projection.shares)}.")
    return partial(sample_plots.pca, projection, colors, shapes, components=components)


def distances(request: Request) -> Drawing:
    """Plot the distances between the samples."""
    table = request.table_alone()
    between = Expression(table, request.options.remove_batch).distances()
    return partial(sample_plots.distances, between, conditions_of(table, request.options.color_by))


def heatmap(request: Request) -> Drawing:
    """Plot the named genes, the top hits or else the most variable genes, sample by sample."""
    expression = Expression(request.table, request.options.remove_batch)
    if request.names or request.tables.results:
        return _heat_map(request, expression, _shown_genes(request, expression.table, HEAT_MAP_GENES))
    request.refuse("without results", *OF_HITS)
    return _heat_map(request, expression, expression.most_variable(_top(request, HEAT_MAP_GENES)))


def patterns(request: Request) -> Drawing:
    """Plot all hits, grouped by the conditions in which they are high."""
    expression = Expression(request.table, request.options.remove_batch)
    require_columns(request.contrasts, "padj")
    if not any(contrast.hits.any() for contrast in request.contrasts):
        raise DataError(
            "No gene is a hit, so there are no patterns. plot heatmap shows the best genes all the same."
        )
    return _heat_map(request, expression, best_rows(expression.table, request.contrasts))


def counts(request: Request) -> Drawing:
    """Plot the normalised counts of single genes."""
    table = ensure_normalized(request.table)
    if not (request.names or request.tables.results):
        raise UsageError(
            "plot counts needs genes. Name them with --gene, or give results to take the top hits from."
        )
    rows = _shown_genes(request, table, COUNT_PANELS)
    if len(rows) > MOST_COUNT_PANELS:
        raise UsageError(
            f"plot counts has room for {MOST_COUNT_PANELS} genes, not {len(rows):,}. Use plot heatmap."
        )
    course = (
        None
        if request.options.color_by
        else next((each for each in courses_of(table) if each.is_tested), None)
    )
    subjects = None if request.options.color_by else subjects_of(table)
    return partial(
        gene_plots.counts,
        for_display(table),
        rows,
        conditions_of(table, request.options.color_by),
        course,
        subjects,
    )


def power(curves: list[PowerCurve]) -> Drawing:
    """Plot the share of changes found over the number of replicates."""
    charts = trust_charts.power(curves)
    if len(charts) > MOST_PANELS:
        raise UsageError(
            f"The table has {len(charts)} depths or levels, and a figure has room for {MOST_PANELS}. "
            "Give `power` fewer."
        )
    return drawn(*charts)


def _with_named_genes(request: Request, *columns: str) -> tuple[list[ContrastResults], result_plots.Named]:
    contrasts = request.panels(*columns)
    for contrast in contrasts:
        require_columns([contrast], "maxLog2FoldChange" if contrast.levels else "log2FoldChange")
        if not contrast.results.has("padj"):
            request.refuse("of results without padj", "top", *set(OF_HITS) - {"contrast"})
    if request.options.unshrunk:
        contrasts = [_unshrunk(contrast) for contrast in contrasts]
    default = 0 if request.names else result_plots.NAMED_GENES
    named = result_plots.top_hits(contrasts, default if request.options.top is None else request.options.top)
    for contrast in contrasts if request.names else ():
        rows = [*named_rows(contrast.results.table, request.names), *named[contrast.name]]
        named[contrast.name] = np.array(list(dict.fromkeys(rows)))
    return contrasts, named


def _unshrunk(contrast: ContrastResults) -> ContrastResults:
    table = contrast.results.table
    table = table.select([name for name in table.column_names if name != geometry.SHRUNK])
    return replace(contrast, results=replace(contrast.results, table=table))


def _shown_genes(request: Request, table: CountTable, default: int) -> Integers:
    if not request.names:
        return best_rows(table, request.contrasts, request.options.largest_change)[: _top(request, default)]
    request.refuse("with --gene", "top", "largest_change", *OF_HITS)
    return named_rows(table.genes, request.names)


def _top(request: Request, default: int) -> int:
    if request.options.top == 0:
        raise UsageError(f"plot {request.kind} needs a --top of at least 1.")
    return request.options.top or default


def _heat_map(request: Request, expression: Expression, rows: Integers) -> Drawing:
    table = expression.table
    if request.tables.results and len(request.contrasts) == 1 and not request.options.color_by:
        heat = expression.heat_map(
            rows, tested_grouping(table, request.contrasts[0]), request.contrasts[0].levels
        )
    else:
        heat = expression.heat_map(rows, conditions_of(table, request.options.color_by))
    if (
        not request.names
        and request.tables.results
        and not any(each.hits.any() for each in request.contrasts)
    ):
        # Chance gives every gene some pattern.
        heat = replace(heat, patterns=(Pattern((), (), len(rows), len(heat.genes)),))
    return partial(gene_plots.heat_map, heat)

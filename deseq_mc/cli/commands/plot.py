"""`deseq-mc plot`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import (
    contrast_option,
    options_of,
    output_option,
    refuse_inapplicable,
    tables_input,
)
from deseq_mc.steps.options.results import HitOptions

OF_HITS = ("chosen_names", *HitOptions.__dataclass_fields__)
OF_GENES = ("top", "gene", "genes")
# The options that each kind takes. `cli.figures` has a function of the same name.
KINDS = {
    "ma": (*OF_HITS, *OF_GENES, "unshrunk"),
    "volcano": (*OF_HITS, *OF_GENES, "unshrunk"),
    "pvalues": ("chosen_names",),
    "filtering": ("chosen_names", "padj"),
    "overlap": (*OF_HITS, "direction", "top"),
    "sets": ("chosen_names", "padj", "top"),
    "dispersion": (),
    "mean-variance": (),
    "distribution": ("sample",),
    "depths": ("color_by",),
    "pca": ("color_by", "shape_by", "remove_batch", "top", "components"),
    "distances": ("color_by", "remove_batch"),
    "heatmap": (*OF_HITS, *OF_GENES, "color_by", "remove_batch"),
    "patterns": (*OF_HITS, "color_by", "remove_batch"),
    "counts": (*OF_HITS, *OF_GENES, "color_by", "largest_change"),
}


@click.command("plot")
@click.argument("kind", metavar="KIND", type=click.Choice(list(KINDS)))
@output_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["png", "svg", "pdf"]),
    help="[default: by the extension of -o, or png]",
)
@click.option(
    "--size",
    type=click.FloatRange(2, 40),
    nargs=2,
    metavar="WIDTH HEIGHT",
    help="In inches. [default: to suit the figure]",
)
@click.option(
    "--dpi", type=click.IntRange(30, 1200), default=200, metavar="N", help="Pixels an inch. [default: 200]"
)
@contrast_option
@options_of(HitOptions)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many genes or bars. [default: 10 named; heatmap 40, counts 6, pca 500, overlap 30, sets 20]",
)
@click.option(
    "--gene", metavar="NAME", multiple=True, help="Name or show this gene, by id or symbol. Repeatable."
)
@click.option("--genes", metavar="FILE", help="The same, one gene a line.")
@click.option(
    "--largest-change", is_flag=True, help="Show the genes with the largest fold changes, not the best hits."
)
@click.option(
    "--unshrunk", is_flag=True, help="Draw the plain fold changes, although the results have shrunken ones."
)
@click.option("--direction", type=click.Choice(["up", "down"]), help="Count only the hits that go this way.")
@click.option(
    "--color-by", metavar="COLUMN", help="Group the samples by this sheet column. [default: the factor]"
)
@click.option(
    "--shape-by", metavar="COLUMN", help="Mark the samples by this one. [default: the design's covariate]"
)
@click.option("--remove-batch", metavar="COLUMN", help="Subtract this sheet column's effect first.")
@click.option(
    "--components",
    type=click.IntRange(min=1),
    nargs=2,
    metavar="X Y",
    help="The principal components. [default: 1 2]",
)
@click.option("--sample", metavar="NAME", help="Whose counts to show. [default: the sample of median depth]")
@tables_input
@handled
def command(
    kind: str,
    output: str,
    file_format: str | None,
    size: tuple[float, float] | None,
    dpi: int,
    **options: Any,
) -> None:
    """Draw one figure, as PNG, SVG or PDF.

    \b
    KIND, from results, with a panel for each contrast:
      ma             fold change over mean count
      volcano        p-value over fold change
      pvalues        histogram of the p-values
      filtering      hits over the threshold of independent filtering
      overlap        the hits that the contrasts share, as one UpSet plot
      sets           the best gene sets of `enrich`, one of each group
    From a count table:
      pca            the samples on two principal components
      distances      distances between the samples, clustered
      depths         reads and size factor of each sample
      distribution   histogram of one sample's counts
      dispersion     each gene's dispersion, the trend and the final value
      mean-variance  variance over mean, beside Poisson and the model
    From a count table, with results or --gene to choose the genes:
      counts         normalised counts by condition, or along a time or dose
      heatmap        the top hits; with neither, the most variable genes
      patterns       all hits, grouped by the conditions in which they are high

    \b
    Examples:
      deseq-mc plot volcano pairwise.tsv --contrast KD_vs_mock --gene TP53 -o volcano.pdf
      deseq-mc plot pca counts.tsv -s samples.tsv --shape-by batch -o pca.png
      deseq-mc plot heatmap normalized.tsv multi.tsv --top 30 -o heatmap.svg
    """
    from deseq_mc.cli import figures
    from deseq_mc.cli.loading import load_tables
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.report.plots.canvas import picture_format, render

    options = {name: value for name, value in options.items() if name in figures.Request.__dataclass_fields__}
    refuse_inapplicable(f"plot {kind}", options, KINDS[kind])
    file_format = picture_format(output, file_format)
    drawing = getattr(figures, kind.replace("-", "_"))(figures.Request(kind, load_tables(), **options))
    write_binary(render(drawing, file_format, dpi, size), output, f"{kind}.{file_format}")

"""`deseq-mc plot`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import options_of, output_option, parsed, refuse_inapplicable, tables_input
from deseq_mc.steps.options.plot import KINDS, KINDS_BY_INPUT, FigureOptions, PictureOptions

LISTED_KINDS = "\n".join(
    line
    for source, kinds in KINDS_BY_INPUT.items()
    for line in (f"{source}:", *(f"  {name:<15}{kind.shows}" for name, kind in kinds.items()))
)
HELP = f"""Draw one figure, as PNG, SVG or PDF. KIND is one of these.

\b
{LISTED_KINDS}

\b
Examples:
  deseq-mc plot volcano pairwise.tsv --contrast KD_vs_mock --gene TP53 -o volcano.pdf
  deseq-mc plot pca counts.tsv -s samples.tsv --shape-by batch -o pca.png
  deseq-mc plot heatmap normalized.tsv multi.tsv --top 30 -o heatmap.svg
"""


@click.command("plot", help=HELP)
@click.argument("kind", metavar="KIND", type=click.Choice(list(KINDS)))
@output_option
@options_of(PictureOptions)
@options_of(FigureOptions)
@tables_input
@handled
def command(kind: str, output: str, **_: Any) -> None:
    from deseq_mc.cli import figures
    from deseq_mc.cli.loading import load_power_curves, load_tables
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.report.plots.canvas import picture_format, render

    picture, options = parsed(PictureOptions), parsed(FigureOptions)
    refuse_inapplicable(f"plot {kind}", options.given(), KINDS[kind].options)
    file_format = picture_format(output, picture.format)
    if kind == "power":
        drawing = figures.power(load_power_curves())
    else:
        drawing = getattr(figures, kind.replace("-", "_"))(figures.Request(kind, load_tables(), options))
    write_binary(render(drawing, file_format, picture.dpi, picture.size), output, f"{kind}.{file_format}")

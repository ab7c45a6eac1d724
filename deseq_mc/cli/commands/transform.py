"""`deseq-mc transform`."""

from typing import Any

import click

from deseq_mc.cli.commands.dispersion import TRENDS
from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import LoadCounts, count_input, output_options


@click.command("transform")
@count_input
@click.option(
    "--method",
    type=click.Choice(["vst", "log2"]),
    default="vst",
    show_default=True,
    help="DESeq2's variance-stabilising transform, blind to the design, or log2(normalised count + 1).",
)
@click.option(
    "--fit",
    type=TRENDS,
    help="The dispersion trend that vst rests on. [default: as `dispersion` was run, or parametric]",
)
@click.option(
    "--remove-batch", metavar="COLUMN", help="Subtract this sheet column's effect, keeping the design's."
)
@output_options
@handled
def command(load: LoadCounts, output: str, file_format: str | None, **options: Any) -> None:
    """Put counts on a log2-like scale, for PCA, clustering and heat maps.

    The output is a plain matrix. Tests need the raw counts, with any batch in the --design.

    \b
    Examples:
      deseq-mc transform counts.tsv > vst.tsv
      deseq-mc transform counts.tsv -s samples.tsv --remove-batch batch -o corrected.tsv
    """
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.transform import transform

    write_table(transform(load(), **options), output, file_format)

"""`deseq-mc transform`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import options_of, output_options, parsed, table_input
from deseq_mc.steps.options.transform import TransformOptions


@click.command("transform")
@options_of(TransformOptions)
@table_input
@output_options
@handled
def command(output: str, file_format: str | None, **_: Any) -> None:
    """Put counts on a log2-like scale, for PCA, clustering and heat maps.

    The output is a plain matrix. Tests need the raw counts, with any batch in the --design.

    \b
    Examples:
      deseq-mc transform counts.tsv > vst.tsv
      deseq-mc transform counts.tsv -s samples.tsv --remove-batch batch -o corrected.tsv
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.transform import transform

    options = parsed(TransformOptions)
    write_table(transform(load_counts(), options), output, file_format)

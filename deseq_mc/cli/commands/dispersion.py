"""`deseq-mc dispersion`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled_in_place
from deseq_mc.cli.options import options_of, output_options, parsed, table_input
from deseq_mc.steps.options.fitting import DispersionOptions


@click.command("dispersion")
@options_of(DispersionOptions)
@table_input
@output_options
@handled_in_place
def command(output: str, file_format: str | None, **_: Any) -> None:
    """Estimate each gene's dispersion.

    The fit travels with the table, so you can fit once and ask several questions.

    \b
    Examples:
      deseq-mc normalize counts.tsv -s samples.tsv | deseq-mc dispersion > fit.tsv
      deseq-mc dispersion counts.tsv -s samples.tsv --design '~ donor + treatment' -o fit.parquet
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.dispersion import estimate_dispersion

    options = parsed(DispersionOptions)
    write_table(estimate_dispersion(load_counts(), options), output, file_format)

"""`deseq-mc normalize`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled_in_place
from deseq_mc.cli.options import options_of, output_options, parsed, table_input
from deseq_mc.steps.options.fitting import NormalizeOptions


@click.command("normalize")
@options_of(NormalizeOptions)
@table_input
@output_options
@handled_in_place
def command(output: str, file_format: str | None, **_: Any) -> None:
    """Estimate size factors and write normalised counts.

    The size factors and the experiment travel with the table, so later steps recover the raw counts.

    \b
    Examples:
      deseq-mc normalize counts.tsv -s samples.tsv > normalized.tsv
      deseq-mc normalize counts.tsv --control-genes spike-ins.txt -o normalized.parquet
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.normalize import normalize

    options = parsed(NormalizeOptions)
    write_table(normalize(load_counts(), options), output, file_format)

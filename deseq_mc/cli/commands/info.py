"""`deseq-mc info`."""

import json

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import LoadTable, table_input


@click.command("info")
@table_input
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for a script.")
@click.option("-o", "--output", metavar="PATH", default="-", help="Write here, not to standard output.")
@handled
def command(load: LoadTable, as_json: bool, output: str) -> None:
    """Describe a count table or results: samples, size factors, design, contrasts and history.

    \b
    Examples:
      deseq-mc info fit.parquet
      deseq-mc info counts.tsv -s samples.tsv
      deseq-mc info results.tsv --json
    """
    from deseq_mc.io.streams import atomic_output
    from deseq_mc.steps.info import as_text, describe

    description = describe(load())
    with atomic_output(output) as file:
        file.write((json.dumps(description, indent=2) + "\n" if as_json else as_text(description)).encode())

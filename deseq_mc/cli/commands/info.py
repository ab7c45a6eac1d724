"""`deseq-mc info`."""

import json
from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import (
    output_option,
    table_input,
)


@click.command("info")
@table_input
@click.option("--json", "as_json", is_flag=True, help="Write JSON, for a script.")
@output_option
@handled
def command(as_json: bool, output: str, **_: Any) -> None:
    """Describe a count table or results: samples, size factors, design, contrasts and history.

    \b
    Examples:
      deseq-mc info fit.parquet
      deseq-mc info counts.tsv -s samples.tsv
      deseq-mc info results.tsv --json
    """
    from deseq_mc.cli.loading import load_table
    from deseq_mc.io.streams import atomic_output
    from deseq_mc.steps.info import as_text, describe

    description = describe(load_table())
    with atomic_output(output) as file:
        file.write((json.dumps(description, indent=2) + "\n" if as_json else as_text(description)).encode())

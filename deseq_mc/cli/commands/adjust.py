"""`deseq-mc adjust`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled_in_place
from deseq_mc.cli.options import (
    options_of,
    output_options,
    parsed,
    sources_argument,
)
from deseq_mc.steps.options.results import AdjustOptions


@click.command("adjust")
@sources_argument
@options_of(AdjustOptions)
@output_options
@handled_in_place
def command(sources: list[str], output: str, file_format: str | None, **_: Any) -> None:
    """Adjust p-values for multiple testing, and add the column padj.

    Several tables come out as one. Any table with a column of p-values will do.

    \b
    Examples:
      deseq-mc test-pairwise fit.parquet | deseq-mc adjust > results.tsv
      deseq-mc test-pairwise fit.parquet --method exact | deseq-mc adjust multi.tsv - --scope staged
    """
    from deseq_mc.io.read import read_results
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.adjust.padj import adjust

    options = parsed(AdjustOptions)
    tables = [read_results(source, [options.column]) for source in sources]
    names = ["standard input" if source == "-" else source for source in sources]
    write_table(adjust(tables, options, names), output, file_format)

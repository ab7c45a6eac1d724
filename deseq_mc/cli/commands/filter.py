"""`deseq-mc filter`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled_in_place
from deseq_mc.cli.options import options_of, output_options, parsed, table_input
from deseq_mc.steps.options.results import FilterOptions


@click.command("filter")
@options_of(FilterOptions)
@table_input
@output_options
@handled_in_place
def command(output: str, file_format: str | None, **_: Any) -> None:
    """Keep the rows of a result table or a count table that meet every criterion.

    \b
    Examples:
      deseq-mc filter results.tsv --padj 0.05 --fold-change 4 --sort > hits.tsv
      deseq-mc filter counts.tsv -s samples.tsv --min-count 10 --min-samples 3 | deseq-mc test-multi
    """
    from deseq_mc.cli.loading import load_table
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.filter import filter_table

    options = parsed(FilterOptions)
    write_table(filter_table(load_table(), options), output, file_format)

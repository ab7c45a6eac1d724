"""`deseq-mc test-multi`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import options_of, output_options, parsed, table_input
from deseq_mc.steps.options.testing import MultiOptions


@click.command("test-multi")
@options_of(MultiOptions)
@table_input
@output_options
@handled
def command(output: str, file_format: str | None, **_: Any) -> None:
    """Test whether any of the conditions differ.

    \b
    Examples:
      deseq-mc test-multi counts.tsv -s samples.tsv | deseq-mc adjust > multi.tsv
      deseq-mc test-multi counts.tsv -s samples.tsv --design '~ strain * time' --reduced '~ strain + time'
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.testing.multi import compare_conditions

    options = parsed(MultiOptions)
    write_table(compare_conditions(load_counts(), options), output, file_format)

"""`deseq-mc test-pairwise`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import options_of, output_options, parsed, table_input
from deseq_mc.steps.options.testing import PairwiseOptions


@click.command("test-pairwise")
@options_of(PairwiseOptions)
@table_input
@output_options
@handled
def command(output: str, file_format: str | None, **_: Any) -> None:
    """Test pairs of conditions, or a coefficient.

    A positive log2FoldChange means higher in the numerator.

    \b
    Examples:
      deseq-mc test-pairwise counts.tsv -s samples.tsv --reference control | deseq-mc adjust > pairs.tsv
      deseq-mc test-pairwise fit.parquet --contrast 'IL-6' 'no drug' --shrink | deseq-mc adjust -o il6.tsv
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.testing.pairwise import compare_pairs

    options = parsed(PairwiseOptions)
    write_table(compare_pairs(load_counts(), options), output, file_format)

"""`deseq-mc test-pairwise`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled, stacked
from deseq_mc.cli.options import LoadCounts, count_input, output_options
from deseq_mc.cli.sampling import sampling_options

PAIRWISE_METHODS = click.Choice(["wald", "exact", "classic"])


def _levels_by_column(
    context: click.Context, parameter: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    within = {column.strip(): level.strip() for column, _, level in (text.partition("=") for text in given)}
    if len(within) < len(given) or "" in within.values():
        raise click.BadParameter("Write COLUMN=LEVEL, once for each column.")
    return within


contrast_options = stacked(
    click.option(
        "--reference", metavar="LEVEL", help="Compare every level with this one. [default: all pairs]"
    ),
    click.option(
        "--contrast",
        nargs=2,
        multiple=True,
        metavar="NUMERATOR DENOMINATOR",
        help="One comparison. Repeatable.",
    ),
    click.option(
        "--within",
        metavar="COLUMN=LEVEL",
        multiple=True,
        callback=_levels_by_column,
        help="Compare at this level of a variable that interacts with the factor. [default: its first level]",
    ),
    click.option(
        "--interaction",
        nargs=3,
        metavar="COLUMN A B",
        help="Test the effect at level A minus the effect at B.",
    ),
    click.option(
        "--coef", metavar="NAME", multiple=True, help="Test a coefficient, by DESeq2's name. Repeatable."
    ),
    click.option(
        "--lfc-threshold", type=float, metavar="X", help="Test against this log2 fold change. [default: 0]"
    ),
    click.option(
        "--alternative",
        type=click.Choice(["greater-abs", "less-abs", "greater", "less"]),
        help="How a hit's fold change compares with the threshold. [default: greater-abs]",
    ),
    click.option("--shrink", is_flag=True, help="Add shrunken fold changes, for ranking and plots."),
)


@click.command("test-pairwise")
@count_input
@click.option(
    "--method",
    type=PAIRWISE_METHODS,
    default="wald",
    help="DESeq2's Wald test, or the exact tests of test-multi on each pair. [default: wald]",
)
@contrast_options
@sampling_options("double-tail")
@output_options
@handled
def command(load: LoadCounts, output: str, file_format: str | None, **options: Any) -> None:
    """Test pairs of conditions, or a coefficient.

    A positive log2FoldChange means higher in the numerator.

    \b
    Examples:
      deseq-mc test-pairwise counts.tsv -s samples.tsv --reference control | deseq-mc adjust > pairs.tsv
      deseq-mc test-pairwise fit.parquet --contrast 'IL-6' 'no drug' --shrink | deseq-mc adjust -o il6.tsv
    """
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.testing.pairwise import PairwiseOptions, compare_pairs

    write_table(compare_pairs(load(), PairwiseOptions(**options)), output, file_format)

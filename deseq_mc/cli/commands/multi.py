"""`deseq-mc test-multi`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled, stacked
from deseq_mc.cli.options import LoadCounts, count_input, output_options
from deseq_mc.cli.sampling import sampling_options

MULTI_METHODS = click.Choice(["exact", "classic", "moderated", "lrt"])

null_options = stacked(
    click.option(
        "--reduced", metavar="FORMULA", help="The null model. [default: the design without the factor]"
    ),
    click.option("--level", metavar="LEVEL", multiple=True, help="Test only these conditions. Repeatable."),
)


@click.command("test-multi")
@count_input
@click.option(
    "--method",
    type=MULTI_METHODS,
    help="classic is the test as Evans et al. published it, and lrt is DESeq2's. "
    "[default: exact for one factor, else moderated]",
)
@null_options
@sampling_options()
@output_options
@handled
def command(load: LoadCounts, output: str, file_format: str | None, **options: Any) -> None:
    """Test whether any of the conditions differ.

    \b
    Examples:
      deseq-mc test-multi counts.tsv -s samples.tsv | deseq-mc adjust > multi.tsv
      deseq-mc test-multi counts.tsv -s samples.tsv --design '~ strain * time' --reduced '~ strain + time'
    """
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.testing.multi import MultiOptions, compare_conditions

    write_table(compare_conditions(load(), MultiOptions(**options)), output, file_format)

"""`deseq-mc dispersion`."""

import click

from deseq_mc.cli.handler import handled, stacked
from deseq_mc.cli.options import LoadCounts, count_input, output_options

TRENDS = click.Choice(["parametric", "local", "mean"])

trend_options = stacked(
    click.option(
        "--fit",
        type=TRENDS,
        help="The trend of dispersion over the mean. [default: parametric, or local where that fails]",
    ),
    click.option(
        "--value", type=float, metavar="X", help="A known dispersion for every gene. Allows no replicates."
    ),
)


@click.command("dispersion")
@count_input
@click.option(
    "--method",
    type=click.Choice(["deseq2", "deseq"]),
    help="DESeq2's shrinkage, or the first DESeq's estimate, which Evans et al. used. [default: deseq2]",
)
@trend_options
@output_options
@handled
def command(
    load: LoadCounts,
    method: str | None,
    fit: str | None,
    value: float | None,
    output: str,
    file_format: str | None,
) -> None:
    """Estimate each gene's dispersion.

    The fit travels with the table, so you can fit once and ask several questions.

    \b
    Examples:
      deseq-mc normalize counts.tsv -s samples.tsv | deseq-mc dispersion > fit.tsv
      deseq-mc dispersion counts.tsv -s samples.tsv --design '~ donor + treatment' -o fit.parquet
    """
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.dispersion import estimate_dispersion

    write_table(estimate_dispersion(load(), method, fit, value), output, file_format)

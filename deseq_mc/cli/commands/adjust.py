"""`deseq-mc adjust`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import output_options, refuse_terminal


def _files_or_standard_input(
    ctx: click.Context, param: click.Parameter, sources: tuple[str, ...]
) -> list[str]:
    return [refuse_terminal(ctx, param, source) for source in sources or ("-",)]


@click.command("adjust")
@click.argument("sources", metavar="[FILE]...", nargs=-1, callback=_files_or_standard_input)
@click.option("--column", metavar="NAME", default="pvalue", show_default=True, help="The column of p-values.")
@click.option(
    "--method",
    type=click.Choice(["bh", "by", "holm", "bonferroni", "qvalue"]),
    default="bh",
    show_default=True,
    help="bh, by and qvalue hold the false discovery rate; holm and bonferroni the chance of any false hit.",
)
@click.option(
    "--scope",
    type=click.Choice(["contrast", "pooled", "staged"]),
    default="contrast",
    show_default=True,
    help="Adjust each contrast alone, all rows together, or screen genes by a test-multi result and "
    "then confirm pairs within them.",
)
@click.option(
    "--alpha",
    type=float,
    default=0.05,
    show_default=True,
    help="The padj that you will cut at, for which independent filtering is tuned. DESeq2's default is 0.1.",
)
@click.option(
    "--independent-filtering/--no-independent-filtering",
    default=None,
    help="Leave out genes whose baseMean is too low for a hit. [default: on for bh and qvalue]",
)
@click.option("--replace", is_flag=True, help="Adjust anew a whole table that already has padj.")
@output_options
@handled
def command(sources: list[str], output: str, file_format: str | None, **options: Any) -> None:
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

    tables = [read_results(source, [options["column"]]) for source in sources]
    names = ["standard input" if source == "-" else source for source in sources]
    write_table(adjust(tables, names=names, **options), output, file_format)

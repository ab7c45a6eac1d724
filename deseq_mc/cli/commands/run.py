"""`deseq-mc run`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import options_of, table_input, title_option
from deseq_mc.steps.options.results import SizeOptions
from deseq_mc.steps.options.run import RunOptions


@click.command("run")
@click.option(
    "-o", "--output", metavar="DIR", required=True, help="The folder to write into. It is made if need be."
)
@table_input
@options_of(RunOptions)
@click.option("--padj", type=float, metavar="P", help="A hit has padj below this. [default: --alpha]")
@options_of(SizeOptions)
@title_option
@handled
def command(output: str, title: str | None, padj: float | None, **_: Any) -> None:
    """Do the whole analysis, and write tables and a report.

    The folder gets multi.tsv and pairwise.tsv (every gene, adjusted), normalized.tsv, fit.parquet,
    report.html, run.json and, with --sets or --check, sets.tsv or check.tsv. With --by each level gets a
    folder of its own. The options are the single steps', each --method under its own name.

    \b
    Examples:
      deseq-mc run counts.tsv -s samples.tsv -o results/
      deseq-mc run counts.tsv -s samples.tsv --design '~ donor + treatment' --reference control \\
        --shrink --fold-change 2 -o results/
    """
    from deseq_mc.cli.run_folder import run_into

    run_into(output, title, padj)

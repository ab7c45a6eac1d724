"""`deseq-mc filter`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import LoadTable, output_options, table_input


@click.command("filter")
@click.option(
    "--padj", type=float, metavar="P", help="padj below this. [default: 0.05, with no other criterion]"
)
@click.option("--fold-change", type=float, metavar="X", help="At least this fold change, up or down.")
@click.option("--lfc", type=float, metavar="X", help="At least this log2 fold change, up or down.")
@click.option("--direction", type=click.Choice(["up", "down"]), help="Higher, or lower, in the numerator.")
@click.option("--min-mean", type=float, metavar="X", help="A baseMean of at least this.")
@click.option("--sort", is_flag=True, help="Put the most significant rows first.")
@click.option("--top", type=int, metavar="N", help="Only the N most significant rows, sorted.")
@click.option(
    "--per-gene",
    is_flag=True,
    help="Judge a gene by its smallest padj and its largest fold change, and keep its most significant row.",
)
@click.option(
    "--min-count", type=float, metavar="N", help="Count tables: at least this raw count... [default: 1]"
)
@click.option("--min-samples", type=int, metavar="N", help="...in at least this many samples. [default: 1]")
@click.option("--genes", metavar="FILE", help="Only these genes, one id or gene_name a line.")
@click.option("--exclude-genes", metavar="FILE", help="All but these genes.")
@table_input
@output_options
@handled
def command(load: LoadTable, output: str, file_format: str | None, **options: Any) -> None:
    """Keep the rows of a result table or a count table that meet every criterion.

    \b
    Examples:
      deseq-mc filter results.tsv --padj 0.05 --fold-change 4 --sort > hits.tsv
      deseq-mc filter counts.tsv -s samples.tsv --min-count 10 --min-samples 3 | deseq-mc test-multi
    """
    from deseq_mc.io.inputs.gene_lists import read_gene_list
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.filter import filter_table

    for name in ("genes", "exclude_genes"):
        options[name] = None if options[name] is None else read_gene_list(options[name])
    write_table(filter_table(load(), **options), output, file_format)

"""`deseq-mc normalize`."""

import click

from deseq_mc.cli.handler import handled, stacked
from deseq_mc.cli.options import LoadCounts, count_input, output_options

size_factor_options = stacked(
    click.option(
        "--control-genes", metavar="FILE", help="Estimate size factors from these genes, one a line."
    ),
    click.option("--size-factors", metavar="COLUMN", help="Take the size factors from this sheet column."),
)


@click.command("normalize")
@count_input
@click.option(
    "--method",
    type=click.Choice(["ratio", "poscounts", "tmm", "total"]),
    help="DESeq2's median of ratios, its form for sparse counts, edgeR's TMM, or total reads. "
    "[default: ratio; poscounts when nearly every gene has a zero]",
)
@size_factor_options
@output_options
@handled
def command(
    load: LoadCounts,
    method: str | None,
    control_genes: str | None,
    size_factors: str | None,
    output: str,
    file_format: str | None,
) -> None:
    """Estimate size factors and write normalised counts.

    The size factors and the experiment travel with the table, so later steps recover the raw counts.

    \b
    Examples:
      deseq-mc normalize counts.tsv -s samples.tsv > normalized.tsv
      deseq-mc normalize counts.tsv --control-genes spike-ins.txt -o normalized.parquet
    """
    from deseq_mc.io.inputs.gene_lists import read_gene_list
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.normalize import normalize

    controls = None if control_genes is None else read_gene_list(control_genes)
    write_table(normalize(load(), method, controls, size_factors), output, file_format)

"""`deseq-mc annotate`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled_in_place
from deseq_mc.cli.options import (
    input_argument,
    output_options,
    reading_options,
)
from deseq_mc.errors import UsageError


@click.command("annotate")
@input_argument
@click.option("--gtf", metavar="FILE", help="A GTF or GFF3: adds gene_name, gene_biotype and description.")
@click.option("--table", metavar="FILE", help="A table with a column of gene ids: adds its other columns.")
@reading_options
@output_options
@handled_in_place
def command(gtf: str | None, table: str | None, output: str, file_format: str | None, **_: Any) -> None:
    """Add gene names and other text to a count table or to results.

    No row is added or dropped. Ids match with or without their version suffix.

    \b
    Examples:
      deseq-mc annotate hits.tsv --gtf genes.gtf.gz > named.tsv
      deseq-mc annotate counts.tsv --table biomart.tsv | deseq-mc test-multi -s samples.tsv
    """
    from deseq_mc.cli.loading import load_table
    from deseq_mc.io.inputs.annotation import read_annotation_table, read_gtf
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.annotate import annotate

    if (gtf is None) == (table is None):
        raise UsageError("Give one annotation: --gtf FILE or --table FILE.")
    annotation = read_annotation_table(table or "") if gtf is None else read_gtf(gtf)
    write_table(annotate(load_table(), annotation), output, file_format)

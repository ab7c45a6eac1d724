"""`deseq-mc import`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import options_of, output_options, parsed
from deseq_mc.io.options import ReadingOptions, ReadOptions


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option("--tx2gene", metavar="FILE", help="Each transcript's gene: a table, a GTF or a GFF3.")
@click.option("--transcripts", is_flag=True, help="Keep transcripts as the rows; do not sum them by gene.")
@click.option(
    "--strand",
    type=click.Choice(["unstranded", "forward", "reverse"]),
    help="The column of STAR's files to use. [default: inferred from their totals]",
)
@click.option(
    "--names", metavar="A,B,C", help="A name for each sample. [default: that of its file, folder or column]"
)
@click.option("--shared-genes", is_flag=True, help="If the files list different genes, keep those in all.")
@click.option(
    "--unassigned", is_flag=True, help="Keep the rows of reads that no gene got, for the report to show."
)
@options_of(ReadingOptions)
@output_options
@handled
def command(
    paths: tuple[str, ...],
    tx2gene: str | None,
    transcripts: bool,
    strand: str | None,
    names: str | None,
    shared_genes: bool,
    unassigned: bool,
    output: str,
    file_format: str | None,
    **_: Any,
) -> None:
    """Join the files of single samples, or tables of several, into one table of counts.

    A sample's file comes from htseq-count, STAR, featureCounts, salmon, kallisto or RSEM, and is known by
    its content. Estimates are summed by gene as tximport's lengthScaledTPM does.

    \b
    Examples:
      deseq-mc import star/*ReadsPerGene.out.tab -o counts.tsv
      deseq-mc import salmon/*/quant.sf --tx2gene genes.gtf.gz -o counts.tsv
      deseq-mc import first_batch.tsv second_batch.xlsx -o counts.tsv
    """
    from deseq_mc.io.inputs.annotation import read_tx2gene
    from deseq_mc.io.inputs.quantifiers import read_sample_file
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.importing import import_samples

    genes = None if tx2gene is None else read_tx2gene(tx2gene)
    given = None if names is None else [name.strip() for name in names.split(",")]
    reading = parsed(ReadOptions)
    files = (read_sample_file(path, reading) for path in paths)
    counts = import_samples(
        files, given, genes, strand, transcripts, reading.assume_counts, unassigned, shared_genes
    )
    write_table(counts, output, file_format)

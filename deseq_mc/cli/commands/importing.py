"""`deseq-mc import`."""

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import output_options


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
    "--names", metavar="A,B,C", help="One sample name a file. [default: the file's or folder's name]"
)
@click.option("--assume-counts", is_flag=True, help="Accept values that look like TPM, logged or scaled.")
@click.option(
    "--unassigned", is_flag=True, help="Keep the rows of reads that no gene got, for the report to show."
)
@output_options
@handled
def command(
    paths: tuple[str, ...],
    tx2gene: str | None,
    transcripts: bool,
    strand: str | None,
    names: str | None,
    assume_counts: bool,
    unassigned: bool,
    output: str,
    file_format: str | None,
) -> None:
    """Join one file a sample into a plain table of counts.

    The files come from htseq-count, STAR, featureCounts, salmon, kallisto or RSEM, and are known by
    their content. Estimates are summed by gene as tximport's lengthScaledTPM does.

    \b
    Examples:
      deseq-mc import star/*ReadsPerGene.out.tab -o counts.tsv
      deseq-mc import salmon/*/quant.sf --tx2gene genes.gtf.gz -o counts.tsv
    """
    from deseq_mc.io.inputs.annotation import read_tx2gene
    from deseq_mc.io.inputs.quantifiers import read_sample_file
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.importing import import_samples

    genes = None if tx2gene is None else read_tx2gene(tx2gene)
    given = None if names is None else [name.strip() for name in names.split(",")]
    files = map(read_sample_file, paths)
    counts = import_samples(files, given, genes, strand, transcripts, assume_counts, unassigned)
    write_table(counts, output, file_format)

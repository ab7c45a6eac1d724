"""The commands that make a count table or add to it: `import`, `pseudobulk`, `annotate` and `simulate`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from deseq_mc.cli.handler import are_one_place, handled, handled_in_place
from deseq_mc.cli.options import (
    input_argument,
    options_of,
    output_options,
    parsed,
    reading_options,
)
from deseq_mc.errors import UsageError
from deseq_mc.io.options import ObjectOptions, ReadingOptions, ReadOptions
from deseq_mc.steps.options.experiment import PseudobulkOptions
from deseq_mc.steps.options.simulate import SimulateOptions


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
def import_command(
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


@click.command("pseudobulk")
@input_argument
@options_of(PseudobulkOptions)
@options_of(ObjectOptions)
@click.option("--cells", metavar="FILE", help="A table with a row for each cell: its barcode and columns.")
@output_options
@handled
def pseudobulk_command(
    source: str, cells: str | None, output: str, file_format: str | None, **_: Any
) -> None:
    """Sum single cells into samples, and write a count table that carries its sample sheet.

    FILE is a .h5ad, or R's file of a Seurat object or a SingleCellExperiment. It may also be the folder,
    .mtx or .h5 that Cell Ranger, STARsolo, alevin-fry, kb or Parse wrote; --cells then says which cell
    belongs to which sample. The sheet has every column that is constant within a sample, and n_cells.

    \b
    Examples:
      deseq-mc pseudobulk cells.h5ad --group donor --group cell_type \\
        | deseq-mc run --by cell_type --design '~ disease' -o results/
      deseq-mc pseudobulk filtered_feature_bc_matrix/ --cells cells.csv --group donor -o counts.parquet
    """
    from deseq_mc.io.inputs.cells.read import open_cell_table, open_cells, with_cell_table
    from deseq_mc.io.write import write_table
    from deseq_mc.steps.pseudobulk import pseudobulk

    options, objects = parsed(PseudobulkOptions), parsed(ObjectOptions).object
    described = open_cell_table(cells, source, objects) if cells else nullcontext((None, objects))
    with described as (grid, objects), open_cells(source, objects) as opened:
        table = pseudobulk(with_cell_table(opened, grid) if grid else opened, options)
    write_table(table, output, file_format)


@click.command("annotate")
@input_argument
@click.option("--gtf", metavar="FILE", help="A GTF or GFF3: adds gene_name, gene_biotype and description.")
@click.option("--table", metavar="FILE", help="A table with a column of gene ids: adds its other columns.")
@reading_options
@output_options
@handled_in_place
def annotate_command(
    gtf: str | None, table: str | None, output: str, file_format: str | None, **_: Any
) -> None:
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


@click.command("simulate")
@options_of(SimulateOptions)
@click.option("--truth", metavar="PATH", help="Write the truth here.")
@output_options
@handled
def simulate_command(output: str, file_format: str | None, truth: str | None, **_: Any) -> None:
    """Simulate counts, a sample sheet and the truth. The defaults are the paper's simulation.

    With a folder for -o, it writes counts.tsv, samples.tsv and truth.tsv there. It replaces only files
    that it wrote itself. Otherwise it writes one count table that carries its sheet and design.

    \b
    Examples:
      deseq-mc simulate --genes 20000 --replicates 3,3,2 --seed 1 -o simulated/
      deseq-mc simulate --paired --truth truth.tsv | deseq-mc test-multi | deseq-mc adjust
    """
    from deseq_mc.io.outputs.lists import is_folder
    from deseq_mc.io.outputs.run_record import write_simulation
    from deseq_mc.io.write import TABLE_SUFFIXES, write_table
    from deseq_mc.model.counts import plain_table
    from deseq_mc.steps.simulate import simulate

    counts, samples, truths = (f"{name}.{file_format or 'tsv'}" for name in ("counts", "samples", "truth"))
    if any(are_one_place(truth, path) for path in (output, Path(output, counts), Path(output, samples))):
        raise UsageError(
            "The truth and the counts would go to the same place. Give --truth a file of its own."
        )
    simulation = simulate(parsed(SimulateOptions))
    if not is_folder(output, TABLE_SUFFIXES):
        if truth is not None:
            write_table(simulation.truth, truth)
        write_table(simulation.table, output, file_format)
        return
    plain = plain_table(simulation.table, simulation.table.counts.astype(int))
    write_simulation({counts: plain, samples: simulation.sheet, truths: simulation.truth}, Path(output))
    if truth is not None:
        write_table(simulation.truth, truth)

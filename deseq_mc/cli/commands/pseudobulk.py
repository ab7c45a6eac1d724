"""`deseq-mc pseudobulk`."""

from contextlib import nullcontext
from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import input_argument, options_of, output_options, parsed
from deseq_mc.io.options import ObjectOptions
from deseq_mc.steps.options.pseudobulk import PseudobulkOptions


@click.command("pseudobulk")
@input_argument
@options_of(PseudobulkOptions)
@options_of(ObjectOptions)
@click.option("--cells", metavar="FILE", help="A table with a row for each cell: its barcode and columns.")
@output_options
@handled
def command(source: str, cells: str | None, output: str, file_format: str | None, **_: Any) -> None:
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

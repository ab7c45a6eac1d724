"""Read what is known about genes, or which gene each transcript belongs to, as a table of text."""

import re
from collections.abc import Sequence

import pyarrow as pa

from deseq_mc.errors import DataError
from deseq_mc.io.inputs import gtf
from deseq_mc.io.inputs.headings import names_ids, text_column_names
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.dialect import Row, most_common
from deseq_mc.io.tabular.formats import grid_of
from deseq_mc.io.tabular.grid import text_table
from deseq_mc.model.columns import text_of


def read_gtf(path: FilePath) -> pa.Table:
    """`gene`, and those of `gene_name`, `gene_biotype` and `description` that a GTF or GFF3 gives."""
    with open_source(path) as source:
        genes = gtf.read_genes(source)
    columns = {name: [values[i] for values in genes.values()] for i, name in enumerate(gtf.GENE_COLUMNS)}
    filled = {name: text_of(values) for name, values in columns.items() if any(values)}
    if not filled:
        raise DataError(
            f"{source.name} gives no names or types of genes. Use a fuller annotation, or --table."
        )
    return pa.Table.from_arrays([text_of(list(genes)), *filled.values()], ["gene", *filled])


def read_annotation_table(path: FilePath) -> pa.Table:
    with open_source(path) as source:
        return _text_columns(source, unnamed=("gene", "gene_name"))


def read_tx2gene(path: FilePath) -> pa.Table:
    """From a table, with or without a header, or from a GTF or GFF3."""
    with open_source(path) as source:
        if not gtf.is_annotation(source):
            return _text_columns(source, unnamed=("transcript", "gene_id"))
        genes = gtf.read_transcripts(source)
    return pa.Table.from_arrays(
        [text_of(list(genes)), text_of(list(genes.values()))], ["transcript", "gene_id"]
    )


def _text_columns(source: Source, unnamed: Sequence[str]) -> pa.Table:
    grid = grid_of(source, _header_if_any)
    if len(grid.header) < 2:
        raise DataError(
            f"{source.name} has one column. It needs the ids and at least one column beside them."
        )
    header = grid.header if any(grid.header) else [*unnamed, *grid.header[2:]]
    batches = [
        batch.stripped() for batch in grid.bounded(grid.batches(range(len(header)), []), grid.check_genes)
    ]
    return text_table(batches, text_column_names(header))


def _header_if_any(rows: Sequence[Row]) -> int | None:
    """Ids have digits, and headings have none, unless they are such as `gene_id_v2` or R's `V1`."""
    usual = most_common(row.width for row in rows)
    first = next((i for i, row in enumerate(rows) if row.width >= max(usual - 1, 2)), 0)
    headings = [cell.strip() for cell in rows[first].cells[:2]]
    has_digits = any(re.search(r"\d", cell) and not re.fullmatch(r"V\d", cell) for cell in headings)
    is_named = any(cell and names_ids(cell) for cell in headings)
    return first if is_named or not has_digits else None

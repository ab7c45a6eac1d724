"""Read what is known about genes, or which gene each transcript belongs to, as a table of text."""

import re
from collections.abc import Sequence

import pyarrow as pa

from deseq_mc.errors import DataError
from deseq_mc.io.inputs import gtf
from deseq_mc.io.streams import FilePath, Source, open_source
from deseq_mc.io.tabular.dialect import Row, full_rows
from deseq_mc.io.tabular.formats import grid_of
from deseq_mc.model.columns import text_of
from deseq_mc.model.genes import PRODUCT_IDS
from deseq_mc.model.headings import are_row_numbers, names_ids, numbers_rows, text_column_names


def read_gtf(path: FilePath) -> pa.Table:
    """Read a GTF or GFF3 as a table with a row for each id that a gene goes by.

    That id is in `gene`. The gene's own id and what the file says of it follow.
    """
    with open_source(path) as source:
        genes = gtf.read_genes(source)
    rows: dict[str, list[str]] = {}
    for gene in genes:
        values = [gene.id, *gene.values(), " ".join(gene.transcripts + gene.proteins)]
        for alias in filter(None, [*gene.aliases, gene.entrez]):
            rows.setdefault(alias, values)
    columns = zip(["gene_id", *gtf.GENE_COLUMNS, PRODUCT_IDS], zip(*rows.values(), strict=True), strict=False)
    filled = {name: text_of(values) for name, values in columns if any(values)}
    if not filled.keys() & gtf.GENE_COLUMNS.keys():
        raise DataError(
            f"{source.name} gives no names or types of genes. Use a fuller annotation, or --table."
        )
    return pa.Table.from_arrays([text_of(list(rows)), *filled.values()], ["gene", *filled])


def read_annotation_table(path: FilePath) -> pa.Table:
    """Read a table of facts about genes as text. Without a header, ids and names come first."""
    with open_source(path) as source:
        table, has_header = _text_columns(source)
    names = table.column_names if has_header else ["gene_id", "gene_name", *table.column_names[2:]]
    return table.rename_columns(text_column_names(["gene_id" if n == "gene" else n for n in names]))


def read_tx2gene(path: FilePath) -> pa.Table:
    """Read each transcript's gene from a GTF, a GFF3, or a table with or without a header."""
    with open_source(path) as source:
        if not gtf.is_annotation(source):
            return _text_columns(source)[0]
        genes = gtf.read_genes(source)
    # In bacteria a coding gene has no transcript, and tools give its sequence the gene's id.
    gene_of = {alias: gene.id for gene in genes for alias in gene.aliases}
    gene_of |= {transcript: gene.id for gene in reversed(genes) for transcript in gene.transcripts}
    return pa.Table.from_arrays(
        [text_of(list(gene_of)), text_of(list(gene_of.values()))], ["transcript", "gene_id"]
    )


def _text_columns(source: Source) -> tuple[pa.Table, bool]:
    """The table, without the row numbers that R and pandas add, and whether it has a header."""
    grid = grid_of(source, _header_if_any)
    if len(grid.header) < 2:
        raise DataError(
            f"{source.name} has one column. It needs the ids and at least one column beside them."
        )
    table, has_header = grid.as_text(grid.check_genes)[0], any(grid.header)
    may_be_numbered = has_header and table.num_columns > 2 and numbers_rows(grid.header[0])
    if may_be_numbered and are_row_numbers(table.column(0).to_pylist()):
        table = table.remove_column(0)
    return table, has_header


def _header_if_any(rows: Sequence[Row]) -> int | None:
    """Ids have digits, and headings have none, unless they are such as `gene_id_v2` or R's `V1`."""
    first = next(iter(full_rows(rows)), 0)
    headings = [cell.strip() for cell in rows[first].cells[:2]]
    if all(gtf.KIND_PREFIX.match(row.cells[0]) for row in rows[first : first + 2]):
        return None  # such as NCBI's gene-thrA
    has_digits = any(re.search(r"\d", cell) and not re.fullmatch(r"V\d", cell) for cell in headings)
    is_named = any(cell and names_ids(cell) for cell in headings)
    return first if is_named or not has_digits else None

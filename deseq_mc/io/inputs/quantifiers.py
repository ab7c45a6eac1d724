"""Read a file for `import`: one sample's, from a counter or a quantifier, or a table of several samples."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from glob import escape, glob

import numpy as np
import pyarrow as pa

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs import gene_ids
from deseq_mc.io.inputs.column_roles import find_roles, mostly_numbers
from deseq_mc.io.inputs.counts import check_counts
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.read import DEFAULT_OPTIONS, counts_in, counts_of
from deseq_mc.io.streams import FilePath
from deseq_mc.io.tabular.dialect import Row, header_above_numbers
from deseq_mc.io.tabular.formats import grid_of, is_r_file, open_table_source
from deseq_mc.io.tabular.grid import Grid, lines_of, number_matrix, text_table
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.headings import FEATURECOUNTS, GENE_HEADING, attribute_names, plain_name
from deseq_mc.model.numbers import is_number
from deseq_mc.model.sample_file import ESTIMATE_COLUMNS, GDC_COLUMNS, STRANDS, SampleFile, Tool

log = logging.getLogger(__name__)

FILES_IN_A_FOLDER = ("quant.sf*", "abundance.tsv*", "*ReadsPerGene.out.tab*", "*.genes.results*")


@dataclass(frozen=True)
class ToolColumns:
    """The tool that wrote one sample's file, and the positions of the columns to read."""

    tool: Tool
    texts: Sequence[int]  # the ids first
    numbers: dict[str, int]


def read_sample_file(path: FilePath, options: ReadOptions = DEFAULT_OPTIONS) -> SampleFile:
    """Read a file, whose tool is known by its content. `path` may be the folder that the tool wrote."""
    path = _file_in(os.fspath(path))
    with open_table_source(path) as source:
        is_table = is_r_file(source) or options.given().keys() - {"assume_counts", "decimal"}
        if is_table:
            return _of_table(path, counts_in(source, options))
        grid = grid_of(source, _header_if_any, options.decimal)
        if (columns := _columns(grid, path)) is None:
            return _of_table(path, counts_of(grid, options))
        numbers, batches = list(columns.numbers.values()), []
        for batch in grid.bounded(grid.batches(columns.texts, numbers), grid.check_genes):
            check_counts(grid, batch, numbers)
            batches.append(batch.stripped())
    cells = [[row[column] for row in grid.preview] for column in columns.texts[1:]]
    names = ["gene", *attribute_names([grid.header[column] for column in columns.texts[1:]], cells)]
    features, values = text_table(batches, names), number_matrix(batches, len(numbers))
    gene_ids.refuse_duplicates(features.column(0), lines_of(batches), grid, "Count by gene, not by exon.")
    totals, by_kind = gene_ids.totals(features.column(0), values)
    if columns.tool == Tool.HTSEQ:
        _refuse_several_samples(grid, features, totals)
    genes = np.delete(np.arange(len(features)), totals)
    if not len(genes):
        raise DataError(f"The input is empty: {grid.name} lists no genes. Check the step that made it.")
    by_name = dict(zip(columns.numbers, values[:, genes], strict=True))
    unassigned = {name: {kind: reads[i] for kind, reads in by_kind.items()} for i, name in enumerate(by_name)}
    heading = grid.header[numbers[0]]
    return SampleFile(path, columns.tool, features.take(arrow_of(genes)), by_name, unassigned, heading)


def _of_table(path: str, table: CountTable) -> SampleFile:
    if table.given_factors or (table.bundled and table.bundled.gene_factors is not None):
        log.warning(
            f"Only the counts of '{path}' are imported, without its lengths or normalisation factors. "
            "To keep those, give the file itself to `run` or `normalize`."
        )
    unassigned: dict[str, dict[str, float]] = {
        sample: dict(table.unassigned.get(sample, {})) for sample in table.samples
    }
    return SampleFile(
        path, Tool.TABLE, table.genes, {"counts": table.counts}, unassigned, samples=table.samples
    )


def _refuse_several_samples(grid: Grid, features: pa.Table, totals: np.ndarray) -> None:
    """Numbers before the last column are an attribute if the totals, or htseq's header, leave it blank."""
    for position, column in enumerate(features.columns[1:], 1):
        is_unnamed = any(grid.header) and not any(grid.header[: position + 1])
        is_blank = len(totals) and not any(gene_ids.ids_at(column, totals))
        if all(is_number(row[position]) for row in grid.preview[:5]) and not (is_unnamed or is_blank):
            raise _not_one_sample(grid)


def _file_in(path: str) -> str:
    if not os.path.isdir(path):
        return path
    for pattern in FILES_IN_A_FOLDER:
        if len(found := glob(os.path.join(escape(path), pattern))) == 1:
            return found[0]
    raise DataError(
        f"The folder '{path}' does not hold exactly one of {listing(FILES_IN_A_FOLDER)}. "
        "Name each sample's file or folder."
    )


def _header_if_any(rows: Sequence[Row]) -> int | None:
    first = next((row for row in rows if not row.is_comment), rows[0])
    is_headed = not first.cells[0] or GENE_HEADING.fullmatch(plain_name(first.cells[0]))
    return header_above_numbers(rows) if is_headed or not is_number(first.cells[first.width - 1]) else None


def _columns(grid: Grid, path: str) -> ToolColumns | None:
    """Return the columns of one sample's file, or None for a table of several samples."""
    header, first_row = grid.header, (grid.preview or [grid.header])[0]
    for tool, names in ESTIMATE_COLUMNS.items():
        if header[0] == names[0] and set(names) <= set(header):
            is_summed = tool == Tool.SALMON and ".genes." in os.path.basename(path)
            return _estimate_columns(Tool.SALMON_GENES if is_summed else tool, header, names)
    if first_row[0] == "N_unmapped" and len(header) == 4:
        return ToolColumns(Tool.STAR, [0], dict(zip(STRANDS, (1, 2, 3), strict=True)))
    if set(GDC_COLUMNS) <= set(header):
        strands = [header.index(name) for name in GDC_COLUMNS]
        return ToolColumns(Tool.STAR, range(strands[0]), dict(zip(STRANDS, strands, strict=True)))
    if [name.lower() for name in header[1:6]] == FEATURECOUNTS:
        return _featurecounts_columns(grid)
    if grid.metadata or (header[0] != "Status" and _has_several_samples(grid)):
        return None
    if len(header) > 1 and header[0] != "Status" and is_number(first_row[-1]):
        # Between the id and the count stands whatever --additional-attr asked for.
        return ToolColumns(Tool.HTSEQ, range(len(header) - 1), {"counts": len(header) - 1})
    raise _not_one_sample(grid)


def _has_several_samples(grid: Grid) -> bool:
    """Judge by all the first rows: one faulty count must not turn a sample into an attribute of htseq's."""
    numeric = [
        column
        for column, name in enumerate(grid.header)
        if name and mostly_numbers([row[column] for row in grid.preview])
    ]
    return len(numeric) > 1 and numeric != [0, len(grid.header) - 1]  # The ids may be numbers.


def _not_one_sample(grid: Grid) -> DataError:
    first = grid.header if any(grid.header) else grid.preview[0]
    return DataError(
        f"{grid.name} is not one sample's counts from htseq-count, STAR, featureCounts, salmon, kallisto or "
        f"RSEM: it starts with {listing(first, most=6)}. Leave it out or, if it is a table of several "
        "samples, give it a header that names them."
    )


def _estimate_columns(tool: Tool, header: list[str], names: Sequence[str]) -> ToolColumns:
    numbers = dict(zip(("counts", "tpm", "length"), map(header.index, names[1:]), strict=True))
    return ToolColumns(tool, [0, header.index("gene_id")] if tool == Tool.RSEM_ISOFORMS else [0], numbers)


def _featurecounts_columns(grid: Grid) -> ToolColumns | None:
    roles = find_roles(grid, ())
    if len(roles.samples) > 1:
        return None
    return ToolColumns(Tool.FEATURECOUNTS, roles.texts, {"counts": roles.samples[0]})

"""Read Matrix Market files, with the lists of genes and cells that stand beside them."""

import io
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.cells.layouts import MATRIX_FILE, Listed, Lists, lists_of, read_list, stem_of
from deseq_mc.io.inputs.cells.matrices import Blocks, damaged, gene_table, joined_libraries, text_labels
from deseq_mc.io.streams import open_source
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.cells import MAIN_MATRIX, CellMatrix, Cells, Columns, Entries
from deseq_mc.model.columns import numpy_of
from deseq_mc.parallel import map_in_order

log = logging.getLogger(__name__)

HEADER = re.compile(
    rb"%%MatrixMarket\s+matrix\s+coordinate\s+(?:(?:unsigned-)?integer|real|double)\s+general\s*\n"
    rb"(?:%.*\n|\s*\n)*\s*(\d+)\s+(\d+)\s+(\d+)\s*",
    re.I,
)
FIELDS = {"row": pa.int64(), "column": pa.int64(), "value": pa.float64()}
UNNAMED_GENE_COLUMNS = {"1": "gene_name", "2": "feature_type"}
GEO_SAMPLE = re.compile(r"GSM\d+")
# By layer, which of the spliced, unspliced and ambiguous reads it has.
SPLICING_LAYERS = {
    MAIN_MATRIX: (0, 1, 2),
    "spliced": (0,),
    "unspliced": (1,),
    "ambiguous": (2,),
    "spliced+ambiguous": (0, 2),
}
KB_STATES = ("cells_x_genes.mature", "cells_x_genes.nascent", "cells_x_genes.ambiguous")


def cells_in_folder(folder: Path) -> Cells:
    """Read a folder's one matrix, kb's three of one library, or GEO's one for each sample."""
    # Where a file is there both packed and unpacked, either will do.
    found = {stem_of(path): path for path in sorted(folder.iterdir()) if MATRIX_FILE.fullmatch(path.name)}
    if usual := next((found[name] for name in ("matrix", "quants_mat") if name in found), None):
        return cells_in_matrix_market(usual)
    if len(found) == 1:
        return cells_in_matrix_market(*found.values())
    if found.keys() >= set(KB_STATES):
        states = [cells_in_matrix_market(found[name]) for name in KB_STATES]
        matrices = [each.matrices[MAIN_MATRIX]() for each in states]
        return _by_splicing(
            replace(states[0], name=f"'{folder}'"), matrices[0].genes, partial(_of_files, matrices)
        )
    if found and len({match[0] for stem in found if (match := GEO_SAMPLE.match(stem))}) == len(found):
        libraries = {_library_name(stem): cells_in_matrix_market(path) for stem, path in found.items()}
        return joined_libraries(f"'{folder}'", libraries)
    others = sorted(map(str, chain(found.values(), folder.glob("*/*.mtx*"), folder.glob("*/*/*.mtx*"))))
    raise DataError(
        f"The folder '{folder}' does not hold one matrix.mtx. Name the file"
        + (f": {listing(others, most=4)}." if others else ", or a .h5ad, .h5 or .rds file.")
    )


def _library_name(stem: str) -> str:
    return re.sub(r"[._-]?(?:(?:counts?[._])?matrix|counts?|DGE|quants_mat|cells_x_genes)", "", stem)


def cells_in_matrix_market(path: Path) -> Cells:
    """Read a matrix's lists and its header. Its entries are read when they are summed."""
    with open_source(path) as source:
        header = HEADER.match(next(line_blocks(source), b""))
    if not header:
        raise DataError(
            f"'{path}' is not a general matrix of numbers in coordinate form, as Cell Ranger writes. "
            "Save it as a sparse matrix, or save the cells as .h5ad."
        )
    lists = lists_of(path)
    shape = int(header[1]), int(header[2])
    features, cells = read_list(lists.genes, shape), read_list(lists.cells, shape)
    entries = partial(_entries, path, header, _has_genes_in_rows(path, shape, lists, features, cells))
    columns: Columns = {
        name: partial(text_labels, texts) for name, texts in cells.columns.items() if not name.isdecimal()
    }
    opened = Cells(f"'{path}'", len(cells.ids), lambda: cells.ids, columns, {})
    if spliced := _spliced_genes(features.ids):
        return _by_splicing(opened, gene_table(spliced, {}), partial(_of_thirds, entries, len(spliced)))
    matrix = CellMatrix(_genes(features, lists), entries)
    return replace(opened, matrices={MAIN_MATRIX: lambda: matrix})


def _has_genes_in_rows(
    path: Path, shape: tuple[int, int], lists: Lists, genes: Listed, cells: Listed
) -> bool:
    sizes = len(genes.ids), len(cells.ids)
    if shape not in (sizes, sizes[::-1]):
        raise DataError(
            f"'{path}' has {shape[0]:,} rows and {shape[1]:,} columns, but '{lists.genes.name}' lists "
            f"{sizes[0]:,} genes and '{lists.cells.name}' {sizes[1]:,} cells. Give the lists that were "
            "written with this matrix."
        )
    return shape == sizes and not (shape[0] == shape[1] and lists.layout.has_cells_in_rows)


def _genes(features: Listed, lists: Lists) -> pa.Table:
    columns = {UNNAMED_GENE_COLUMNS.get(name, name): texts for name, texts in features.columns.items()}
    symbols = lists.genes.with_name(lists.genes.name.replace(".genes.", ".genes.names."))
    if symbols != lists.genes and symbols.exists():  # as kb writes them
        names = read_list(symbols, [len(features.ids)]).ids
        columns |= {"gene_name": names} if len(names) == len(features.ids) else {}
    return gene_table(features.ids, {name: partial(text_labels, texts) for name, texts in columns.items()})


def _spliced_genes(ids: list[str]) -> list[str]:
    """Return the genes, if the list is that of alevin-fry's USA mode: all of them, then with -U and -A."""
    genes = ids[: len(ids) // 3]
    return genes if ids == [gene + ending for ending in ("", "-U", "-A") for gene in genes] else []


def _by_splicing(
    cells: Cells, genes: pa.Table, entries: Callable[[tuple[int, ...], Integers], Blocks]
) -> Cells:
    log.info(
        f"{cells.name} counts spliced, unspliced and ambiguous reads apart. {MAIN_MATRIX} has their sum, and "
        f"--layer chooses {listing(list(SPLICING_LAYERS)[1:])}."
    )
    layers = {
        name: partial(CellMatrix, genes, partial(entries, each)) for name, each in SPLICING_LAYERS.items()
    }
    return replace(cells, matrices=dict(layers))


def _of_files(matrices: list[CellMatrix], states: tuple[int, ...], starts: Integers) -> Blocks:
    for state in states:
        yield from matrices[state].entries(starts)


def _of_thirds(entries: Entries, genes: int, states: tuple[int, ...], starts: Integers) -> Blocks:
    for positions, values in entries(np.arange(len(starts)) * 3 * genes):
        cell, state, gene = np.unravel_index(positions, (len(starts), 3, genes))
        chosen = np.isin(state, states)
        yield (starts[cell] + gene)[chosen], values[chosen]


def _entries(path: Path, header: re.Match[bytes], genes_in_rows: bool, starts: Integers) -> Blocks:
    rows, columns, declared = map(int, header.groups())
    found = 0
    with open_source(path) as source:
        blocks = line_blocks(source)
        body = chain([next(blocks)[header.end() :]], blocks)
        for row, column, values in map_in_order(_parsed, (text for text in body if text.strip())):
            if min(row.min(), column.min()) < 1 or row.max() > rows or column.max() > columns:
                raise damaged()
            gene, cell = (row, column) if genes_in_rows else (column, row)
            found += len(values)
            yield starts[cell - 1] + gene - 1, values
    if found != declared:
        raise DataError(
            f"'{path}' announces {declared:,} entries and has {found:,}. It may be cut short; fetch it again."
        )


def _parsed(text: bytes) -> list[np.ndarray]:
    try:
        table = csv.read_csv(
            io.BytesIO(text),
            csv.ReadOptions(column_names=list(FIELDS), use_threads=False),
            csv.ParseOptions(delimiter="\t" if b"\t" in text else " "),
            csv.ConvertOptions(column_types=FIELDS, null_values=[]),
        )
    except pa.ArrowInvalid as error:
        tidy = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", text))
        if tidy != text:  # The format allows any spacing.
            return _parsed(tidy)
        raise DataError(f"The matrix is cut short or damaged ({error}). Copy or make it again.") from error
    return [numpy_of(column) for column in table.columns]

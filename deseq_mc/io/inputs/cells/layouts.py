"""How each tool names a Matrix Market file and the lists of genes and cells that belong to it."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from deseq_mc.errors import DataError
from deseq_mc.io.streams import PACKED_ENDING, open_source
from deseq_mc.io.tabular.dialect import SPACES, find_delimiter
from deseq_mc.io.tabular.opening import PREVIEW_BYTES
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.headings import CELL_LIST_HEADING, SYMBOL_HEADINGS, bare_name, counts_off, numbers_rows

log = logging.getLogger(__name__)

MATRIX_FILE = re.compile(rf"(.*)\.mtx(?:\.txt)?{PACKED_ENDING}")
LIST_ENDING = rf"\.(?:tsv|txt|csv){PACKED_ENDING}"


class FileNaming(NamedTuple):
    """How one tool names a matrix and its lists of genes and cells.

    In the names of the lists, {0} and {1} stand for the groups of `matrix`, such as GEO's prefix.
    """

    tool: str
    matrix: str  # a pattern for the name before `.mtx`
    genes: tuple[str, ...]  # patterns for the name before the ending, the best first
    cells: tuple[str, ...]
    has_cells_in_rows: bool = False  # It decides only for a square matrix.


def _around(*words: str) -> tuple[str, ...]:
    return tuple(f"{{0}}{word}{{1}}" for word in words)


def _after(*words: str) -> tuple[str, ...]:
    return tuple(f"{{0}}[._-]{word}" for word in words)


GENE_WORDS, CELL_WORDS = ("features", "genes?"), ("barcodes?", "cells?")
LAYOUTS = (
    FileNaming("alevin-fry", r"(.*quants_mat)", ("{0}_cols",), ("{0}_rows",), True),
    FileNaming(
        "kb",
        r"(.*?)(?:\.(?:mature|nascent|ambiguous|cell|nucleus|total))?",
        (r"{0}\.genes",),
        (r"{0}\.barcodes",),
        True,
    ),
    FileNaming(
        "Parse",
        r"(.*?)(?:count_matrix|DGE)(.*)",
        _around("all_genes", "genes"),
        _around("cell_metadata"),
        True,
    ),
    FileNaming("Cell Ranger", r"(.*)matrix(.*)", _around(*GENE_WORDS), _around(*CELL_WORDS)),
    FileNaming("GEO", r"(.*)", _after(*GENE_WORDS), _after(*CELL_WORDS)),
    FileNaming(
        "GEO",
        r"(.*?)(?:(?:raw_|umi_)?counts?(?:[._]matrix)?)(.*)",
        _around(*GENE_WORDS),
        _around(*CELL_WORDS),
    ),
    # STARsolo's spliced.mtx and the like share the lists of their folder.
    FileNaming(
        "STARsolo", r"(?!.*matrix).*", ("{0}[._]genes", *GENE_WORDS), ("{0}[._]barcodes", *CELL_WORDS)
    ),
)


class Lists(NamedTuple):
    """The files that list a matrix's genes and cells, and the tool's layout by which they were found."""

    layout: FileNaming
    genes: Path
    cells: Path


class Listed(NamedTuple):
    """The content of a list. Without a header, its other columns go by their places, from '1'."""

    ids: list[str]
    columns: dict[str, list[str]]


def stem_of(matrix: Path) -> str:
    """Return a matrix's name before `.mtx`."""
    return matrix.name.partition(".mtx")[0]


def lists_of(matrix: Path) -> Lists:
    """Find the lists that bear this matrix's own name. Those of another matrix may be in another order."""
    beside = sorted(matrix.parent.iterdir())
    candidates = list(_candidates(stem_of(matrix), beside))
    for layout, genes, cells in candidates:
        if genes and cells:
            return Lists(layout, genes, cells)
    # A series in GEO often has one list of genes for all its samples, under the series' own number.
    shared = _first(tuple(rf"GSE\d+.*{word}" for word in GENE_WORDS), (), beside, must_be_alone=True)
    for layout, _, cells in candidates:
        if shared and cells and matrix.name.startswith("GSM"):
            log.info(f"Took the genes of '{matrix.name}' from its series' list, '{shared.name}'.")
            return Lists(layout, shared, cells)
    stem = stem_of(matrix)
    missing = "features" if any(cells for _, _, cells in candidates) else "barcodes"
    name = stem.replace("matrix", missing) if "matrix" in stem else f"{stem}_{missing}"
    raise DataError(
        f"'{matrix}' needs its own list of {missing} beside it, such as '{name}.tsv', which may be packed. "
        "Add it, or rename it."
    )


def _candidates(stem: str, beside: list[Path]) -> Iterator[tuple[FileNaming, Path | None, Path | None]]:
    for layout in LAYOUTS:
        if match := re.fullmatch(layout.matrix, stem, re.I):
            parts = tuple(map(re.escape, match.groups() or (stem,)))
            yield layout, _first(layout.genes, parts, beside), _first(layout.cells, parts, beside)


def _first(
    patterns: tuple[str, ...], parts: tuple[str, ...], paths: list[Path], must_be_alone: bool = False
) -> Path | None:
    for pattern in patterns:
        if found := [p for p in paths if re.fullmatch(pattern.format(*parts) + LIST_ENDING, p.name, re.I)]:
            return None if must_be_alone and len(found) > 1 else found[0]
    return None


def read_list(path: Path, lengths: Collection[int]) -> Listed:
    """Read a list of genes or cells, which should have one of these lengths below any header."""
    rows = _rows(path)
    # A gene that is taken for a heading leaves the list too short for its matrix, which is refused.
    headings = [bool(CELL_LIST_HEADING.fullmatch(cell)) for cell in rows[0]] if rows else [False]
    has_header = headings[0] or (any(headings) and len(rows) not in lengths)
    names = rows.pop(0) if has_header else []
    width = max(map(len, rows), default=1)
    columns = [[row[place] if place < len(row) else "" for row in rows] for place in range(width)]
    if not has_header:
        return Listed(columns[0], {str(place): columns[place] for place in range(1, width)})
    named = list(zip([""] * (width - len(names)) + names, columns, strict=False))
    if width > 1 and counts_off(columns[0]) and numbers_rows(named[0][0]):
        named = named[1:]
    ids = next(
        (
            column
            for name, column in named
            if CELL_LIST_HEADING.fullmatch(name) and bare_name(name) not in SYMBOL_HEADINGS
        ),
        named[0][1],
    )
    return Listed(ids, {name: column for name, column in named if name and column is not ids})


def _rows(path: Path) -> list[list[str]]:
    with open_source(path) as source:
        text = unicodedata.normalize("NFC", b"".join(line_blocks(source)).decode())
    delimiter = find_delimiter(text[:PREVIEW_BYTES]) if ".csv" in path.suffixes else "\t"
    delimiter = delimiter.replace(SPACES, ",")  # of a single column
    rows = (
        [cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, None), delimiter=delimiter)
    )
    return [row for row in rows if any(row)]

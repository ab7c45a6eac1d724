"""Read a Matrix Market file, with the lists of barcodes and features that stand beside it."""

import io
import re
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.cells.matrices import Blocks, damaged, gene_table
from deseq_mc.io.streams import open_source
from deseq_mc.io.tabular.text_input import line_blocks
from deseq_mc.model.cells import MAIN_MATRIX, CellMatrix, Cells, Labels, labels_of_values
from deseq_mc.model.columns import numpy_of
from deseq_mc.parallel import map_in_order

HEADER = re.compile(
    rb"%%MatrixMarket\s+matrix\s+coordinate\s+(?:integer|real)\s+general\s*\n(?:%.*\n|\s*\n)*"
    rb"\s*(\d+)\s+(\d+)\s+(\d+)\s*",
    re.I,
)
FIELDS = {"row": pa.int64(), "column": pa.int64(), "value": pa.float64()}


def matrix_in(folder: Path) -> Path:
    """Where a file is there both packed and unpacked, either will do."""
    found = {path.name.partition(".mtx")[0]: path for path in sorted(folder.glob("*.mtx*"))}
    if len(found) != 1 and "matrix" not in found:
        others = sorted(str(path) for path in chain(found.values(), folder.glob("*/*.mtx*")))
        raise DataError(
            f"The folder '{folder}' does not hold one matrix.mtx. Name the file"
            + (f": {listing(others, most=4)}." if others else ", or a .h5ad or .h5 file.")
        )
    return found.get("matrix") or found.popitem()[1]


def cells_in_matrix_market(path: Path, head: bytes) -> Cells:
    if not (header := HEADER.match(head)):
        raise DataError(
            f"'{path}' is not a general matrix of numbers in coordinate form, as Cell Ranger writes. "
            "Save it as a sparse matrix, or save the cells as .h5ad."
        )
    shape = int(header[1]), int(header[2])
    barcodes = [row[0] for row in _list_beside(path, "barcodes")]
    features = _list_beside(path, "features", "genes")
    if shape not in ((len(features), len(barcodes)), (len(barcodes), len(features))):
        raise DataError(
            f"'{path}' has {shape[0]:,} rows and {shape[1]:,} columns, and the files beside it list "
            f"{len(features):,} genes and {len(barcodes):,} cells. They need one a line, without a header."
        )
    ids, *rest = zip(*features, strict=False)
    columns = zip(("gene_name", "feature_type"), rest, strict=False)
    genes = gene_table(list(ids), {name: partial(_labels, texts) for name, texts in columns})
    matrix = CellMatrix(genes, partial(_entries, path, header, shape[0] == len(features)))
    return Cells(f"'{path}'", len(barcodes), lambda: barcodes, {}, {MAIN_MATRIX: lambda: matrix})


def _labels(texts: tuple[str, ...], rows: slice) -> Labels:
    return labels_of_values(np.array(texts[rows]))


def _list_beside(matrix: Path, *kinds: str) -> list[list[str]]:
    """GEO puts a sample's name before `matrix.mtx`, and before the lists too."""
    stem = matrix.name.partition(".mtx")[0]
    prefixes = [stem.removesuffix("matrix"), f"{stem}_", f"{stem}.", *([] if "matrix" in stem else [""])]
    starts = tuple(
        f"{prefix}{kind}.{ending}" for prefix in prefixes for kind in kinds for ending in ("tsv", "txt")
    )
    found = sorted(path for path in matrix.parent.iterdir() if path.name.startswith(starts))
    if not found:
        raise DataError(f"'{matrix}' needs the file '{starts[0]}' beside it, which may be packed. Add it.")
    with open_source(found[0]) as source:
        lines = b"".join(line_blocks(source)).decode().splitlines()
    return [[cell.strip('" ') for cell in line.split("\t")] for line in lines if line.strip()]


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

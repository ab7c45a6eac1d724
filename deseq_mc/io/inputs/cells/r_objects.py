"""Single cells from a file of R: Seurat's objects, a SingleCellExperiment, or a matrix."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.cells.matrices import Part, dense_entries, gene_table, joined_entries, sparse_entries
from deseq_mc.io.r.classes import COUNTS, OTHER_ASSAYS, SEURAT, Dataset
from deseq_mc.io.r.objects import SavedObject, counts_among, objects_in, reading
from deseq_mc.io.r.tables import Column, Frame, Matrix, frame_of
from deseq_mc.io.r.values import Value
from deseq_mc.io.streams import Source
from deseq_mc.model.cells import OTHER_FEATURES, CellMatrix, Cells, Columns, Entries, Labels, labels_of_values
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.headings import plain_name

Matrices = dict[str, Callable[[], CellMatrix]]

# Seurat's assays that were made from the RNA's counts. SCTransform's look like counts, but are corrected.
DERIVED_ASSAYS = re.compile(r"sct|integrated|sketch|prediction", re.I)
DERIVED_CLASSES = {"SCTAssay", "ChromatinAssay"}


def cells_in_r_file(source: Source, names: Sequence[str]) -> Cells:
    """Read the object that is named, or else the only one with cells."""
    with reading(source.name):
        saved = counts_among(objects_in(source), names, of_cells=True)
        if saved.r_class is SEURAT:
            return _seurat(saved)
        dataset = Dataset({COUNTS: saved.value}, "{0}") if saved.frame else saved.dataset
        if dataset is None:
            raise saved.unknown("single cells")
        return _assays(saved, dataset)


def _assays(saved: SavedObject, dataset: Dataset) -> Cells:
    @cache
    @reading(saved.source_name)
    def read(name: str) -> Matrix:
        return saved.matrix(dataset.assays[name], dataset.accessor.format("x", name))

    @reading(saved.source_name)
    def cell_matrix(name: str) -> CellMatrix:
        ids = _required(dataset.genes.row_names or read(name).row_names, "genes", saved)
        return CellMatrix(_genes(ids, dataset.genes), _entries(read(name)))

    def barcodes() -> list[str]:
        return _required(
            dataset.samples.row_names or read(next(iter(dataset.assays))).column_names, "cells", saved
        )

    matrices: Matrices = {name: partial(cell_matrix, name) for name in dataset.assays}
    others = frozenset(filter(OTHER_ASSAYS.search, dataset.assays))
    count = dataset.samples.rows or len(barcodes())
    return Cells(
        saved.title, count, barcodes, _columns(dataset.samples), matrices, never_default=others, main=None
    )


def _seurat(saved: SavedObject) -> Cells:
    """Name an assay's counts by the assay, and its other layers as in `RNA/data`."""
    about = frame_of(saved.value.slot("meta.data")) or Frame()
    barcodes, columns = about.row_names, _columns(about)
    # The cell types are often only in the identities, which Seurat's FetchData calls `ident`.
    if (identities := saved.value.slot("active.ident")).slot("names").texts() == barcodes:
        columns.setdefault("ident", partial(_labels, Column(identities)))
    matrices: Matrices = {}
    defaults = []
    for assay_name, assay in saved.value.slot("assays").items.items():
        for layer, parts in _layers(assay).items():
            name = assay_name if layer == COUNTS else f"{assay_name}/{layer}"
            matrices[name] = partial(_seurat_matrix, saved, assay_name, parts, barcodes)
        is_other = DERIVED_ASSAYS.match(assay_name) or OTHER_FEATURES.fullmatch(plain_name(assay_name))
        if assay_name in matrices and not is_other and assay.kind not in DERIVED_CLASSES:
            defaults.append(assay_name)
    aliases = {f"{name}/{COUNTS}": name for name in matrices if "/" not in name}
    if len(defaults) == 1 or "RNA" in defaults:
        main = "RNA" if "RNA" in defaults else defaults[0]
        aliases |= {COUNTS: main, "data": f"{main}/data"}
    others = frozenset(matrices) - set(defaults)
    return Cells(saved.title, about.rows, lambda: barcodes, columns, matrices, aliases, others, main=None)


def _layers(assay: Value) -> dict[str, dict[str, Value]]:
    """Return the layers, each with its parts. A merged object of Seurat 5 has `counts.A` and `counts.B`."""
    if not assay.slot("layers"):
        slots = {name: assay.slot(name) for name in (COUNTS, "data")}
        return {
            n: {n: each} for n, each in slots.items() if (each.slot("Dim") or each.slot("dim")).vector.all()
        }
    stored = assay.slot("layers").items
    layers: dict[str, dict[str, Value]] = {}
    for name, values in stored.items():
        whole = name.partition(".")[0]
        is_part = whole in (COUNTS, "data") and whole not in stored
        layers.setdefault(whole if is_part else name, {})[name] = values
    return layers


def _seurat_matrix(
    saved: SavedObject, assay_name: str, layers: dict[str, Value], barcodes: list[str]
) -> CellMatrix:
    with reading(saved.source_name):
        assay = saved.value.slot("assays")[assay_name]
        whole = f'JoinLayers(x[["{assay_name}"]])' if len(layers) > 1 else f'x[["{assay_name}"]]'
        call = f'LayerData({whole}, "{next(iter(layers)).partition(".")[0]}")'
        matrices = {name: saved.matrix(values, call) for name, values in layers.items()}
        genes = assay.slot("features", "dimnames").elements[0].texts() if assay.slot("layers") else []
        genes = genes or next(iter(matrices.values())).row_names
        parts = list(_parts(assay, matrices, barcodes))
        about = frame_of(assay.slot("meta.data") or assay.slot("meta.features")) or Frame()
        used = np.unique(np.concatenate([part.genes for part in parts]))
        table = _genes(genes, about).take(arrow_of(used))
    if np.bincount(np.concatenate([part.cells for part in parts])).max() > 1:
        raise DataError(
            f"The layers {listing(layers)} of {saved.title} share cells, which would be counted twice. "
            "Remove the copies in R, as in x[['RNA']]$counts.copy <- NULL, and save it again."
        )
    parts = [part._replace(genes=np.searchsorted(used, part.genes)) for part in parts]
    return CellMatrix(table, partial(joined_entries, parts))


def _parts(assay: Value, matrices: dict[str, Matrix], barcodes: list[str]) -> Iterator[Part]:
    places = {barcode: place for place, barcode in enumerate(barcodes)}
    for name, matrix in matrices.items():
        genes, cells = np.arange(matrix.values.shape[0]), matrix.column_names
        if assay.slot("layers"):
            names = assay.slot("cells", "dimnames").elements[0].texts()
            genes, cells = (
                _members(assay, "features", name),
                [names[i] for i in _members(assay, "cells", name)],
            )
        if (len(genes), len(cells)) != matrix.values.shape:
            raise ValueError(f"the layer '{name}' does not fit its genes and cells")
        yield Part(_entries(matrix), genes, np.array([places[cell] for cell in cells]))


def _members(assay: Value, kind: str, layer: str) -> Integers:
    """Seurat 5's layers have no names. A logical matrix marks each one's features, and another its cells."""
    marks = assay.slot(kind)
    layers = marks.slot("dimnames").elements[1].texts()
    return np.flatnonzero(marks.vector.reshape(len(layers), -1)[layers.index(layer)])


def _entries(matrix: Matrix) -> Entries:
    values, genes = matrix.values, matrix.values.shape[0]
    if matrix.is_sparse:
        return partial(sparse_entries, values.data, values.indices, values.indptr, True, genes)
    return partial(dense_entries, values.T, genes)


def _genes(ids: list[str], about: Frame) -> pa.Table:
    """Keep the columns of text. Those of numbers are mostly a tool's statistics of the cells."""
    texts = {
        n: each for n, each in about.columns.items() if not (each.values.is_number or each.values.is_logical)
    }
    columns: Columns = {
        name: partial(_labels, each) for name, each in texts.items() if not name.startswith("var.features")
    }
    return gene_table(ids, columns, keeps_others=True)


def _columns(frame: Frame) -> Columns:
    return {name: partial(_labels, column) for name, column in frame.columns.items()}


def _labels(column: Column, rows: slice) -> Labels:
    if levels := column.values.levels:
        codes = column.numbers()[rows] - (not column.values.is_logical)
        return Labels(np.nan_to_num(codes, nan=-1).astype(np.int64), np.array(levels), is_ordered=True)
    return labels_of_values((column.numbers() if column.values.is_number else np.array(column.texts()))[rows])


def _required(names: list[str], what: str, saved: SavedObject) -> list[str]:
    if not names:
        raise DataError(f"The {what} of {saved.title} have no names. Give them some in R, with dimnames(x).")
    return names

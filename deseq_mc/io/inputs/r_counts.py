"""Read raw counts from a file of R, with the sheet, genes and model that their object holds."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError, DeseqMcError, UsageError, listing
from deseq_mc.io.inputs.column_roles import Roles, column_names
from deseq_mc.io.inputs.counts import read_raw_counts
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.r.classes import DATA_FRAME, MATRIX, Dataset, Model
from deseq_mc.io.r.objects import SavedObject, counts_among, objects_in, reading
from deseq_mc.io.r.tables import Frame, Matrix, frame_grid
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.grid import Grid, arrow_grid
from deseq_mc.model.columns import arrow_of, places_in, text_of
from deseq_mc.model.counts import Bundled, CountTable
from deseq_mc.model.design.formula import parse_formula
from deseq_mc.model.design.sheet import CONDITION, Experiment, SampleSheet
from deseq_mc.model.headings import names_ids, text_column_names
from deseq_mc.model.names import made_unique
from deseq_mc.model.numbers import is_number
from deseq_mc.options import flag_of

log = logging.getLogger(__name__)

# The reading options that apply to an object whose class says where its genes and samples are.
OBJECT_OPTIONS = ("object", "layer", "sum_duplicates", "assume_counts")
MOST_SPARSE_SAMPLES = 100  # More columns than this, and mostly of zeros, are likely to be cells.


def read_r_counts(source: Source, options: ReadOptions) -> CountTable | Grid:
    """Return the counts of an object, or a plain matrix or data frame as a grid, to be read as any table."""
    with reading(source.name):
        saved = counts_among(objects_in(source), options.object)
        if saved.holds_cells:
            raise DataError(
                f"{saved.title} holds single cells, which are not replicates. Sum them into samples first, "
                "as in `deseq-mc pseudobulk FILE --group donor --group cell_type`."
            )
        if options.layer and saved.r_class in (DATA_FRAME, MATRIX):
            raise UsageError(f"{saved.title} is one {saved.value.kind}, without assays. Leave out --layer.")
        if saved.frame:
            return _frame_grid(saved.frame, saved.title)
        if not (dataset := saved.dataset):
            raise saved.unknown("counts")
        layer = _layer(saved, dataset, options.layer)
        matrix = saved.matrix(dataset.assays[layer], dataset.accessor.format("x", layer))
        grid = _matrix_grid(matrix, dataset, saved.title)
    return grid if saved.r_class is MATRIX else _object_counts(grid, saved, dataset, layer, options)


def _layer(saved: SavedObject, dataset: Dataset, given: str | None) -> str:
    choices = listing(dataset.assays, most=30) or "none, since it has none"
    if given:
        if given not in dataset.assays:
            raise DataError(f"{saved.title} has no assay '{given}'. Choose --layer from {choices}.")
        return given
    if len(dataset.assays) == 1:
        return next(iter(dataset.assays))
    if len(likely := dataset.likely_counts()) > 1:
        raise DataError(
            f"Several assays of {saved.title} hold raw counts. Choose --layer from {listing(likely)}."
        )
    if not likely:
        raise DataError(f"No assay of {saved.title} holds whole counts. Choose --layer from {choices}.")
    return likely[0]


def _frame_grid(frame: Frame, name: str) -> Grid:
    first = next(iter(frame.columns), "")
    if not first:
        raise DataError(f"The input is empty: {name} has no columns.")
    has_ids = names_ids(first) or not all(each.values.is_number for each in frame.columns.values())
    if not frame.row_names and not has_ids:
        frame = replace(frame, row_names=_numbered(frame.rows, "genes", name))
    return frame_grid(frame, name)


def _matrix_grid(matrix: Matrix, dataset: Dataset, name: str) -> Grid:
    rows, columns = matrix.values.shape
    remedy = "If these are single cells, sum them with `deseq-mc pseudobulk`."
    limits.check_limit(name, rows, limits.MOST_GENES, "genes")
    limits.check_limit(
        name, columns, limits.MOST_SAMPLES if matrix.is_sparse else limits.MOST_COLUMNS, "columns", remedy
    )
    limits.check_limit(name, rows * columns, limits.MOST_CELLS, "cells", remedy)
    if matrix.is_sparse and columns > MOST_SPARSE_SAMPLES and 4 * matrix.values.nnz < rows * columns:
        log.warning(
            f"{name} has {columns:,} columns and mostly zeros, as single cells have. Cells are not "
            f"replicates. {remedy}"
        )
    genes = dataset.genes.row_names or matrix.row_names or _numbered(rows, "genes", name)
    samples = dataset.samples.row_names or matrix.column_names or _numbered(columns, "samples", name)
    values = [text_of(genes), *map(arrow_of, matrix.dense().T)]
    return arrow_grid(pa.Table.from_arrays(values, ["gene", *samples]), name)


def _numbered(count: int, what: str, name: str) -> list[str]:
    log.info(f"The {what} of {name} have no names, so they go by their numbers.")
    return list(map(str, range(1, count + 1)))


def _object_counts(
    grid: Grid, saved: SavedObject, dataset: Dataset, layer: str, options: ReadOptions
) -> CountTable:
    """Every column is a sample, whatever its name. The counts get the checks of any raw table."""
    assert saved.r_class is not None
    if needless := [name for name in options.given() if name not in OBJECT_OPTIONS]:
        raise UsageError(f"{flag_of(needless[0])} does not apply to a {saved.r_class.name}. Leave it out.")
    samples = made_unique(column_names(grid)[1:])
    table = read_raw_counts(grid, options, Roles([0], list(range(1, len(grid.header))), samples))
    rows, has_repeats = _rows_of_genes(table, grid)
    # Lengths and factors belong to the object's own counts, not to another of its assays.
    model = (
        dataset.model if layer == (dataset.counts_assay or "counts") else replace(dataset.model, lengths=None)
    )
    with reading(saved.source_name):
        genes = _with_gene_columns(table.genes, dataset.genes, rows)
        experiment, design_fault = _experiment(table.samples, dataset.samples, model, saved.title)
        per_gene = model.factors or model.lengths
        factors = _gene_factors(per_gene, rows, len(samples), saved.title) if per_gene else None
    if per_gene and has_repeats:
        raise DataError(
            f"Genes repeat in {saved.title}, and each row has its own lengths or factors, so "
            "--sum-duplicates cannot add them up. Make the ids unique in R, with make.unique."
        )
    for name in model.unused:
        log.warning(f"deseq-mc does not use the {name} of {saved.title}, as R would.")
    sheet = f" Its sheet has the columns {listing(dataset.samples.columns, most=30)}." if experiment else ""
    design = f" Its design is '{experiment.formula}'." if experiment and experiment.formula else ""
    log.info(f"Read {saved.title} as {saved.r_class.name}, with the counts in '{layer}'.{sheet}{design}")
    size_factors = None if model.factors else model.size_factors
    bundled = Bundled(experiment, design_fault, factors, model.factors is None, size_factors)
    return replace(table, genes=genes, bundled=bundled).after(
        "object",
        kind=saved.r_class.name,
        layer=layer,
        design=model.design,
        reduced=model.reduced,
        trend=model.trend,
    )


def _rows_of_genes(table: CountTable, grid: Grid) -> tuple[Integers, bool]:
    """Return the object's row of each gene that was kept, and whether any ids repeat in the object."""
    ids = pa.chunked_array([batch.stripped().texts[0] for batch in grid.batches([0], [])])
    return places_in(table.genes.column(0), ids), len(ids.unique()) < len(ids)


def _with_gene_columns(genes: pa.Table, about: Frame, rows: Integers) -> pa.Table:
    ids = genes.column(0)
    columns = {name: text_of(each.texts()).take(arrow_of(rows)) for name, each in about.columns.items()}
    columns = {name: each for name, each in columns.items() if not ids.equals(pa.chunked_array([each]))}
    return pa.Table.from_arrays([ids, *columns.values()], ["gene", *text_column_names(list(columns))])


def _experiment(
    samples: tuple[str, ...], about: Frame, model: Model, name: str
) -> tuple[Experiment | None, str | None]:
    """Return the object's sheet with its design, and what is wrong with a design that cannot be used."""
    columns = {heading: tuple(each.texts()) for heading, each in about.columns.items()}
    if any(len(values) != len(samples) for values in columns.values()):
        raise ValueError("its sheet does not fit its counts")
    sheet = SampleSheet(samples, columns, level_orders=about.level_orders())
    labels = tuple(
        sorted(heading for heading, levels in sheet.level_orders.items() if any(map(is_number, levels)))
    )
    factor = None if CONDITION in map(str.casefold, columns) else model.factor
    experiment = Experiment(sheet, factor and f"~ {factor}", categorical=labels) if columns else None
    if model.has_model_matrix:
        return experiment, f"The design of {name} is a model matrix"
    if model.design in (None, "~ 1") or experiment is None:  # `~ 1` stands in for a design yet to be chosen.
        return experiment, None
    try:
        variables = parse_formula(model.design, sheet.column_name).variables
    except DeseqMcError:
        return (
            experiment,
            f"The design of {name}, '{model.design}', has more than sums and interactions",
        )
    slopes = tuple(sorted(variable for variable in variables if about.columns[variable].values.is_number))
    return replace(experiment, formula=model.design, numeric=slopes), None


def _gene_factors(matrix: Matrix, rows: Integers, samples: int, name: str) -> Floats:
    """Return samples × genes. A length of 0, which RSEM gives for none, becomes the gene's usual one."""
    factors = np.array(matrix.dense()[rows].T, dtype=float, order="C")
    if len(factors) != samples or not (np.isfinite(factors) & (factors >= 0)).all():
        raise DataError(f"Some lengths or factors of {name} are missing or negative. Correct them in R.")
    is_known = factors > 0
    usual = np.exp(np.log(np.where(is_known, factors, 1)).sum(axis=0) / is_known.sum(axis=0).clip(1))
    return np.where(is_known, factors, usual)

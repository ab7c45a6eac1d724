"""The classes of R that hold counts, each known by its own marks, and where each keeps its parts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from deseq_mc.io.r.tables import Frame, Matrix, frame_of, matrix_of
from deseq_mc.io.r.values import Value

COUNTS = "counts"
# Assays that are no counts even where their numbers are whole.
OTHER_ASSAYS = re.compile(
    r"length|abundance|tpm|[fr]pkm|cpm|weights|^infrep|^se\.exprs$|^norm|^log|^scale", re.I
)


@dataclass(frozen=True)
class Model:
    """What an object says about its own analysis."""

    design: str | None = None
    has_model_matrix: bool = False  # in place of a formula
    reduced: str | None = None  # the null model of a likelihood-ratio test that was run on it
    trend: str | None = None  # of the dispersions, if they were estimated
    factor: str | None = None
    lengths: Matrix | None = None  # of the transcripts, which the counts are not yet scaled for
    factors: Matrix | None = None  # of normalisation, for each gene and sample
    size_factors: np.ndarray | None = None
    unused: tuple[str, ...] = ()  # what would change R's results, and cannot be used here


@dataclass(frozen=True)
class Dataset:
    """Matrices of genes by samples or cells, with what is known about their rows and columns."""

    assays: dict[str, Value]
    accessor: str  # R's call for an assay, with {0} for the object and {1} for the assay's name
    samples: Frame = field(default_factory=Frame)
    genes: Frame = field(default_factory=Frame)
    model: Model = Model()
    counts_assay: str | None = None  # where the class itself says which assay holds the counts

    def likely_counts(self) -> list[str]:
        """Name the assays with raw counts. Failing those, `counts` may hold estimates, or lie on disk."""
        if self.counts_assay:
            return [self.counts_assay]
        named = [COUNTS] if COUNTS in self.assays else []
        if named and not matrix_of(self.assays[COUNTS]):
            return named
        possible = (name for name in self.assays if not OTHER_ASSAYS.search(name))
        return [
            name for name in possible if (m := matrix_of(self.assays[name])) and m.holds_counts()
        ] or named


def _summarized_experiment(value: Value) -> Dataset:
    stored = value.slot("assays")
    # Until 2019 the assays lay in a reference object, which is an environment.
    fields = stored.slot(".xData")
    assays = (stored.slot("data") or fields[".->data"] or fields["data"]).slot("listData").items
    ranges = value.slot("rowRanges")
    names = value.slot("NAMES") or ranges.slot("ranges", "NAMES") or ranges.slot("partitioning", "NAMES")
    about = (ranges or value).slot("elementMetadata")
    genes = replace(_without_results(about), row_names=names.texts())
    model = Model(lengths=_unscaled_lengths(assays.get("length"), value.slot("metadata")))
    return Dataset(assays, 'assay({0}, "{1}")', _without_results(value.slot("colData")), genes, model)


def _without_results(table: Value) -> Frame:
    """Read a DataFrame without the columns that DESeq2 added to it, which it marks by their type."""
    frame, types = frame_of(table) or Frame(), table.slot("elementMetadata", "listData")["type"].texts()
    marked = zip(table.slot("listData").items, types, strict=False)
    return frame.without(*(name for name, kind in marked if kind in ("intermediate", "results")))


def _unscaled_lengths(lengths: Value | None, about: Value) -> Matrix | None:
    """Return tximport's lengths, unless it has scaled the counts by them already."""
    return matrix_of(lengths) if lengths and about["countsFromAbundance"].texts() == ["no"] else None


def _deseq_dataset(value: Value) -> Dataset:
    dataset, design = _summarized_experiment(value), value.slot("design")
    lengths, factors = (dataset.assays.get(name) for name in ("avgTxLength", "normalizationFactors"))
    size_factors = value.slot("colData", "listData")["sizeFactor"]
    trend = "".join(value.slot("dispersionFunction", "fitType").texts())
    unused = {
        "dispersions by glmGamPoi": trend == "glmGamPoi",
        "observation weights": "weights" in dataset.assays,
        "prior on the fold changes (betaPrior)": value.slot("betaPrior").texts() == ["TRUE"],
    }
    has_own_matrix = value.slot("modelMatrixType").texts() == ["user-supplied"] or design.slot("dim")
    model = Model(
        None if has_own_matrix else design.formula(),
        bool(has_own_matrix),
        _null_model(value),
        trend if trend in ("parametric", "local", "mean") else None,
        lengths=matrix_of(lengths) if lengths and not size_factors else None,
        factors=matrix_of(factors) if factors else None,
        size_factors=size_factors.numbers() if size_factors else None,
        unused=tuple(name for name, is_there in unused.items() if is_there),
    )
    samples = dataset.samples.without("sizeFactor", "replaceable")
    return replace(dataset, samples=samples, model=model, counts_assay=COUNTS)


def _null_model(dataset: Value) -> str | None:
    """Return the reduced formula of a likelihood-ratio test. DESeq2 keeps it only in a description."""
    about = (dataset.slot("rowRanges") or dataset).slot("elementMetadata", "elementMetadata", "listData")
    found = (re.fullmatch(r"LRT statistic: '~.*' vs '(~.*)'", text) for text in about["description"].texts())
    return next((match[1] for match in found if match), None)


def _dge_list(value: Value) -> Dataset:
    samples = (frame_of(value["samples"]) or Frame()).without("lib.size", "norm.factors")
    has_groups = "group" in samples.columns and len(set(samples.columns["group"].texts())) > 1
    model = Model(factor="group" if has_groups else None)
    if (offsets := matrix_of(value["offset"])) and offsets.values.shape[0] > 1:
        logs = offsets.dense()
        model = replace(model, factors=replace(offsets, values=np.exp(logs - logs.mean(axis=1)[:, None])))
    # The genes' own row names may be mere numbers.
    genes = replace(frame_of(value["genes"]) or Frame(), row_names=[])
    samples = samples if has_groups else samples.without("group")
    return Dataset({COUNTS: value[COUNTS]}, "{0}${1}", samples, genes, model, COUNTS)


def _expression_set(value: Value) -> Dataset:
    samples, genes = (frame_of(value.slot(name, "data")) or Frame() for name in ("phenoData", "featureData"))
    return Dataset(value.slot("assayData").items, 'assayDataElement({0}, "{1}")', samples, genes)


def _tximport_list(value: Value) -> Dataset:
    model = Model(lengths=_unscaled_lengths(value["length"], value))
    return Dataset({COUNTS: value[COUNTS]}, "{0}${1}", model=model, counts_assay=COUNTS)


def _lone_matrix(value: Value) -> Dataset:
    return Dataset({COUNTS: value}, "{0}")


@dataclass(frozen=True)
class RClass:
    """A class of R: the marks by which it is known, and the function that finds its parts."""

    name: str
    marks: tuple[str, ...]  # slots, or a list's elements, which its subclasses have too
    read: Callable[[Value], Dataset] | None = None  # None for those that are no plain set of assays
    holds_cells: bool = False
    sheet: str = ""  # R's call for the table of the samples or cells of an object named `x`


COL_DATA = "as.data.frame(colData(x))"
SEURAT = RClass("Seurat", ("assays", "meta.data", "active.assay"), holds_cells=True, sheet="x[[]]")
MATRIX = RClass("matrix", (), _lone_matrix)
DATA_FRAME = RClass("data frame", ())
CLASSES = (
    RClass("DESeqDataSet", ("assays", "colData", "design"), _deseq_dataset, sheet=COL_DATA),
    RClass(
        "SingleCellExperiment",
        ("assays", "colData", "int_colData"),
        _summarized_experiment,
        holds_cells=True,
        sheet=COL_DATA,
    ),
    RClass("SummarizedExperiment", ("assays", "colData"), _summarized_experiment, sheet=COL_DATA),
    RClass("ExpressionSet", ("assayData", "phenoData"), _expression_set, sheet="pData(x)"),
    RClass("tximport's list", ("counts", "countsFromAbundance"), _tximport_list),
    SEURAT,
)
DGE_LIST = RClass("DGEList", ("counts", "samples"), _dge_list)


def class_of(value: Value) -> RClass | None:
    """Return the known class whose marks the value has."""
    if frame_of(value):
        return DATA_FRAME
    if (value.is_number and len(value.slot("dim").vector) == 2) or value.slot("Dim") or is_on_disk(value):
        return MATRIX
    parts = {*value.attributes, *(value.items if value.is_list else ())}
    # A plain list of counts and samples is no DGEList, but two objects.
    known = (*CLASSES, DGE_LIST) if value.classes else CLASSES
    return next((each for each in known if parts.issuperset(each.marks)), None)


def is_on_disk(value: Value) -> bool:
    """Tell whether it is a matrix of DelayedArray or BPCells, which only point to their numbers."""
    return bool(value.slot("seed")) or value.slot("class", "package").texts() == ["BPCells"]

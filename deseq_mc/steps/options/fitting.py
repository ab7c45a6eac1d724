"""The options of `normalize`, `dispersion` and `transform`."""

from collections.abc import Sequence
from typing import Any

from deseq_mc.options import GENE_LIST, MethodOptions, Options, option

TRENDS = ("parametric", "local", "mean")


class SizeFactorOptions(Options):
    """Where the factors that normalise the counts come from."""

    control_genes: Sequence[str] | None = option(
        "Normalise by these genes alone, such as spike-ins. The file lists one on each line.",
        "FILE",
        reader=GENE_LIST,
    )
    size_factors: str | None = option("Take the size factors from this sheet column.", "COLUMN")
    bias: Sequence[str] = option(
        "Correct each sample's bias along this column about the genes, such as their GC content or length, "
        "or along 'abundance'. Repeatable.",
        "NAME",
        (),
        repeatable=True,
    )
    normalization_factors: Any = option(
        "Divide the counts by these factors, genes by samples, as DESeq2's normalizationFactors.",
        "FILE",
        reader="lengths:read_factors",
    )


class NormalizeOptions(SizeFactorOptions, MethodOptions):
    """The options of `normalize`."""

    method: str | None = option(
        "How to estimate the size factors. ratio is DESeq2's method, and stable corrects it where the "
        "counts show that it is off. poscounts is DESeq2's method for sparse counts, tmm is edgeR's, and "
        "total uses each sample's total reads. [default: stable]",
        choices=("stable", "ratio", "poscounts", "tmm", "total"),
    )


class TrendOptions(Options):
    """What the dispersions are drawn towards, or their known value."""

    fit: str | None = option(
        "The shape of DESeq2's trend of the dispersions along the mean count. The default tests do not use "
        "it. [default: parametric, or local where that fails]",
        choices=TRENDS,
    )
    value: float | None = option(
        "Assume this dispersion for every gene, as you must without replicates. 0.04 means that replicates "
        "would differ by about 20%.",
        "X",
    )


class DispersionOptions(TrendOptions, MethodOptions):
    """The options of `dispersion`."""

    method: str | None = option(
        "How to estimate the column `dispersion`. deseq is the first DESeq's estimate, which Evans et al. "
        "used; every test then takes it as known. [default: deseq2]",
        choices=("deseq2", "deseq"),
    )


class TransformOptions(Options):
    """The options of `transform`."""

    method: str = option(
        "DESeq2's variance-stabilising transform, its regularised log, or log2(normalised count + 1).",
        default="vst",
        choices=("vst", "rlog", "log2"),
    )
    fit: str | None = option(
        "The dispersion trend that vst and rlog rest on. [default: as `dispersion` was run, or parametric]",
        choices=TRENDS,
    )
    blind: bool = option(
        "Learn that trend as if all samples were replicates, which is the default, or within the groups of "
        "the design.",
        default=True,
    )
    remove_batch: str | None = option(
        "Subtract the effect of this column of the sheet, and keep the effects of the design.", "COLUMN"
    )

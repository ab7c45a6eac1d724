"""The options of `normalize`, `dispersion` and `transform`."""

from collections.abc import Sequence
from typing import Any

from deseq_mc.options import MethodOptions, Options, option

TRENDS = ("parametric", "local", "mean")


class SizeFactorOptions(Options):
    """Where the factors that normalise the counts come from."""

    control_genes: Sequence[str] | None = option(
        "Estimate size factors from these genes, one a line.", "FILE", reader="gene_lists:read_gene_list"
    )
    size_factors: str | None = option("Take the size factors from this sheet column.", "COLUMN")
    bias: Sequence[str] = option(
        "Give each sample its own curve along this column of the genes, such as GC or length, or along "
        "'abundance'. Repeatable.",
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
        "stable is DESeq2's median of ratios (ratio), corrected where the counts show that it is off. "
        "The others are its form for sparse counts, edgeR's TMM, and total reads. [default: stable]",
        choices=("stable", "ratio", "poscounts", "tmm", "total"),
    )


class TrendOptions(Options):
    """What the dispersions are drawn towards, or their known value."""

    fit: str | None = option(
        "The trend of dispersion over the mean. [default: parametric, or local where that fails]",
        choices=TRENDS,
    )
    value: float | None = option("A known dispersion for every gene. Allows no replicates.", "X")


class DispersionOptions(TrendOptions, MethodOptions):
    """The options of `dispersion`."""

    method: str | None = option(
        "DESeq2's shrinkage, or the first DESeq's estimate, which Evans et al. used. [default: deseq2]",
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
    blind: bool = option("Fit that trend as if all samples were replicates, or to the design.", default=True)
    remove_batch: str | None = option("Subtract this sheet column's effect, keeping the design's.", "COLUMN")

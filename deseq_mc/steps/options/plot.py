"""The options of `plot`, and the kinds of figure that take them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from deseq_mc.options import GENE_LIST, Options, option
from deseq_mc.steps.options.results import HitOptions


class PictureOptions(Options):
    """The file and size in which a figure is saved."""

    format: str | None = option(
        "The kind of file. [default: by the extension of -o, or png]", choices=("png", "svg", "pdf")
    )
    size: tuple[float, float] | None = option(
        "The size in inches. [default: to suit the figure]",
        "WIDTH HEIGHT",
        values=2,
        limits=(2, 40),
    )
    dpi: int = option("The pixels per inch of a PNG.", "N", 200, limits=(30, 1200))


class FigureOptions(HitOptions):
    """What a figure shows."""

    contrast: Sequence[str] = option(
        "Only this contrast, as the results name it. Repeatable.", "NAME", (), repeatable=True
    )
    top: int | None = option(
        "How many genes or bars. [default: 10 named; heatmap 40, counts 6, pca 500, overlap 30, sets 20]",
        "N",
        limits=(0, math.inf),
    )
    gene: Sequence[str] = option(
        "Name or show this gene, by id or symbol. Repeatable.", "NAME", (), repeatable=True
    )
    genes: Sequence[str] | None = option(
        "As --gene, for a file that has one gene on each line.", "FILE", reader=GENE_LIST
    )
    largest_change: bool = option(
        "Show the genes with the largest fold changes, not the best hits.", default=False
    )
    unshrunk: bool = option(
        "Draw the plain fold changes, although the results have shrunken ones.", default=False
    )
    direction: str | None = option("Count only the hits that go this way.", choices=("up", "down"))
    color_by: str | None = option("Group the samples by this sheet column. [default: the factor]", "COLUMN")
    shape_by: str | None = option(
        "Give the samples a shape by this sheet column. [default: the design's covariate]", "COLUMN"
    )
    remove_batch: str | None = option("Subtract this sheet column's effect first.", "COLUMN")
    components: tuple[int, int] | None = option(
        "Which two principal components to draw. [default: 1 2]", "X Y", values=2, limits=(1, math.inf)
    )
    sample: str | None = option(
        "The sample whose counts to show. [default: the sample of median depth]", "NAME"
    )


class Kind(NamedTuple):
    """One kind of figure: what it shows, and the options that it takes."""

    shows: str
    options: tuple[str, ...] = ()  # those of `FigureOptions` that apply


OF_HITS = ("contrast", *HitOptions.__dataclass_fields__)
OF_GENES = (*OF_HITS, "top", "gene", "genes")

# By what they read. For each kind, `cli/figures.py` has a function of the same name.
KINDS_BY_INPUT = {
    "From results, with a panel for each contrast": {
        "ma": Kind("fold change over mean count", (*OF_GENES, "unshrunk")),
        "volcano": Kind("p-value over fold change", (*OF_GENES, "unshrunk")),
        "pvalues": Kind("histogram of the p-values", ("contrast",)),
        "filtering": Kind("hits over the threshold of independent filtering", ("contrast", "padj")),
        "overlap": Kind(
            "the hits that the contrasts share, as one UpSet plot", (*OF_HITS, "direction", "top")
        ),
        "changes": Kind("the fold changes of two contrasts, against each other", OF_HITS),
        "sets": Kind("the best gene sets of `enrich`, one of each group", ("contrast", "padj", "top")),
    },
    "From a count table": {
        "pca": Kind(
            "the samples on two principal components",
            ("color_by", "shape_by", "remove_batch", "top", "components"),
        ),
        "distances": Kind("distances between the samples, clustered", ("color_by", "remove_batch")),
        "depths": Kind("reads and size factor of each sample", ("color_by",)),
        "bias": Kind("each sample's curves, of a table that `--bias` normalised", ("color_by",)),
        "distribution": Kind("histogram of one sample's counts", ("sample",)),
        "dispersion": Kind("each gene's dispersion, the trend and the final value"),
        "mean-variance": Kind("variance over mean, beside Poisson and the model"),
    },
    "From a count table, with results or --gene to choose the genes": {
        "counts": Kind(
            "normalised counts by condition, or along a time or dose",
            (*OF_GENES, "color_by", "largest_change"),
        ),
        "heatmap": Kind(
            "the top hits; with neither, the most variable genes", (*OF_GENES, "color_by", "remove_batch")
        ),
        "patterns": Kind(
            "all hits, grouped by the conditions in which they are high",
            (*OF_HITS, "color_by", "remove_batch"),
        ),
    },
    "From the table of `power`": {
        "power": Kind("the share of changes found, by replicates, fold change and depth"),
    },
}
KINDS = {name: kind for kinds in KINDS_BY_INPUT.values() for name, kind in kinds.items()}

"""The options of `adjust` and `filter`, and the limits of a hit."""

import math
from collections.abc import Sequence

from deseq_mc.options import GENE_LIST, MethodOptions, Options, option

NOT_NEGATIVE = (0, math.inf)


class AdjustOptions(MethodOptions):
    """The options of `adjust`."""

    scope: str = option(
        "contrast adjusts each contrast by itself, and pooled all the rows together. staged finds the "
        "genes by a result of test-multi, and then confirms pairs within those genes.",
        default="contrast",
        choices=("contrast", "pooled", "staged"),
    )
    alpha: float = option(
        "The limit on padj that you will use. Independent filtering is tuned for it. DESeq2's default is "
        "0.1.",
        "P",
        0.05,
    )
    independent_filtering: bool | None = option(
        "Give no padj to genes with too few reads to be likely hits, which helps the others. [default: on "
        "for bh and qvalue]"
    )
    method: str = option(
        "How to adjust. bh, by and qvalue limit the share of the hits that are false. holm and bonferroni "
        "limit the chance of even one false hit. [default: bh]",
        default="bh",
        choices=("bh", "by", "holm", "bonferroni", "qvalue"),
    )
    column: str = option("The column of p-values.", "NAME", "pvalue")
    replace: bool = option("Adjust anew a whole table that already has padj.", default=False)


class SizeOptions(Options):
    """How large a hit's change and mean count must be."""

    fold_change: float | None = option(
        "A hit has at least this fold change, up or down.", "X", limits=(1, math.inf)
    )
    lfc: float | None = option(
        "A hit has at least this log2 fold change, up or down.", "X", limits=NOT_NEGATIVE
    )
    min_mean: float | None = option(
        "A hit has a mean normalised count (baseMean) of at least this.", "X", limits=NOT_NEGATIVE
    )


class HitOptions(SizeOptions):
    """All the limits that make a hit."""

    padj: float | None = option(
        "A hit has padj below this. [default: 0.05]", "P", flags=("--padj", "--alpha"), limits=(0, 1)
    )


class GeneListOptions(Options):
    """Lists of genes to keep or to drop."""

    genes: Sequence[str] | None = option(
        "Keep only these genes. The file has an id or a gene_name on each line.",
        "FILE",
        reader=GENE_LIST,
    )
    exclude_genes: Sequence[str] | None = option("Keep all but these genes.", "FILE", reader=GENE_LIST)


class CountFilterOptions(GeneListOptions):
    """The options of `filter` for a count table."""

    min_count: float | None = option(
        "In a count table, keep the genes that have this many reads in --min-samples samples. [default: 1]",
        "N",
        limits=NOT_NEGATIVE,
    )
    min_cpm: float | None = option(
        "As --min-count, but in reads per million of the sample's reads.", "X", limits=NOT_NEGATIVE
    )
    min_samples: int | None = option(
        "How many samples must reach --min-count or --min-cpm. [default: 1]", "N"
    )


class ResultFilterOptions(GeneListOptions, SizeOptions):
    """The options of `filter` for results."""

    padj: float | None = option(
        "Keep the rows with padj below this. [default: 0.05, if you give no other criterion]",
        "P",
        limits=(0, 1),
    )
    direction: str | None = option(
        "Keep the rows that are higher, or lower, in B of a contrast B_vs_A.", choices=("up", "down")
    )
    sort: bool = option("Put the most significant rows first.", default=False)
    top: int | None = option(
        "Keep only the N most significant rows, and sort them.", "N", limits=(1, math.inf)
    )
    per_gene: bool = option(
        "Judge a gene by its smallest padj and its largest fold change, and keep its most significant row.",
        default=False,
    )
    per_group: bool = option("Of gene sets that share their genes, keep the most significant.", default=False)


class FilterOptions(CountFilterOptions, ResultFilterOptions):
    """The options of `filter`, for either kind of table."""

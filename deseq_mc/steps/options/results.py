"""The options of `adjust` and `filter`, and the limits of a hit."""

import math
from collections.abc import Sequence

from deseq_mc.options import MethodOptions, Options, option

NOT_NEGATIVE = (0, math.inf)


class AdjustOptions(MethodOptions):
    """The options of `adjust`."""

    scope: str = option(
        "Adjust each contrast alone, all rows together, or screen genes by a test-multi result and "
        "then confirm pairs within them.",
        default="contrast",
        choices=("contrast", "pooled", "staged"),
    )
    alpha: float = option(
        "The padj that you will cut at, for which independent filtering is tuned. DESeq2's default is 0.1.",
        "P",
        0.05,
    )
    independent_filtering: bool | None = option(
        "Leave out genes whose baseMean is too low for a hit. [default: on for bh and qvalue]"
    )
    method: str = option(
        "bh, by and qvalue hold the false discovery rate; holm and bonferroni the chance of any false hit. "
        "[default: bh]",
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
    lfc: float | None = option("The same, as a log2 fold change.", "X", limits=NOT_NEGATIVE)
    min_mean: float | None = option("A hit has a baseMean of at least this.", "X", limits=NOT_NEGATIVE)


class HitOptions(SizeOptions):
    """All the limits that make a hit."""

    padj: float | None = option(
        "A hit has padj below this. [default: 0.05]", "P", flags=("--padj", "--alpha"), limits=(0, 1)
    )


class GeneListOptions(Options):
    """Lists of genes to keep or to drop."""

    genes: Sequence[str] | None = option(
        "Only these genes, one id or gene_name a line.", "FILE", reader="gene_lists:read_gene_list"
    )
    exclude_genes: Sequence[str] | None = option(
        "All but these genes.", "FILE", reader="gene_lists:read_gene_list"
    )


class CountFilterOptions(GeneListOptions):
    """The options of `filter` for a count table."""

    min_count: float | None = option(
        "Count tables: at least this raw count... [default: 1]", "N", limits=NOT_NEGATIVE
    )
    min_cpm: float | None = option(
        "...or this count per million of the sample's reads...", "X", limits=NOT_NEGATIVE
    )
    min_samples: int | None = option("...in at least this many samples. [default: 1]", "N")


class ResultFilterOptions(GeneListOptions, SizeOptions):
    """The options of `filter` for results."""

    padj: float | None = option(
        "padj below this. [default: 0.05, with no other criterion]", "P", limits=(0, 1)
    )
    direction: str | None = option("Higher, or lower, in the numerator.", choices=("up", "down"))
    sort: bool = option("Put the most significant rows first.", default=False)
    top: int | None = option("Only the N most significant rows, sorted.", "N", limits=(1, math.inf))
    per_gene: bool = option(
        "Judge a gene by its smallest padj and its largest fold change, and keep its most significant row.",
        default=False,
    )
    per_group: bool = option("Gene sets: keep the most significant of each group.", default=False)


class FilterOptions(CountFilterOptions, ResultFilterOptions):
    """The options of `filter`, for either kind of table."""

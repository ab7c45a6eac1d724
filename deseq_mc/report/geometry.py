"""The colours and coordinates that the page and the files of figures share."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.counts import CountTable, DispersionFit
from deseq_mc.model.diagnostics import Variances
from deseq_mc.model.hits import ContrastResults

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, BLACK = PALETTE
# From Tol's muted scheme, for conditions beyond those. Markers change with them.
COLORS = (*PALETTE, "#882255", "#999933", "#332288", "#777777", "#DDCC77")
GREY, PALE = "#9A9A9A", "#D5D5D5"
SHRUNK = "log2FoldChangeShrunk"
MEAN_LABEL = "Mean of normalised counts"
PVALUE_BINS, COUNT_BINS, CURVE_POINTS = 20, 30, 200
# Dispersions at the floor of 1e-8 would leave most of the figure empty.
LOWEST_DISPERSION = 1e-4


class Layer(NamedTuple):
    label: str
    color: str
    values: Floats  # log10, by gene; NaN where the gene is not drawn


class MeanChart(NamedTuple):
    """Something of each gene over its mean, both in log10."""

    title: str
    y_label: str
    means: Floats
    clouds: list[Layer]
    curves: list[Layer]

    def curve(self, layer: Layer) -> tuple[Floats, Floats]:
        """Enough of its points to look smooth, from left to right."""
        order = np.argsort(self.means, kind="stable")
        rising = self.means[order]
        order = order[np.unique(np.searchsorted(rising, np.linspace(rising[0], rising[-1], CURVE_POINTS)))]
        return self.means[order], layer.values[order]


def color_of(level: int) -> str:
    return COLORS[level % len(COLORS)]


def dispersion_chart(fit: DispersionFit, variances: Variances | None) -> MeanChart:
    """Of the genes with reads. A fit that has only a prior shows that, over estimates from the variances."""
    if variances and not fit.columns:
        own = np.log10(
            np.maximum((variances.observed - variances.poisson) / variances.means**2, LOWEST_DISPERSION)
        )
        curve = Layer("typical, by the prior", VERMILION, np.log10(variances.trend))
        return MeanChart(
            "Dispersion", "Dispersion", np.log10(variances.means), [Layer("gene alone", GREY, own)], [curve]
        )
    expressed = fit.columns["baseMean"] > 0
    means, own, trend, final = (
        np.log10(fit.columns[name][expressed])
        for name in ("baseMean", "dispGeneEst", "dispFit", "dispersion")
    )
    floor = min(np.log10(LOWEST_DISPERSION), final.min() - 0.5)
    kept = (final == own) & (own > trend) & (fit.method == "deseq2")
    clouds = [
        Layer("gene alone", BLACK, np.fmax(own, floor)),
        Layer("final", SKY, np.where(kept, np.nan, final)),
    ]
    clouds += [Layer("outlier, not shrunk", PURPLE, np.where(kept, own, np.nan))] if kept.any() else []
    return MeanChart("Dispersion", "Dispersion", means, clouds, [Layer("trend", VERMILION, trend)])


def variance_chart(variances: Variances) -> MeanChart:
    observed = np.where(variances.observed > 1e-6 * variances.poisson, variances.observed, np.nan)
    curves = [
        Layer("Poisson", BLUE, np.log10(variances.poisson)),
        Layer(
            "negative binomial", VERMILION, np.log10(variances.poisson + variances.trend * variances.means**2)
        ),
    ]
    clouds = [Layer("gene", GREY, np.log10(observed))]
    return MeanChart(
        "Mean and variance", "Variance among replicates", np.log10(variances.means), clouds, curves
    )


def pvalue_histogram(contrast: ContrastResults) -> tuple[Integers, Integers, float]:
    """Of the genes that were adjusted and of those filtered out; and the height that chance gives."""
    values = contrast.numbers("pvalue")
    removed = np.isnan(contrast.numbers("padj")) & contrast.results.has("padj")
    kept, faint = (np.histogram(values[rows], PVALUE_BINS, (0, 1))[0] for rows in (~removed, removed))
    return kept, faint, float(np.median(kept[PVALUE_BINS // 2 :]))


def count_histogram(table: CountTable, name: str | None = None) -> tuple[str, str, Integers, Floats]:
    """The title, legend, heights and log10 edges for the named sample, or that of median depth."""
    by_depth = np.argsort(table.counts.sum(axis=1), kind="stable")
    sample = by_depth[len(by_depth) // 2] if name is None else table.samples.index(name)
    counts = table.counts[sample]
    counted = counts[counts > 0]
    label = f"{len(counted):,} genes with reads; {len(counts) - len(counted):,} more have none"
    heights, edges = np.histogram(np.log10(counted), COUNT_BINS, (0, np.log10(counts.max() + 1)))
    return f"Counts of {table.samples[sample]}", label, heights, edges


def farthest_change(changes: Floats, hits: Flags) -> float:
    """Infinite changes, and stray ones beyond every hit, are drawn at this edge."""
    sizes, finite = np.abs(changes), np.isfinite(changes)
    usual = np.quantile(sizes[finite], 0.999) if finite.any() else 0
    return 1.05 * float(np.max(sizes, where=finite & hits, initial=usual or 1))

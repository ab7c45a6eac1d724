"""Charts of the counts, and of the model's fit to them."""

from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Variances
from deseq_mc.report.charts.chart import Axis, Chart, Line, Points, histogram
from deseq_mc.report.geometry import BLACK, BLUE, GREY, MEAN_LABEL, PURPLE, SKY, VERMILION

COUNT_BINS, CURVE_POINTS = 30, 200
# Dispersions at the floor of 1e-8 would leave most of the figure empty.
LOWEST_DISPERSION = 1e-4
MEANS, DISPERSION = Axis(MEAN_LABEL, powers=True), Axis("Dispersion", powers=True)


def prior(table: CountTable, variances: Variances) -> Chart:
    """Describes the prior that the moderated and exact tests use, over each gene's own rough dispersion."""
    assert variances.spread is not None
    means, extra = np.log10(variances.means), variances.observed - variances.poisson
    own = np.log10(np.maximum(extra / variances.means**2, LOWEST_DISPERSION))
    centre, reach = np.log10(variances.trend), 2 * variances.spread / np.log(10)
    band = [_curve(means, centre + sign * reach, BLUE, "range of most genes") for sign in (-1, 1)]
    return Chart(
        "Dispersion, for the moderated and exact tests",
        MEANS,
        DISPERSION,
        points=[Points(means, own, GREY, "gene alone", genes=table.expressed())],
        lines=[_curve(means, centre, VERMILION, "typical"), *(replace(line, is_thin=True) for line in band)],
    )


def dispersions(table: CountTable) -> Chart:
    """Describes each gene's own, fitted and final dispersion, as the table's columns hold them."""
    fit, genes = table.fit, table.expressed()
    assert fit is not None
    means, own, trend, final = (
        np.log10(fit.columns[name][genes]) for name in ("baseMean", "dispGeneEst", "dispFit", "dispersion")
    )
    floor = min(np.log10(LOWEST_DISPERSION), final.min() - 0.5)
    kept = (final == own) & (own > trend) & (fit.method == "deseq2")
    points = [
        Points(means, np.fmax(own, floor), BLACK, "gene alone", genes=genes),
        Points(means, np.where(kept, np.nan, final), SKY, "final", genes=genes),
    ]
    if kept.any():
        points.append(Points(means, np.where(kept, own, np.nan), PURPLE, "outlier, not shrunk", genes=genes))
    title = "Dispersion, for the wald, lrt and classic tests" if fit.method == "deseq2" else "Dispersion"
    return Chart(title, MEANS, DISPERSION, points=points, lines=[_curve(means, trend, VERMILION, "trend")])


def mean_variance(table: CountTable, variances: Variances) -> Chart:
    """Describes each gene's variance over its mean, beside those of counting alone and of the model."""
    means = np.log10(variances.means)
    observed = np.where(variances.observed > 1e-6 * variances.poisson, variances.observed, np.nan)
    modelled = variances.poisson + variances.trend * variances.means**2
    return Chart(
        "Mean and variance",
        MEANS,
        Axis("Variance among replicates", powers=True),
        points=[Points(means, np.log10(observed), GREY, "gene", genes=table.expressed())],
        lines=[
            _curve(means, np.log10(variances.poisson), BLUE, "Poisson"),
            _curve(means, np.log10(modelled), VERMILION, "negative binomial"),
        ],
    )


def distribution(table: CountTable, name: str | None = None) -> Chart:
    """Describes the histogram of the named sample's counts, or of those of the sample of median depth."""
    by_depth = np.argsort(table.counts.sum(axis=1), kind="stable")
    sample = by_depth[len(by_depth) // 2] if name is None else table.samples.index(name)
    counts = table.counts[sample]
    counted = counts[counts > 0]
    label = f"{len(counted):,} genes with reads; {len(counts) - len(counted):,} more have none"
    heights, edges = np.histogram(np.log10(counted), COUNT_BINS, (0, np.log10(counts.max() + 1)))
    bars = histogram(edges, heights, BLUE, label)
    return Chart(f"Counts of {table.samples[sample]}", Axis("Count", powers=True), Axis("Genes"), [bars])


def _curve(means: Floats, values: Floats, color: str, label: str) -> Line:
    """Takes enough of the genes' points to look smooth, from left to right."""
    order = np.argsort(means, kind="stable")
    rising = means[order]
    order = order[np.unique(np.searchsorted(rising, np.linspace(rising[0], rising[-1], CURVE_POINTS)))]
    return Line(means[order], values[order], color, label)

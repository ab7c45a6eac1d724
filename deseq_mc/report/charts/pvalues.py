"""Charts of a contrast's p-values, and of the filtering that came before their adjustment."""

import numpy as np

from deseq_mc.arrays import Integers
from deseq_mc.model.diagnostics import Filtering
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import wording
from deseq_mc.report.charts.chart import Axis, Chart, Line, Points, histogram
from deseq_mc.report.geometry import BLACK, BLUE, PALE, VERMILION

BINS = 20


def bin_counts(contrast: ContrastResults) -> tuple[Integers, Integers]:
    """Returns the histograms of the p-values that were adjusted, and of those that were filtered out."""
    values = contrast.numbers("pvalue")
    removed = np.isnan(contrast.numbers("padj")) & contrast.results.has("padj")
    return np.histogram(values[~removed], BINS, (0, 1))[0], np.histogram(values[removed], BINS, (0, 1))[0]


def pvalues(contrast: ContrastResults) -> Chart:
    """Describes the histogram of the p-values, with a line at the height that chance gives."""
    kept, faint = bin_counts(contrast)
    # The right half shows how many genes did not change, and those cannot be more than all.
    edges, chance = np.linspace(0, 1, BINS + 1), float(min(np.median(kept[BINS // 2 :]), kept.mean()))
    bars = [histogram(edges, kept, BLUE, "tested")]
    bars += [histogram(edges, faint, PALE, "filtered out", on=kept)] if faint.any() else []
    return Chart(
        f"P-values: {wording.title(contrast)}",
        Axis("p-value", (0, 1)),
        Axis("Genes"),
        bars,
        lines=[Line([0, 1], [chance, chance], VERMILION, "chance")],
    )


def filtering(curve: Filtering, contrast: ContrastResults) -> Chart:
    """Describes how the number of hits depends on how many weak genes are left out."""
    percents, top = 100 * curve.quantiles, 1.05 * max(1, curve.hits.max(), curve.smooth.max())
    threshold = f"threshold: mean {wording.number(curve.threshold)}"
    return Chart(
        f"Independent filtering: {wording.title(contrast) if curve.name == contrast.name else curve.name}",
        Axis("% of genes left out, lowest mean first", (-2, 100)),
        Axis("Significant genes", (-0.02 * top, top)),
        points=[Points(percents, curve.hits, BLUE, "found")],
        lines=[
            Line(percents, curve.smooth, VERMILION, "expected"),
            Line([100 * curve.quantile] * 2, [0, top], BLACK, threshold, is_thin=True),
        ],
    )

"""Figures of lists of genes: the hits that contrasts share, and gene sets."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from deseq_mc.arrays import Integers
from deseq_mc.model.diagnostics import Overlap
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import geometry, wording
from deseq_mc.report.plots import canvas
from deseq_mc.report.plots.canvas import short

LONGEST_NAME = 70


def upset(overlap: Overlap, contrasts: Sequence[ContrastResults], most: int, direction: str | None) -> Figure:
    """Draws a bar for each of the commonest combinations of contrasts, over dots that name it."""
    members, sizes = overlap.members[:most], overlap.sizes[:most]
    names = [
        f"{short(wording.title(contrast), LONGEST_NAME)} ({total:,})"
        for contrast, total in zip(contrasts, overlap.totals, strict=True)
    ]
    heights = [2.6, 0.22 * len(names)]
    figure = canvas.new_figure((2.5 + 0.065 * max(map(len, names)) + 0.36 * len(sizes), sum(heights) + 0.5))
    bars, dots = figure.subplots(2, sharex=True, height_ratios=heights)
    drawn = bars.bar(range(len(sizes)), sizes, 0.7, color=geometry.BLUE)
    if (opposed := overlap.opposed[:most]).any():
        label = "up in one contrast and down in another"
        bars.bar(range(len(sizes)), opposed, 0.7, sizes - opposed, color=geometry.VERMILION, label=label)
        bars.legend(loc="upper right")
    bars.set_ylim(0, 1.25 * sizes.max())
    figure.supxlabel("Being a hit of only some contrasts is no evidence that they differ.", size=canvas.SMALL)
    bars.bar_label(drawn, [f"{size:,}" for size in sizes], size=canvas.SMALL)
    bars.set(ylabel="Hits of exactly these contrasts", xticks=[])
    bars.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    title = f"Shared hits that go {direction}" if direction else "Shared hits"
    rest = f": {len(sizes)} of {len(overlap.sizes):,} combinations" if len(sizes) < len(overlap.sizes) else ""
    bars.set_title(title + rest, loc="left", weight="bold")
    dots.plot(*np.nonzero(~members), "o", color=geometry.PALE)
    for column, rows in enumerate(map(np.flatnonzero, members)):
        dots.plot(np.full(len(rows), column), rows, "o-", color=geometry.BLACK)
    dots.set(ylim=(len(names) - 0.5, -0.5), frame_on=False)
    canvas.name_ticks(dots.yaxis, names, heights[1], most=2 * LONGEST_NAME)
    return figure


def sets(contrasts: Sequence[ContrastResults], shown: Sequence[Integers]) -> Figure:
    """Draws a panel for each contrast, with a bar for each of its `shown` rows."""
    heights = [0.18 * len(rows) + 0.2 for rows in shown]
    figure = canvas.new_figure((9.5, sum(heights) + 0.9 * len(shown)))
    panels = figure.subplots(len(shown), squeeze=False, height_ratios=heights)[:, 0]
    for axes, contrast, rows, inches in zip(panels, contrasts, shown, heights, strict=True):
        hits, others = contrast.hits[rows], ~contrast.hits[rows]
        up, down = contrast.up[rows], contrast.down[rows]
        classes = (up, geometry.VERMILION), (down, geometry.BLUE), (hits & ~up & ~down, geometry.GREEN)
        sides = wording.brief_directions(contrast) if contrast.hypothesis.factor else ("up", "down")
        labels = (
            *sides,
            "both ways" if contrast.test.get("method") == "either-way" else "enriched",
            "no hit",
        )
        lengths = -contrast.log10_pvalues[rows]
        for (chosen, color), label in zip((*classes, (others, geometry.PALE)), labels, strict=True):
            if chosen.any():
                axes.barh(np.flatnonzero(chosen), lengths[chosen], 0.7, color=color, label=short(label, 40))
        names = [
            f"{short(row.get('description') or row['set'], LONGEST_NAME)} ({row['size']:,.0f} genes)"
            for row in contrast.results.take(rows).table.to_pylist()
        ]
        canvas.name_ticks(axes.yaxis, names, inches, most=2 * LONGEST_NAME)
        axes.set(xlabel="−log10 p-value", ylim=(len(rows) - 0.4, -0.6))
        axes.set_title(short(wording.title(contrast), LONGEST_NAME), loc="left", weight="bold", pad=20)
        canvas.legend_above(axes)
    return figure

"""Figures of test results, with a panel for each contrast."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.genes import gene_labels
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.results import SMALLEST_PVALUE
from deseq_mc.report import geometry, wording
from deseq_mc.report.geometry import MEAN_LABEL, SHRUNK
from deseq_mc.report.plots import canvas
from deseq_mc.report.plots.canvas import cloud, short
from deseq_mc.report.plots.point_labels import label_points

NAMED_GENES = 10

Named = dict[str, Integers]  # by contrast: the rows to label


def top_hits(contrasts: Sequence[ContrastResults], count: int = NAMED_GENES) -> Named:
    """Returns the best hits, from both sides alike as far as each has any."""
    named = {}
    for contrast in contrasts:
        rows = contrast.ranked(contrast.hits)
        is_down = contrast.down[rows] & contrast.is_directed
        places = np.where(is_down, np.cumsum(is_down), np.cumsum(~is_down))
        named[contrast.name] = rows[np.argsort(places, kind="stable")[:count]]
    return named


def ma(contrasts: Sequence[ContrastResults], named: Named) -> Figure:
    """Draws each gene's fold change over its mean count."""
    return _for_each(contrasts, named, _ma)


def volcano(contrasts: Sequence[ContrastResults], named: Named) -> Figure:
    """Draws each gene's p-value over its fold change."""
    return _for_each(contrasts, named, _volcano)


def _for_each(
    contrasts: Sequence[ContrastResults],
    named: Named,
    draw: Callable[[Axes, ContrastResults, Integers], None],
) -> Figure:
    figure, panels = canvas.panels(len(contrasts))
    for axes, contrast in zip(panels, contrasts, strict=True):
        draw(axes, contrast, named[contrast.name])
    return figure


def _ma(axes: Axes, contrast: ContrastResults, named: Integers) -> None:
    means = contrast.numbers("baseMean")
    x = np.log10(np.where(means > 0, means, np.nan))
    y, beyond = _bounded_changes(contrast)
    canvas.describe(
        axes,
        wording.title(contrast),
        MEAN_LABEL,
        wording.change_words(contrast, contrast.results.has(SHRUNK)),
    )
    canvas.as_powers_of_ten(axes.xaxis)
    axes.axhline(0, color=geometry.BLACK, linewidth=0.6)
    _scatter(axes, contrast, (x, y), {"^": beyond & (y > 0), "v": beyond & (y < 0)}, named)


def _volcano(axes: Axes, contrast: ContrastResults, named: Integers) -> None:
    x, beyond = _bounded_changes(contrast)
    y = -contrast.log10_pvalues
    canvas.describe(
        axes,
        wording.title(contrast),
        wording.change_words(contrast, contrast.results.has(SHRUNK)),
        "−log10 p-value",
    )
    if not contrast.is_multi:
        reach = np.max(np.abs(x), where=~np.isnan(x), initial=0) or 1
        axes.set_xlim(-1.1 * reach, 1.1 * reach)
    _mark_limits(axes, contrast)
    underflowed = ~beyond & (y == -np.log10(SMALLEST_PVALUE))
    _scatter(axes, contrast, (x, y), {">": beyond & (x > 0), "<": beyond & (x < 0), "^": underflowed}, named)


def _mark_limits(axes: Axes, contrast: ContrastResults) -> None:
    """Draws a volcano's limits. That on padj lies at the weakest p-value that passes it."""
    rule = contrast.rule
    if (passes := contrast.numbers("padj") < (rule.padj or 0)).any():
        height = -contrast.log10_pvalues[passes].max()
        axes.axhline(height, color=geometry.PURPLE, linewidth=0.7)
        place = axes.get_yaxis_transform()
        axes.text(
            1, height, f"padj {rule.padj:g}", transform=place, ha="right", va="bottom", size=canvas.SMALL
        )
    if rule.lfc and not contrast.results.has(SHRUNK):  # The limit says nothing about a shrunken change.
        for sign in (1,) if contrast.is_multi else (-1, 1):
            axes.axvline(sign * rule.lfc, color=geometry.PURPLE, linewidth=0.7)


def _bounded_changes(contrast: ContrastResults) -> tuple[Floats, Flags]:
    changes = contrast.numbers(SHRUNK) if contrast.results.has(SHRUNK) else contrast.changes
    limit = geometry.farthest_change(changes, contrast.hits)
    return np.clip(changes, -limit, limit), np.abs(changes) > limit


def _scatter(
    axes: Axes,
    contrast: ContrastResults,
    points: tuple[Floats, Floats],
    edges: dict[str, Flags],
    named: Integers,
) -> None:
    x, y = points
    shown = ~np.isnan(x + y)
    inside = shown & ~np.any([*edges.values()], axis=0)
    for genes, color, label in _classes(contrast):
        size = 2 if color == geometry.GREY else 3 if np.count_nonzero(contrast.hits) > 200 else 4.5
        alpha = 0.4 if color == geometry.GREY else 0.8
        cloud(axes, x[genes & inside], y[genes & inside], color, label, markersize=size, alpha=alpha)
        for marker, at_edge in edges.items():
            if (rows := genes & shown & at_edge).any():
                cloud(axes, x[rows], y[rows], color, None, marker=marker, markersize=4)
    canvas.legend_above(axes)
    named = named[shown[named]]
    places = np.column_stack(points)
    labels = gene_labels(contrast.results.table, named)
    named = named[label_points(axes, places[named], labels, places[shown])]
    axes.plot(
        x[named],
        y[named],
        "o",
        markersize=4.5,
        markerfacecolor="none",
        markeredgecolor=geometry.BLACK,
        markeredgewidth=0.5,
    )


def _classes(contrast: ContrastResults) -> list[tuple[Flags, str, str]]:
    if not contrast.results.has("padj"):
        return [(~contrast.hits, geometry.GREY, "genes (no padj)")]
    if not contrast.is_directed:
        classes = [(contrast.hits, geometry.VERMILION, "hits")]
    else:
        up, down = (short(words, 24) for words in wording.brief_directions(contrast))
        classes = [(contrast.down, geometry.BLUE, down), (contrast.up, geometry.VERMILION, up)]
    counted = [(genes, color, f"{np.count_nonzero(genes):,} {words}") for genes, color, words in classes]
    return [(~contrast.hits, geometry.GREY, "other"), *counted]

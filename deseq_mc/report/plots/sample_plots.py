"""Figures of the samples: their depths, their counts and how alike they are."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Distances, Grouping, Projection
from deseq_mc.report import geometry
from deseq_mc.report.geometry import color_of
from deseq_mc.report.plots import canvas
from deseq_mc.report.plots.canvas import marker_of, name_ticks, short
from deseq_mc.report.plots.point_labels import label_points

MOST_LABELLED_POINTS, LABELLED_STRAYS = 16, 5
LEGEND_ROWS = 22
MOST_NAMED_SAMPLES = 100


def depths(table: CountTable, conditions: Grouping) -> Figure:
    """Draws each sample's reads and size factor, condition by condition."""
    order = np.argsort(conditions.codes, kind="stable")
    names, colors = [table.samples[i] for i in order], [color_of(code) for code in conditions.codes[order]]
    upright = len(names) * canvas.room_for(names) > 8
    figure = canvas.new_figure((11.2, 3.6 + upright * canvas.room_for(names)))
    reads, factors = figure.subplots(2, sharex=True)
    for axes, values in ((reads, table.counts.sum(axis=1)), (factors, table.size_factors)):
        axes.vlines(range(len(order)), 0, values[order], colors=colors, linewidth=min(40, 480 / len(order)))
        axes.set(ylim=(0, 1.05 * values.max()), xlim=(-0.6, len(order) - 0.4))
        axes.tick_params(axis="x", bottom=False)
    reads.set_ylabel("Reads in genes")
    reads.yaxis.set_major_formatter(EngFormatter())
    factors.set(ylabel="Size factor", xlabel="Sample")
    factors.axhline(1, color=geometry.GREY, linewidth=0.8, linestyle="--")
    name_ticks(factors.xaxis, names, 9, rotation=90 if upright else 0)
    handles = [_key(level, color_of(code), "s") for code, level in enumerate(conditions.levels)]
    columns = -(-len(handles) // LEGEND_ROWS)
    figure.legend(
        handles=handles, loc="outside right upper", ncols=columns, handletextpad=0.1, labelspacing=0.3
    )
    return figure


def pca(
    projection: Projection,
    colors: Grouping,
    shapes: Grouping | None = None,
    components: tuple[int, int] = (1, 2),
) -> Figure:
    """Draws the samples on two principal components."""
    x, y = (projection.scores[:, component - 1] for component in components)
    handles, markers = _keys(colors, shapes)
    columns = -(-len(handles) // LEGEND_ROWS)
    legend_width = min(2.6, columns * (0.5 + 0.065 * max(len(str(handle.get_label())) for handle in handles)))
    title = f"PCA of the {projection.genes:,} most variable genes"
    if projection.removed:
        title = f"PCA corrected for {', '.join(projection.removed)}"
    x_label, y_label = (f"PC{c} ({projection.shares[c - 1]:.0%} of the variance)" for c in components)
    figure, (axes,) = canvas.panels(right=legend_width)
    canvas.describe(axes, title, x_label, y_label, spare=legend_width)
    for code, marker in sorted(set(zip(colors.codes, markers, strict=True))):
        members = (colors.codes == code) & (markers == marker)
        axes.plot(
            x[members],
            y[members],
            marker,
            color=color_of(code),
            markeredgecolor="white",
            markeredgewidth=0.4,
            markersize=7 if len(x) <= 50 else 5,
        )
    _equal_scales(axes, x, y)
    axes.legend(
        handles=handles,
        loc="upper left",
        bbox_to_anchor=(1, 1.05),
        ncols=columns,
        handletextpad=0.1,
        labelspacing=0.3,
        columnspacing=0.3,
    )
    points = np.column_stack([x, y])
    shown = _worth_naming(points, colors)
    label_points(axes, points[shown], [projection.samples[sample] for sample in shown], points)
    return figure


def distances(between: Distances, conditions: Grouping) -> Figure:
    """Draws the distances between the samples, with similar ones side by side."""
    order = between.order
    names, codes = [between.samples[sample] for sample in order], conditions.codes[order]
    rows = [_with_level(name, conditions, code) for name, code in zip(names, codes, strict=True)]
    side = max(3.2, 0.085 * len(order)) if len(order) <= MOST_NAMED_SAMPLES else 3.2
    figure = canvas.new_figure((side + 1.3 + canvas.room_for(rows), side + 0.5 + canvas.room_for(names)))
    axes = figure.subplots()
    values = between.values[np.ix_(order, order)]
    np.fill_diagonal(values, np.min(values[np.triu_indices(len(order), 1)]))  # Zeros would waste the scale.
    image = axes.imshow(values, cmap="Blues_r", interpolation="none", aspect="auto")
    figure.colorbar(image, shrink=0.7, label="Distance (typical log2 difference)")
    if len(conditions.levels) > 1:
        left, right = -0.5 - len(order) * np.array([0.05, 0.01])
        axes.hlines(range(len(order)), left, right, [*map(color_of, codes)], linewidth=66 * side / len(order))
    name_ticks(axes.xaxis, names, 3, rotation=90)  # With many samples, the rows alone are named.
    name_ticks(axes.yaxis, rows, side, most=38)
    axes.set(xlabel="Sample", ylabel="Sample", frame_on=False)
    axes.set_title("Distances between samples", loc="left", weight="bold")
    return figure


def _with_level(sample: str, conditions: Grouping, code: int) -> str:
    level = conditions.levels[code]
    return sample if level in sample or not conditions.name else f"{short(sample, 18)} ({short(level, 17)})"


def _worth_naming(points: np.ndarray, groups: Grouping) -> list[int]:
    """All of a few samples; of many, those farthest from the middle of their group."""
    centres = np.array(
        [np.median(points[groups.codes == code], axis=0) for code in range(len(groups.levels))]
    )
    farthest = np.argsort(-np.linalg.norm(points - centres[groups.codes], axis=1), kind="stable").tolist()
    return farthest if len(points) <= MOST_LABELLED_POINTS else farthest[:LABELLED_STRAYS]


def _equal_scales(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """So that a component with little variance does not look as important as the first."""
    sizes = np.array([axes.bbox.width, axes.bbox.height])
    scale = max(1.2 * np.ptp(x) / sizes[0], 1.2 * np.ptp(y) / sizes[1], 1e-6)
    middle = np.array([x.min() + x.max(), y.min() + y.max()]) / 2
    x_limits, y_limits = zip(middle - scale * sizes / 2, middle + scale * sizes / 2, strict=True)
    axes.set(xlim=x_limits, ylim=y_limits)


def _keys(colors: Grouping, shapes: Grouping | None) -> tuple[list[Line2D], np.ndarray]:
    """The legend's entries and each sample's marker. Shapes tell the colours apart when those run out."""
    handles = [_key(level, color_of(code), marker_of(code)) for code, level in enumerate(colors.levels)]
    if shapes is None or not can_show_shapes(colors, shapes):
        return handles, np.array([marker_of(code) for code in colors.codes])
    markers = canvas.MARKERS[: len(shapes.levels)]
    handles += [
        _key(level, geometry.GREY, marker) for level, marker in zip(shapes.levels, markers, strict=True)
    ]
    return handles, np.array(list(markers))[shapes.codes]


def can_show_shapes(colors: Grouping, shapes: Grouping) -> bool:
    """Tells whether there are enough colours and markers for both groupings."""
    return len(colors.levels) <= len(geometry.PALETTE) and len(shapes.levels) <= len(canvas.MARKERS)


def _key(level: str, color: str, marker: str) -> Line2D:
    # The space keeps Matplotlib from hiding a name that starts with an underscore.
    return Line2D([], [], linestyle="", marker=marker, color=color, label=f" {short(level, 22)}")

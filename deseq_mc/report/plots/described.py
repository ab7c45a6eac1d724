"""Draw the charts that `report/charts` describes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from deseq_mc.report.charts.chart import Axis, Chart, Range
from deseq_mc.report.geometry import MANY_POINTS
from deseq_mc.report.plots import canvas

SMALL_PANEL = (3.75, 2.9)
MOST_KEYS = 4  # in the one row above a panel


def figure_of(charts: Sequence[Chart]) -> Figure:
    """Draws a panel for each chart. A long legend stands at the panel's right."""
    labels = max((list(chart.legend()) for chart in charts), key=len)
    right = 0.6 + canvas.room_for(labels) if len(labels) > MOST_KEYS else 0.2
    width, height = SMALL_PANEL if len(charts) > 2 else canvas.SIZE
    figure, panels = canvas.panels(len(charts), (width + right - 0.2, height), right)
    for axes, chart in zip(panels, charts, strict=True):
        canvas.describe(axes, chart.title, chart.x.label, chart.y.label)
        _draw_layers(axes, chart)
        axes.set(xlim=chart.range_of("x"), ylim=chart.range_of("y"))
        _set_ticks(axes.xaxis, chart.x, chart.range_of("x"))
        _set_ticks(axes.yaxis, chart.y, chart.range_of("y"))
        if len(chart.legend()) > MOST_KEYS:
            legend = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.4, labelspacing=0.3)
            canvas.enlarge_keys(legend)
        elif chart.legend():
            canvas.legend_above(axes)
    return figure


def _draw_layers(axes: Axes, chart: Chart) -> None:
    # The space keeps Matplotlib from hiding a label that starts with an underscore.
    labels = {id(layer): f" {canvas.short(label, 60)}" for label, layer in chart.legend().items()}
    for bars in chart.bars:
        axes.bar(
            bars.left,
            np.subtract(bars.top, bars.bottom),
            np.subtract(bars.right, bars.left),
            bars.bottom,
            align="edge",
            color=bars.color,
            edgecolor=bars.color,  # Rounding to pixels would leave gaps.
            linewidth=0.3,
            label=labels.get(id(bars)),
        )
    for points in chart.points:
        size, alpha = (1.5, 0.5) if len(points.x) > MANY_POINTS else (4, 1)
        x, y = np.asarray(points.x), np.asarray(points.y)
        canvas.cloud(axes, x, y, points.color, labels.get(id(points)), markersize=size, alpha=alpha)
    for line in chart.lines:
        width = 0.8 if line.is_thin else 1.5
        axes.plot(line.x, line.y, color=line.color, linewidth=width, label=labels.get(id(line)))


def _set_ticks(drawn: DrawnAxis, axis: Axis, ends: Range) -> None:
    if axis.ticks is not None:
        texts = [canvas.short(text) for _, text in axis.ticks]
        upright = drawn is drawn.axes.xaxis and bool(texts) and len(texts) * canvas.room_for(texts) > 4
        drawn.set_ticks([place for place, _ in axis.ticks], texts, rotation=90 * upright)
    elif axis.powers:
        canvas.as_powers_of_ten(drawn)
    elif ends[1] - ends[0] >= 5:
        drawn.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        drawn.set_major_formatter("{x:,.0f}")

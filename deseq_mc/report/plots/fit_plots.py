"""Figures of the model's fit."""

from matplotlib.figure import Figure

from deseq_mc.report.geometry import MEAN_LABEL, MeanChart
from deseq_mc.report.plots import canvas


def over_means(chart: MeanChart) -> Figure:
    figure, (axes,) = canvas.panels()
    canvas.describe(axes, chart.title, MEAN_LABEL, chart.y_label)
    for label, color, values in chart.clouds:
        canvas.cloud(axes, chart.means, values, color, label, markersize=1.5, alpha=0.5)
    for line in chart.curves:
        axes.plot(*chart.curve(line), color=line.color, linewidth=1.6, label=line.label)
    canvas.as_powers_of_ten(axes.xaxis)
    canvas.as_powers_of_ten(axes.yaxis)
    canvas.legend_above(axes)
    return figure

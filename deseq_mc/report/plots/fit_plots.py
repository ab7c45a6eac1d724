"""Figures of the model's fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deseq_mc.arrays import Floats
from deseq_mc.model.counts import DispersionFit
from deseq_mc.model.diagnostics import Variances
from deseq_mc.report.plots import canvas
from deseq_mc.report.plots.canvas import cloud

MEAN_LABEL = "Mean of normalised counts"
# Estimates at the floor of 1e-8 would leave most of the figure empty.
LOWEST_SHOWN = 1e-4


def dispersion(fit: DispersionFit) -> Figure:
    expressed = fit.columns["baseMean"] > 0
    means, own, trend, final = (
        np.log10(fit.columns[name][expressed])
        for name in ("baseMean", "dispGeneEst", "dispFit", "dispersion")
    )
    floor = min(np.log10(LOWEST_SHOWN), final.min() - 0.5)
    figure, (axes,) = canvas.panels()
    canvas.describe(axes, "Dispersion", MEAN_LABEL, "Dispersion")
    cloud(axes, means, np.fmax(own, floor), canvas.BLACK, "gene alone", markersize=1.5, alpha=0.3)
    cloud(axes, means, final, canvas.SKY, "final", markersize=1.5)
    if fit.method == "deseq2" and (kept := (final == own) & (own > trend)).any():
        ring = {"markersize": 4, "markerfacecolor": "none", "markeredgewidth": 0.5}
        cloud(axes, means[kept], own[kept], canvas.BLUE, "outlier, not shrunk", **ring)
    _curve(axes, means, trend, canvas.VERMILION, "trend")
    return _finished(figure, axes)


def mean_variance(variances: Variances) -> Figure:
    figure, (axes,) = canvas.panels()
    canvas.describe(axes, "Mean and variance", MEAN_LABEL, "Variance among replicates")
    means, varies = np.log10(variances.means), variances.observed > 1e-6 * variances.poisson
    cloud(axes, means[varies], np.log10(variances.observed[varies]), canvas.GREY, "gene", markersize=1.5)
    _curve(axes, means, np.log10(variances.poisson), canvas.BLUE, "Poisson")
    _curve(axes, means, np.log10(variances.fitted), canvas.VERMILION, "negative binomial")
    return _finished(figure, axes)


def _curve(axes: Axes, x: Floats, y: Floats, color: str, label: str) -> None:
    order = np.argsort(x, kind="stable")
    axes.plot(x[order], y[order], color=color, linewidth=1.6, label=label)


def _finished(figure: Figure, axes: Axes) -> Figure:
    canvas.as_powers_of_ten(axes.xaxis)
    canvas.as_powers_of_ten(axes.yaxis)
    canvas.legend_above(axes)
    return figure

"""Charts of each sample's curve along a property of the genes, as `--bias` fitted it."""

import numpy as np

from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Grouping
from deseq_mc.model.normalization import ABUNDANCE, BiasCurve
from deseq_mc.report.charts.chart import Axis, Chart, Line
from deseq_mc.report.geometry import color_of

WIDE_RANGE = 20  # A property whose values span this many times gets a log axis.
MANY_SAMPLES = 24


def curves(table: CountTable, grouping: Grouping) -> list[Chart]:
    """Describes a chart for each property of a table's `--bias`, or none if it has no curves."""
    fitted = table.normalization.curves if table.normalization else ()
    return [_chart(curve, table.samples, grouping) for curve in fitted]


def _chart(curve: BiasCurve, samples: tuple[str, ...], grouping: Grouping) -> Chart:
    is_wide = 0 < WIDE_RANGE * curve.knots[0] < curve.knots[-1]
    places = np.log10(curve.knots) if is_wide else curve.knots
    lines = [
        Line(
            places,
            heights / np.log(2),
            color_of(code),
            grouping.levels[code],
            name,
            len(samples) > MANY_SAMPLES,
        )
        for name, code, heights in zip(samples, grouping.codes, curve.heights, strict=True)
    ]
    label = "Mean of normalised counts" if curve.name == ABUNDANCE else curve.name
    return Chart(
        f"Bias along {curve.name}",
        Axis(label, powers=bool(is_wide)),
        Axis("Bias of the sample, log2"),
        lines=lines,
    )

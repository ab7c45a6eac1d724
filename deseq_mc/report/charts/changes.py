"""The chart of two contrasts' fold changes against each other. `scripts/changes.js` is the page's own."""

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import wording
from deseq_mc.report.charts.chart import Axis, Chart, Line, Points
from deseq_mc.report.geometry import BLACK, BLUE, ORANGE, SKY, WINE


def changes(values: Floats, signs: Integers, first: ContrastResults, second: ContrastResults) -> Chart:
    """Describes the hits of either contrast, coloured by which they are hits of."""
    reach = 1.05 * np.max(np.abs(values), where=np.isfinite(values), initial=1)
    (x, y), (own, other) = np.clip(values, -reach, reach), signs
    kinds = (
        (other == 0, ORANGE, "on the x axis only"),
        (own == 0, SKY, "on the y axis only"),
        (own * other > 0, BLUE, "both, same direction"),
        (own * other < 0, WINE, "both, opposite"),
    )
    ends = (-1.03 * reach, 1.03 * reach)
    return Chart(
        "Hits of either contrast",
        Axis(f"log2: {wording.title(first)}", ends),
        Axis(f"log2: {wording.title(second)}", ends),
        points=[Points(x[rows], y[rows], color, f"{rows.sum():,} {words}") for rows, color, words in kinds],
        lines=[Line(ends, ends, BLACK, "equal changes", is_thin=True)],
    )

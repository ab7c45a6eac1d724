"""Charts of the checks of a list of hits, and of the power of a planned study."""

from collections.abc import Sequence

import numpy as np

from deseq_mc.model.checks import Omissions, Shuffles
from deseq_mc.model.hits import ContrastResults
from deseq_mc.model.power import WANTED_POWER, PowerCurve
from deseq_mc.report import wording
from deseq_mc.report.charts.chart import Axis, Chart, Line, Points
from deseq_mc.report.geometry import BLACK, BLUE, PALE, VERMILION, color_of

MOST_TICKS = 12
MOST_NAMED = 20  # along an axis


def shuffles(found: Shuffles, contrast: ContrastResults) -> Chart:
    """Describe the hits under each shuffle, from the fewest to the most, beside those of the true labels."""
    count = len(found.hits)
    return Chart(
        f"Shuffled labels: {wording.title(contrast)}",
        Axis("Shuffles, from the fewest hits to the most", (0, count + 1), ticks=_whole_ticks(count)),
        _hits_axis(max(found.observed, *found.hits)),
        points=[Points(np.arange(count) + 1, sorted(found.hits), BLUE, "shuffled labels")],
        lines=[Line([0, count + 1], [found.observed] * 2, VERMILION, "true labels")],
        notes=_rule_notes(contrast),
    )


def omissions(found: Omissions, contrast: ContrastResults) -> Chart:
    """Describe the hits without each sample or subject. Those that matter are named in the legend."""
    names, hits = np.array(list(found.hits_without)), np.array(list(found.hits_without.values()))
    places = np.arange(len(names)) + 1
    matters = np.array([bool(set(found.members[name]) & set(found.influential)) for name in names])
    ticks = _whole_ticks(len(names)) if len(names) > MOST_NAMED else list(enumerate(found.hits_without, 1))
    layers = [
        (~matters, BLUE, f"without one {found.unit}"),
        (matters, VERMILION, f"without {' or '.join(names[matters])}"),
    ]
    return Chart(
        f"Without each {found.unit}: {wording.title(contrast)}",
        Axis(f"The {found.unit} left out, in the sheet's order", (0, len(names) + 1), ticks=ticks),
        _hits_axis(max(found.observed, *hits)),
        points=[
            Points(places[own], hits[own], color, label, names[own].tolist())
            for own, color, label in layers
            if own.any()
        ],
        lines=[Line([0, len(names) + 1], [found.observed] * 2, BLACK, "with all", is_thin=True)],
        notes=_rule_notes(contrast),
    )


def _rule_notes(contrast: ContrastResults) -> list[str]:
    return [f"A hit has {wording.rule_words(contrast.rule)}."]


def _hits_axis(most: int) -> Axis:
    top = max(1.08 * most, 5)
    return Axis("Hits", (-0.04 * top, top))


def _whole_ticks(count: int) -> list[tuple[float, str]]:
    step = 1 if count <= MOST_TICKS else 5 * -(-count // (5 * MOST_TICKS))
    return [(place, str(place)) for place in range(step, count + 1, step)]


def power(curves: Sequence[PowerCurve]) -> list[Chart]:
    """Describe power over replicates, with a chart for each depth and a line for each fold change."""
    colors = {size: color_of(code) for code, size in enumerate(sorted({each.fold_change for each in curves}))}
    panels: dict[str, list[PowerCurve]] = {}
    for curve in curves:
        depth = "the pilot's depth" if curve.depth == 1 else f"{curve.depth:g} times the pilot's depth"
        panels.setdefault(f"Power at {depth}" + f": {curve.level}" * bool(curve.level), []).append(curve)
    return [_power_panel(title, own, colors) for title, own in panels.items()]


def _power_panel(title: str, curves: Sequence[PowerCurve], colors: dict[float, str]) -> Chart:
    sizes = np.unique(np.concatenate([each.replicates for each in curves]))
    ends = np.log10([sizes[0] / 1.15, sizes[-1] * 1.15])
    ticks = [(float(np.log10(size)), f"{size:g}") for size in sizes[:: 1 + (len(sizes) - 1) // MOST_TICKS]]
    lines, points = [Line(ends, [100 * WANTED_POWER] * 2, PALE, is_thin=True)], []
    for curve in curves:
        places, color = np.log10(curve.replicates), colors[curve.fold_change]
        points.append(Points(places, 100 * curve.power, color))
        lines.append(Line(places, 100 * curve.power, color, f"{curve.fold_change:g}-fold"))
        lines += [
            Line([place] * 2, [100 * low, 100 * high], color, is_thin=True)
            for place, low, high in zip(places, curve.low, curve.high, strict=True)
        ]
    x = Axis("Replicates a group (bars: 80% intervals)", (ends[0], ends[1]), ticks=ticks)
    return Chart(title, x, Axis("% of changed genes found", (-2, 102)), points=points, lines=lines)

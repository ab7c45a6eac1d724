"""The description of a chart. `plots/described.py` and `scripts/described.js` each draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from deseq_mc.arrays import Flags, Floats

Numbers = Sequence[float] | np.ndarray
Range = tuple[float, float]

MARGIN = 0.04  # of the values' span, at each end of an axis


@dataclass(frozen=True)
class Axis:
    """One axis of a chart."""

    label: str
    range: Range | None = None  # by default, what the layers need
    powers: bool = False  # The values are log10s, and are labelled with the numbers that they stand for.
    ticks: Sequence[tuple[float, str]] | None = None  # positions and their texts; by default round numbers


@dataclass(frozen=True)
class Points:
    """A layer of points of one colour."""

    x: Numbers
    y: Numbers  # NaN where no point is drawn
    color: str
    label: str = ""  # in the legend
    names: Sequence[str] = ()  # of the points, shown on the page when one is pointed at
    genes: Flags | None = None  # If the points are these genes of the table, and x is their log10 mean.


@dataclass(frozen=True)
class Line:
    """A line through points, in their order."""

    x: Numbers
    y: Numbers
    color: str
    label: str = ""
    name: str = ""  # shown on the page when the line is pointed at
    is_thin: bool = False


@dataclass(frozen=True)
class Bars:
    """A layer of rectangles of one colour."""

    left: Numbers
    right: Numbers
    bottom: Numbers
    top: Numbers
    color: str
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """Bars are drawn first, then points, then lines. The legend has an entry for each label."""

    title: str
    x: Axis
    y: Axis
    bars: Sequence[Bars] = ()
    points: Sequence[Points] = ()
    lines: Sequence[Line] = ()
    notes: Sequence[str] = ()  # written into a figure that is saved from the page, which loses its caption

    def range_of(self, name: Literal["x", "y"]) -> Range:
        """Returns the ends of an axis. Bars stand on its lower end."""
        if given := getattr(self, name).range:
            return float(given[0]), float(given[1])
        ends = [(bars.left, bars.right) if name == "x" else (bars.bottom, bars.top) for bars in self.bars]
        parts = [getattr(layer, name) for layer in (*self.points, *self.lines)]
        values = np.concatenate([[], *parts, *(end for pair in ends for end in pair)])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        margin = MARGIN * (high - low) or 0.5
        return low - (0 if name == "y" and self.bars and low == 0 else margin), high + margin

    def legend(self) -> dict[str, Bars | Points | Line]:
        """Returns the first layer that bears each label."""
        entries: dict[str, Bars | Points | Line] = {}
        layers: list[Bars | Points | Line] = [*self.bars, *self.points, *self.lines]
        for layer in layers:
            if layer.label:
                entries.setdefault(layer.label, layer)
        return entries


def histogram(
    edges: Floats, heights: Numbers, color: str, label: str = "", on: Numbers | None = None
) -> Bars:
    """Returns a bar between each two edges. They stand on bars of the heights `on`, or on zero."""
    bottom = np.zeros(len(heights)) if on is None else np.asarray(on)
    return Bars(edges[:-1], edges[1:], bottom, bottom + np.asarray(heights), color, label)

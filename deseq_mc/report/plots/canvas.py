"""The look that all figures share, and their way into a file."""

import io
import logging
import os
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from deseq_mc.errors import UsageError, listing
from deseq_mc.report.geometry import PALETTE
from deseq_mc.report.wording import number

log = logging.getLogger(__name__)

Drawing = Callable[[], Figure]
Size = tuple[float, float]  # inches

MARKERS = "os^DvPX*"
SIZE, NO_SIZE = (5.6, 4.2), (0, 0)
LEFT, ABOVE = 0.85, 0.55  # margins, in inches
PANEL_COLUMNS = 3
SMALL = 8  # points

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # `$` in a name is text
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "svg.fonttype": "none",
    "svg.hashsalt": "deseq-mc",
    "pdf.fonttype": 42,  # Journals ask for text that can be edited.
}
# Dates are left out, so that the same input gives the same bytes.
METADATA: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def picture_format(path: str, chosen: str | None) -> str:
    """Returns the chosen format, or else that of the extension, or else PNG."""
    extension = chosen or os.path.splitext(path)[1].lower().removeprefix(".") or "png"
    if extension not in METADATA:
        raise UsageError(f"Cannot write '{path}' as .{extension}. The formats are {listing(METADATA)}.")
    return extension


def render(draw: Drawing, file_format: str, dpi: int, size: Size | None = None) -> bytes:
    """Draw a figure in our style, whatever the user's matplotlibrc says."""
    style = STYLE | {"figure.figsize": size or NO_SIZE}
    picture = io.BytesIO()
    with matplotlib.style.context(["default", style]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        draw().savefig(picture, format=file_format, dpi=dpi, metadata=METADATA[file_format])
    if file_format != "svg" and any("missing from" in str(warning.message) for warning in caught):
        log.warning(
            "The font lacks some characters of the names, which show as boxes. SVG keeps them as text."
        )
    return picture.getvalue()


def new_figure(size: Size, layout: Literal["constrained"] | None = "constrained") -> Figure:
    """Makes a figure of this size, unless the user chose one. Its margins make room for long names."""
    width, height = matplotlib.rcParams["figure.figsize"]
    return Figure(size if (width, height) == NO_SIZE else (width, height), layout=layout)


def panels(count: int = 1, size: Size = SIZE, right: float = 0.2) -> tuple[Figure, list[Axes]]:
    """Makes panels with fixed margins. They draw twice as fast, and labels can be placed beforehand."""
    columns = 2 if count == 4 else min(count, PANEL_COLUMNS)
    rows = -(-count // columns)
    figure = new_figure((columns * size[0], rows * size[1]), layout=None)
    whole = figure.get_size_inches()
    cell = whole / (columns, rows)
    extent = np.maximum(cell - (LEFT + right, 2 * ABOVE), cell / 4)
    corners = [
        cell * (place % columns, rows - 1 - place // columns) + (LEFT, ABOVE) for place in range(count)
    ]
    return figure, [figure.add_axes((*corner / whole, *extent / whole)) for corner in corners]


def describe(axes: Axes, title: str, x_label: str, y_label: str, spare: float = 0) -> None:
    """Sets the title and the labels at fixed places, since measuring ticks is most of the cost of a panel."""
    width, height = np.divide(axes.bbox.size, axes.figure.dpi)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-(LEFT - 0.2) / width, 0.5)
    room = max(20, round(11 * (width + spare)))
    if len(title) <= room:
        axes.set_title(short(title, room), loc="left", weight="bold", y=1, pad=22)
    else:  # What a contrast means must not be cut short.
        lines = textwrap.fill(short(title, round(2.3 * room)), round(1.3 * room))
        axes.set_title(lines, loc="left", weight="bold", y=1, pad=19, size=SMALL)


def legend_above(axes: Axes) -> None:
    """Puts the legend in one row between the title and the panel."""
    legend = axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        borderaxespad=0.1,
        handletextpad=0.3,
        columnspacing=1.2,
        handlelength=1.4,
    )
    enlarge_keys(legend)


def enlarge_keys(legend: Legend) -> None:
    """Gives the legend's markers a size that can be seen, however small the points are."""
    for handle in legend.legend_handles:
        if isinstance(handle, Line2D):
            handle.set_markersize(6)


def cloud(axes: Axes, x: np.ndarray, y: np.ndarray, color: str, label: str | None, **style: Any) -> None:
    """Draws a point for each gene. Many become pixels even in SVG and PDF, lest they stall a viewer."""
    style = {"marker": "o", "markersize": 2, "markeredgewidth": 0, "alpha": 0.6, **style}
    axes.plot(x, y, linestyle="", color=color, label=label, rasterized=len(x) > 300, **style)


class _RoundValues(MaxNLocator):
    """For log10 values: powers of ten, and in a narrow range also twice and five times those."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        if vmax - vmin > 2.3:
            return super().tick_values(vmin, vmax)
        return [
            power + np.log10(digit) for power in range(int(vmin) - 1, int(vmax) + 1) for digit in (1, 2, 5)
        ]


def as_powers_of_ten(axis: Axis) -> None:
    """Label an axis of log10 values. Matplotlib's log scale takes longer to lay out than the rest."""
    axis.set_major_locator(_RoundValues(7, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda power, _: number(10.0**power)))


def short(text: str, most: int = 28) -> str:
    """Cuts a text to one printable line. The middle goes, since names often differ only at their ends."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[most * 2 // 3 + 1 - most :]}"


def marker_of(level: int) -> str:
    """Returns a condition's marker, which changes when the colours run out."""
    return MARKERS[level // len(PALETTE) % len(MARKERS)]


def room_for(names: Sequence[str]) -> float:
    """Returns the inches that the longest name takes up."""
    return 0.068 * max(len(short(name)) for name in names)


def name_ticks(axis: Axis, names: Sequence[str], inches: float, most: int = 28, **style: Any) -> None:
    """As large as fits in the length of the axis; none if that is too small to read."""
    size = min(SMALL, 0.9 * 72 * inches / len(names))
    shown = names if size >= 4.5 else ()
    axis.set_ticks(range(len(shown)), [short(name, most) for name in shown], size=size, **style)
    axis.set_tick_params(length=0)

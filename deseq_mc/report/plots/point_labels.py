"""Name points without covering one name with another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from deseq_mc.report.plots.canvas import short

FONT_SIZE, LONGEST = 7, 24
CHARACTER_WIDTH, LINE_HEIGHT = 0.69 * FONT_SIZE, 1.3 * FONT_SIZE
# Where a name may start, in points from its point: beside it, or some lines above or below.
OFFSETS = np.array(
    [(side * (11 if line else 5), line * LINE_HEIGHT) for line in range(-14, 15) for side in (1, -1)]
)
CROWD_SAMPLE = 1500
LINES_PER_COVERED_POINT = 2


def label_points(
    axes: Axes, points: np.ndarray, names: Sequence[str], crowd: np.ndarray | None = None
) -> None:
    """Rows of `points` are x and y. Names keep off the `crowd`, and one that finds no room is left out."""
    axes.autoscale_view()
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    scale = 72 / axes.figure.dpi
    crowd = points if crowd is None else crowd[:: len(crowd) // CROWD_SAMPLE + 1]
    places, crowd = (axes.transData.transform(positions) * scale for positions in (points, crowd))
    frame = np.multiply(axes.bbox.extents, scale)
    taken = np.hstack([places - 2.5, places + 2.5])
    for point, place, name in zip(points, places, (short(name, LONGEST) for name in names), strict=True):
        boxes = _boxes(place, len(name) * CHARACTER_WIDTH)
        inside = np.all((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:]), axis=1)
        costs = np.abs(OFFSETS[:, 1]) / LINE_HEIGHT
        costs += LINES_PER_COVERED_POINT * np.sqrt(_overlaps(boxes, np.hstack([crowd, crowd])))
        free = np.flatnonzero(inside & (_overlaps(boxes, taken) == 0))
        if len(free):
            choice = free[np.argmin(costs[free])]
            taken = np.vstack([taken, boxes[choice]])
            end = axes.transData.inverted().transform((place + OFFSETS[choice]) / scale)
            _write(axes, name, point, end, OFFSETS[choice])


def _boxes(place: np.ndarray, width: float) -> np.ndarray:
    """Left, bottom, right and top of the name, for each offset."""
    x, y = (place + OFFSETS).T
    left = np.where(x > place[0], x, x - width)
    return np.column_stack([left, y - LINE_HEIGHT / 2, left + width, y + LINE_HEIGHT / 2])


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    left, bottom, right, top = boxes.T[:, :, None]
    across = (left < others[:, 2]) & (right > others[:, 0])
    return np.count_nonzero(across & (bottom < others[:, 3]) & (top > others[:, 1]), axis=1)


def _write(axes: Axes, name: str, point: np.ndarray, end: np.ndarray, offset: np.ndarray) -> None:
    backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.4}
    side = "left" if offset[0] > 0 else "right"
    axes.text(end[0], end[1], name, size=FONT_SIZE, ha=side, va="center", bbox=backing, in_layout=False)
    if offset[1]:
        axes.plot(*zip(point, end, strict=True), color="#555555", linewidth=0.4)

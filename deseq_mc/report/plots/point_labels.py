"""Name points. Each name is tied to its point by a line that crosses no other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from deseq_mc.report.plots.canvas import short

FONT_SIZE, LONGEST = 7, 24
CHARACTER_WIDTH, LINE_HEIGHT = 0.69 * FONT_SIZE, 1.3 * FONT_SIZE
# Where a name may start, in points from its point.
LENGTHS = np.repeat([7, 14, 23, 34, 47, 62, 80], 16)
TURNS = np.arange(len(LENGTHS)) * np.pi / 8
LEADS = np.round(LENGTHS[:, None] * np.column_stack([np.cos(TURNS), np.sin(TURNS)]), 6)
BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.4}
CROWD_COST = 25  # A name would rather go this much farther than lie by another point.


def label_points(
    axes: Axes, points: np.ndarray, names: Sequence[str], crowd: np.ndarray | None = None
) -> list[int]:
    """Names points, whose rows are x and y, away from the `crowd`. Returns the rows that found room."""
    axes.autoscale_view()
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    scale = 72 / axes.figure.dpi
    places, crowd = (
        axes.transData.transform(positions) * scale
        for positions in (points, points if crowd is None else crowd)
    )
    crowd = _around(np.unique(np.round(crowd / 3), axis=0) * 3, (4, 0))
    frame = np.multiply(axes.bbox.extents, scale)
    taken, named = _around(places, 3), []
    for own, name in enumerate(short(name, LONGEST) for name in names):
        boxes = _boxes(places[own], len(name) * CHARACTER_WIDTH)
        inside = np.all((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:]), axis=1)
        costs = LENGTHS + CROWD_COST * np.sqrt(_overlaps(boxes, crowd))
        # A name beside another named point would be read as that one's.
        others = _around(np.delete(places, own, axis=0), 7)
        free = np.flatnonzero(inside & (_overlaps(boxes, np.vstack([taken, others])) == 0))
        for choice in free[np.argsort(costs[free], kind="stable")]:
            shares = np.arange(5, LENGTHS[choice], 2) / LENGTHS[choice]
            line = _around(places[own] + shares[:, None] * LEADS[choice], 1)
            if not _overlaps(line, np.delete(taken, own, axis=0)).any():
                taken = np.vstack([taken, boxes[choice], line])
                end = axes.transData.inverted().transform((places[own] + LEADS[choice]) / scale)
                side = "left" if LEADS[choice, 0] >= 0 else "right"
                axes.text(
                    end[0], end[1], name, size=FONT_SIZE, ha=side, va="center", bbox=BACKING, in_layout=False
                )
                axes.plot(*zip(points[own], end, strict=True), color="#333333", linewidth=0.4)
                named.append(own)
                break
    return named


def _around(places: np.ndarray, reach: float | tuple[float, float]) -> np.ndarray:
    return np.hstack([places - reach, places + reach])


def _boxes(place: np.ndarray, width: float) -> np.ndarray:
    """Left, bottom, right and top of the name, for each lead."""
    x, y = (place + LEADS).T
    left = np.where(LEADS[:, 0] >= 0, x, x - width)
    return np.column_stack([left, y - LINE_HEIGHT / 2, left + width, y + LINE_HEIGHT / 2])


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    left, bottom, right, top = boxes.T[:, :, None]
    across = (left < others[:, 2]) & (right > others[:, 0])
    return np.count_nonzero(across & (bottom < others[:, 3]) & (top > others[:, 1]), axis=1)

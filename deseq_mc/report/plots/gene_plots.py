"""Figures of chosen genes across the samples."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deseq_mc.arrays import Integers
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Course, Grouping, HeatMap
from deseq_mc.model.genes import gene_labels
from deseq_mc.report import geometry
from deseq_mc.report.geometry import color_of
from deseq_mc.report.plots import canvas
from deseq_mc.report.plots.canvas import name_ticks, short
from deseq_mc.report.wording import pattern_words

MOST_NAMED_GENES = 100
FARTHEST_Z = 2.5


def counts(
    table: CountTable, rows: Integers, conditions: Grouping, course: Course | None, subjects: Grouping | None
) -> Figure:
    """Draws a panel for each gene, along the course if there is one, and joins each subject's samples."""
    names = list(course.ticks) if course else conditions.levels
    columns = min(len(rows), canvas.PANEL_COLUMNS)
    lines = -(-len(rows) // columns)
    width = max(3.2, 0.22 * len(names) + 1)
    positions = np.unique(course.positions if course else conditions.codes).astype(float)
    slots = 1 + np.ptp(positions) / np.min(np.diff(positions), initial=np.inf)
    upright = bool(names) and slots * canvas.room_for(names) > 0.9 * (width - 1)
    height = 2.6 + (canvas.room_for(names) if upright else 0)
    figure = canvas.new_figure((columns * width, lines * height + 0.3))
    values = table.normalized(rows)
    for place, label in enumerate(gene_labels(table.genes, rows)):
        axes = figure.add_subplot(lines, columns, place + 1)
        _samples(axes, np.log10(values[:, place] + 0.5), conditions, course, subjects)
        if course is None:
            name_ticks(axes.xaxis, names, width - 1, rotation=90 * upright)
            axes.set_xlim(-0.5, len(names) - 0.5)
        elif names:
            axes.set_xticks([*course.ticks.values()], [*map(short, names)], rotation=90 * upright)
        axes.set_title(short(label, 32))
    if course and len(course.series.levels) > 1:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    figure.supxlabel(short((course or conditions).name, 40), size=9)
    is_adjusted = table.experiment is not None and table.experiment.latent
    figure.supylabel("Normalised count + 0.5" + is_adjusted * ",\ncorrected for hidden factors", size=9)
    return figure


def heat_map(heat: HeatMap) -> Figure:
    """Draws a heat map, with the groups of samples above it and the patterns at its right."""
    genes = sum(pattern.genes for pattern in heat.patterns)
    is_named = genes <= MOST_NAMED_GENES
    inches = max(1.5, 0.13 * len(heat.genes)) if is_named else 4.8
    margins = (
        0.7
        + canvas.room_for(heat.samples)
        + _is_crowded(heat.grouping) * canvas.room_for(heat.grouping.levels)
    )
    figure = canvas.new_figure((11.2 if len(heat.samples) > 12 else 9.5, inches + margins))
    axes = figure.subplots()
    image = axes.imshow(
        heat.values, cmap="RdBu_r", vmin=-FARTHEST_Z, vmax=FARTHEST_Z, interpolation="none", aspect="auto"
    )
    name_ticks(axes.yaxis, heat.genes, inches if is_named else 0, most=36)
    name_ticks(axes.xaxis, heat.samples, 5, rotation=90)
    rows = "Gene" if genes == len(heat.genes) else f"{len(heat.genes):,} of {genes:,} genes"
    axes.set(xlabel="Sample", ylabel=rows, frame_on=False)
    if len(heat.grouping.levels) > 1:
        _mark_groups(axes, heat.grouping)
    if any(pattern.high for pattern in heat.patterns):
        _mark_patterns(axes, heat, inches)
    removed = f", corrected for {short(', '.join(heat.removed))}" if heat.removed else ""
    label = textwrap.fill(f"Standard deviations from the gene's mean{removed}", int(12 * (inches + 1)))
    figure.colorbar(image, shrink=min(1, 2.5 / inches), label=label, location="left", pad=0.03)
    return figure


def _samples(
    axes: Axes, values: np.ndarray, conditions: Grouping, course: Course | None, subjects: Grouping | None
) -> None:
    series, positions = (course.series, course.positions) if course else (conditions, conditions.codes)
    for own in _members(subjects) if subjects else ():
        axes.plot(*_mean_line(positions[own], values[own]), color=geometry.GREY, linewidth=0.6)
    for code, own in enumerate(_members(series)):
        spread = 0 if course or subjects else np.linspace(-0.25, 0.25, len(own) + 2)[1:-1]
        label, size = f" {short(series.levels[code])}", 5 if len(own) < 20 else 3
        axes.plot(
            positions[own] + spread, values[own], "o", color=color_of(code), markersize=size, label=label
        )
        if course and course.ticks:
            axes.plot(*_mean_line(positions[own], values[own]), color=color_of(code))
    centre, half = (values.max() + values.min()) / 2, max(0.55 * np.ptp(values), 0.35)
    axes.set_ylim(centre - half, centre + half)
    canvas.as_powers_of_ten(axes.yaxis)


def _members(grouping: Grouping) -> list[Integers]:
    return [np.flatnonzero(grouping.codes == code) for code in range(len(grouping.levels))]


def _mean_line(positions: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique(positions, return_inverse=True)
    return distinct, np.bincount(places, values) / np.bincount(places)


def _is_crowded(grouping: Grouping) -> bool:
    """Whether a group's name is wider than its columns."""
    shares = np.bincount(grouping.codes) / len(grouping.codes)
    return any(
        canvas.room_for([level]) > 5 * share for level, share in zip(grouping.levels, shares, strict=True)
    )


def _mark_groups(axes: Axes, grouping: Grouping) -> None:
    sizes = np.bincount(grouping.codes)
    ends = np.cumsum(sizes) - 0.5
    axes.vlines(ends[:-1], 0, 1, transform=axes.get_xaxis_transform(), colors="white", linewidth=2)
    for level, middle in zip(grouping.levels, ends - sizes / 2, strict=True):
        axes.annotate(
            short(level),
            (middle, 1),
            (0, 3),
            ("data", "axes fraction"),
            "offset points",
            ha="center",
            va="bottom",
            rotation=90 * _is_crowded(grouping),
            size=canvas.SMALL,
            weight="bold",
        )


def _mark_patterns(axes: Axes, heat: HeatMap, inches: float) -> None:
    sizes = np.array([pattern.shown for pattern in heat.patterns])
    ends = np.cumsum(sizes) - 0.5
    axes.hlines(ends[:-1], 0, 1, transform=axes.get_yaxis_transform(), colors="white", linewidth=2)
    for number, (pattern, size, end) in enumerate(zip(heat.patterns, sizes, ends, strict=True), 1):
        lines = int(size / sizes.sum() * inches / 0.115)
        if lines:
            words = textwrap.wrap(
                short(f"{number}. {pattern_words(pattern)}", 200), 38, max_lines=lines, placeholder=" …"
            )
            words[-1] += f" ({pattern.genes:,})"
            axes.annotate(
                "\n".join(words),
                (1, end - size / 2),
                (5, 0),
                ("axes fraction", "data"),
                "offset points",
                va="center",
                size=canvas.SMALL,
            )

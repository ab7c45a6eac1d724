"""Find the times and doses that samples lie along, and the subjects that gave several samples."""

import re
from collections.abc import Iterator

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.diagnostics import Course, Grouping
from deseq_mc.steps.present.groupings import by_columns, condition_variables, conditions_of, optional_design

# 15, 0.5uM and day3 are amounts; clone3 is a name.
WORD = r"(?:[dhtw]|tp|zt|time|hour|day|week|month|year|visit|dose)[ _-]?"
AMOUNT = re.compile(rf"({WORD}|)(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(\D*)", re.IGNORECASE)
MOST_TICKS = 16
CROWDED = 0.02  # of the axis. Doses that lie closer, as in a dilution series, are spaced evenly.


def courses_of(table: CountTable) -> list[Course]:
    """Returns the axes along which a gene's counts can be drawn as lines.

    Without a time or a dose, crossed factors get the levels of the one under test, so that a response that
    differs shows as lines that are not parallel.
    """
    design = optional_design(table)
    if design is None:
        return []
    courses = list(_along_amounts(table, design))
    others = tuple(name for name in condition_variables(design) if name != design.factor)
    if not others or any(course.is_tested for course in courses):
        return courses
    factor = by_columns(table, (design.factor,))
    ticks = {level: float(place) for place, level in enumerate(factor.levels)}
    return [Course(factor.name, factor.codes.astype(float), ticks, by_columns(table, others), True), *courses]


def _along_amounts(table: CountTable, design: Design) -> Iterator[Course]:
    """Yields the design's own variables first, then the columns that the conditions are made of."""
    conditions, own = conditions_of(table), condition_variables(design)
    columns = {name: by_columns(table, (name,)) for name in dict.fromkeys([*own, *design.sheet.columns])}
    parts = [column for column in columns.values() if _determines(conditions, column)]
    for name, column in sorted(columns.items(), key=lambda item: not _determines(conditions, item[1])):
        is_slope = name in design.variables and design.is_numeric(name)
        amounts = design.variables[name].values if is_slope else _amounts(column)
        if amounts is not None and (is_slope or _determines(conditions, column)):
            others = tuple(other for other in own if other != name)
            series = (
                by_columns(table, others) if name in design.variables else _rest(conditions, column, parts)
            )
            yield Course(name, *_spaced(column, amounts), series, _determines(conditions, column))


def subjects_of(table: CountTable) -> Grouping | None:
    """Returns the subjects: those of `(1|subject)`, or a category with at most one sample a condition."""
    design = optional_design(table)
    if design is None:
        return None
    if design.subject:
        return by_columns(table, design.terms.subject)
    conditions = conditions_of(table)
    for name in _blocks(design):
        column = by_columns(table, (name,))
        if _cells(column, conditions) == len(table.samples) > len(column.levels):
            return column
    return None


def _blocks(design: Design) -> list[str]:
    own = condition_variables(design)
    return [name for name in design.variables if name not in own and not design.is_numeric(name)]


def _amounts(column: Grouping) -> Floats | None:
    """Each sample's number, if there are three or more and the labels differ in nothing else."""
    matches = [match for level in column.levels if (match := AMOUNT.fullmatch(level))]
    if len(matches) < max(3, len(column.levels)) or len({(match[1], match[3]) for match in matches}) > 1:
        return None
    numbers = np.array([float(match[2]) for match in matches])
    return numbers[column.codes] if len(set(numbers)) == len(numbers) and np.isfinite(numbers).all() else None


def _spaced(column: Grouping, amounts: Floats) -> tuple[Floats, dict[str, float]]:
    distinct, ranks = np.unique(amounts, return_inverse=True)
    if len(distinct) > MOST_TICKS:
        return amounts, {}
    positions = ranks.astype(float) if np.diff(distinct).min() < CROWDED * np.ptp(distinct) else amounts
    return positions, {
        column.levels[code]: float(at) for code, at in zip(column.codes, positions, strict=True)
    }


def _rest(conditions: Grouping, axis: Grouping, parts: list[Grouping]) -> Grouping:
    """The column with the fewest values that tells the conditions apart at each point of the axis."""
    nothing = Grouping("", ("",), np.zeros_like(axis.codes))
    enough = [part for part in (nothing, *parts, conditions) if _cells(axis, part) == len(conditions.levels)]
    return min(enough, key=lambda part: len(part.levels))


def _cells(first: Grouping, second: Grouping) -> int:
    return len(set(zip(first.codes.tolist(), second.codes.tolist(), strict=True)))


def _determines(first: Grouping, second: Grouping) -> bool:
    return _cells(first, second) == len(first.levels)

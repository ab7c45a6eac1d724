"""Which samples a figure shows as replicates of each other, and what else the design accounts for."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import UsageError
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.design.sheet import formula_of
from deseq_mc.model.diagnostics import Grouping
from deseq_mc.model.hits import ContrastResults

ALL_SAMPLES = "all samples"


def optional_design(table: CountTable) -> Design | None:
    """Returns the design, or None, since figures of the samples can do without one."""
    if table.experiment is None or formula_of(table.experiment) is None:
        return None
    design = design_of(table)
    return design if design.factor else None


def conditions_of(table: CountTable, column: str | None = None) -> Grouping:
    """Groups the samples by `column`, or by the variable under test and those that it interacts with."""
    if column is not None:
        return by_columns(table, (column,))
    design = optional_design(table)
    if design is None:
        return Grouping("", (ALL_SAMPLES,), np.zeros(len(table.samples), dtype=np.int64))
    return by_columns(table, condition_variables(design))


def by_columns(table: CountTable, columns: tuple[str, ...]) -> Grouping:
    """Groups the samples by their values in these columns of the sheet."""
    if table.experiment is None:
        raise UsageError(f"'{columns[0]}' must be a column of the sample sheet. Give the sheet with -s.")
    sheet = table.experiment.sheet
    cells = list(zip(*map(sheet.values, columns), strict=True)) or [()] * len(table.samples)
    design = optional_design(table)
    distinct = sheet.combinations(columns)
    name = " / ".join(map(sheet.column_name, columns))
    if design and name in design.variables and design.is_numeric(name):
        distinct.sort(key=dict(zip(cells, design.variables[name].values, strict=True)).__getitem__)
    places = {cell: place for place, cell in enumerate(distinct)}
    return Grouping(name, tuple(map(" / ".join, distinct)), np.array([places[cell] for cell in cells]))


def condition_variables(design: Design) -> tuple[str, ...]:
    """Names the variable under test, and the categories that it interacts with."""
    return tuple(
        name for name in design.tested_variables if name == design.factor or not design.is_numeric(name)
    )


def covariates_of(design: Design) -> tuple[tuple[str, ...], Floats]:
    """Returns the names and centred columns of variables, such as a donor, that only add their effect."""
    conditions = set(condition_variables(design))
    coefficients = design.matrix.coefficients
    chosen = [bool(c.levels) and conditions.isdisjoint(c.levels) for c in coefficients]
    names = (
        name for c, is_chosen in zip(coefficients, chosen, strict=True) if is_chosen for name in c.levels
    )
    columns = design.matrix.values[:, chosen]
    columns = columns - columns.mean(axis=0)
    return tuple(dict.fromkeys(names)), columns / np.linalg.norm(columns, axis=0)


def covariate_grouping(table: CountTable) -> Grouping | None:
    """Groups the samples by the design's first covariate that is a category, if it has one."""
    design = optional_design(table)
    names = [name for name in covariates_of(design)[0] if not design.is_numeric(name)] if design else []
    return by_columns(table, (names[0],)) if names else None


def tested_grouping(table: CountTable, contrast: ContrastResults) -> Grouping:
    """Groups the samples by condition, unless this is a multi-condition test of another variable."""
    design, factor = optional_design(table), contrast.hypothesis.factor
    if design and contrast.is_multi and factor in design.variables.keys() - set(condition_variables(design)):
        return by_columns(table, (factor,))
    return conditions_of(table)

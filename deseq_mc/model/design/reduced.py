"""The null model of a multi-condition test: the design, less what is tested."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from deseq_mc.errors import UsageError
from deseq_mc.model.design.formula import Formula, parse_formula
from deseq_mc.model.design.matrix import ModelMatrix, model_matrix
from deseq_mc.model.design.resolved import Design, variable_of


@dataclass(frozen=True)
class Reduced:
    matrix: ModelMatrix
    tested: str  # the `contrast` of the results
    shown: str  # the variable whose means the results show
    meaning: str


def without_factor(design: Design) -> Reduced:
    terms = design.terms.without(design.factor)
    matrix = model_matrix(terms, design.variables, len(design.sheet.samples))
    meaning = f"any effect of '{design.factor}': the design '{design.formula}' against '{terms}'"
    return Reduced(matrix, design.factor, design.factor, meaning)


def with_levels_merged(design: Design, levels: Sequence[int]) -> Reduced:
    factor = design.variables[design.factor]
    merged = replace(factor, values=np.where(np.isin(factor.values, levels), min(levels), factor.values))
    matrix = model_matrix(design.terms, design.variables | {design.factor: merged}, len(factor.values))
    names = ", ".join(design.levels[level] for level in levels)
    meaning = f"any difference in '{design.factor}' among {names}, under the design '{design.formula}'"
    return Reduced(matrix, f"{design.factor}: {names}", design.factor, meaning)


def from_formula(design: Design, text: str) -> Reduced:
    terms = parse_formula(text, design.sheet.column_name)
    variables = {n: design.variables.get(n) or variable_of(design.sheet, n, False) for n in terms.variables}
    matrix = model_matrix(terms, variables, len(design.sheet.samples))
    if not design.matrix.contains(matrix.values) or matrix.rank == design.matrix.rank:
        raise UsageError(
            f"--reduced '{terms}' must be a simpler case of the design '{design.formula}'. "
            f"Leave out the terms to test, as in --reduced '{Formula(design.terms.terms[:-1])}'."
        )
    dropped = Formula(tuple(term for term in design.terms.terms if not terms.has(term)))
    shown = design.factor if design.factor in dropped.variables else dropped.variables[-1]
    tested = str(dropped).removeprefix("~ ")
    return Reduced(matrix, tested, shown, f"'{tested}': the design '{design.formula}' against '{terms}'")

"""Refuse a question that the samples cannot answer, and say which design can."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.model.design.formula import Formula, Term
from deseq_mc.model.design.matrix import rank_of
from deseq_mc.model.design.nesting import FixedSubjects, design_option, fixed_subjects, with_random_subjects
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.sheet import SampleSheet

MOST_ROWS, MOST_COLUMNS = 24, 12


def refuse_confounding(design: Design) -> None:
    """Refuse a design to which the factor adds nothing. Terms may overlap, as animals and groups do."""
    matrix = design.matrix
    if matrix.aliased and design.matrix_of(design.terms.without(design.factor)).rank == matrix.rank:
        raise confounded(design, design.factor)


def require_separable(design: Design, variable: str) -> None:
    """Refuse a variable if the design's other terms account for any difference in it."""
    if hidden_differences(design, variable, design.terms):
        raise DataError(f"{_overlap(design, variable)}Leave one of them out.")


def main_effect(design: Design, variable: str) -> Floats:
    """Return the columns of a variable's own effect, without the intercept."""
    return design.matrix_of(design.terms.with_terms([(variable,)])).values[:, 1:]


def hidden_differences(design: Design, variable: str, formula: Formula) -> int:
    """Count the independent differences in the variable that the formula's other terms account for."""
    others, own = design.matrix_of(formula.without(variable)), main_effect(design, variable)
    return others.rank + own.shape[1] - rank_of(np.hstack([others.values, own]))


def hiding_terms(design: Design, variable: str, formula: Formula) -> list[Term]:
    """Find terms that together hide a difference in the variable, with none of them to spare."""
    kept = list(formula.without(variable).terms)
    for term in kept[::-1]:
        fewer = [other for other in kept if other != term]
        if hidden_differences(design, variable, formula.with_terms(fewer)):
            kept = fewer
    return kept


def confounded(design: Design, variable: str) -> DataError:
    """Make the error that says why a difference in this variable cannot be tested."""
    subjects = fixed_subjects(design, variable)
    if subjects and (error := _between_subjects(design, variable, subjects)):
        return error
    if hidden_differences(design, variable, design.terms):
        return _hidden(design, variable)
    return _incomplete(design, variable)


def _between_subjects(design: Design, group: str, subjects: FixedSubjects) -> DataError | None:
    option = design_option(design, with_random_subjects(design, subjects, group), group)
    if option is None:
        return None
    message = (
        f"The design '{design.formula}' gives each '{':'.join(subjects.term)}' a mean of its own, so "
        f"'{group}' is not tested against the variation between them. Give {option}."
    )
    if within := [name for name in design.variables if not design.sheet.determines(subjects.term, [name])]:
        message += f" To compare the samples of each, keep the design and give --factor '{within[-1]}'."
    if group in subjects.term:
        message += f" If '{subjects.column}' does not number subjects, give --ignore '{subjects.column}'."
    return DataError(message)


def _overlap(design: Design, variable: str) -> str:
    partners = hiding_terms(design, variable, design.terms)
    names = list(dict.fromkeys(name for term in partners for name in term))
    return (
        f"In the design '{design.formula}', '{variable}' is confounded with "
        f"{listing(map(':'.join, partners))}: no comparison of samples can tell their effects apart.\n"
        f"{cross_table(design.sheet, names, [variable])}\n"
    )


def _hidden(design: Design, variable: str) -> DataError:
    simpler = design.terms
    while hidden_differences(design, variable, simpler):
        simpler = simpler.without(hiding_terms(design, variable, simpler)[-1][-1])
    option = design_option(design, simpler.with_terms([*simpler.terms, (variable,)]), variable)
    return DataError(f"{_overlap(design, variable)}To count both as effects of '{variable}', give {option}.")


def _incomplete(design: Design, variable: str) -> DataError:
    cause = f"Under '{design.formula}' the samples cannot tell this effect of '{variable}' from the others. "
    for term in design.terms.terms:
        categories = [name for name in term if not design.is_numeric(name)]
        if variable in term and (empty := _empty_cells(design.sheet, categories)):
            cause = (
                f"This needs samples in every combination of '{':'.join(term)}', and there are none for "
                f"{listing(empty)}:\n{cross_table(design.sheet, categories[:-1], categories[-1:])}\n"
            )
            break
    additive = design.terms.with_terms((name,) for name in design.variables)
    option = design_option(design, additive, variable)
    return DataError(f"{cause}Ask about other levels, or for an effect that holds at all of them: {option}.")


def cross_table(sheet: SampleSheet, rows: Sequence[str], columns: Sequence[str]) -> str:
    """Lay out the number of samples for each combination of values, as aligned text."""
    down, across = _combined(sheet, rows), _combined(sheet, columns)
    samples = Counter(zip(down, across, strict=True))
    row_names, column_names = list(dict.fromkeys(down)), list(dict.fromkeys(across))
    shown = column_names[:MOST_COLUMNS]
    lines = [[f"{':'.join(rows)} \\ {':'.join(columns)}", *shown]]
    lines += [[row, *(str(samples[row, column]) for column in shown)] for row in row_names[:MOST_ROWS]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "\n".join("  " + "  ".join(map(str.rjust, line, widths)) for line in lines)
    is_cut = len(row_names) > MOST_ROWS or len(column_names) > MOST_COLUMNS
    return text + "\n  (and more)" * is_cut


def _empty_cells(sheet: SampleSheet, names: Sequence[str]) -> list[str]:
    """A few of the combinations that no sample has."""
    filled = set(zip(*map(sheet.values, names), strict=True))
    cells = zip(range(len(filled) + MOST_COLUMNS), product(*map(sheet.levels, names)), strict=False)
    return [":".join(cell) for _, cell in cells if cell and cell not in filled]


def _combined(sheet: SampleSheet, names: Sequence[str]) -> list[str]:
    return [":".join(sheet.values(name)[row] for name in names) for row in range(len(sheet.samples))]

"""Refuse a question that the samples cannot answer, and find the design to advise.

An advised design keeps every term that the user wrote, and is offered only if it can still test the factor.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, DeseqMcError, listing
from deseq_mc.model.design.column_kinds import (
    FixedSubjects,
    design_option,
    fixed_subjects,
    with_random_subjects,
    with_slopes,
)
from deseq_mc.model.design.formula import Formula, Term
from deseq_mc.model.design.matrix import indicators, rank_of
from deseq_mc.model.design.resolved import Design, resolved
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


def formulas_for_unit(design: Design, unit: Term) -> Iterator[Formula]:
    """Yield the formulas that allow for repeated samples of a unit, the best first.

    A formula holds one random term. An earlier one becomes a plain term, or else goes only where the new
    units hold the old ones whole, as cages hold mice, and so carry their variation too.
    """
    terms, earlier = design.terms, design.terms.subject
    if not earlier:
        yield replace(terms, subject=unit)
    elif design.sheet.determines(earlier, unit):
        yield _with_term(terms, unit)
        yield replace(terms, subject=unit)
    else:
        yield replace(_with_term(terms, earlier), subject=unit)
        if not design.sheet.determines(unit, earlier):
            yield _with_term(terms, unit)


def formulas_for_column(design: Design, column: str, is_measurement: bool) -> Iterator[Formula]:
    """Yield the formulas that adjust for a column, the best first."""
    yield _with_term(design.terms, (column,))
    if not design.subject and not is_measurement:
        yield replace(design.terms, subject=(column,))


def first_sound(design: Design, formulas: Iterable[Formula], labels: Term) -> Design | None:
    """Return the design of the first formula that can be fitted and hides no more of the factor.

    The columns in `labels` are categories, whatever their values look like.
    """
    categorical = tuple(sorted({*design.experiment.categorical, *labels} - {*design.experiment.numeric}))
    for formula in formulas:
        experiment = replace(
            design.experiment, formula=str(formula), factor=design.factor or None, categorical=categorical
        )
        try:
            other = resolved(with_slopes(experiment))
        except DeseqMcError:
            continue
        if _has_replicates(other) and _tests_as_much(other, design):
            return other
    return None


def options_for(design: Design, advised: Design) -> str | None:
    """Return the options to type in order to go from a design to the advised one."""
    option = design_option(design, advised.terms, design.factor)
    guessed = with_slopes(replace(advised.experiment, categorical=design.experiment.categorical)).numeric
    mistaken = [name for name in guessed if name not in advised.experiment.numeric]
    return option and option + "".join(f" --categorical '{name}'" for name in mistaken)


def _with_term(formula: Formula, term: Term) -> Formula:
    """The new term comes first, since the last one is tested by default."""
    return formula.with_terms([term, *formula.terms])


def _has_replicates(design: Design) -> bool:
    columns = design.matrix.values
    if design.subjects is not None:
        columns = np.hstack([columns, indicators(design.subjects)])
    return rank_of(columns) < len(columns)


def _tests_as_much(design: Design, earlier: Design) -> bool:
    if not (factor := earlier.factor):
        return True
    now, before = (hidden_differences(each, factor, each.terms) for each in (design, earlier))
    return now <= before and _tested_df(design) >= _tested_df(earlier) and not fixed_subjects(design, factor)


def _tested_df(design: Design) -> int:
    """How many independent effects of the factor can be estimated, with those in its interactions."""
    return design.matrix.rank - design.matrix_of(design.terms.without(design.factor)).rank

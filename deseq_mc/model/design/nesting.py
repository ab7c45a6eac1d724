"""Find subjects that a formula fits as fixed effects inside groups, however it spells them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deseq_mc.errors import DeseqMcError
from deseq_mc.model.design.column_kinds import is_measurement, labels_subjects, with_slopes
from deseq_mc.model.design.formula import Formula, Term
from deseq_mc.model.design.matrix import distinct_rows
from deseq_mc.model.design.resolved import Design, resolved
from deseq_mc.model.design.sheet import SampleSheet


class FixedSubjects(NamedTuple):
    """A column that labels subjects, and the term that gives each a mean of its own."""

    column: str  # names them, or numbers them in each group
    term: Term  # has a cell for each of them


def fixed_subjects(design: Design, group: str) -> FixedSubjects | None:
    """Find the subjects, several to a level of `group`, that each have a mean of their own."""
    sheet, found = design.sheet, []
    for term in design.terms.terms:
        others = [name for name in term if name != group]
        if len(others) != 1 or design.is_numeric(column := others[0]):
            continue
        if sheet.determines([column], [group]):
            if not sheet.determines([group], [column]):
                return FixedSubjects(column, (column,))
        elif group in term and not design.is_numeric(group) and _numbers_subjects(design, column, group):
            found.append(FixedSubjects(column, (group, column)))
    if any(each.column in design.experiment.ignore for each in found):
        return None
    return max(
        found,
        key=lambda each: (labels_subjects(sheet, each.column), len(sheet.levels(each.column))),
        default=None,
    )


def _numbers_subjects(design: Design, column: str, group: str) -> bool:
    """`group:number` has the form of `strain:time`, so it takes two signs that its cells are subjects."""
    sheet, terms, cells = design.sheet, design.terms.terms, (group, column)
    is_labelled = labels_subjects(sheet, column)
    if labels_subjects(sheet, group) and not is_labelled:
        return False
    is_nested = all(group in term for term in terms if column in term)
    is_named = named_by(sheet, cells) != cells
    is_measured_once = (
        any(group in term and column not in term and len(term) > 1 for term in terms)
        and distinct_rows(design.matrix.values).max() == len(sheet.samples) - 1
    )
    return (is_labelled or is_nested) and is_labelled + is_nested + (is_named or is_measured_once) >= 2


def named_by(sheet: SampleSheet, subjects: Term) -> Term:
    """Replace a combination of columns by one that labels the same subjects, if the sheet has it."""
    codes = sheet.codes(subjects)
    for name in (*subjects, *sheet.columns):
        if np.array_equal(sheet.codes([name]), codes) and labels_subjects(sheet, name):
            return (name,)
    return subjects


def with_random_subjects(design: Design, subjects: FixedSubjects, group: str) -> Formula:
    """Make the design that tests `group` against the variation between these subjects."""
    named = named_by(design.sheet, subjects.term)
    # An age can tell the subjects apart too, and is then wanted as a slope.
    is_covariate = named != subjects.term and is_measurement(design.sheet, subjects.column, named)
    kept = design.terms if is_covariate else design.terms.without(subjects.column)
    # A formula holds one random term, so an earlier one, such as a batch, becomes a plain one.
    earlier = () if design.sheet.determines(design.terms.subject, [group]) else design.terms.subject
    return replace(kept.with_terms([earlier, *kept.terms, (group,)]), subject=named)


def design_option(design: Design, formula: Formula, factor: str) -> str | None:
    """Write the options that test `factor` under this formula, or None if that design is unsound too."""
    numeric = tuple(name for name in design.experiment.numeric if name in formula.variables)
    try:
        other = resolved(
            with_slopes(replace(design.experiment, formula=str(formula), factor=None, numeric=numeric))
        )
    except DeseqMcError:
        return None
    is_default = not factor or other.factor == design.factor == factor
    return f"--design '{formula}'" + ("" if is_default else f" --factor '{factor}'")

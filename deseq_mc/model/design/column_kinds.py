"""Tell which columns of the sheet hold measurements or label subjects, and which subjects a design fixes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deseq_mc.errors import DeseqMcError
from deseq_mc.model.design.formula import Formula, Term
from deseq_mc.model.design.matrix import distinct_rows
from deseq_mc.model.design.resolved import Design, resolved
from deseq_mc.model.design.sheet import Experiment, SampleSheet, formula_of
from deseq_mc.model.headings import BATCH_WORDS, FACTOR_WORDS, SUBJECT_WORDS, is_headed, names_series
from deseq_mc.model.numbers import MISSING, is_number, plain_number

FEWEST_VALUES, MANY_VALUES = 4, 15


def with_slopes(experiment: Experiment) -> Experiment:
    """Add the design's plain measurements to the experiment's numeric variables."""
    formula, sheet = formula_of(experiment), experiment.sheet
    if formula is None:
        return experiment
    given = map(sheet.column_name, experiment.numeric)
    settled = {*given, *experiment.categorical, *formula.splines, *formula.subject}
    found = [n for n in formula.variables if n not in settled and is_measurement(sheet, n, formula.subject)]
    return replace(experiment, numeric=tuple(sorted({*experiment.numeric, *found})))


def is_measurement(sheet: SampleSheet, name: str, subject: Term = ()) -> bool:
    """Tell whether a column holds numbers that were measured, and so seldom repeat, as doses and ids do.

    A few words among them, such as `unknown` or `>90`, do not make them labels: those are to be refused.
    """
    values: Sequence[str] = sheet.values(name)
    if subject and sheet.determines(subject, [name]):  # An age counts once, however many visits there are.
        values = list(dict(zip(sheet.codes(subject), values, strict=True)).values())
    repeats = Counter(value for value in values if is_number(value))
    words = sum(value not in repeats and value not in MISSING for value in values)
    numbers = np.array([plain_number(value) for value in repeats], dtype=float)
    if len(numbers) < FEWEST_VALUES or 2 * words > repeats.total() or not np.isfinite(numbers).all():
        return False
    single = list(repeats.values()).count(1)
    if np.any(numbers % 1):
        return single >= max(3, len(numbers) / 4) or (len(numbers) >= MANY_VALUES and single >= 2)
    if labels_subjects(sheet, name) or is_headed(name, f"{FACTOR_WORDS}|{BATCH_WORDS}"):
        return False
    is_scattered = len(numbers) >= MANY_VALUES and single >= len(numbers) / 5 and max(repeats.values()) >= 4
    return single > len(numbers) / 2 or is_scattered


def labels_subjects(sheet: SampleSheet, name: str) -> bool:
    """Tell whether a column names subjects: by its heading, or by counting off as P01, P02, P03 do."""
    if is_headed(name, SUBJECT_WORDS):
        return True
    levels = set(sheet.values(name)) - sheet.missing_marks(name)
    parts = [re.fullmatch("([^0-9]*)([0-9]{1,9})", level) for level in levels]
    numbered = [part for part in parts if part]
    if len(numbered) < max(len(parts), 2) or names_series(name) or is_headed(name, FACTOR_WORDS):
        return False
    numbers = {int(part[2]) for part in numbered}
    return min(numbers) % 100 <= 1 and len(numbers) >= 0.75 * (max(numbers) - min(numbers) + 1)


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

"""The design of an experiment, with its defaults resolved and its model checked."""

from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, DeseqMcError, UnanswerableError, UsageError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.formula import Formula
from deseq_mc.model.design.matrix import (
    ModelMatrix,
    Variable,
    indicators,
    knots_of,
    measurement,
    model_matrix,
)
from deseq_mc.model.design.sheet import (
    CONDITION,
    Experiment,
    SampleSheet,
    factor_of,
    formula_of,
    variable_in,
)


@dataclass(frozen=True)
class Design:
    """An experiment's model: its formula, the factor under test, and their matrix."""

    experiment: Experiment
    terms: Formula
    factor: str  # the variable under test; empty for `~ 1`
    variables: dict[str, Variable]
    matrix: ModelMatrix

    @property
    def sheet(self) -> SampleSheet:
        """The samples that are analysed."""
        return self.experiment.sheet

    @property
    def formula(self) -> str:
        """The design as text."""
        return str(self.terms)

    @property
    def levels(self) -> tuple[str, ...]:
        """The factor's values as typed, in the sheet's order of levels."""
        return self.sheet.levels(self.factor) if self.factor else ("all",)

    @property
    def groups(self) -> NDArray[np.int64]:
        """Each sample's place in `levels`."""
        return self.sheet.codes([self.factor]) if self.factor else self.matrix.groups

    @property
    def subject(self) -> str:
        """The column of the random intercept, if there is one."""
        return ":".join(self.terms.subject)

    @property
    def subjects(self) -> NDArray[np.int64] | None:
        """Each sample's subject, numbered from 0."""
        return self.sheet.codes(self.terms.subject) if self.subject else None

    @property
    def is_one_factor(self) -> bool:
        """Whether the design is one category and nothing else."""
        return self.terms == Formula(((self.factor,),)) and not self.is_numeric(self.factor)

    @property
    def tested_variables(self) -> tuple[str, ...]:
        """The factor, and the variables that it interacts with."""
        joined = {name for term in self.terms.terms if self.factor in term for name in term}
        return tuple(name for name in self.variables if name in joined)

    @property
    def crossed_factors(self) -> tuple[str, ...]:
        """The categories that have a main effect and interact with the factor, if that has one too."""
        if not self.terms.has((self.factor,)):
            return ()
        partners = (name for name in self.tested_variables if name != self.factor)
        return tuple(name for name in partners if self.terms.has((name,)) and not self.is_numeric(name))

    @property
    def cells(self) -> Integers:
        """Each sample's cell of the factor and the categories that it interacts with."""
        return self.sheet.codes([name for name in self.tested_variables if not self.is_numeric(name)])

    def matrix_of(self, terms: Formula) -> ModelMatrix:
        """Make the matrix of another formula, in which the design's variables keep their kinds."""
        numeric = [name for name in self.variables if self.is_numeric(name)]
        return model_matrix(terms, _variables(self.experiment, terms, numeric), len(self.sheet.samples))

    def rows_like(self, sample: int, names: Collection[str]) -> NDArray[np.float64]:
        """Make the model matrix as it would be if all samples had this one's values of these variables."""
        samples, variables = len(self.sheet.samples), dict(self.variables)
        for name in names:
            variables[name] = replace(
                variables[name], values=np.full(samples, variables[name].values[sample])
            )
        return np.column_stack([each.at(variables, samples) for each in self.matrix.coefficients])

    def is_numeric(self, variable: str) -> bool:
        """Tell whether a variable is a number in the design. One that `--where` holds constant is not."""
        return variable in self.variables and not self.variables[variable].levels

    def level_index(self, variable: str, level: str) -> int:
        """Return a level's place among a category's levels, or refuse with those that there are."""
        levels = self.variables[variable].levels
        if level in self.experiment.dropped_levels.get(variable, ()):
            raise UnanswerableError(f"These samples have no {variable} '{level}'.")
        if level not in levels:
            raise DataError(
                f"'{variable}' has no level '{level}'. Its levels are {listing(levels, most=50)}."
            )
        return levels.index(level)


# Every step asks for the design, and with hundreds of subjects its ranks take most of a second.
# Each thread keeps its own, since the levels of `--by` run side by side.
_latest: ContextVar[Design | None] = ContextVar("latest_design", default=None)


def design_of(table: CountTable) -> Design:
    """Return the design of a table's experiment, which it must have."""
    if table.experiment is None:
        raise UsageError(
            "The conditions of the samples are not known. Give a sample sheet with -s, "
            f"or --conditions with one label for each of {listing(table.samples)}."
        )
    design = _latest.get()
    if design is None or design.experiment is not table.experiment:
        _latest.set(design := resolved(table.experiment))
    return design


def resolved(experiment: Experiment) -> Design:
    """Fill in an experiment's defaults, and check that its design can be fitted."""
    sheet, terms = experiment.sheet, formula_of(experiment)
    if terms is None:
        raise DataError(
            f"The sample sheet has no column '{CONDITION}'; it has {listing(sheet.columns) or 'no other'}. "
            "Say what to compare with --design, as in --design '~ treatment'."
        )
    numeric = [variable_in(terms, sheet, "--numeric", name) for name in experiment.numeric]
    variables = _variables(experiment, terms, numeric)
    matrix = model_matrix(terms, variables, len(sheet.samples))
    design = Design(experiment, terms, factor_of(terms, experiment), variables, matrix)
    if terms.subject:
        _check_subjects(design)
    return design


def tested_design(table: CountTable) -> Design:
    """Return a table's design, which must have something to test."""
    design = design_of(table)
    if not design.factor:
        raise UsageError("The design '~ 1' has nothing to test. Give one such as --design '~ condition'.")
    return design


def tested_design_if_any(table: CountTable) -> Design | None:
    """Return a table's design, or None if that is open, faulty or has nothing to test."""
    try:
        return tested_design(table)
    except DeseqMcError:  # The step that needs the design says what is wrong with it.
        return None


def _check_subjects(design: Design) -> None:
    terms, subject, fixed = design.terms, design.subject, replace(design.terms, subject=())
    for name in terms.subject:
        _require_values(design.experiment, name)
    subjects = design.sheet.codes(terms.subject)
    if subjects.max() + 1 == len(subjects):
        raise DataError(
            f"No two samples share a '{subject}', so they are independent. Give --design '{fixed}'."
        )
    if subject in terms.variables:
        raise UsageError(
            f"'{subject}' is both a plain term and a random one. Give --design '{terms.without(subject)}'."
        )
    if design.matrix.contains(indicators(subjects)):
        raise DataError(
            f"The terms of '{fixed}' tell every '{subject}' apart, so nothing shows how much they vary. "
            f"A comparison of groups needs more than one '{subject}' in a group. Leave out any term that "
            "names them, and give --numeric for any that is a number."
        )


def _variables(experiment: Experiment, terms: Formula, numeric: Collection[str]) -> dict[str, Variable]:
    sheet, variables = experiment.sheet, {}
    for name in terms.variables:
        _require_values(experiment, name)
        if name in terms.splines:
            variables[name] = _spline(sheet, name, terms)
        elif name in numeric:
            variables[name] = measurement(np.array(sheet.numbers(name)))
        else:
            variables[name] = Variable(sheet.codes([name]), sheet.levels(name))
    return variables


def _require_values(experiment: Experiment, name: str) -> None:
    sheet = experiment.sheet
    # Among numbers NA is no label, so --categorical keeps it only among words.
    is_text = sheet.holds_words(name)
    missing = {""} if is_text and name in experiment.categorical else sheet.missing_marks(name)
    blank = {s: text for s, text in zip(sheet.samples, sheet.values(name), strict=True) if text in missing}
    if blank:
        mark = max(blank.values())
        keeping = f" If '{mark}' is the name of a level, give --categorical '{name}'."
        raise DataError(
            f"The sample sheet has no '{name}' for {listing(blank)}. Fill it in, or remove those rows."
            + keeping * bool(mark and is_text)
        )
    if len(sheet.levels(name)) < 2:
        raise DataError(
            f"Every sample has the same '{name}' ({listing(sheet.levels(name))}). A test needs at least two "
            "conditions, as does every variable of the design: check the sample sheet, or change --design."
        )


def _spline(sheet: SampleSheet, name: str, terms: Formula) -> Variable:
    values, df = np.array(sheet.numbers(name)), terms.splines[name]
    if df >= (distinct := len(set(values))):
        stiffer = replace(terms, splines={**terms.splines, name: max(distinct - 1, 1)})
        raise DataError(
            f"'{name}' has {distinct} distinct values, too few for a spline with {df} degrees of freedom. "
            f"Give --design '{stiffer}'."
        )
    return Variable(values, knots=knots_of(values, df))

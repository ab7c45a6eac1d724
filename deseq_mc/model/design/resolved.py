"""The design of an experiment, with its defaults resolved and its model checked."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.confounding import refuse_confounding
from deseq_mc.model.design.formula import Formula
from deseq_mc.model.design.matrix import ModelMatrix, Variable, model_matrix
from deseq_mc.model.design.sheet import CONDITION, Experiment, SampleSheet, formula_of


@dataclass(frozen=True)
class Design:
    sheet: SampleSheet
    terms: Formula
    factor: str  # the variable under test; empty for `~ 1`
    variables: dict[str, Variable]
    matrix: ModelMatrix

    @property
    def formula(self) -> str:
        return str(self.terms)

    @property
    def levels(self) -> tuple[str, ...]:
        """The factor's values as typed, in order of first appearance."""
        return self.sheet.levels(self.factor) if self.factor else ("all",)

    @property
    def groups(self) -> NDArray[np.int64]:
        """Each sample's place in `levels`."""
        return _category(self.sheet, self.factor).values if self.factor else self.matrix.groups

    @property
    def subject(self) -> str:
        """The column of the random intercept, if there is one."""
        return self.terms.subject

    @property
    def subjects(self) -> NDArray[np.int64] | None:
        """Each sample's subject, numbered from 0 in order of first appearance."""
        return _category(self.sheet, self.subject).values if self.subject else None

    @property
    def is_one_factor(self) -> bool:
        return self.terms == Formula(((self.factor,),)) and not self.is_numeric(self.factor)

    def is_numeric(self, variable: str) -> bool:
        return not self.variables[variable].levels

    def level_index(self, variable: str, level: str) -> int:
        levels = self.variables[variable].levels
        if level not in levels:
            raise DataError(
                f"'{variable}' has no level '{level}'. Its levels are {listing(levels, most=50)}."
            )
        return levels.index(level)


def design_of(table: CountTable) -> Design:
    if table.experiment is None:
        raise UsageError(
            "The conditions of the samples are not known. Give a sample sheet with -s, "
            f"or --conditions with one label for each of {listing(table.samples)}."
        )
    sheet = table.experiment.sheet
    terms = formula_of(table.experiment)
    if terms is None:
        raise DataError(
            f"The sample sheet has no column '{CONDITION}'; it has {listing(sheet.columns) or 'no other'}. "
            "Say what to compare with --design, as in --design '~ treatment'."
        )
    numeric = [_variable_in(terms, sheet, "--numeric", name) for name in table.experiment.numeric]
    variables = {name: variable_of(sheet, name, name in numeric) for name in terms.variables}
    matrix = model_matrix(terms, variables, len(sheet.samples))
    refuse_confounding(terms, matrix, sheet, numeric)
    if terms.subject:
        _check_subjects(terms, matrix, variable_of(sheet, terms.subject, False))
    return Design(sheet, terms, _factor(terms, table.experiment), variables, matrix)


def tested_design(table: CountTable) -> Design:
    design = design_of(table)
    if not design.factor:
        raise UsageError("The design '~ 1' has nothing to test. Give one such as --design '~ condition'.")
    return design


def _check_subjects(terms: Formula, matrix: ModelMatrix, subjects: Variable) -> None:
    subject, fixed = terms.subject, Formula(terms.terms)
    if len(subjects.levels) == len(subjects.values):
        raise DataError(
            f"No two samples share a '{subject}', so they are independent. Give --design '{fixed}'."
        )
    if subject in terms.variables:
        raise UsageError(
            f"'{subject}' is both a plain term and a random one. Give --design '{terms.without(subject)}'."
        )
    if matrix.contains(np.eye(len(subjects.levels))[subjects.values]):
        raise DataError(
            f"The terms of '{fixed}' tell every '{subject}' apart, so nothing shows how much they vary. "
            f"A comparison of groups needs more than one '{subject}' in a group."
        )


def _factor(terms: Formula, experiment: Experiment) -> str:
    if experiment.factor:
        return _variable_in(terms, experiment.sheet, "--factor", experiment.factor)
    main_effects = [term[0] for term in terms.terms if len(term) == 1]
    return (main_effects or terms.variables or [""])[-1]


def _variable_in(terms: Formula, sheet: SampleSheet, option: str, name: str) -> str:
    name = sheet.column_name(name)
    if name not in terms.variables:
        raise UsageError(f"{option} {name}: the design '{terms}' has no such variable. Add it to --design.")
    return name


def variable_of(sheet: SampleSheet, name: str, is_numeric: bool) -> Variable:
    texts = dict(zip(sheet.samples, sheet.values(name), strict=True))
    if blank := [sample for sample, text in texts.items() if not text]:
        raise DataError(
            f"The sample sheet has no '{name}' for {listing(blank)}. Fill it in, or remove those rows."
        )
    if len(sheet.levels(name)) < 2:
        raise DataError(
            f"Every sample has the same '{name}' ({listing(sheet.levels(name))}). A test needs at least two "
            "conditions, as does every variable of the design: check the sample sheet, or change --design."
        )
    if not is_numeric:
        return _category(sheet, name)
    return Variable(np.array(sheet.numbers(name)))


def _category(sheet: SampleSheet, name: str) -> Variable:
    codes = {level: code for code, level in enumerate(sheet.levels(name))}
    return Variable(np.array([codes[value] for value in sheet.values(name)]), tuple(codes))

"""Values of the design's variables: where an effect is taken, and which weights and samples that gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import UnanswerableError, UsageError
from deseq_mc.model.design.hypothesis import where_clause
from deseq_mc.model.design.matrix import Variable
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.sheet import number_of

Samples = NDArray[np.bool_]
Setting = dict[str, float]  # by variable: a level's index, or a number


class Place(NamedTuple):
    """The values of the factor's partners at which its effect is taken."""

    setting: Setting
    where: dict[str, str]  # the same, by label
    at_mean: tuple[str, ...]

    @property
    def clause(self) -> str:
        """The place in words, to follow those of the effect."""
        return f" {where_clause(self.where, self.at_mean)}" if self.where else ""


def place_of(design: Design, within: Mapping[str, str], coefficient: Sequence[str] = ()) -> Place:
    """Take the factor's effect at the values given, or else at first levels and at the means of numbers.

    The effect of a coefficient, given by its variables, is by definition that at 0.
    """
    varied = coefficient or [design.factor]
    held = {name: level for name, level in within.items() if name in design.experiment.held}
    for name, level in held.items():
        if (level,) != design.sheet.levels(name):
            raise UnanswerableError(f"These samples have no {name} '{level}'.")
    within = {name: level for name, level in within.items() if name not in held}
    terms = [term for term in design.terms.terms if set(varied) <= set(term)]
    partners = [name for name in design.variables if name not in varied and any(name in t for t in terms)]
    if stray := [name for name in within if name not in partners]:
        if stray[0] in varied:
            raise UsageError(f"'{stray[0]}' is the variable under test. Choose another with --factor.")
        wider = design.terms.with_terms([*design.terms.terms, (stray[0],), (stray[0], varied[0])])
        raise UsageError(
            f"In the design '{design.formula}' the effect of '{varied[0]}' does not depend on '{stray[0]}'. "
            f"To let it, give --design '{wider}' --factor '{varied[0]}'."
        )
    at_mean = tuple(
        name for name in partners if design.is_numeric(name) and not (coefficient or name in within)
    )
    setting = {name: _start(design.variables[name]) for name in partners}
    setting |= {name: _mean(design, name) for name in at_mean}
    setting |= {name: value_of(design, name, level) for name, level in within.items()}
    return Place(
        setting, {name: label_of(design, name, value) for name, value in setting.items()} | held, at_mean
    )


def _mean(design: Design, variable: str) -> float:
    values = design.variables[variable].values
    mean = design.experiment.whole_means.get(variable, math.fsum(values) / len(values))
    if not values.min() <= mean <= values.max():
        raise UnanswerableError(
            f"The effect of '{design.factor}' depends on '{variable}', and these samples do not reach its "
            f"mean in the whole sheet ({mean:g}). Choose a value from {values.min():g} to {values.max():g}, "
            f"as in --within '{variable}={values.mean():.3g}'."
        )
    return mean


def value_of(design: Design, variable: str, text: str) -> float:
    """Read a typed value: a level as its index, or else a number, which must lie on any curve."""
    if not design.is_numeric(variable):
        return design.level_index(variable, text)
    labels, values = design.sheet.values(variable), design.variables[variable].values
    value = values[labels.index(text)] if text in labels else number_of(text, f"value given for '{variable}'")
    if variable in design.terms.splines and not values.min() <= value <= values.max():
        raise (UnanswerableError if design.experiment.where else UsageError)(
            f"The curve of '{variable}' is not known at {text}. "
            f"Give a value from {values.min():g} to {values.max():g}."
        )
    return value


def label_of(design: Design, variable: str, value: float) -> str:
    """Write a level's index, or a number, as the user would type it."""
    return f"{value:g}" if design.is_numeric(variable) else design.variables[variable].levels[int(value)]


def rows_at(design: Design, settings: Sequence[Setting]) -> NDArray[np.float64]:
    """Return the weights of imagined samples that have these values, and otherwise the starting ones."""
    variables = {
        name: replace(variable, values=np.array([each.get(name, _start(variable)) for each in settings]))
        for name, variable in design.variables.items()
    }
    return design.matrix.rows(variables, len(settings))


def samples_at(design: Design, setting: Setting) -> Samples:
    """Mark the samples at these levels. A slope rests on all samples, whatever their number."""
    chosen = np.ones(len(design.sheet.samples), dtype=bool)
    for name, value in setting.items():
        if not design.is_numeric(name):
            chosen &= design.variables[name].values == value
    return chosen


def _start(variable: Variable) -> float:
    """Return where the coefficients are measured from: the first level, 0, or the start of a curve."""
    return 0 if variable.knots is None else variable.knots[0]

"""Hypotheses as numbers: weights on the coefficients for a contrast, a null model for a joint test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.design.formula import Formula, parse_formula
from deseq_mc.model.design.hypothesis import Hypothesis, Kind, where_clause
from deseq_mc.model.design.matrix import ModelMatrix, model_matrix
from deseq_mc.model.design.resolved import Design, variable_of
from deseq_mc.model.design.sheet import number_of

Samples = NDArray[np.bool_]
Setting = dict[str, float]  # by variable: a level's index, or a number


@dataclass(frozen=True)
class Contrast:
    hypothesis: Hypothesis
    numerator: str  # as the results' columns give them
    denominator: str
    weights: NDArray[np.float64]
    # If one of these groups has no reads, the fold change is only a bound.
    groups: list[Samples] = field(default_factory=list)
    # If none of these samples has a read, there is nothing to compare.
    compared: Samples | None = None

    @property
    def name(self) -> str:
        return self.hypothesis.name

    def renamed(self, name: str) -> "Contrast":
        return replace(self, hypothesis=replace(self.hypothesis, name=name))


@dataclass(frozen=True)
class _Side:
    label: str
    value: float


def level_contrast(design: Design, pair: tuple[str, str] | None, within: Mapping[str, str]) -> Contrast:
    """One level of the factor over another; without a pair, one unit more of a numeric factor."""
    high, low = _sides(design, design.factor, pair)
    context, where = _context(design, within)
    top, bottom = (context | {design.factor: side.value} for side in (high, low))
    name = design.factor if pair is None else f"{high.label}_vs_{low.label}"
    # R looks at both levels as a whole, even where an interaction narrows the comparison.
    chosen = {variable: context[variable] for variable in within}
    compared = [_samples(design, chosen | {design.factor: side.value}) for side in (high, low)]
    adjusted = _adjustment(design, [*context, design.factor])
    hypothesis = Hypothesis(
        name + "".join(f"_in_{level}" for level in within.values()),
        Kind.SLOPE if pair is None else Kind.LEVELS,
        f"log2 of {_ratio(design, high, low)}{_clause(where)}{adjusted}",
        design.factor,
        (high.label, low.label),
        where,
    )
    return Contrast(
        hypothesis,
        high.label,
        low.label,
        _row(design, top) - _row(design, bottom),
        [_samples(design, top), _samples(design, bottom)],
        compared[0] | compared[1],
    )


def interaction_contrast(
    design: Design, pair: tuple[str, str] | None, within: Mapping[str, str], interaction: Sequence[str]
) -> Contrast:
    """How much larger a `level_contrast` is at one level of another variable than at a second."""
    column, *levels = interaction
    if column in within or levels[0] == levels[1]:
        raise UsageError(f"--interaction compares two different levels of '{column}', not fixed by --within.")
    first, second = (level_contrast(design, pair, {**within, column: level}) for level in levels)
    hypothesis = replace(
        first.hypothesis,
        name=f"{first.name}_vs_{levels[1]}",
        kind=Kind.INTERACTION,
        meaning=f"({first.hypothesis.meaning}) minus (the same where {column} is '{levels[1]}')",
        where={name: level for name, level in first.hypothesis.where.items() if name != column},
        between=(column, *levels),
    )
    return Contrast(
        hypothesis,
        first.name,
        second.name,
        first.weights - second.weights,
        first.groups + second.groups,
    )


def coefficient_contrast(design: Design, name: str) -> Contrast:
    names = design.matrix.names[1:]
    if names.count(name) != 1:
        fault = "several coefficients" if name in names else "no coefficient"
        raise DataError(
            f"The design '{design.formula}' has {fault} '{name}'. "
            f"Its coefficients are {listing(names, most=100)}."
        )
    position = names.index(name) + 1
    levels = design.matrix.coefficients[position].levels
    weights = np.eye(len(names) + 1)[position]
    # Variables whose reference level has a coefficient of its own only say where the effect applies.
    varied = [v for v in levels if design.terms.has(tuple(other for other in levels if other != v))]
    if not varied:
        meaning = f"that coefficient of '{design.formula}', in log2"
        return Contrast(Hypothesis(name, Kind.COEFFICIENT, meaning), name, "intercept", weights)
    steps = {variable: _step(design, variable, levels[variable]) for variable in varied}
    fixed = {v: _label(design, v, level or 0) for v, level in levels.items() if v not in varied}
    context, where = _context(design, fixed, varied)
    corners = [context]
    for variable, sides in steps.items():
        corners = [corner | {variable: side.value} for corner in corners for side in sides]
    first, *others = (_ratio(design, *sides, variable) for variable, sides in steps.items())
    change = "".join(f"the change, for {other}, in " for other in others)
    numerator, denominator = (name, "no interaction") if others else (s.label for s in steps[varied[0]])
    kind = Kind.COEFFICIENT if others else Kind.SLOPE if design.is_numeric(varied[0]) else Kind.LEVELS
    meaning = f"{change}log2 of {first}{_clause(where)}{_adjustment(design, [*context, *varied])}"
    hypothesis = Hypothesis(name, kind, meaning, varied[0], (numerator, denominator), where)
    return Contrast(hypothesis, numerator, denominator, weights, [_samples(design, at) for at in corners])


def _sides(design: Design, variable: str, pair: tuple[str, str] | None) -> tuple[_Side, _Side]:
    if pair is None:
        return _Side(f"{variable} + 1", 1), _Side(variable, 0)
    high, low = (_Side(level, _value(design, variable, level)) for level in pair)
    if high.value == low.value:
        raise UsageError(f"A contrast needs two different levels of '{variable}', not '{high.label}' twice.")
    return high, low


def _step(design: Design, variable: str, level: int | None) -> tuple[_Side, _Side]:
    if level is None:
        return _sides(design, variable, None)
    return _Side(_label(design, variable, level), level), _Side(_label(design, variable, 0), 0)


def _value(design: Design, variable: str, text: str) -> float:
    if design.is_numeric(variable):
        return number_of(text, f"value given for '{variable}'")
    return design.level_index(variable, text)


def _label(design: Design, variable: str, value: float) -> str:
    return f"{value:g}" if design.is_numeric(variable) else design.variables[variable].levels[int(value)]


def _context(
    design: Design, within: Mapping[str, str], varied: Sequence[str] = ()
) -> tuple[Setting, dict[str, str]]:
    """Where the effect is taken, also by label: at the values given, or else at the first levels."""
    varied = varied or [design.factor]
    terms = [term for term in design.terms.terms if set(varied) <= set(term)]
    partners = [name for name in design.variables if name not in varied and any(name in t for t in terms)]
    if stray := [name for name in within if name not in partners]:
        raise UsageError(
            f"In the design '{design.formula}' the effect of '{varied[0]}' does not depend on '{stray[0]}'. "
            f"To let it, add {varied[0]}:{stray[0]} to --design; --factor chooses the variable under test."
        )
    context = {name: _value(design, name, within[name]) if name in within else 0 for name in partners}
    return context, {name: _label(design, name, value) for name, value in context.items()}


def _clause(where: Mapping[str, str]) -> str:
    return f" {where_clause(where)}" if where else ""


def _ratio(design: Design, high: _Side, low: _Side, variable: str | None = None) -> str:
    variable = variable or design.factor
    if low.label == variable and design.is_numeric(variable):
        return f"the fold change per unit of {variable}"
    return f"{variable} '{high.label}' over '{low.label}'"


def _adjustment(design: Design, named: Sequence[str]) -> str:
    others = [name for name in design.variables if name not in named]
    return f", adjusted for {' and '.join(others)}" if others else ""


def _row(design: Design, setting: Setting) -> NDArray[np.float64]:
    values = {name: np.array([setting.get(name, 0)]) for name in design.variables}
    return np.concatenate([coefficient.at(values, 1) for coefficient in design.matrix.coefficients])


def _samples(design: Design, setting: Setting) -> Samples:
    """The samples at these levels. A slope rests on all samples, whatever their number."""
    chosen = np.ones(len(design.sheet.samples), dtype=bool)
    for name, value in setting.items():
        if not design.is_numeric(name):
            chosen &= design.variables[name].values == value
    return chosen


@dataclass(frozen=True)
class Reduced:
    matrix: ModelMatrix
    hypothesis: Hypothesis  # its factor and sides are those whose means the results show


def without_factor(design: Design) -> Reduced:
    terms = design.terms.without(design.factor)
    matrix = model_matrix(terms, design.variables, len(design.sheet.samples))
    return Reduced(matrix, _joint(design, design.factor, design.factor, terms))


def with_levels_merged(design: Design, levels: Sequence[int]) -> Reduced:
    factor = design.variables[design.factor]
    merged = replace(factor, values=np.where(np.isin(factor.values, levels), min(levels), factor.values))
    matrix = model_matrix(design.terms, design.variables | {design.factor: merged}, len(factor.values))
    sides = tuple(design.levels[level] for level in levels)
    name, meaning = f"{design.factor}: {', '.join(sides)}", f"any difference in '{design.factor}' among "
    hypothesis = Hypothesis(name, Kind.JOINT, meaning + ", ".join(sides), design.factor, sides)
    return Reduced(matrix, replace(hypothesis, compares_sides=True))


def from_formula(design: Design, text: str) -> Reduced:
    terms = parse_formula(text, design.sheet.column_name)
    if terms.subject not in ("", design.subject):
        raise UsageError(
            f"--reduced cannot add a random term to the design '{design.formula}'. "
            f"Give --reduced '{Formula(terms.terms)}'."
        )
    terms = replace(terms, subject=design.subject)
    variables = {n: design.variables.get(n) or variable_of(design.sheet, n, False) for n in terms.variables}
    matrix = model_matrix(terms, variables, len(design.sheet.samples))
    if not design.matrix.contains(matrix.values) or matrix.rank == design.matrix.rank:
        raise UsageError(
            f"--reduced '{terms}' must be a simpler case of the design '{design.formula}'. "
            f"Leave out the terms to test, as in --reduced '{Formula(design.terms.terms[:-1])}'."
        )
    dropped = Formula(tuple(term for term in design.terms.terms if not terms.has(term)))
    shown = design.factor if design.factor in dropped.variables else dropped.variables[-1]
    return Reduced(matrix, _joint(design, str(dropped).removeprefix("~ "), shown, terms))


def _joint(design: Design, tested: str, shown: str, null: Formula) -> Hypothesis:
    return Hypothesis(
        tested,
        Kind.JOINT,
        f"any effect of '{tested}'",
        shown,
        design.sheet.levels(shown),
        null_design=str(null),
        compares_sides=tested == shown and not design.is_numeric(shown),
    )

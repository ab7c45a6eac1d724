"""Hypotheses as numbers: weights on the coefficients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, UnanswerableError, UsageError, listing
from deseq_mc.model.design.comparison import Weights, side_words
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.settings import Samples, label_of, place_of, rows_at, samples_at, value_of

MOST_NAMED = 4  # levels in the words for one side


@dataclass(frozen=True)
class Contrast:
    """A hypothesis with one number to test, and the samples that the number rests on."""

    hypothesis: Hypothesis
    numerator: str  # as the results' columns give them
    denominator: str
    weights: NDArray[np.float64]  # until `testable` has seen them, also on the aliased coefficients
    # If one of these groups has no reads, the fold change is only a bound.
    groups: list[Samples] = field(default_factory=list)
    # If none of these samples has a read, there is nothing to compare.
    compared: Samples | None = None
    is_renamed: bool = False  # Asked for by its levels, it would have another name.

    @property
    def name(self) -> str:
        """The name under which the results list it."""
        return self.hypothesis.name

    def renamed(self, name: str) -> "Contrast":
        """Return the same contrast under another name."""
        return replace(self, hypothesis=replace(self.hypothesis, name=name), is_renamed=True)


@dataclass(frozen=True)
class _Side:
    label: str
    value: float


def level_contrast(design: Design, pair: tuple[str, str] | None, within: Mapping[str, str]) -> Contrast:
    """Set one level of the factor over another or, without a pair, one unit more of a numeric factor."""
    high, low = _sides(design, design.factor, pair)
    context, where, at_mean = place = place_of(design, within)
    top, bottom = (context | {design.factor: side.value} for side in (high, low))
    name = design.factor if pair is None else f"{high.label}_vs_{low.label}"
    # R looks at both levels as a whole, even where an interaction narrows the comparison.
    chosen = {variable: value for variable, value in context.items() if variable in within}
    compared = [samples_at(design, chosen | {design.factor: side.value}) for side in (high, low)]
    adjusted = _adjustment(design, [*context, design.factor])
    hypothesis = Hypothesis(
        name + _suffix(within),
        Kind.SLOPE if pair is None else Kind.LEVELS,
        f"log2 of {_ratio(design, high, low)}{place.clause}{adjusted}",
        design.factor,
        (high.label, low.label),
        where,
        at_mean=at_mean,
    )
    return Contrast(
        hypothesis,
        high.label,
        low.label,
        np.subtract(*rows_at(design, [top, bottom])),
        [samples_at(design, top), samples_at(design, bottom)],
        compared[0] | compared[1],
    )


def weighted_contrast(design: Design, name: str, weights: Weights, within: Mapping[str, str]) -> Contrast:
    """Make the contrast that is a weighted sum of the levels' log means."""
    above, below = ({level: abs(w) for level, w in weights.items() if w * sign > 0} for sign in (1, -1))
    sides = side_words(above), side_words(below)
    if len(weights) == 2 and set(weights.values()) == {1, -1}:
        return level_contrast(design, sides, within).renamed(name + _suffix(within))
    if len(below) == len(design.levels) - 1 > MOST_NAMED and set(below.values()) == {Fraction(1, len(below))}:
        sides = sides[0], f"the mean of the other {len(below)} levels"
    context, where, at_mean = place = place_of(design, within)
    settings = [context | {design.factor: value_of(design, design.factor, level)} for level in weights]
    groups = [samples_at(design, setting) for setting in settings]
    hypothesis = Hypothesis(
        name + _suffix(within),
        Kind.LEVELS,
        f"the difference in log2 expression between levels of {design.factor} "
        f"({sides[0]}, against {sides[1]}){place.clause}{_adjustment(design, [*context, design.factor])}",
        design.factor,
        sides,
        where,
        at_mean=at_mean,
        level_weights={level: float(weight) for level, weight in weights.items()},
    )
    rows = rows_at(design, settings)
    # Differences from one level, so that what the levels share cancels without rounding.
    summed = np.array([*hypothesis.level_weights.values()]) @ (rows - rows[0])
    return Contrast(hypothesis, *sides, summed, groups, np.any(groups, axis=0))


def interaction_contrast(
    contrast_at: Callable[[Mapping[str, str]], Contrast],
    within: Mapping[str, str],
    interaction: Sequence[str],
) -> Contrast:
    """Ask how much larger a contrast is at one level of another variable than at a second."""
    column, *levels = interaction
    if column in within or levels[0] == levels[1]:
        raise UsageError(f"--interaction compares two different levels of '{column}', not fixed by --within.")
    first, second = (contrast_at({**within, column: level}) for level in levels)
    hypothesis = replace(
        first.hypothesis,
        name=f"{first.name}_vs_{levels[1]}",
        kind=Kind.INTERACTION,
        meaning=f"({first.hypothesis.meaning}) minus (the same where {column} is '{levels[1]}')",
        where={name: level for name, level in first.hypothesis.where.items() if name != column},
        between=(column, *levels),
        partners=(column,),
    )
    return Contrast(
        hypothesis,
        first.name,
        second.name,
        first.weights - second.weights,
        first.groups + second.groups,
    )


def coefficient_contrast(design: Design, name: str) -> Contrast:
    """Test one coefficient, by DESeq2's name. It holds at the first levels, and where numbers are 0."""
    coefficients = design.matrix.coefficients + design.matrix.aliased
    names = [coefficient.name for coefficient in coefficients[1:]]
    if names.count(name) != 1:
        fault = "several coefficients" if name in names else "no coefficient"
        lacks_levels = design.experiment.held or design.experiment.dropped_levels.keys() & design.variables
        raise (UnanswerableError if lacks_levels else DataError)(
            f"The design '{design.formula}' has {fault} '{name}'. "
            f"Its coefficients are {listing(design.matrix.names[1:], most=100)}."
        )
    position = names.index(name) + 1
    levels = coefficients[position].levels
    _require_references(design, name, tuple(levels))
    weights = np.eye(len(names) + 1)[position] / coefficients[position].unit(design.variables)
    # Variables whose reference level has a coefficient of its own only say where the effect applies.
    varied = [v for v in levels if design.terms.has(tuple(other for other in levels if other != v))]
    if not varied or design.terms.splines.keys() & levels:
        meaning = f"that coefficient of '{design.formula}', in log2"
        hypothesis = Hypothesis(name, Kind.COEFFICIENT, meaning, next(iter(varied or levels)))
        return Contrast(hypothesis, name, "intercept", weights)
    steps = {variable: _step(design, variable, levels[variable]) for variable in varied}
    fixed = {v: label_of(design, v, level or 0) for v, level in levels.items() if v not in varied}
    context, where, _ = place = place_of(design, fixed, varied)
    corners = [context]
    for variable, sides in steps.items():
        corners = [corner | {variable: side.value} for corner in corners for side in sides]
    first, *others = (_ratio(design, *sides, variable) for variable, sides in steps.items())
    change = "".join(f"the change, for {other}, in " for other in others)
    numerator, denominator = (name, "no interaction") if others else (s.label for s in steps[varied[0]])
    kind = Kind.COEFFICIENT if others else Kind.SLOPE if design.is_numeric(varied[0]) else Kind.LEVELS
    meaning = f"{change}log2 of {first}{place.clause}{_adjustment(design, [*context, *varied])}"
    hypothesis = Hypothesis(
        name, kind, meaning, varied[0], (numerator, denominator), where, partners=tuple(varied[1:])
    )
    return Contrast(hypothesis, numerator, denominator, weights, [samples_at(design, at) for at in corners])


def _require_references(design: Design, name: str, variables: tuple[str, ...]) -> None:
    """A coefficient's name leaves most of its reference levels unsaid, so they must be the whole sheet's."""
    unsaid = {other for term in design.terms.terms if set(variables) <= set(term) for other in term}
    unsaid -= set(variables) if len(variables) == 1 else set()
    unsaid |= set(design.experiment.held if design.factor in variables else ())
    for variable in sorted(filter(design.experiment.has_lost_reference, unsaid)):
        if variable not in design.variables or not design.is_numeric(variable):
            raise UnanswerableError(
                f"The coefficient '{name}' is measured from {variable} "
                f"'{design.experiment.whole_levels(variable)[0]}', which these samples lack. "
                "Ask with --contrast and --within."
            )


def _sides(design: Design, variable: str, pair: tuple[str, str] | None) -> tuple[_Side, _Side]:
    if pair is None:
        return _Side(f"{variable} + 1", 1), _Side(variable, 0)
    high, low = (_Side(level, value_of(design, variable, level)) for level in pair)
    if high.value == low.value:
        raise UsageError(f"A contrast needs two different levels of '{variable}', not '{high.label}' twice.")
    return high, low


def _step(design: Design, variable: str, level: int | None) -> tuple[_Side, _Side]:
    if level is None:
        return _sides(design, variable, None)
    return _Side(label_of(design, variable, level), level), _Side(label_of(design, variable, 0), 0)


def _suffix(within: Mapping[str, str]) -> str:
    return "".join(f"_in_{level}" for level in within.values())


def _ratio(design: Design, high: _Side, low: _Side, variable: str | None = None) -> str:
    variable = variable or design.factor
    if low.label == variable and design.is_numeric(variable):
        return f"the fold change per unit of {variable}"
    return f"{variable} '{high.label}' over '{low.label}'"


def _adjustment(design: Design, named: Sequence[str]) -> str:
    others = [name for name in design.variables if name not in named]
    return f", adjusted for {' and '.join(others)}" if others else ""

"""The model matrix of a formula, in R's treatment coding with DESeq2's coefficient names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice, product

import numpy as np
from numpy.typing import NDArray

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.design.formula import Formula, Term

MOST_COEFFICIENTS = 5000
MODERATE_DIGITS = 3


@dataclass(frozen=True)
class Variable:
    """A category, whose values index its levels, or a number, which has no levels."""

    values: np.ndarray
    levels: tuple[str, ...] = ()
    knots: NDArray[np.float64] | None = None  # of a number that enters as a spline
    unit: float = 1.0  # a slope's column holds the values as multiples of this

    @property
    def parts(self) -> Sequence[int | None]:
        """What a coefficient can take of it: a level, a knot after the first, or the number itself."""
        return range(len(self.levels)) or ([None] if self.knots is None else range(1, len(self.knots)))

    def column(self, part: int | None) -> np.ndarray:
        """Return one of the variable's `parts` as a column of the model matrix."""
        if self.knots is not None:
            return spline_basis(self.values, self.knots)[:, part]
        return self.values / self.unit if part is None else self.values == part


def measurement(values: NDArray[np.float64]) -> Variable:
    """Return a slope's variable, in a unit that keeps its column near the size of the others.

    Beside columns of 0 and 1, millions of reads or nanomoles would leave the ranks to rounding errors.
    """
    digits = round(np.log10(np.abs(values).max() or 1))
    return Variable(values, unit=10.0**digits if abs(digits) > MODERATE_DIGITS else 1.0)


@dataclass(frozen=True)
class Coefficient:
    """The product of some level indicators and numeric variables."""

    name: str
    levels: dict[str, int | None]  # by variable, one of its `parts`

    def unit(self, variables: Mapping[str, Variable]) -> float:
        """Return how many of the sheet's units make one of this coefficient's column."""
        return float(np.prod([variables[name].unit for name in self.levels]))

    def at(self, variables: Mapping[str, Variable], rows: int) -> NDArray[np.float64]:
        """Return the coefficient's column for these values of the variables."""
        column = np.ones(rows)
        for variable, level in self.levels.items():
            column *= variables[variable].column(level)
        return column


@dataclass(frozen=True)
class ModelMatrix:
    """The columns that a formula gives for some samples, and the coefficient of each."""

    values: NDArray[np.float64]  # samples × coefficients, of full column rank, with the intercept first
    coefficients: tuple[Coefficient, ...]
    groups: NDArray[np.int64]  # the finest grouping of samples in which each group has a free mean
    aliased: tuple[Coefficient, ...] = ()  # the formula's other coefficients, which `values` already span
    aliases: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))  # their columns, as weights

    @property
    def names(self) -> list[str]:
        """The coefficients' names, as DESeq2 gives them."""
        return [coefficient.name for coefficient in self.coefficients]

    @property
    def rank(self) -> int:
        """The number of coefficients that the samples can tell apart."""
        return self.values.shape[1]

    def contains(self, columns: NDArray[np.float64]) -> bool:
        """Tell whether the model can already fit these columns."""
        return rank_of(np.hstack([self.values, columns])) == self.rank

    def rows(self, variables: Mapping[str, Variable], count: int) -> NDArray[np.float64]:
        """Return imagined samples' weights on the coefficients, and then on the aliased ones."""
        return np.column_stack([each.at(variables, count) for each in self.coefficients + self.aliased])

    def can_estimate(self, weights: NDArray[np.float64]) -> bool:
        """Tell whether weights, as in `rows`, give one answer whichever coefficients are left out."""
        own, aliased = np.split(weights, [self.rank])
        return not self.aliased or np.allclose(own @ self.aliases, aliased, atol=1e-7 * np.abs(weights).max())

    def constrained(self, weights: NDArray[np.float64]) -> "ModelMatrix":
        """Return the simpler model in which each row of weights on the coefficients gives zero."""
        is_free = np.count_nonzero(weights, axis=0) == 0
        directions = np.linalg.svd(weights[:, ~is_free])[2][rank_of(weights.T) :]
        values = np.hstack([self.values[:, is_free], self.values[:, ~is_free] @ directions.T])
        coefficients = (*compress(self.coefficients, is_free), *[Coefficient("", {})] * len(directions))
        return _grouped(ModelMatrix(values, coefficients, 0 * self.groups), [self.groups])


def model_matrix(formula: Formula, variables: Mapping[str, Variable], samples: int) -> ModelMatrix:
    """Build a formula's matrix, leaving out the columns that earlier ones already span."""
    if formula.drops_intercept and not any(all(variables[n].levels for n in term) for term in formula.terms):
        raise UsageError(
            "A formula that starts with '0 +' and has no category would give every gene one read where its "
            f"numbers are 0. Keep the intercept: '{formula}'."
        )
    coefficients = [Coefficient("Intercept", {})]
    for position, term in enumerate(formula.terms):
        coefficients += islice(_coefficients(term, formula.terms[:position], variables), MOST_COEFFICIENTS)
    if len(coefficients) > MOST_COEFFICIENTS:
        raise DataError(
            f"The design '{formula}' has more than {MOST_COEFFICIENTS:,} coefficients. "
            "Give --numeric for any variable that is a number."
        )
    values = np.column_stack([coefficient.at(variables, samples) for coefficient in coefficients])
    groupings = [
        distinct_rows(np.column_stack([variables[name].values for name in term]))
        for term in formula.terms
        if all(variables[name].levels for name in term)
    ]
    matrix = ModelMatrix(values, tuple(coefficients), np.zeros(samples, dtype=np.int64))
    if rank_of(values) < len(coefficients):
        matrix = _without_aliased(matrix)
    return _grouped(matrix, [distinct_rows(values), *groupings])


def _without_aliased(matrix: ModelMatrix) -> ModelMatrix:
    """Keep each column that adds something to those before it."""
    basis = np.empty((0, len(matrix.values)))
    kept = np.zeros(len(matrix.coefficients), dtype=bool)
    for place, column in enumerate(matrix.values.T):
        rest = column - basis @ column @ basis
        rest -= basis @ rest @ basis  # A second pass removes the first one's rounding.
        if np.linalg.norm(rest) > 1e-8 * np.linalg.norm(column):
            kept[place] = True
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    values = matrix.values[:, kept]
    return ModelMatrix(
        values,
        tuple(compress(matrix.coefficients, kept)),
        matrix.groups,
        tuple(compress(matrix.coefficients, ~kept)),
        np.linalg.solve(basis @ values, basis @ matrix.values[:, ~kept]).astype(float),
    )


def _grouped(matrix: ModelMatrix, groupings: Sequence[NDArray[np.int64]]) -> ModelMatrix:
    for groups in sorted(groupings, key=np.max, reverse=True):
        if groups.max() < matrix.rank and matrix.contains(indicators(groups)):
            return replace(matrix, groups=groups)
    return matrix


def indicators(codes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Turn group numbers into a column of 0 and 1 for each group."""
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(float)


def distinct_rows(values: np.ndarray) -> NDArray[np.int64]:
    """Give each row the index of the distinct row that it equals."""
    return np.unique(values, axis=0, return_inverse=True)[1].ravel()


def rank_of(columns: NDArray[np.float64]) -> int:
    """Count the independent columns, whatever their scales."""
    # Unit columns, so that a covariate's unit of measurement cannot hide another column.
    lengths = np.linalg.norm(columns, axis=0)
    return int(np.linalg.matrix_rank(columns / np.where(lengths > 0, lengths, 1), tol=1e-9))


def _coefficients(
    term: Term, earlier: Sequence[Term], variables: Mapping[str, Variable]
) -> Iterator[Coefficient]:
    """One for each combination of levels that the intercept and the earlier terms do not account for."""
    numbers = {name for name in term if not variables[name].levels}
    alike = [{*other} for other in ((), *earlier) if {n for n in other if not variables[n].levels} == numbers]
    choices = [variables[name].parts for name in term]
    for combination in product(*choices[::-1]):
        chosen = dict(zip(term, combination[::-1], strict=True))
        off_reference = {name for name, level in chosen.items() if level != 0}
        if not any(off_reference <= other for other in alike):
            yield Coefficient(_name(chosen, variables), chosen)


def _name(chosen: Mapping[str, int | None], variables: Mapping[str, Variable]) -> str:
    labels = {name: _label(variables[name], part) for name, part in chosen.items()}
    (name, label), *others = labels.items()
    if variables[name].levels and not others:
        return f"{name}_{label}_vs_{variables[name].levels[0]}"
    return ".".join(name + label for name, label in labels.items())


def _label(variable: Variable, part: int | None) -> str:
    if part is None:
        return ""
    return variable.levels[part] if variable.levels else f"_knot{part}"


def knots_of(values: Floats, df: int) -> Floats:
    """Place knots at the ends and at even quantiles between. There must be over `df` distinct values."""
    shares = np.linspace(0, 1, df + 1)
    knots = np.quantile(values, shares)
    return knots if np.all(np.diff(knots) > 0) else np.quantile(np.unique(values), shares)


def spline_basis(values: Floats, knots: Floats) -> Floats:
    """Return values × knots of R's `ns` curves, each column being 1 at its knot and 0 at the others."""
    scaled, places = ((each - knots[0]) / np.ptp(knots) for each in (values, knots))
    return _powers(scaled, places) @ np.linalg.inv(_powers(places, places))


def _powers(x: Floats, knots: Floats) -> Floats:
    """Truncated cubes, combined so that they are straight beyond the ends."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, divided[:, :-1] - divided[:, -1:]])

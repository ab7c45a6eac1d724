"""The model matrix of a formula, in R's treatment coding with DESeq2's coefficient names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, UsageError
from deseq_mc.model.design.formula import Formula, Term

MOST_COEFFICIENTS = 5000


@dataclass(frozen=True)
class Variable:
    """A category, whose values index its levels, or a number, which has no levels."""

    values: np.ndarray
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Coefficient:
    """The product of some level indicators and numeric variables."""

    name: str
    levels: dict[str, int | None]  # by variable; None for a numeric one

    def at(self, values: Mapping[str, np.ndarray], rows: int) -> NDArray[np.float64]:
        column = np.ones(rows)
        for variable, level in self.levels.items():
            column *= values[variable] if level is None else values[variable] == level
        return column


@dataclass(frozen=True)
class ModelMatrix:
    values: NDArray[np.float64]  # samples × coefficients
    coefficients: tuple[Coefficient, ...]
    groups: NDArray[np.int64]  # the finest grouping of samples in which each group has a free mean

    @property
    def names(self) -> list[str]:
        return [coefficient.name for coefficient in self.coefficients]

    @property
    def rank(self) -> int:
        return rank_of(self.values)

    def contains(self, columns: NDArray[np.float64]) -> bool:
        return rank_of(np.hstack([self.values, columns])) == self.rank


def model_matrix(formula: Formula, variables: Mapping[str, Variable], samples: int) -> ModelMatrix:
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
            "Variables are categories unless --numeric names them."
        )
    by_name = {name: variable.values for name, variable in variables.items()}
    values = np.column_stack([coefficient.at(by_name, samples) for coefficient in coefficients])
    groupings = [np.zeros(samples, dtype=np.int64)] + [
        distinct_rows(np.column_stack([by_name[name] for name in term]))
        for term in formula.terms
        if all(variables[name].levels for name in term)
    ]
    cells = distinct_rows(values)
    matrix = ModelMatrix(values, tuple(coefficients), groupings[0])
    for groups in sorted([cells, *groupings], key=np.max, reverse=True):
        if groups.max() < len(coefficients) and matrix.contains(np.eye(groups.max() + 1)[groups]):
            return ModelMatrix(values, matrix.coefficients, groups)
    return matrix


def distinct_rows(values: np.ndarray) -> NDArray[np.int64]:
    """For each row, the index of the distinct row that it equals."""
    return np.unique(values, axis=0, return_inverse=True)[1].ravel()


def rank_of(columns: NDArray[np.float64]) -> int:
    # Unit columns, so that a covariate's unit of measurement cannot hide another column.
    lengths = np.linalg.norm(columns, axis=0)
    return int(np.linalg.matrix_rank(columns / np.where(lengths > 0, lengths, 1), tol=1e-9))


def _coefficients(
    term: Term, earlier: Sequence[Term], variables: Mapping[str, Variable]
) -> Iterator[Coefficient]:
    """One for each combination of levels that the intercept and the earlier terms do not account for."""
    numbers = {name for name in term if not variables[name].levels}
    alike = [{*other} for other in ((), *earlier) if {n for n in other if not variables[n].levels} == numbers]
    choices = [range(len(variables[name].levels)) or [None] for name in term]
    for combination in product(*choices[::-1]):
        chosen = dict(zip(term, combination[::-1], strict=True))
        off_reference = {name for name, level in chosen.items() if level != 0}
        if not any(off_reference <= other for other in alike):
            yield Coefficient(_name(chosen, variables), chosen)


def _name(chosen: Mapping[str, int | None], variables: Mapping[str, Variable]) -> str:
    labels = {name: "" if level is None else variables[name].levels[level] for name, level in chosen.items()}
    (name, label), *others = labels.items()
    if label and not others:
        return f"{name}_{label}_vs_{variables[name].levels[0]}"
    return ".".join(name + label for name, label in labels.items())

"""What the audit's searches share: the sheet's columns as arrays, and the residuals to set against them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.design.column_kinds import is_measurement
from deseq_mc.model.design.formula import Term
from deseq_mc.model.design.matrix import indicators
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.numbers import plain_number
from deseq_mc.stats.samples.likeness import Explained, Leftover

# Pairs of a z and an excess, either of which will do. `make verify` measures how often chance passes.
MUCH = ((2.5, 0.15), (1.3, 0.5))


class Suspect(NamedTuple):
    """A column, or a unit of repeated sampling, that the counts follow and the design does not."""

    column: str  # what --ignore takes
    explained: Explained
    unit: Term = ()  # the columns that together label the units, if it is one
    is_clear: bool = False  # a unit's samples are so alike that the p-values would be wrong


@dataclass(frozen=True)
class Layer:
    """Log counts and a model of them, with a row for each sample or for each subject's mean."""

    logs: Floats
    model: Floats
    rows: Integers  # the sample that stands for each row

    @cached_property
    def leftover(self) -> Leftover:
        """Return what the model leaves."""
        return Leftover(self.logs, self.model)

    def by(self, column: np.ndarray) -> Explained:
        """Return how much of the leftover a column of `Evidence.columns` explains."""
        return self.leftover.by(column[self.rows])

    def beyond(self, columns: Iterable[np.ndarray]) -> "Layer":
        """Return the layer whose model has these columns too."""
        added = [(each if each.dtype == float else indicators(each))[self.rows] for each in columns]
        return Layer(self.logs, np.column_stack([self.model, *added]), self.rows)


class Evidence:
    """A design, the log counts of its samples, and each column of the sheet that could explain them."""

    def __init__(self, design: Design, logs: Floats) -> None:
        self.design, self.logs = design, logs
        self._everyone = np.arange(len(logs))
        # Without a random term, each sample is a subject of its own.
        self.subjects = design.sheet.codes(design.terms.subject) if design.subject else self._everyone
        self.samples = Layer(logs, design.matrix.values, self._everyone)
        found = {name: self._column(name) for name in design.sheet.columns}
        # Measurements are floats. The other columns are codes, if any of their values repeats.
        self.columns = {name: values for name, values in found.items() if values is not None}
        self.categories = {name: values for name, values in self.columns.items() if values.dtype != float}

    def layer_of(self, column: np.ndarray) -> Layer:
        """Return the subjects' means for a column that no subject differs in, and otherwise the samples."""
        return self.between if self.is_of_subjects(column) else self.within

    def is_of_subjects(self, column: np.ndarray) -> bool:
        """Tell whether the design has subjects, and each has one value of this column."""
        return bool(self.design.subject) and _is_constant_in(column, self.subjects)

    def splits_subjects(self, codes: Integers) -> bool:
        """Tell whether the design has subjects, and each code belongs to one of them."""
        return bool(self.design.subject) and _is_constant_in(self.subjects, codes)

    @cached_property
    def within(self) -> Layer:
        """Return the samples, with a mean for each subject if the design has subjects."""
        return self.samples.beyond([self.subjects]) if self.design.subject else self.samples

    @cached_property
    def between(self) -> Layer:
        """Return the subjects' means."""
        members = indicators(self.subjects)
        averaging = (members / members.sum(axis=0)).T
        return Layer(averaging @ self.logs, averaging @ self.design.matrix.values, members.argmax(axis=0))

    def _column(self, name: str) -> np.ndarray | None:
        design, sheet = self.design, self.design.sheet
        is_label = name in design.experiment.categorical
        is_missing = np.isin(sheet.values(name), [""] if is_label else list(sheet.missing_marks(name)))
        codes = sheet.codes([name])
        if len(set(codes[~is_missing])) < 2:
            return None
        is_open = not is_label and name not in design.terms.columns
        if is_open and is_measurement(sheet, name, design.terms.subject):
            numbers = np.array([plain_number(value) for value in sheet.values(name)], float)
            return np.nan_to_num(numbers - np.nanmean(numbers))
        # Samples without a value share nothing, unless they are of one subject.
        codes = np.unique(np.where(is_missing, -1 - self.subjects, codes), return_inverse=True)[1]
        return codes if codes.max() < len(codes) - 1 else None


def _is_constant_in(values: np.ndarray, codes: Integers) -> bool:
    """Tell whether the samples that share a code always share a value."""
    examples = np.zeros(codes.max() + 1, dtype=values.dtype)
    examples[codes] = values
    return bool(np.array_equal(examples[codes], values))


def passes(explained: Explained, limits: Sequence[tuple[float, float]]) -> bool:
    """Tell whether a column exceeds both the z and the excess of any of the limits."""
    return any(explained.z > z and explained.excess > excess for z, excess in limits)

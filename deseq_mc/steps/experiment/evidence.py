"""Find the sheet's columns that the design should adjust for, and those that the counts were adjusted for."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers, is_constant_in
from deseq_mc.model.design.column_kinds import is_measurement
from deseq_mc.model.design.confounding import main_effect
from deseq_mc.model.design.formula import Term
from deseq_mc.model.design.matrix import indicators
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.headings import BATCH_WORDS, SUBJECT_WORDS, is_headed
from deseq_mc.model.numbers import plain_number
from deseq_mc.stats.samples.likeness import Explained, Leftover

# Pairs of a z and an excess, either of which will do. `make verify` measures how often chance passes.
STRONG_EVIDENCE = ((2.5, 0.15), (1.3, 0.5))

# Less is enough for a column that is uneven across the groups, since its effects pass for theirs.
WEAK_EVIDENCE = ((2.5, 0.05),)
UNEVEN_SHARE = 0.1
MOST_OMITTED = 3
# In raw counts, no way of contrasting the samples varies less than this share of what the quiet ones do.
LEAST_VARIATION = 0.3
FEWEST_OTHER_AXES = 3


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

    def by_unit(self, codes: Integers) -> Explained:
        """Return what a unit explains, which is nothing if the model already has all its repeated cells.

        A cell of one row takes all that row's variation, and in a noisy group that would pass for likeness.
        """
        is_repeated = np.bincount(codes[self.rows], minlength=codes.max() + 1)[codes] > 1
        if not is_repeated.all():
            repeated = self.by(np.unique(np.where(is_repeated, codes, -1), return_inverse=True)[1])
            if repeated.df == 0:
                return repeated
        return self.by(codes)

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
        return bool(self.design.subject) and is_constant_in(column, self.subjects)

    def splits_subjects(self, codes: Integers) -> bool:
        """Tell whether the design has subjects, and each code belongs to one of them."""
        return bool(self.design.subject) and is_constant_in(self.subjects, codes)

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


def passes(explained: Explained, limits: Sequence[tuple[float, float]]) -> bool:
    """Tell whether a column exceeds both the z and the excess of any of the limits."""
    return any(explained.z > z and explained.excess > excess for z, excess in limits)


def omitted_columns(evidence: Evidence, nested: Collection[str]) -> list[Suspect]:
    """Return the columns that explain much of what the design leaves, apart from the `nested` ones."""
    names = [name for name in evidence.columns if name not in (*evidence.design.variables, *nested)]
    between = [name for name in names if evidence.is_of_subjects(evidence.columns[name])]
    # A plain term for parts of the subjects would leave nothing for their random term.
    parts = [name for name, codes in evidence.categories.items() if evidence.splits_subjects(codes)]
    within = [name for name in names if name not in (*between, *parts)]
    return [*_omitted(evidence, between), *_omitted(evidence, within)]


def _omitted(evidence: Evidence, names: list[str]) -> Iterator[Suspect]:
    """One after another, so that a donor's sex is not named beside the donor."""
    if not names:
        return
    columns = {name: evidence.columns[name] for name in names}
    layer = evidence.layer_of(columns[names[0]])
    for _ in range(min(MOST_OMITTED, len(columns))):
        found = [Suspect(name, layer.by(values)) for name, values in columns.items()]
        found = [each for each in found if _matters(evidence, layer, each)]
        if not found:
            return
        yield (best := max(found, key=lambda each: each.explained.excess))
        layer = layer.beyond([columns.pop(best.column)])


def _matters(evidence: Evidence, layer: Layer, suspect: Suspect) -> bool:
    design, name = evidence.design, suspect.column
    if not passes(suspect.explained, (*STRONG_EVIDENCE, *WEAK_EVIDENCE)):
        return False
    if passes(suspect.explained, STRONG_EVIDENCE) or is_headed(name, BATCH_WORDS):
        return True
    if not design.factor:
        return False
    groups = Leftover(main_effect(design, design.factor)[layer.rows], np.ones((len(layer.rows), 1)))
    return groups.by(evidence.columns[name][layer.rows]).share > UNEVEN_SHARE


def corrected_columns(evidence: Evidence) -> Iterator[Suspect]:
    """Yield the categories whose levels differ far less than chance allows, as after a batch correction."""
    design = evidence.design
    for name, codes in evidence.categories.items():
        if name in design.tested_variables or (name in design.variables and design.is_numeric(name)):
            continue
        if name in design.terms.columns and is_headed(name, SUBJECT_WORDS):
            continue
        layer = evidence.samples
        if name in design.variables:
            layer = Layer(layer.logs, design.matrix_of(design.terms.without(name)).values, layer.rows)
        explained = layer.by(codes)
        if not 0 < explained.df <= explained.residual_df - FEWEST_OTHER_AXES:
            continue
        # Chance is cheap to compute, but it is too high a mark where one axis takes most of the variation.
        if explained.share < LEAST_VARIATION * explained.chance:
            quiet = layer.beyond([codes]).leftover.quiet_variance() * (1 - explained.share)
            if explained.share / explained.df < LEAST_VARIATION * quiet:
                yield Suspect(name, explained)

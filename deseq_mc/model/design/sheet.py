"""The samples and what the user said about them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.design.formula import Formula, parse_formula
from deseq_mc.model.names import match_samples, pairing_by_affix, spellings_of
from deseq_mc.model.numbers import MISSING, is_number, plain_number

CONDITION = "condition"
DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class SampleSheet:
    """What the user said about the samples, with a row for each. Every value is text, as typed."""

    samples: tuple[str, ...]
    columns: dict[str, tuple[str, ...]]
    # For a column whose source orders its levels, as a factor of R does. Levels may be absent from the rows.
    level_orders: dict[str, tuple[str, ...]] = field(default_factory=dict, kw_only=True, repr=False)

    def column_name(self, name: str) -> str:
        """Return the sheet's own spelling of a column that may be given in another case."""
        matches = spellings_of(name, self.columns)
        if len(matches) != 1:
            choices = listing(self.columns) or "none beside the sample names"
            raise DataError(f"The sample sheet has no column '{name}'. Its columns are {choices}.")
        return matches[0]

    def values(self, name: str) -> tuple[str, ...]:
        """Return a column's value for each sample."""
        return self.columns[self.column_name(name)]

    def levels(self, name: str) -> tuple[str, ...]:
        """Return the distinct values of a column, in its stated order or else as they first appear."""
        present, stated = dict.fromkeys(self.values(name)), self.level_orders.get(self.column_name(name), ())
        return tuple(level for level in dict.fromkeys([*stated, *present]) if level in present)

    def combinations(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """Return the distinct rows of these columns: by any stated orders, or else as they first appear."""
        rows = list(dict.fromkeys(self._rows(names)))
        if any(self.column_name(name) in self.level_orders for name in names):
            ranks = [{level: rank for rank, level in enumerate(self.levels(name))} for name in names]
            rows.sort(key=lambda row: [rank[level] for rank, level in zip(ranks, row, strict=True)])
        return rows

    def holds_words(self, name: str) -> bool:
        """Tell whether any value of a column is neither a number nor a mark for a missing one."""
        return _holds_words(self.values(name))

    def missing_marks(self, name: str) -> set[str]:
        """Return the values that mean "not known" in a column. Among words, `null` is a genotype."""
        is_text = self.holds_words(name) or set(self.values(name)) <= set(MISSING)
        return {mark for mark in MISSING if not (is_text and mark.casefold() == "null")}

    def codes(self, names: Sequence[str]) -> Integers:
        """Return each sample's position among the `combinations` of these columns."""
        places = {row: place for place, row in enumerate(self.combinations(names))}
        return np.array([places[row] for row in self._rows(names)])

    def _rows(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        return list(zip(*map(self.values, names), strict=True)) or [()] * len(self.samples)

    def determines(self, names: Sequence[str], others: Sequence[str]) -> bool:
        """Tell whether samples that agree in the first columns always agree in the others."""
        return bool(self.codes(names).max() == self.codes([*names, *others]).max())

    def take(self, rows: Sequence[int]) -> "SampleSheet":
        """Return these rows, with any stated orders of levels."""
        columns = {name: tuple(values[row] for row in rows) for name, values in self.columns.items()}
        return SampleSheet(tuple(self.samples[row] for row in rows), columns, level_orders=self.level_orders)

    def numbers(self, name: str) -> list[float]:
        """Read a column as numbers. A comma is a decimal one if any value, such as 0,5, shows that."""
        texts = self.values(name)
        has_decimal_comma = any("," in text and not DECIMAL_OR_THOUSANDS.fullmatch(text) for text in texts)
        return [
            number_of(text, f"'{name}' of sample '{sample}'", has_decimal_comma)
            for sample, text in zip(self.samples, texts, strict=True)
        ]


@dataclass(frozen=True)
class Experiment:
    """A sheet and the design options as given. `model.design` resolves their defaults."""

    sheet: SampleSheet
    formula: str | None = None
    factor: str | None = None
    numeric: tuple[str, ...] = ()  # also the variables that were found to be measurements
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    where: dict[str, list[str]] = field(default_factory=dict)  # the levels that chose the sheet's samples
    latent: bool = False
    # What the whole sheet settled, before `where` dropped samples. A name keeps its meaning through these.
    dropped_levels: dict[str, list[str]] = field(default_factory=dict, repr=False)  # see `whole_levels`
    whole_means: dict[str, float] = field(default_factory=dict, repr=False)  # of the columns of numbers
    held: tuple[str, ...] = field(default=(), repr=False)  # the factor's partners that no longer vary
    is_audited: bool = field(default=False, compare=False, repr=False)

    def whole_levels(self, name: str) -> tuple[str, ...]:
        """Return a column's levels in order, with those that `where` lost by choosing on other columns."""
        levels = [*self.sheet.levels(name), *self.dropped_levels.get(name, ())]
        ordered = [level for level in self.sheet.level_orders.get(name, ()) if level in levels]
        return tuple(dict.fromkeys([*ordered, *levels]))

    @property
    def subset_name(self) -> str:
        """The chosen samples in words, so that a message under `--by` says which level it is about."""
        levels = [f"{name} is '{chosen[0]}'" for name, chosen in self.where.items() if len(chosen) == 1]
        return f"the samples where {' and '.join(levels)}" if levels else "the chosen samples"

    def has_lost_reference(self, name: str) -> bool:
        """Tell whether the chosen samples lack the level that comes first in the whole sheet."""
        return self.whole_levels(name)[0] != self.sheet.levels(name)[0]


@lru_cache  # Every step asks this of every column, and a cohort's columns are long.
def _holds_words(values: tuple[str, ...]) -> bool:
    return not all(map(is_number, set(values).difference(MISSING)))


def number_of(text: str, place: str, has_decimal_comma: bool = False) -> float:
    """Read one number, or refuse it with a message that names its `place`."""
    if DECIMAL_OR_THOUSANDS.fullmatch(text) and not has_decimal_comma:
        raise DataError(
            f"The {place} is '{text}', which may have decimals or thousands. "
            f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
        )
    number = plain_number(text)
    if number is None or not math.isfinite(number):
        raise DataError(f"The {place} is '{text}', which is not a number. Give a plain number, with no unit.")
    return number


def formula_of(experiment: Experiment) -> Formula | None:
    """Return the formula as given, or the default one if the sheet suggests it."""
    sheet = experiment.sheet
    if experiment.formula:
        return parse_formula(experiment.formula, sheet.column_name)
    if experiment.factor or CONDITION in map(str.casefold, sheet.columns):
        return Formula(((sheet.column_name(experiment.factor or CONDITION),),))
    return Formula((tuple(sheet.columns),)) if len(sheet.columns) == 1 else None


def factor_of(terms: Formula, experiment: Experiment) -> str:
    """Name the variable under test: that of `--factor`, or else the last main effect."""
    if experiment.factor:
        return variable_in(terms, experiment.sheet, "--factor", experiment.factor)
    main_effects = [term[0] for term in terms.terms if len(term) == 1]
    return (main_effects or terms.variables or [""])[-1]


def variable_in(terms: Formula, sheet: SampleSheet, option: str, name: str) -> str:
    """Return the sheet's spelling of a variable that an option names, which must be in the design."""
    name = sheet.column_name(name)
    if name not in terms.variables:
        raise UsageError(f"{option} {name}: the design '{terms}' has no such variable. Add it to --design.")
    return name


@dataclass(frozen=True)
class SheetRows(SampleSheet):
    """A sheet whose `samples` are only what its headings suggest. A sample may have a row for each lane."""

    heading: str  # of that column
    source_name: str
    places: tuple[str, ...]  # of the rows, such as "line 2"

    def all_columns(self) -> dict[str, tuple[str, ...]]:
        """Return every column, that of the samples first."""
        return {self.heading: self.samples, **self.columns}

    def naming_column(self, count_columns: Sequence[str]) -> str:
        """Find the column that names the most count columns."""
        pairings = {name: _pairing(values, count_columns) for name, values in self.all_columns().items()}
        named = {name: len(set(pairing) - {None}) for name, pairing in pairings.items()}
        best, *rivals = (name for name in named if named[name] == max(named.values()))
        if not named[best]:
            return self._column_with_affix(count_columns)
        # A slip in the suggested column must not hand its place to one that pairs the samples otherwise.
        suggested = zip(pairings[self.heading], pairings[best], strict=True)
        if len(set(self.samples)) == len(self.samples) and any(a not in (None, b) for a, b in suggested):
            return self.heading
        differing = [name for name in rivals if pairings[name] != pairings[best]]
        if best != self.heading and differing:
            raise DataError(
                f"The columns {listing([best, *differing])} of {self.source_name} name the count columns "
                "equally well, but in different rows. Give the right one the heading 'sample'."
            )
        return best

    def _column_with_affix(self, count_columns: Sequence[str]) -> str:
        """Any but the suggested column must hold names: a replicate's number would fit too easily."""
        if pairing_by_affix(self.samples, count_columns):
            return self.heading
        found = {
            pairing: name
            for name, values in self.columns.items()
            if len(set(values)) == len(values) and not any(map(is_number, values))
            if (pairing := pairing_by_affix(values, count_columns))
        }
        return next(iter(found.values())) if len(found) == 1 else self.heading


def names_among(sheet: SampleSheet | None, count_columns: Sequence[str]) -> tuple[str, ...]:
    """Return what each row of the sheet calls its sample, in a table with these columns."""
    if isinstance(sheet, SheetRows):
        return sheet.all_columns()[sheet.naming_column(count_columns)]
    return sheet.samples if sheet else ()


def _pairing(names: Sequence[str], count_columns: Sequence[str]) -> list[int | None]:
    distinct = [name for name in dict.fromkeys(names) if name]
    positions = dict(zip(distinct, match_samples(distinct, count_columns), strict=True))
    return [positions.get(name) for name in names]

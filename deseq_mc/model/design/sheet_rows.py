"""A sheet as it was typed, before the count columns have shown which of its columns names the samples."""

from collections.abc import Sequence
from dataclasses import dataclass

from deseq_mc.errors import DataError, listing
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.names import match_samples, pairing_by_affix
from deseq_mc.model.numbers import is_number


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

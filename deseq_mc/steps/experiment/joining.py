"""Join a sample sheet to a table's columns by name, and sum technical replicates."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import sums_by
from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import SampleSheet, SheetRows
from deseq_mc.model.names import match_samples, pair_samples

log = logging.getLogger(__name__)

LEAST_LIKENESS = 0.6


def named_sheet(sheet: SampleSheet, columns: Sequence[str], collapse: str | None) -> SampleSheet:
    """Take a sheet's samples from the column that names the count columns. They may still repeat."""
    if not isinstance(sheet, SheetRows):
        return sheet
    heading, variables = sheet.naming_column(columns), sheet.all_columns()
    # It is also a variable where --collapse names it, as in a pipe whose first step has summed the lanes.
    samples = (
        variables[heading] if heading.casefold() == (collapse or "").casefold() else variables.pop(heading)
    )
    if "" in samples:
        raise DataError(
            f"The sample sheet {sheet.source_name} has no sample name on {sheet.places[samples.index('')]}, "
            f"in its column '{heading}'. Add it."
        )
    if heading != sheet.heading:
        log.info(
            f"The samples of {sheet.source_name} are in its column '{heading}', which matches the counts."
        )
    if len(set(samples)) < len(samples):
        _check_repeats(sheet, samples, columns)
    return SampleSheet(samples, variables, level_orders=sheet.level_orders)


def _check_repeats(sheet: SheetRows, samples: Sequence[str], columns: Sequence[str]) -> None:
    """Rows of one name are its lanes. If a count column then has no row, one of them may be a slip."""
    listed = set(pair_samples(list(dict.fromkeys(samples)), columns))
    unlisted = [name for position, name in enumerate(columns) if position not in listed]
    rows = list(zip(*sheet.all_columns().values(), strict=True))
    times = Counter(rows)
    copied = [sample for sample, row in zip(samples, rows, strict=True) if times[row] > 1]
    name = Counter(copied or samples).most_common(1)[0][0]
    places = [place for place, each in zip(sheet.places, samples, strict=True) if each == name]
    repeat = f"sample name '{name}' in the sample sheet {sheet.source_name} ({', '.join(places[:6])})"
    if not unlisted or None in listed:
        log.info(f"Took the rows of a repeated name for lanes that are summed already, such as the {repeat}.")
        return
    message = f"Duplicate {repeat}, while no row names {listing(unlisted, most=4)}."
    if copied:
        raise DataError(f"{message} Correct the name, or remove the copy.")
    log.warning(f"{message} The rows are taken for lanes of one sample; if one is misnamed, correct it.")


def join_sheet(
    sheet: SampleSheet, columns: Sequence[str], design_variables: Sequence[str]
) -> tuple[SampleSheet, list[int]]:
    """Return the sheet with one row a sample, named as its count column, and each column's position."""
    if len(set(sheet.samples)) < len(sheet.samples):
        sheet = _merged_rows(
            sheet, sheet.samples, design_variables, "Duplicate sample name in the sample sheet"
        )
    found = pair_samples(sheet.samples, columns)
    positions = [position for position in found if position is not None]
    if len(positions) < len(found):
        missing = [name for name, position in zip(sheet.samples, found, strict=True) if position is None]
        raise _unmatched(missing, [name for i, name in enumerate(columns) if i not in positions], columns)
    if found != match_samples(sheet.samples, columns):
        log.info(
            "The sheet's names and the count columns differ by one common prefix or suffix, so they were "
            f"joined by the rest: '{sheet.samples[0]}' is '{columns[positions[0]]}', and so on."
        )
    return replace(sheet, samples=tuple(columns[position] for position in positions)), positions


def collapsed_sheet(sheet: SampleSheet, column: str, design_variables: Sequence[str]) -> SampleSheet:
    """Make a sheet with a row for each value of `column`, and the columns on which its samples agree."""
    names = sheet.values(column)
    if "" in names:
        raise DataError(
            f"Sample '{sheet.samples[names.index('')]}' has no value for '{column}', which --collapse needs. "
            "Give a sample without technical replicates a value of its own."
        )
    return _merged_rows(sheet, names, design_variables, f"Cannot collapse by '{column}'")


def _merged_rows(
    sheet: SampleSheet, names: Sequence[str], design_variables: Sequence[str], fault: str
) -> SampleSheet:
    columns = {}
    for variable, values in sheet.columns.items():
        by_name = dict(zip(names, values, strict=True))
        mixed = [name for name, value in zip(names, values, strict=True) if by_name[name] != value]
        if not mixed:
            columns[variable] = tuple(by_name.values())
        elif variable in design_variables:
            levels = dict.fromkeys(
                value for name, value in zip(names, values, strict=True) if name == mixed[0]
            )
            raise DataError(
                f"{fault}: the rows of '{mixed[0]}' differ in the design variable "
                f"'{variable}' ({listing(levels)}). Give each biological sample a name of its own."
            )
    return SampleSheet(tuple(dict.fromkeys(names)), columns, level_orders=sheet.level_orders)


def collapsed_table(table: CountTable, names: Sequence[str]) -> CountTable:
    """Add up the samples that share a name."""
    rows = {name: row for row, name in enumerate(dict.fromkeys(names))}
    lanes = np.array([rows[name] for name in names])
    unassigned: dict[str, Counter[str]] = {}
    for name, lane in zip(names, table.samples, strict=True):
        if lane in table.unassigned:
            unassigned.setdefault(name, Counter()).update(table.unassigned[lane])
    by_name = {name: dict(reads) for name, reads in unassigned.items()}
    if given := table.given_factors:
        # Expected counts add up as the counts do. Lengths are averaged.
        factors = sums_by(given.of(table.samples), lanes)
        factors /= 1 if given.include_depth else np.bincount(lanes)[:, None]
        given = replace(given, samples=tuple(rows), values=factors)
    sums = sums_by(table.counts, lanes)
    return replace(table, samples=tuple(rows), counts=sums, unassigned=by_name, given_factors=given)


def _unmatched(missing: list[str], spare: list[str], columns: Sequence[str]) -> DataError:
    pairs = [f"'{name}' may be '{likely}'" for name in missing[:12] if (likely := _likely(name, spare))]
    remedy = f"Likely pairing: {', '.join(pairs)}. " if pairs else ""
    return DataError(
        f"The sample sheet lists samples that have no count column: {listing(missing)}. The count columns "
        f"are {listing([*spare, *(name for name in columns if name not in spare)], most=24)}. {remedy}"
        "Samples are joined by name, never by position, so make the names agree."
    )


def _likely(name: str, columns: Sequence[str]) -> str | None:
    from difflib import SequenceMatcher

    def likeness(column: str) -> float:
        ours, theirs = _letters(name), _letters(column)
        ratio = SequenceMatcher(None, ours, theirs).ratio()
        return ratio + bool(ours and theirs and (ours in theirs or theirs in ours))

    best = max(columns[:2000], key=likeness, default=None)
    return best if best is not None and likeness(best) >= LEAST_LIKENESS else None


def _letters(name: str) -> str:
    """Without what R's make.names and typists change."""
    return re.sub(r"^x(?=\d)|[\W_]", "", name.casefold())

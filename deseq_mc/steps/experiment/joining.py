"""Join a sample sheet to a table's columns by name, and sum technical replicates."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.names import match_samples

LEAST_LIKENESS = 0.6


def join_sheet(sheet: SampleSheet, columns: Sequence[str]) -> tuple[SampleSheet, list[int]]:
    """The sheet under the columns' own names, and the position of each of its samples."""
    found = match_samples(sheet.samples, columns)
    positions = [position for position in found if position is not None]
    if len(positions) < len(found):
        missing = [name for name, position in zip(sheet.samples, found, strict=True) if position is None]
        raise _unmatched(
            sheet, missing, [name for i, name in enumerate(columns) if i not in positions], columns
        )
    return SampleSheet(tuple(columns[position] for position in positions), sheet.columns), positions


def collapsed_sheet(sheet: SampleSheet, column: str, design_variables: Sequence[str]) -> SampleSheet:
    """One row for each value of `column`, with the columns on which its samples agree."""
    names = sheet.values(column)
    if "" in names:
        raise DataError(
            f"Sample '{sheet.samples[names.index('')]}' has no value for '{column}', which --collapse needs. "
            "Give a sample without technical replicates a value of its own."
        )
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
                f"Cannot collapse by '{column}': the samples of '{mixed[0]}' differ in the design variable "
                f"'{variable}' ({listing(levels)}). Give each biological sample a value of its own."
            )
    return SampleSheet(sheet.levels(column), columns)


def collapsed_counts(counts: NDArray[np.float64], names: Sequence[str]) -> NDArray[np.float64]:
    rows = {name: row for row, name in enumerate(dict.fromkeys(names))}
    sums = np.zeros((len(rows), counts.shape[1]))
    for name, lane in zip(names, counts, strict=True):
        sums[rows[name]] += lane
    return sums


def _unmatched(sheet: SampleSheet, missing: list[str], spare: list[str], columns: Sequence[str]) -> DataError:
    pairs = [f"'{name}' may be '{likely}'" for name in missing[:12] if (likely := _likely(name, spare))]
    remedy = f"Likely pairing: {', '.join(pairs)}. " if pairs else ""
    for heading, values in sheet.columns.items():
        if len(set(values)) == len(values) and None not in match_samples(values, columns):
            remedy = f"The sheet's column '{heading}' matches the count columns: name that one 'sample'. "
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

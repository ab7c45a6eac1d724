"""Which columns of a table of raw counts are gene ids, text, samples, or none of these."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from deseq_mc.errors import DataError, listing
from deseq_mc.io.inputs.headings import (
    ANNOTATION,
    FEATURECOUNTS,
    GENE_HEADING,
    MEASURE,
    names_ids,
    plain_name,
)
from deseq_mc.io.tabular.grid import Grid
from deseq_mc.model.names import ALIGNMENT_FILE, match_samples, short_names
from deseq_mc.model.numbers import MISSING, is_number

log = logging.getLogger(__name__)


class Kind(Enum):
    SAMPLE = auto()
    TEXT = auto()
    DROPPED = auto()
    UNFILLED = auto()


@dataclass(frozen=True)
class Roles:
    texts: list[int]  # the gene ids first
    samples: list[int]
    sample_names: list[str]


def find_roles(grid: Grid, wanted: Sequence[str]) -> Roles:
    """`wanted` are a sheet's samples. A column that it names is a sample, whatever it looks like."""
    names = _column_names(grid)
    cells = [[row[column].strip() for row in grid.preview] for column in range(len(names))]
    ids, others = _id_column(names, cells)
    named = [None if i is None else others[i] for i in match_samples(wanted, [names[c] for c in others])]
    found = sorted(column for column in named if column is not None)
    if not found:
        _refuse_missing_header(grid, ids, [column for column in others if _mostly_numbers(cells[column])])
    kinds = _kinds(grid, names, cells, others) | dict.fromkeys(found, Kind.SAMPLE)
    texts, samples = ([c for c in others if kinds[c] == kind] for kind in (Kind.TEXT, Kind.SAMPLE))
    _check_sample_names(grid, names, samples)
    if numeric := [names[c] for c in others if kinds[c] != Kind.SAMPLE and _mostly_numbers(cells[c])]:
        log.info(f"Columns of {grid.name} that describe the genes and are not samples: {listing(numeric)}.")
    if 0 < len(found) == len(wanted) < len(samples):
        note_left_out([names[column] for column in sorted(set(samples) - set(found))])
        samples = found
    return Roles([ids, *texts], samples, [names[column] for column in samples])


def note_left_out(samples: Sequence[str]) -> None:
    log.info(f"Left out the count columns that the sample sheet does not list: {listing(samples)}.")


def _column_names(grid: Grid) -> list[str]:
    names = [name.strip() for name in grid.header]
    paths = [name for name in names if ALIGNMENT_FILE.search(name)]
    short = dict(zip(paths, short_names(paths), strict=True))
    return [short.get(name, name) for name in names]


def _id_column(names: list[str], cells: list[list[str]]) -> tuple[int, list[int]]:
    """The column of gene ids, which is nearly always the first, and the other columns that matter."""
    first = next((column for column, name in enumerate(names) if name or any(cells[column])), 0)
    later = list(range(first + 1, len(names)))
    if later and _numbers_rows(names[first], cells[first], names[first + 1], cells[first + 1]):
        return later[0], later[1:]
    if not names_ids(names[first]):
        for column in later:
            if GENE_HEADING.fullmatch(plain_name(names[column])) and _mostly_numbers(cells[first]):
                return column, [other for other in [first, *later] if other != column]
    return first, later


def _numbers_rows(heading: str, cells: list[str], next_heading: str, next_cells: list[str]) -> bool:
    """R and pandas number the rows unless told not to. Entrez ids are numbers too, but do not count up."""
    if plain_name(heading) not in ("", "x", "unnamed_0", "index", "no") or not all(map(str.isdecimal, cells)):
        return False
    counts_up = all(int(later) == int(earlier) + 1 for earlier, later in pairwise(cells[:4]))
    return bool(GENE_HEADING.fullmatch(plain_name(next_heading))) or (
        counts_up and not _mostly_numbers(next_cells)
    )


def _refuse_missing_header(grid: Grid, ids: int, counted: list[int]) -> None:
    are_numbers = counted and all(is_number(grid.header[column]) for column in counted)
    if are_numbers and grid.unit == "line" and not names_ids(grid.header[ids]):
        raise DataError(
            f"The first line of {grid.name} holds counts, not sample names: {listing(grid.header, most=5)}. "
            "Add a header that starts with 'gene', or join files of one sample each with `deseq-mc import`."
        )


def _kinds(grid: Grid, names: list[str], cells: list[list[str]], columns: list[int]) -> dict[int, Kind]:
    plain = [plain_name(name) for name in names]
    counter_columns = columns[:5] if [plain[column] for column in columns[:5]] == FEATURECOUNTS else []
    files = {column for column in columns if ALIGNMENT_FILE.search(grid.header[column].strip())}
    # Between featureCounts' own columns and its files stand its --extraAttributes.
    last_text = max(grid.declared_texts, min(files, default=0) if counter_columns else 0) - 1

    def kind(column: int) -> Kind:
        if column in files:
            return Kind.SAMPLE
        if column in counter_columns or MEASURE.fullmatch(plain[column]):
            return Kind.DROPPED
        if 0 < column <= last_text or ANNOTATION.fullmatch(plain[column]):
            return Kind.TEXT
        return _kind_by_content(names[column], cells[column], grid.holds_numbers(column))

    kinds = {column: kind(column) for column in columns}
    # After the first sample, a column without values is a sample whose counts are missing.
    first_sample = next((column for column in columns if kinds[column] == Kind.SAMPLE), len(names))
    unfilled = [column for column in columns if kinds[column] == Kind.UNFILLED]
    return kinds | {column: Kind.SAMPLE if column > first_sample else Kind.TEXT for column in unfilled}


def _kind_by_content(name: str, cells: list[str], holds_numbers: bool) -> Kind:
    if holds_numbers or _mostly_numbers(cells):
        return Kind.SAMPLE
    if set(cells) - set(MISSING):
        return Kind.TEXT
    return Kind.UNFILLED if name else Kind.DROPPED


def _mostly_numbers(cells: Sequence[str]) -> bool:
    """A few faulty cells must not turn a sample into a text column: they are to be refused."""
    filled = [cell for cell in cells if cell not in MISSING and cell != "-"]
    return bool(filled) and 3 * sum(map(is_number, filled)) >= len(filled)


def _check_sample_names(grid: Grid, names: list[str], samples: list[int]) -> None:
    if not samples:
        raise DataError(
            f"No column of {grid.name} holds counts; its columns are {listing(names)}. "
            "Give a table with gene ids first and then one column of counts a sample."
        )
    seen: dict[str, int] = {}
    for column in samples:
        if not names[column]:
            raise DataError(
                f"Column {column + 1} of {grid.name} has counts but no name. Name it in the header."
            )
        if (earlier := seen.setdefault(names[column], column)) != column:
            raise DataError(
                f"Duplicate sample name '{names[column]}' in the header line of {grid.name}: columns "
                f"{earlier + 1} and {column + 1}. Give each its own name; --collapse sums lanes."
            )

"""Which columns of a table of raw counts are text, samples, or neither."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DataError, listing
from deseq_mc.io.tabular.grid import Grid
from deseq_mc.model.headings import (
    ANNOTATION,
    CHROMOSOME,
    FEATURECOUNTS,
    GENE_FACT_OR_SAMPLE,
    MEASURE,
    PLACES,
    SUMS,
    names_ids,
    numbers_rows,
    plain_name,
)
from deseq_mc.model.names import ALIGNMENT_FILE, pair_samples, short_names
from deseq_mc.model.numbers import MISSING, is_number, plain_number

log = logging.getLogger(__name__)

# How far a column's logs stray from the samples', gene by gene: at most in a sample, at least in a measure.
SAMPLE_SPREAD, MEASURE_SPREAD = 0.6, 0.9
LARGEST_DEPTH_RATIO = 30
FEWEST_ROWS, MOST_COMPARED = 10, 50


class Role(Enum):
    """What one column holds."""

    SAMPLE = auto()
    TEXT = auto()
    DROPPED = auto()
    UNFILLED = auto()


@dataclass(frozen=True)
class Roles:
    """The positions of a table's columns of text, of samples and of measures."""

    texts: list[int]  # one of which holds the gene ids
    samples: list[int]
    sample_names: list[str]
    measures: tuple[int, ...] = ()  # such as the genes' lengths, which `--bias` can use


def find_roles(grid: Grid, wanted: Sequence[str]) -> Roles:
    """Tell a table's samples from its other columns.

    `wanted` is the sample of each row of a sheet. Its column is a sample, whatever it looks like.
    """
    names = column_names(grid)
    cells = [[row[column].strip() for row in grid.preview] for column in range(len(names))]
    columns = [column for column, name in enumerate(names) if name or any(cells[column])]
    matches = pair_samples(list(dict.fromkeys(wanted)), [names[column] for column in columns])
    found = sorted(columns[i] for i in matches if i is not None)
    kinds = _kinds(grid, names, cells, columns) | dict.fromkeys(found, Role.SAMPLE)
    first = columns[0]
    if not found:
        _refuse_missing_header(grid, first, [c for c in columns[1:] if mostly_numbers(cells[c])])
    if not _starts_with_sample(names, cells, kinds, found):
        kinds[first] = Role.TEXT
        _refuse_missing_ids(grid, names, cells, kinds)
    if not found:
        kinds |= dict.fromkeys(_misnamed_samples(grid, names, cells, kinds), Role.SAMPLE)
    texts, samples = ([c for c in columns if kinds[c] == kind] for kind in (Role.TEXT, Role.SAMPLE))
    others = [column for column in columns[1:] if kinds[column] != Role.SAMPLE and names[column]]
    if numeric := [names[column] for column in others if mostly_numbers(cells[column])]:
        log.info(f"Columns of {grid.name} that describe the genes and are not samples: {listing(numeric)}.")
    is_chosen = 0 < len(found) == len(wanted) < len(samples)
    _check_sample_names(grid, names, [column for column in samples if names[column] or not is_chosen])
    if is_chosen:
        note_left_out([names[column] for column in sorted(set(samples) - set(found))])
        samples = found
    dropped = (column for column in columns if kinds[column] == Role.DROPPED)
    measures = tuple(column for column in dropped if MEASURE.fullmatch(plain_name(names[column])))
    return Roles(texts, samples, [names[column] for column in samples], measures)


def note_left_out(samples: Sequence[str]) -> None:
    """Tell the user which count columns the sample sheet does not list."""
    log.info(f"Left out the count columns that the sample sheet does not list: {listing(samples)}.")


def column_names(grid: Grid) -> list[str]:
    """Return the headings, with the paths of alignment files cut down to their samples' names."""
    names = [name.strip() for name in grid.header]
    paths = [name for name in names if ALIGNMENT_FILE.search(name)]
    short = dict(zip(paths, short_names(paths), strict=True))
    return [short.get(name, name) for name in names]


def _starts_with_sample(
    names: list[str], cells: list[list[str]], kinds: dict[int, Role], found: list[int]
) -> bool:
    """Whether the ids come later, and the first column is no numbers of genes or rows."""
    first, *later = kinds
    texts = [column for column in later if kinds[column] == Role.TEXT]
    if found:
        return bool(texts) and first in found and mostly_numbers(cells[first])
    ids = [column for column in texts if names_ids(names[column])]
    if kinds[first] != Role.SAMPLE or names_ids(names[first]) or numbers_rows(names[first]):
        return False
    values = _numbers(cells[first])
    counts_up = len(values) >= FEWEST_ROWS and (np.diff(values) > 0).all()
    return not counts_up and any(len(set(cells[column])) >= len(set(cells[first])) for column in ids)


def _refuse_missing_ids(grid: Grid, names: list[str], cells: list[list[str]], kinds: dict[int, Role]) -> None:
    first = next(iter(kinds))
    counts = [cells[column] for column, kind in kinds.items() if kind == Role.SAMPLE][:MOST_COMPARED]
    if names_ids(names[first]) or not counts or len(cells[first]) < FEWEST_ROWS:
        return
    values = _numbers(cells[first])
    is_sorted = (np.diff(values) > 0).all()
    if not is_sorted and _spread(values, np.stack([_numbers(column) for column in counts])) <= SAMPLE_SPREAD:
        raise DataError(
            f"{grid.name} has no gene ids: its first column, '{names[first]}', holds counts. "
            "Put the ids before it, under the heading 'gene'."
        )


def _refuse_missing_header(grid: Grid, ids: int, counted: list[int]) -> None:
    are_numbers = counted and all(is_number(grid.header[column]) for column in counted)
    if are_numbers and grid.unit == "line" and not names_ids(grid.header[ids]):
        raise DataError(
            f"The first line of {grid.name} holds counts, not sample names: {listing(grid.header, most=5)}. "
            "Add a header that starts with 'gene', or join files of one sample each with `deseq-mc import`."
        )


def _kinds(grid: Grid, names: list[str], cells: list[list[str]], columns: list[int]) -> dict[int, Role]:
    plain = [plain_name(name) for name in names]
    counter_columns = columns[1:6] if [plain[column] for column in columns[1:6]] == FEATURECOUNTS else []
    files = [column for column in columns if ALIGNMENT_FILE.search(grid.header[column].strip())]
    # Before their files, featureCounts and htseq-count put the attributes that they were asked for.
    has_attributes = files and (counter_columns or not any(names[: files[0]]))
    # A table that R or pandas wrote, read and wrote again has its first column after the row numbers.
    is_rewritten = plain[:2] in (["", "x"], ["", "unnamed_0"]) and cells[0][:2] in (["0", "1"], ["1", "2"])
    last_text = max(grid.declared_texts, files[0] if has_attributes else 0, 2 * is_rewritten) - 1

    def kind(column: int) -> Role:
        if ALIGNMENT_FILE.search(grid.header[column].strip()):
            return Role.SAMPLE
        if column in counter_columns or MEASURE.fullmatch(plain[column]):
            return Role.DROPPED
        if 0 < column <= last_text or ANNOTATION.fullmatch(plain[column]):
            return Role.TEXT
        return _kind_by_content(cells[column], grid.holds_numbers(column))

    kinds = {column: kind(column) for column in columns}
    # After the first sample, a column without values is a sample whose counts are missing.
    first_sample = next((column for column in columns[1:] if kinds[column] == Role.SAMPLE), len(names))
    unfilled = [column for column in columns if kinds[column] == Role.UNFILLED]
    return kinds | {column: Role.SAMPLE if column > first_sample else Role.TEXT for column in unfilled}


def _kind_by_content(cells: list[str], holds_numbers: bool) -> Role:
    if holds_numbers or mostly_numbers(cells):
        return Role.SAMPLE
    return Role.TEXT if set(cells) - set(MISSING) else Role.UNFILLED


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Tell whether a column holds numbers. A few faulty cells must not make it text: they are refused."""
    filled = [cell for cell in cells if cell not in MISSING and cell != "-"]
    return bool(filled) and 3 * sum(map(is_number, filled)) >= len(filled)


def _numbers(cells: Sequence[str]) -> Floats:
    return np.array([plain_number(cell) for cell in cells], dtype=float)


def _misnamed_samples(
    grid: Grid, names: list[str], cells: list[list[str]], kinds: dict[int, Role]
) -> list[int]:
    """The columns such as `GC` and `pos` whose values go up and down with the samples'."""
    has_chromosomes = any(CHROMOSOME.match(plain_name(names[c])) for c in kinds if kinds[c] != Role.SAMPLE)
    words = set(GENE_FACT_OR_SAMPLE) - set(PLACES if has_chromosomes else ())
    doubtful = [c for c in list(kinds)[1:] if plain_name(names[c]) in words and mostly_numbers(cells[c])]
    samples = [column for column in kinds if kinds[column] == Role.SAMPLE]
    if not doubtful or not samples:
        return doubtful
    counts = np.stack([_numbers(cells[column]) for column in samples])
    misnamed = []
    for column in sorted(doubtful, key=lambda column: plain_name(names[column]) in SUMS):
        values, is_sum = _numbers(cells[column]), plain_name(names[column]) in SUMS
        totals = counts.sum(axis=0)
        if is_sum and not all((np.abs(values - sums) > 1).any() for sums in (totals, totals / len(counts))):
            continue
        spread = _spread(values, counts)
        if spread <= SAMPLE_SPREAD and not is_sum:
            misnamed.append(column)
            counts = np.vstack([counts, values])
        elif spread < MEASURE_SPREAD:
            raise DataError(
                f"Column '{names[column]}' of {grid.name} is named like a fact about the genes, and its "
                "values are like a sample's. Give a sample sheet with -s to say which columns are samples."
            )
    return misnamed


def _spread(values: Floats, counts: Floats) -> float:
    """The mean deviation of the log ratio to the samples; infinite for what cannot be a sample."""
    typical = np.median(counts, axis=0)
    rows = (values >= 0) & (typical >= 0) & (values + typical > 0)
    is_fractional = (values[rows] % 1).any() and not (counts[:, rows] % 1).any()
    if is_fractional or len(set(values[rows])) < 2:
        return np.inf
    ratios = np.log((values[rows] + 1) / (typical[rows] + 1))
    depth = np.median(ratios)
    return float(np.abs(ratios - depth).mean()) if abs(depth) < np.log(LARGEST_DEPTH_RATIO) else np.inf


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
                f"Column {column + 1} of {grid.name} has counts but no name. Name it in the header or, "
                "if it is no sample, give a sample sheet."
            )
        if (earlier := seen.setdefault(names[column], column)) != column:
            raise DataError(
                f"Duplicate sample name '{names[column]}' in the header line of {grid.name}: columns "
                f"{earlier + 1} and {column + 1}. Give each its own name; --collapse sums lanes."
            )

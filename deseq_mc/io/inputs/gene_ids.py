"""Which text column holds a count table's gene ids, and their faults: repeats, totals and dates."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.io.tabular.grid import PREVIEW_ROWS, Grid
from deseq_mc.model.columns import Column, arrow_of, codes_of, numpy_of
from deseq_mc.model.headings import (
    DESCRIPTIVE,
    GENE_HEADING,
    STABLE_GENE_ID,
    are_row_numbers,
    attribute_names,
    names_ids,
    numbers_rows,
    plain_name,
)
from deseq_mc.model.sample_file import UNASSIGNED_KINDS

log = logging.getLogger(__name__)

COUNTER_TOTAL = f"^(?:__)?(?:{'|'.join(UNASSIGNED_KINDS)})$"
SUM = r"(?i)^(?:grand |column )?(?:total|sum)s?:?$"
MONTH = r"(?:Jan|Feb|Mar|Mär|Mrz|Apr|May|Jun|Jul|Aug|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
DATE = (
    rf"^(?:\d\d?[-. ]+{MONTH}(?:-\d+)?|{MONTH}-\d\d"
    r"|\d{4}-\d\d-\d\d(?:[ T][0:]+)?|\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d\.\d\d\.\d{4})$"
)


def gene_table(headings: Sequence[str], columns: Sequence[Column], source_name: str) -> pa.Table:
    """Return the column of ids, as `gene`, and then the other text. Row numbers are dropped."""
    texts = [(heading.strip(), column) for heading, column in zip(headings, columns, strict=True)]
    first = texts[0]
    choices = [text for text in texts if not _describes(*text)] or [first]
    ids = choices[0]
    for later in choices[1:]:
        if not _yields_to(*ids, *later):
            break
        if numbers_rows(ids[0]) or plain_name(ids[0]) == "id":
            texts = [text for text in texts if text is not ids]
        ids = later
    if ids is not first:
        log.info(f"The gene ids of {source_name} are in its column '{ids[0]}', not in the first.")
    others = [text for text in texts if text is not ids]
    names = attribute_names([name for name, _ in others], [c[:PREVIEW_ROWS].to_pylist() for _, c in others])
    return pa.Table.from_arrays([ids[1], *(column for _, column in others)], ["gene", *names])


def _describes(heading: str, values: Column) -> bool:
    """Whether this is a fact that genes share, such as a biotype."""
    if DESCRIPTIVE.search(plain_name(heading)):
        return True
    return not (heading and names_ids(heading)) and 2 * len(values.unique()) <= len(values)


def _yields_to(heading: str, values: Column, next_heading: str, next_values: Column) -> bool:
    """Whether a column numbers or labels the rows, and does not name the genes as Entrez's numbers do."""
    are_numbers = len(matching(values, r"^\d+$")) == len(values)
    is_id = GENE_HEADING.fullmatch(plain_name(next_heading)) or STABLE_GENE_ID.match(next_values[0].as_py())
    if not (are_numbers and numbers_rows(heading)):
        is_vague = plain_name(heading) == "id" or not names_ids(heading)
        if not is_vague or len(next_values.unique()) < len(next_values):
            return False
    if not are_numbers:
        return bool(is_id) and len(values.unique()) < len(values)
    return bool(is_id) or are_row_numbers(values.to_pylist())


def totals(
    ids: Column, counts: NDArray[np.float64]
) -> tuple[NDArray[np.intp], dict[str, NDArray[np.float64]]]:
    """Find the rows that are no genes: a spreadsheet's sums, and a counter's unassigned reads.

    Those reads are also returned by their kind.
    """
    sums = matching(ids, SUM)
    sums = sums[[np.allclose(2 * counts[:, row], counts.sum(axis=1), rtol=1e-6) for row in sums]]
    rows = matching(ids, COUNTER_TOTAL)
    unassigned: dict[str, NDArray[np.float64]] = {}
    for row, name in zip(rows, ids_at(ids, rows), strict=True):
        kind = UNASSIGNED_KINDS[name.removeprefix("__")]
        unassigned[kind] = unassigned.get(kind, 0) + counts[:, row]
    return np.union1d(rows, sums), unassigned


def matching(ids: Column, pattern: str) -> NDArray[np.intp]:
    """Return the rows whose id matches a regular expression."""
    return np.flatnonzero(numpy_of(pc.match_substring_regex(ids, pattern)))


def ids_at(ids: Column, rows: NDArray[np.intp]) -> list[str]:
    """Return the ids in these rows."""
    return ids.take(arrow_of(rows)).to_pylist()


def refuse_duplicates(ids: Column, lines: NDArray[np.int64], grid: Grid, remedy: str) -> None:
    """Refuse ids that repeat, and name the lines on which they stand."""
    if len(ids.unique()) == len(ids):
        return
    codes, names = codes_of(ids)
    repeated = np.flatnonzero(np.bincount(codes) > 1)
    shown = [
        f"'{names[c]}' ({grid.unit}s {', '.join(map(str, lines[codes == c][:6]))})" for c in repeated[:5]
    ]
    rest = f" and {len(repeated) - 5:,} more" if len(repeated) > 5 else ""
    raise DataError(f"Duplicate gene ids in {grid.name}: {'; '.join(shown)}{rest}. {remedy}")


def sum_duplicates(genes: pa.Table, counts: NDArray[np.float64]) -> tuple[pa.Table, NDArray[np.float64]]:
    """Add up the rows of each id. It keeps the place and the text columns of its first row."""
    codes, names = codes_of(genes.column(0))
    if len(names) == genes.num_rows:
        return genes, counts
    log.info(f"Summed the rows of duplicate gene ids: {genes.num_rows:,} rows give {len(names):,} genes.")
    first_rows = np.unique(codes, return_index=True)[1]
    return genes.take(arrow_of(first_rows)), np.stack([np.bincount(codes, sample) for sample in counts])


def warn_of_dates(ids: Column, source_name: str) -> None:
    """Warn of ids that a spreadsheet has turned into dates."""
    dates = matching(ids, DATE)
    if len(dates):
        log.warning(
            f"Gene ids in {source_name} look like dates: {listing(ids_at(ids, dates), most=5)}. A "
            "spreadsheet does that to symbols such as MARCH1 and SEPT2. "
            "Use the file as it was before, or stable ids."
        )

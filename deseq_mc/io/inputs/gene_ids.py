"""Faults in a count table's gene ids: repeats, counters' totals, and dates."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from deseq_mc.errors import DataError, listing
from deseq_mc.io.tabular.grid import Grid
from deseq_mc.model.columns import Column, arrow_of, codes_of, numpy_of

log = logging.getLogger(__name__)

COUNTER_TOTAL = (
    r"^(?:(?:__)?(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous))$"
)
MONTH = r"(?:Jan|Feb|Mar|Mär|Mrz|Apr|May|Jun|Jul|Aug|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
DATE = (
    rf"^(?:\d\d?[-. ]+{MONTH}(?:-\d+)?|{MONTH}-\d\d"
    r"|\d{4}-\d\d-\d\d(?:[ T][0:]+)?|\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d\.\d\d\.\d{4})$"
)


def matching(ids: Column, pattern: str) -> NDArray[np.intp]:
    return np.flatnonzero(numpy_of(pc.match_substring_regex(ids, pattern)))


def ids_at(ids: Column, rows: NDArray[np.intp]) -> list[str]:
    return ids.take(arrow_of(rows)).to_pylist()


def refuse_duplicates(ids: Column, lines: NDArray[np.int64], grid: Grid, remedy: str) -> None:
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
    """Each id keeps the place and the text columns of its first row."""
    codes, names = codes_of(genes.column(0))
    if len(names) == genes.num_rows:
        return genes, counts
    log.info(f"Summed the rows of duplicate gene ids: {genes.num_rows:,} rows give {len(names):,} genes.")
    first_rows = np.unique(codes, return_index=True)[1]
    return genes.take(arrow_of(first_rows)), np.stack([np.bincount(codes, sample) for sample in counts])


def warn_of_dates(ids: Column, source_name: str) -> None:
    dates = matching(ids, DATE)
    if len(dates):
        log.warning(
            f"Gene ids in {source_name} look like dates: {listing(ids_at(ids, dates), most=5)}. A "
            "spreadsheet does that to symbols such as MARCH1 and SEPT2. "
            "Use the file as it was before, or stable ids."
        )

"""Keep `status` true to `padj`. A table with no `status` column gets none."""

import numpy as np

from deseq_mc.arrays import Flags, Integers
from deseq_mc.model.columns import arrow_of, codes_of, labels_of
from deseq_mc.model.results import STATUS_NAMES, Results, Status, numbers_or_missing


def with_low_counts(results: Results, filtered_out: Flags) -> Results:
    return _with_status(results, Status.LOW_COUNT, filtered_out) if results.has("status") else results


def without_low_counts(results: Results) -> Results:
    """`low_count` hid the test's own status. The numbers show what can be known of it."""
    if not results.has("status"):
        return results
    codes, names = codes_of(results.column("status"))
    hidden = np.array([name == STATUS_NAMES[Status.LOW_COUNT] for name in names], dtype=bool)[codes]
    spread, change, stat = (
        numbers_or_missing(results, name) for name in ("maxLog2FoldChange", "log2FoldChange", "stat")
    )
    nothing = (np.fmax(spread, change) == 0) & (stat == 0)
    restored = np.select([nothing, np.isinf(spread)], [Status.BOTH_ZERO, Status.ZERO_GROUP], Status.OK)
    return _with_status(results, restored, hidden)


def with_status_of(results: Results, rows: Integers, where: Flags) -> Results:
    """Give some rows the status of others."""
    if not results.has("status"):
        return results
    sources = np.where(where, rows, np.arange(len(rows)))
    return results.with_column("status", results.column("status").take(arrow_of(sources)))


def _with_status(results: Results, status: Status | Integers, where: Flags) -> Results:
    codes, names = codes_of(results.column("status"))
    codes = np.where(where, len(names) + status, codes)
    return results.with_column("status", labels_of(codes, [*names, *STATUS_NAMES]))

"""The options of `pseudobulk`."""

import math
from collections.abc import Sequence

from deseq_mc.options import Options, option


class PseudobulkOptions(Options):
    group: Sequence[str] = option(
        "Sum the cells that share a value of this column. Repeatable.", "COLUMN", (), repeatable=True
    )
    layer: str | None = option(
        "The layer or assay that holds the counts. [default: X, or the only one with counts]",
        "NAME",
    )
    min_cells: int = option("Leave out a sample of fewer cells.", "N", 10, limits=(1, math.inf))
    assume_counts: bool = option("Accept fractional values, as estimated counts.", default=False)

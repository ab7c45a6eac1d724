"""Lay out a test's numbers as rows of the result table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.model.columns import arrow_of, codes_of, labels_of, repeated_text
from deseq_mc.model.counts import CountTable, spread
from deseq_mc.model.results import SMALLEST_PVALUE, STATUS_NAMES, Results, Status, rows_by_contrast

# A note is given where this share of the genes, and at least this many, are outliers in one contrast.
MANY_OUTLIERS, FEWEST_OUTLIERS = 0.01, 10


class Significance(NamedTuple):
    """What a test found, whatever its method. NaN where a gene has no test."""

    stat: Floats
    log_pvalue: Floats  # natural log
    status: NDArray[np.int8]  # model.results.Status
    mc_error: Floats | None = None  # of the exact tests
    outliers: Integers | None = None  # each gene's outlying sample, or -1
    left_out: Flags | None = None  # samples × the genes that have an outlier: the counts that the test lacks

    def over_all_genes(self, expressed: Flags) -> "Significance":
        """Lay a test of the expressed genes out over all genes."""
        return Significance(
            spread(self.stat, expressed),
            spread(self.log_pvalue, expressed),
            spread(self.status, expressed, Status.ALL_ZERO),
            None if self.mc_error is None else spread(self.mc_error, expressed),
            None if self.outliers is None else spread(self.outliers, expressed, -1),
            self.left_out,
        )


class ContrastTest(NamedTuple):
    """One contrast's estimates, their errors and their test."""

    estimates: Floats  # in log2
    errors: Floats
    significance: Significance
    interval: Sequence[Floats] = ()  # the ends of a 95% one, if the method has it


def result_rows(
    table: CountTable,
    labels: Mapping[str, str],
    effects: Mapping[str, np.ndarray | pa.Array],
    significance: Significance,
    method: str,
    appended: Mapping[str, Floats],
) -> pa.Table:
    """Make one contrast's rows: the genes, what is compared, the size of the effect, and the test."""
    genes = table.genes
    columns = {
        **{name: repeated_text(text, len(genes)) for name, text in labels.items()},
        **effects,
        "stat": significance.stat,
        "pvalue": np.maximum(np.exp(significance.log_pvalue), SMALLEST_PVALUE),
        "method": repeated_text(method, len(genes)),
        "status": labels_of(significance.status, STATUS_NAMES),
    }
    if significance.mc_error is not None:
        columns |= {"log10Pvalue": significance.log_pvalue / np.log(10), "mcError": significance.mc_error}
    columns |= appended
    if significance.outliers is not None:
        columns["outlier"] = labels_of(significance.outliers + 1, ["NA", *table.samples])
    for name, values in columns.items():
        # Adding zero turns -0 into 0.
        genes = genes.append_column(
            name, arrow_of(values + 0.0) if isinstance(values, np.ndarray) else values
        )
    return genes


def outlier_note(results: Results) -> str | None:
    """Say so if spikes sway the tests of many genes, and name the sample that has most of them."""
    if not results.has("outlier") or results.table.num_rows == 0:
        return None
    codes, names = codes_of(results.column("outlier"))
    is_marked = np.array([name not in ("NA", None) for name in names])[codes]
    rows = max(rows_by_contrast(results).values(), key=lambda rows: np.count_nonzero(is_marked[rows]))
    marked, tested = rows[is_marked[rows]], np.count_nonzero(~np.isnan(results.numbers("pvalue")[rows]))
    if len(marked) < max(MANY_OUTLIERS * tested, FEWEST_OUTLIERS):
        return None
    by_sample = np.bincount(codes[marked])
    return (
        f"{len(marked):,} of {tested:,} genes have the status 'outlier': a count far above the others would "
        f"have swayed their test, and was not allowed to. Sample '{names[by_sample.argmax()]}' has the most "
        f"such counts, {by_sample.max():,}. The column 'outlier' names each gene's sample."
    )

"""Lay out a test's numbers as rows of the result table."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc.arrays import Floats
from deseq_mc.model.columns import arrow_of, labels_of
from deseq_mc.model.results import SMALLEST_PVALUE, STATUS_NAMES


class Evidence(NamedTuple):
    """Arrays over all genes of the table, NaN where a gene has no test."""

    stat: Floats
    log_pvalue: Floats  # natural log
    status: NDArray[np.int8]  # model.results.Status
    mc_error: Floats | None = None  # of the exact tests


def result_rows(
    genes: pa.Table,
    labels: Mapping[str, str],
    effects: Mapping[str, np.ndarray | pa.Array],
    evidence: Evidence,
    method: str,
) -> pa.Table:
    """One contrast: the genes, what is compared, the size of the effect, and the test."""
    same = np.zeros(genes.num_rows, dtype=np.int8)
    columns = {
        **{name: labels_of(same, [text]) for name, text in labels.items()},
        **effects,
        "stat": evidence.stat,
        "pvalue": np.maximum(np.exp(evidence.log_pvalue), SMALLEST_PVALUE),
        "method": labels_of(same, [method]),
        "status": labels_of(evidence.status, STATUS_NAMES),
    }
    if evidence.mc_error is not None:
        columns |= {"log10Pvalue": evidence.log_pvalue / np.log(10), "mcError": evidence.mc_error}
    for name, values in columns.items():
        # Adding zero turns -0 into 0.
        genes = genes.append_column(
            name, arrow_of(values + 0.0) if isinstance(values, np.ndarray) else values
        )
    return genes

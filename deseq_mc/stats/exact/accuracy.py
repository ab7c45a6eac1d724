"""How small a sampled p-value's error has to be."""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.stats.exact.tail_sum import Estimate

_ERRORS_IN_A_LIMIT = 2.1


def tightest_error(conditions: int) -> float:
    """For p-values from 1e-8 to 0.05, where decisions are made."""
    return (0.03 if conditions <= 3 else 0.1) / _ERRORS_IN_A_LIMIT


def wanted_error(conditions: int, pvalue: Estimate) -> Floats:
    """A p-value that is surely above 0.05 may be off by 10%, and one surely below 1e-8 by 1% of its log."""
    large = pvalue.log_value - 2 * pvalue.error > np.log(0.05)
    tiny = pvalue.log_value + 2 * pvalue.error < np.log(1e-8)
    limit = np.where(tiny, -0.01 * pvalue.log_value, 0.1)
    return np.where(large | tiny, limit / _ERRORS_IN_A_LIMIT, tightest_error(conditions))

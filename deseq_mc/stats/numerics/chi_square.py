"""The logarithm of the χ² tail, finite for any statistic."""

from functools import cache

import numpy as np
from scipy.special import chdtrc, gammaln, ndtri_exp

from deseq_mc.arrays import Floats

UNDERFLOW = 1e-290
TABLE_STEP = 1 / 1024
TABLE_END = 50


def log_tail(stat: Floats, df: int) -> Floats:
    """Return the log of the χ² tail beyond each statistic, even where the tail itself underflows."""
    tail = chdtrc(df, stat)
    result = np.log(np.maximum(tail, UNDERFLOW))
    far = tail < UNDERFLOW
    result[far] = _log_scaled_far_tail(stat[far], df) - stat[far] / 2
    return result


def tabulated_log_tail(log1p_stat: np.ndarray, df: int) -> np.ndarray:
    """Look up `log_tail` in a table, for the many cells of an integral, in their own precision."""
    log1p_stat = np.clip(log1p_stat, 0, TABLE_END)
    position = np.sqrt(log1p_stat)
    position *= 1 / TABLE_STEP
    whole = np.floor(position)
    position -= whole
    row, (values, slopes) = whole.astype(np.intp), _table(df, log1p_stat.dtype)
    position *= slopes.take(row)
    position += values.take(row)
    position -= 0.5 * np.expm1(log1p_stat, out=log1p_stat)
    return position


def statistic_of(log_tails: Floats, df: int) -> Floats:
    """Return the statistics that have these log tails."""
    if df == 1:
        return ndtri_exp(log_tails - np.log(2)) ** 2
    values = _table(df, np.dtype(float))[0]
    stats = np.expm1((np.arange(len(values)) * TABLE_STEP) ** 2)
    return np.interp(-log_tails, np.maximum.accumulate(stats / 2 - values), stats)


@cache
def _table(df: int, kind: np.dtype) -> tuple[Floats, Floats]:
    """The log tail plus stat/2, which is smooth in √ln(1 + stat), and its differences."""
    stat = np.expm1(np.arange(0, np.sqrt(TABLE_END) + 2 * TABLE_STEP, TABLE_STEP) ** 2)
    values = log_tail(stat, df)
    far = values < np.log(UNDERFLOW)
    values += stat / 2
    values[far] = _log_scaled_far_tail(stat[far], df)
    return values.astype(kind), np.diff(values).astype(kind)


def _log_scaled_far_tail(stat: Floats, df: int) -> Floats:
    """The log tail plus stat/2, by the incomplete gamma's continued fraction (DLMF 8.9.2), contracted."""
    shape, x = df / 2, stat / 2
    fraction = np.zeros_like(x)
    for term in range(6, 0, -1):
        fraction = term * (term - shape) / (x + 2 * term + 1 - shape - fraction)
    return shape * np.log(x) - gammaln(shape) - np.log(x + 1 - shape - fraction)

"""Stage-wise testing (Heller et al. 2009; Van den Berge et al. 2017).

At level α, Benjamini-Hochberg passes R of G screened genes, and Holm's method at α·R/G then confirms
hypotheses within each of them. The expected share of passed genes with any false claim is at most α.
"""

import numpy as np

from deseq_mc.arrays import Floats


def confirmed(screen_padj: Floats, pvalues: Floats) -> Floats:
    """For hypotheses × genes, the smallest α at which the procedure confirms each.

    R grows with α, so rescaling by the R of one α would give values that are right at that α alone.
    """
    levels = np.sort(screen_padj[~np.isnan(screen_padj)])
    if not len(levels):
        return np.full(pvalues.shape, np.nan)
    shares = np.arange(1, len(levels) + 1) / len(levels)  # R/G once α has reached each of the levels
    within_gene = _holm_by_column(pvalues)
    # α·R/G reaches a value either as it jumps at a level, or on the way up to that jump.
    jump = np.searchsorted(levels * shares, within_gene)
    at_jump = np.append(levels, np.inf)[jump]
    before_jump = np.where(jump > 0, within_gene / shares[jump - 1], np.inf)
    return np.clip(np.minimum(at_jump, before_jump), screen_padj, 1)


def _holm_by_column(pvalues: Floats) -> Floats:
    order = np.argsort(pvalues, axis=0)
    remaining = np.count_nonzero(~np.isnan(pvalues), axis=0) - np.arange(len(pvalues))[:, None]
    rising = np.maximum.accumulate(np.take_along_axis(pvalues, order, axis=0) * remaining, axis=0)
    result = np.empty_like(pvalues)
    np.put_along_axis(result, order, rising, axis=0)
    return result

"""The chance that a set holds so many hits, were the hits drawn at random from the genes."""

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats, Integers


def upper_tail(found: Integers, sizes: Integers, hits: int, genes: int) -> Floats:
    """P(X ≥ found) for sets of these sizes. scipy.stats has it too, but is slow to import."""
    log_factorials = gammaln(np.arange(genes + 1) + 1)

    def log_choices(total: int, chosen: Integers) -> Floats:
        return log_factorials[total] - log_factorials[chosen] - log_factorials[total - chosen]

    pvalues = np.empty(len(sizes))
    for size in np.unique(sizes):
        most = min(size, hits)
        falling = np.arange(most, max(0, size + hits - genes) - 1, -1)
        terms = log_choices(hits, falling) + log_choices(genes - hits, size - falling)
        tails = np.logaddexp.accumulate(terms)
        pvalues[sizes == size] = np.exp(tails[most - found[sizes == size]] - tails[-1])
    return pvalues

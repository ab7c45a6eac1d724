"""The genes that sets share: with a list of hits, and with each other."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from deseq_mc.arrays import Floats, Integers

SHARED = 0.5  # of the carriers of the set that has fewer
BLOCK = 200


def upper_tail(found: Integers, sizes: Integers, hits: int, genes: int) -> Floats:
    """Return the chance that a set holds `found` hits or more, were the hits drawn at random.

    scipy.stats has this hypergeometric tail too, but is slow to import.
    """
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


def in_order(members: csr_array, order: Integers) -> csr_array:
    """Keep only these genes in the sets, and list them in this order in each row."""
    ranked = members[:, order].sorted_indices()
    return csr_array((ranked.data, order[ranked.indices], ranked.indptr), shape=members.shape)


def carriers_of(members: csr_array, contributions: Floats, order: Integers) -> csr_array:
    """Find the fewest genes without which each set's score would vanish, the strongest first.

    `order` lists the genes by falling contribution.
    """
    totals, (sets, genes) = members @ contributions, members.shape
    is_down = np.repeat(totals < 0, np.diff(members.indptr))
    entries = np.flatnonzero((contributions < 0).take(members.indices) == is_down)
    sizes = np.diff(np.searchsorted(entries, members.indptr))
    # One sort of plain integers orders every set's genes. Falling sets count their ranks from the far end.
    flips = np.repeat(np.where(totals < 0, -1, 1), sizes)
    offsets = np.repeat(np.arange(sets) * 2 * genes, sizes)
    keys = np.sort(offsets + flips * np.argsort(order).take(members.indices.take(entries)))
    ranked = order.take(np.abs(keys - offsets))
    running = np.concatenate([[0], np.cumsum(np.abs(contributions).take(ranked))])
    starts = np.cumsum(sizes) - sizes
    needed = np.searchsorted(running, running[starts] + np.abs(totals) - 1e-6) - starts
    ends = np.cumsum(needed := np.clip(needed, 0, sizes))
    places = np.arange(ends[-1]) + np.repeat(starts - ends + needed, needed)
    return csr_array((np.ones(len(places)), ranked[places], np.r_[0, ends]), shape=members.shape)


def leaders_of(carriers: csr_array, ranked: Integers) -> Integers:
    """Find each set's leader. In the order of `ranked`, a set leads unless it overlaps an earlier leader.

    Sets join a leader, never each other, so that no chain of overlaps links unrelated ones.
    """
    leaders, sizes = np.arange(carriers.shape[0]), np.diff(carriers.indptr)
    waiting = ranked[sizes[ranked] > 0]
    while len(waiting):
        shared = (carriers[waiting[:BLOCK]] @ carriers[waiting].T).toarray()
        alike = shared >= SHARED * np.minimum(sizes[waiting[:BLOCK], None], sizes[waiting])
        is_free = np.ones(len(waiting), dtype=bool)
        for place, row in enumerate(alike):
            if is_free[place]:
                leaders[waiting[row & is_free]] = waiting[place]
                is_free &= ~row
        waiting = waiting[is_free]
    return leaders

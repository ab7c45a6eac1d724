"""The genes that carry each set, and the groups of sets that the same genes carry."""

import numpy as np
from scipy.sparse import csr_array

from deseq_mc.arrays import Floats, Integers

SHARED = 0.5  # of the carriers of the set that has fewer
BLOCK = 200


def in_order(members: csr_array, order: Integers) -> csr_array:
    """Only these genes, listed in each row in this order."""
    ranked = members.T.tocsr()[order].T.tocsr()
    return csr_array((ranked.data, order[ranked.indices], ranked.indptr), shape=members.shape)


def carriers_of(members: csr_array, contributions: Floats, scores: Floats, order: Integers) -> csr_array:
    """Strongest first, the fewest genes without which a set's score would vanish. `order` is falling."""
    ranked = in_order(members, order)
    starts, sizes = ranked.indptr[:-1], np.diff(ranked.indptr)
    places = np.arange(ranked.nnz)
    is_down = np.repeat(scores < 0, sizes)
    genes = ranked.indices[np.where(is_down, np.repeat(2 * starts + sizes - 1, sizes) - places, places)]
    values = np.where(is_down, -contributions[genes], contributions[genes])
    before = np.cumsum(values) - values
    needed = np.repeat(before[starts] + np.add.reduceat(values, starts), sizes)
    carries = (values > 0) & (before < needed - 1e-6)
    ends = np.cumsum(np.add.reduceat(carries, starts, dtype=np.int64))
    return csr_array((np.ones(ends[-1]), genes[carries], np.r_[0, ends]), shape=members.shape)


def leaders_of(carriers: csr_array, ranked: Integers) -> Integers:
    """Each set's leader. In the order of `ranked`, a set leads unless it overlaps an earlier leader.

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

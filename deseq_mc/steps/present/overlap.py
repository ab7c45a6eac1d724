"""Count the hits that contrasts share."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from deseq_mc.errors import UsageError
from deseq_mc.model.columns import arrow_of, codes_of, single_chunk
from deseq_mc.model.diagnostics import Overlap
from deseq_mc.model.hits import ContrastResults


def overlap_of(contrasts: Sequence[ContrastResults], direction: str | None = None) -> Overlap:
    """Counts the hits of each combination of contrasts.

    Genes are matched by id, so the contrasts may come from different tables.
    """
    if direction and any(contrast.is_multi for contrast in contrasts):
        raise UsageError("A multi-condition test has no --direction. Give only the pairwise results.")
    hits, signs = [], []
    for contrast in contrasts:
        chosen = {None: contrast.hits, "up": contrast.up, "down": contrast.down}[direction]
        hits.append(single_chunk(contrast.results.table.column(0).filter(arrow_of(chosen))))
        signs.append(np.sign(contrast.changes[chosen]) * contrast.is_directed)
    genes, ids = codes_of(pa.concat_arrays(hits))
    is_hit = np.zeros((len(ids), len(contrasts)), dtype=bool)
    is_hit[genes, np.repeat(np.arange(len(contrasts)), [len(each) for each in hits])] = True
    rises, falls = (
        np.bincount(genes[np.concatenate(signs) == sign], minlength=len(ids)) > 0 for sign in (1, -1)
    )
    members, kinds, sizes = np.unique(is_hit, axis=0, return_inverse=True, return_counts=True)
    opposed = np.bincount(kinds.ravel()[rises & falls], minlength=len(sizes))
    order = np.argsort(sizes, kind="stable")[::-1]
    return Overlap(is_hit.sum(axis=0), members[order], sizes[order], opposed[order])

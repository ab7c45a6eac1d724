"""Count the hits that contrasts share."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import UsageError
from deseq_mc.model.columns import arrow_of, codes_of, numpy_of, single_chunk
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


def paired_changes(first: ContrastResults, second: ContrastResults) -> tuple[Floats, Integers]:
    """Returns the changes of the genes in both contrasts that are a hit of either, and their signs.

    Both are 2 × genes. A sign is 0 where the gene is no hit.
    """
    places = numpy_of(pc.index_in(first.results.column("gene"), single_chunk(second.results.column("gene"))))
    shared = np.flatnonzero(~np.isnan(places))
    sides = (first, shared), (second, places[shared].astype(np.int64))
    changes = np.array([contrast.changes[rows] for contrast, rows in sides])
    signs = np.array([contrast.up[rows] * 1 - contrast.down[rows] for contrast, rows in sides])
    return changes[:, signs.any(axis=0)], signs[:, signs.any(axis=0)]

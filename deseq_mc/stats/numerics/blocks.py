"""Run a batched computation over cache-sized blocks of genes, on threads."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from deseq_mc.parallel import map_in_order
from deseq_mc.progress import report_progress

# Large enough that NumPy, which releases the GIL, outweighs the interpreter; small enough for the cache.
BLOCK_CELLS = 120_000
MANY_CELLS = 500  # for each gene. A block then has so few genes that one of twice the size is quicker.

Arrays = TypeVar("Arrays", bound=tuple[np.ndarray, ...])


def map_blocks(compute: Callable[[slice], Arrays], genes: int, cells_per_gene: int) -> Arrays:
    """Join, along the last axis, the tuple of arrays that `compute` returns for each slice of genes.

    The blocks depend on the shape alone, so the number of threads never changes a result.
    """
    _keep_freed_memory()
    block_cells = BLOCK_CELLS * (2 if cells_per_gene >= MANY_CELLS else 1)
    block_count = max(1, min(genes, -(-genes * cells_per_gene // block_cells)))
    edges = [genes * block // block_count for block in range(block_count + 1)]
    blocks = [slice(edges[block], edges[block + 1]) for block in range(block_count)]
    if block_count == 1:
        return compute(blocks[0])
    parts = []
    for part in map_in_order(compute, blocks):
        parts.append(part)
        report_progress(len(parts), block_count)
    joined = (np.concatenate(pieces, axis=-1) for pieces in zip(*parts, strict=True))
    return getattr(type(parts[0]), "_make", tuple)(joined)  # type: ignore[return-value]


def map_columns(compute: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Apply a function of each gene alone to a matrix of samples × genes, block by block."""
    return map_blocks(lambda block: (compute(values[:, block]),), values.shape[1], len(values))[0]


def _keep_freed_memory() -> None:
    """Freeing one large array, never touched, makes glibc keep that much for reuse.

    Otherwise it hands each block's arrays back to the system, and the page faults double the time.
    """
    np.empty(30 << 20, dtype=np.uint8)

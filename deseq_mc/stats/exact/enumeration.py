"""Sum over every split."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import binom

from deseq_mc.arrays import Floats, Integers
from deseq_mc.errors import DataError
from deseq_mc.stats.exact.null import add_up
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum, log_sum
from deseq_mc.stats.numerics.blocks import map_blocks

MOST_SPLITS = 100_000_000
_CHUNK = 1 << 15


def split_count(tail: TailSum) -> Floats:
    """Equation 10 of Evans et al. It is infinite where it overflows."""
    return binom(tail.total + tail.conditions - 1, tail.conditions - 1)


def enumerate_splits(tail: TailSum) -> Estimate:
    """Exact p-values. Genes with the same total share one list of splits."""
    _refuse_out_of_reach(tail)
    log_pvalue = np.empty(tail.genes)
    order = np.argsort(tail.total)
    totals, starts = np.unique(tail.total[order], return_index=True)
    for total, genes in zip(totals, np.split(order, starts[1:]), strict=False):
        alike, log_sums = tail[genes], np.full((2, genes.size), -np.inf)
        for splits in _all_splits(int(total), tail.conditions):
            chunk_sums = map_blocks(partial(_log_sums, alike, splits), genes.size, splits.shape[1])
            log_sums = np.logaddexp(log_sums, chunk_sums)
        log_pvalue[genes] = log_sums[0] - log_sums[1]
    return Estimate(log_pvalue, np.zeros(tail.genes))


def _refuse_out_of_reach(tail: TailSum) -> None:
    beyond = split_count(tail) > MOST_SPLITS
    if beyond.any():
        raise DataError(
            f"Enumeration is out of reach for {beyond.sum():,} of the genes: a total of "
            f"{tail.total[beyond].min():,.0f} has over {MOST_SPLITS:,} splits among "
            f"{tail.conditions} conditions. Use --sampler auto, which enumerates where it can."
        )


def _all_splits(total: int, conditions: int) -> Iterator[Integers]:
    """Chunks (conditions x splits), with the bars of each rank read off the combinatorial number system."""
    # ways[j][n] counts the placements of bars 0 to j that have fewer than n stars before bar j.
    ways = [np.arange(total + 2)] if conditions > 2 else []
    for _ in range(conditions - 2):
        ways.append(np.cumsum(ways[-1]))
    count = ways[-1][-1] if ways else total + 1
    for start in range(0, count, _CHUNK):
        rank = np.arange(start, min(start + _CHUNK, count))
        bars = [np.full_like(rank, total)]
        for table in ways[:0:-1]:
            bars.append(np.searchsorted(table, rank, side="right") - 1)
            rank = rank - table[bars[-1]]
        yield -np.diff([*bars, rank, np.zeros_like(rank)], axis=0)


def _log_sums(tail: TailSum, splits: Integers, genes: slice) -> tuple[Floats, Floats]:
    """The weight of the extreme splits and of all, from a table of the counts that occur."""
    tail = tail[genes]
    lowest = splits.min(axis=1, keepdims=True)
    rows = splits - lowest
    counts = (lowest + np.arange(rows.max() + 1.0))[:, None].repeat(tail.genes, axis=1)
    log_weight, score = (
        add_up(table[condition].take(rows[condition], axis=1) for condition in range(tail.conditions))
        for table in tail.terms(counts)
    )
    return log_sum(np.where(score >= tail.threshold[:, None], log_weight, -np.inf)), log_sum(log_weight)

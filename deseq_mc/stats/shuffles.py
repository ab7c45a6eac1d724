"""Distinct shuffles of labels within blocks."""

import math

import numpy as np

from deseq_mc.arrays import Integers


def count_shuffles(labels: Integers, blocks: Integers) -> int:
    """Count the distinct ways to deal out the labels within their blocks, apart from the given one."""
    ways = 1
    for block in np.unique(blocks):
        sizes = np.unique(labels[blocks == block], return_counts=True)[1].tolist()
        ways *= math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))
    return ways - 1


def without_mirror_images(labels: Integers, blocks: Integers) -> Integers:
    """Give blocks in which no shuffle is another with its two labels exchanged, as both give the same hits.

    Such pairs exist only where every block is half one label. Holding one unit in place leaves one of each.
    """
    kinds, codes = np.unique(labels, return_inverse=True)
    if len(kinds) != 2 or np.bincount(blocks, 2 * codes - 1).any():
        return blocks
    return np.r_[blocks.max() + 1, blocks[1:]]


def draw_shuffles(labels: Integers, blocks: Integers, most: int, rng: np.random.Generator) -> list[Integers]:
    """Draw shuffled labels without repeats and never the given ones: `most` of them, or all that exist."""
    possible, places = count_shuffles(labels, blocks), np.argsort(blocks, kind="stable")
    drawn = {labels.tobytes(): labels}
    while len(drawn) <= min(most, possible):
        shuffled = np.empty_like(labels)
        shuffled[places] = labels[np.lexsort((rng.random(len(labels)), blocks))]
        drawn.setdefault(shuffled.tobytes(), shuffled)
    shuffles = list(drawn.values())[1:]
    return sorted(shuffles, key=np.ndarray.tolist) if possible <= most else shuffles

"""The colours and coordinates that the page and the files of figures share."""

import numpy as np

from deseq_mc.arrays import Flags, Floats

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, BLACK = PALETTE
# From Tol's muted scheme, for conditions beyond those. Markers change with them.
WINE = "#882255"
COLORS = (*PALETTE, WINE, "#999933", "#332288", "#777777", "#DDCC77")
GREY, PALE = "#9A9A9A", "#D5D5D5"
SHRUNK = "log2FoldChangeShrunk"
MEAN_LABEL = "Mean of normalised counts"
MANY_POINTS = 200  # A cloud of more has small, faint points.


def color_of(level: int) -> str:
    """Returns the colour of a condition, by its place among the conditions."""
    return COLORS[level % len(COLORS)]


def farthest_change(changes: Floats, hits: Flags) -> float:
    """Returns the edge at which infinite changes, and stray ones beyond every hit, are drawn."""
    sizes, finite = np.abs(changes), np.isfinite(changes)
    usual = np.quantile(sizes[finite], 0.999) if finite.any() else 0
    return 1.05 * float(np.max(sizes, where=finite & hits, initial=usual or 1))

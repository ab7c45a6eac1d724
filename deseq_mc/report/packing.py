"""Pack numbers small enough for the page. `scripts/loader.js` unpacks them.

A number is stored as the interval that it lies in. The limits that a reader can set are all ends of
intervals, so the page selects exactly the genes that `filter` does.
"""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.results import SMALLEST_PVALUE

# A p-value has two digits. Half steps let it be rounded as well as compared.
MANTISSAS = np.arange(100, 1000, 5)
P_EDGES = (MANTISSAS / np.array([float(10**power) for power in range(308, 1, -1)])[:, None]).ravel()
FOLD_CHANGES = [digits / scale for scale in (100, 10, 1) for digits in range(101, 1001)]
HALF_STEPS = 6000  # A change has at most this many half steps of its last digit.
MOST_DECIMALS = 12


@dataclass
class Columns:
    """Columns of whole numbers, none negative, each compressed by itself so that it can be unpacked late."""

    pieces: list[str] = field(default_factory=list)

    def add(self, values: np.ndarray) -> dict[str, int]:
        """Stores all first bytes, then all second bytes, and so on. Returns how the page can read them."""
        width = max(1, (int(values.max(initial=0)).bit_length() + 7) // 8)
        whole = np.ascontiguousarray(values, f"<u{1 << (width - 1).bit_length()}").reshape(-1, 1)
        self.pieces.append(packed(whole.view(np.uint8)[:, :width].T.tobytes(), zlib.Z_RLE))
        return {"piece": len(self.pieces) - 1, "width": width}

    def add_rounded(self, values: Floats, steps: float) -> dict[str, float]:
        """Stores values to so many steps in a unit. A value may be negative or missing."""
        whole = np.round(values * steps)
        known = np.isfinite(whole)
        origin = np.min(whole, where=known, initial=0) - 1
        return {**self.add(np.where(known, whole - origin, 0)), "origin": origin, "steps": steps}

    @property
    def size(self) -> int:
        """The bytes that the columns take in the page."""
        return sum(map(len, self.pieces))


def packed(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY, level: int = 1) -> str:
    """Returns the bytes compressed, as text."""
    compressor = zlib.compressobj(level, memLevel=9, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()


def p_codes(pvalues: Floats, log10_values: Floats | None = None) -> Integers:
    """Codes p-values: 0 if missing, 1 for a p-value of 1, and one more for each interval below that."""
    codes = len(P_EDGES) - len(MANTISSAS) + 2 - np.searchsorted(P_EDGES, pvalues, side="right")
    if (tiny := pvalues < P_EDGES[0]).any():
        logs = np.log10(np.maximum(pvalues, SMALLEST_PVALUE)) if log10_values is None else log10_values
        exponents, fractions = np.divmod(np.maximum(logs[tiny], -1e6), 1)
        codes[tiny] = 1 - exponents * len(MANTISSAS) - np.floor(20 * (10**fractions - 1))
    return np.where(np.isnan(pvalues), 0, np.maximum(codes, 1))


def coarser(codes: Integers) -> Integers:
    """Drops the half steps of raw p-values above 0.3, which no limit needs and no plot would show."""
    return codes - ((codes % 2 == 0) & (codes > 0) & (codes < p_codes(np.array([0.3]))))


def change_decimals(columns: Sequence[Floats]) -> int:
    """Returns the decimals to keep: two, or more for a slope whose unit makes every change tiny."""
    sizes = [np.max(np.abs(column), where=np.isfinite(column), initial=0) for column in columns]
    smallest = min((size for size in sizes if size), default=1)
    return min(max(2, math.ceil(2 - math.log10(smallest))), MOST_DECIMALS)


def change_edges(columns: Sequence[Floats], decimals: int, limit: float | None) -> Floats:
    """Returns where the intervals of a change's size start: at round log2s and folds, and at the limit."""
    largest = max(np.max(np.abs(column), where=np.isfinite(column), initial=1) for column in columns)
    powers = range(decimals, math.floor(math.log10(HALF_STEPS / 2 / largest)) - 1, -1)
    grids = [np.arange(HALF_STEPS) / (2 * 10**power) for power in (decimals, *powers)]
    edges = np.unique(np.concatenate([*grids, [*map(math.log2, FOLD_CHANGES), SMALLEST_PVALUE, limit or 0]]))
    return np.append(
        edges[edges <= largest], largest * (1 + 1e-9)
    )  # Only an infinite change reaches the last.


def change_codes(changes: Floats, edges: Floats) -> Integers:
    """Codes changes: 0 if missing, else twice the edges that the size reaches, and 1 more if negative."""
    places = np.searchsorted(edges, np.abs(changes), side="right") + np.isinf(changes)
    return np.where(np.isnan(changes), 0, 2 * places + (changes < 0))

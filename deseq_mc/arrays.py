"""The types of arrays, and the few operations on them that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def evenly_spaced(length: int, count: int) -> Integers:
    """Return `count` positions that spread evenly over a sequence, from its first item to its last."""
    return np.linspace(0, length - 1, count).round().astype(int)


def sums_by(values: Floats, codes: Integers) -> Floats:
    """Add up the rows that share a code, in their order. Codes are 0, 1, 2 and so on."""
    sums = np.zeros((codes.max() + 1, values.shape[1]))
    for code, row in zip(codes, values, strict=True):
        sums[code] += row
    return sums


def is_constant_in(values: np.ndarray, codes: Integers) -> bool:
    """Tell whether the items that share a code always share a value."""
    examples = np.zeros(codes.max(initial=0) + 1, dtype=values.dtype)
    examples[codes] = values
    return bool(np.array_equal(examples[codes], values))


def broken_line_basis(x: Floats, knots: Floats) -> Floats:
    """Return knots × points: the weights that join values at the knots by straight lines, level beyond."""
    return np.array([np.interp(x, knots, unit) for unit in np.eye(len(knots))])

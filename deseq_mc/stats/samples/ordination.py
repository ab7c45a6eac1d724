"""Where samples lie relative to each other, and the groups of them in which a gene is high."""

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.stats.numerics.blocks import map_columns


def most_variable(values: Floats, count: int, basis: Floats | None = None) -> Integers:
    """Return the genes with the largest variances, the largest first.

    What the orthonormal columns of `basis` explain does not count.
    """

    def variances(block: Floats) -> Floats:
        return np.var(block if basis is None else block - basis @ (basis.T @ block), axis=0)

    return np.argsort(-map_columns(variances, values), kind="stable")[:count]


def squared_distances(points: Floats) -> Floats:
    """Return the squared Euclidean distance between every two rows."""
    centred = points - points.mean(axis=0)
    products = centred @ centred.T
    lengths = products.diagonal()
    return np.maximum(lengths[:, None] + lengths - 2 * products, 0)


def principal_components(values: Floats) -> tuple[Floats, Floats]:
    """Return the samples' scores, and each component's share of the variance."""
    vectors, lengths, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    # A component's sign is arbitrary. Fixed this way, the first sample is at the lower left.
    scores = vectors * lengths * np.where(vectors[0] > 0, -1, 1)
    missing = max(0, 2 - len(lengths))  # A single gene spans only one component.
    return np.pad(scores, ((0, 0), (0, missing))), np.pad(
        lengths**2 / (np.sum(lengths**2) or 1), (0, missing)
    )


def clustered_order(distances: Floats) -> Integers:
    """Order the samples as the leaves of their average-linkage tree.

    Importing SciPy's would take a tenth of a whole run.
    """
    apart = distances + np.diag(np.full(len(distances), np.inf))
    clusters = {sample: [sample] for sample in range(len(apart))}  # the oldest first
    while len(clusters) > 1:
        closest = divmod(int(np.argmin(apart)), len(apart))
        first, second = (place for place in clusters if place in closest)
        left, right = clusters.pop(first), clusters.pop(second)
        merged = (len(left) * apart[first] + len(right) * apart[second]) / (len(left) + len(right))
        apart[first] = apart[:, first] = merged
        apart[second] = apart[:, second] = np.inf
        clusters[first] = left + right
    return np.array(*clusters.values())


def high_groups(values: Floats, groups: Integers) -> Flags:
    """Mark the groups in which each gene is high, genes × groups.

    A gene's group means are cut where the upper and the lower part differ most.
    """
    count = groups.max() + 1
    means = np.array([values[groups == group].mean(axis=0) for group in range(count)]).T
    rising = np.sort(means, axis=1)
    below = np.arange(1, count)
    shortfall = np.cumsum(rising - rising.mean(axis=1, keepdims=True), axis=1)[:, :-1]
    cut = np.argmax(shortfall**2 / (below * (count - below)), axis=1)
    return means > np.take_along_axis(rising, cut[:, None], axis=1)


def standardized(values: Floats) -> Floats:
    """Scale each gene to a mean of 0 and a standard deviation of 1. A constant gene becomes 0."""
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 1e-9, spread, np.inf)

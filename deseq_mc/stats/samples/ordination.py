"""Where samples lie relative to each other: distances, principal components and a clustered order."""

import numpy as np

from deseq_mc.arrays import Floats, Integers


def most_variable(values: Floats, count: int) -> Integers:
    return np.argsort(-values.var(axis=0), kind="stable")[:count]


def squared_distances(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    products = centred @ centred.T
    lengths = products.diagonal()
    return np.maximum(lengths[:, None] + lengths - 2 * products, 0)


def principal_components(values: Floats) -> tuple[Floats, Floats]:
    """The samples' scores, and each component's share of the variance."""
    vectors, lengths, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    # A component's sign is arbitrary. Fixed this way, the first sample is at the lower left.
    scores = vectors * lengths * np.where(vectors[0] > 0, -1, 1)
    missing = max(0, 2 - len(lengths))  # A single gene spans only one component.
    return np.pad(scores, ((0, 0), (0, missing))), np.pad(
        lengths**2 / (np.sum(lengths**2) or 1), (0, missing)
    )


def clustered_order(distances: Floats) -> Integers:
    """The leaves of the average-linkage tree."""
    from scipy.cluster.hierarchy import leaves_list, linkage  # Slow to import, and few figures need it.

    return leaves_list(linkage(distances[np.triu_indices(len(distances), 1)], "average"))

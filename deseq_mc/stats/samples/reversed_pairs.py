"""Find subjects whose two samples differ the opposite way from every other subject's."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from deseq_mc.arrays import Flags, Floats, Integers

FEWEST_PAIRS, MOST_GROUPS = 4, 12
MARKER_GENES = 30
LEAST_AGREEMENT = 0.8  # Below this, the markers were mostly chosen by chance.
CHANCE = 0.03  # that any subject lies so far from the rest; few of those pass the other limits


def reversed_pairs(values: Floats, groups: Integers, subjects: Integers) -> list[tuple[int, int]]:
    """Find the pairs of a subject's samples that differ the opposite way from all other subjects'.

    Only subjects with one sample in each of two groups count. Each gives at most one pair, its clearest.
    """
    if groups.max() >= MOST_GROUPS:
        return []
    cells = subjects * MOST_GROUPS + groups
    places = np.full((groups.max() + 1, subjects.max() + 1), -1)
    alone = np.flatnonzero(np.bincount(cells)[cells] == 1)
    places[groups[alone], subjects[alone]] = alone
    found, comparisons = [], list(combinations(places, 2))
    for first, second in comparisons:
        pairs = np.column_stack([first, second])[(first >= 0) & (second >= 0)]
        if len(pairs) >= FEWEST_PAIRS:
            for row, chance in _reversed(values[pairs[:, 1]] - values[pairs[:, 0]]):
                found.append((chance * len(pairs) * len(comparisons), int(pairs[row, 0]), int(pairs[row, 1])))
    clearest = {subjects[a]: (a, b) for chance, a, b in sorted(found, reverse=True) if chance < CHANCE}
    return sorted(clearest.values())


def _reversed(differences: Floats) -> Iterator[tuple[int, float]]:
    """The rows that point against the rest, each with the chance of one so far from theirs."""
    scores = _agreement(differences, np.ones(len(differences), dtype=bool))
    is_against = (
        _agreement(differences, np.arange(len(scores)) != scores.argmin()) < 0
    )  # One swap blurs the others' markers.
    if not 0 < is_against.sum() <= len(scores) / 4:
        return
    scores = _agreement(differences, ~is_against)
    others = scores[~is_against]
    usual, spread = others.mean(), max(others.std(ddof=1), 1e-9) * np.sqrt(1 + 1 / len(others))
    # A subject that does not respond is near 0, and no swap.
    for row in np.flatnonzero(is_against & (scores < -usual / 2) & (usual > LEAST_AGREEMENT)).tolist():
        yield row, float(stdtr(len(others) - 1, (scores[row] - usual) / spread))


def _agreement(differences: Floats, is_trusted: Flags) -> Floats:
    """Each row as a multiple of the trusted others' mean, in the genes that those change most surely."""
    own = differences * is_trusted[:, None]
    count = is_trusted.sum() - is_trusted[:, None]
    means = (own.sum(axis=0) - own) / count
    variances = (np.sum(own**2, axis=0) - own**2) / count - means**2
    weights = means / (variances + np.median(variances, axis=1, keepdims=True) + 1e-12)
    sureness = means * weights
    weights *= sureness >= np.sort(sureness, axis=1)[:, -MARKER_GENES, None]
    return np.sum(differences * weights, axis=1) / np.maximum(np.sum(means * weights, axis=1), 1e-12)

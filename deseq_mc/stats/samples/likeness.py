"""How much of the variation that a model leaves is explained by one more column, and whether by chance.

Genes vary together, so they are not so many independent witnesses. Chance is judged by turning the
column at random among the samples' residual directions, which keeps the genes' correlation as it is.
"""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.observations import ENOUGH_READS

MOST_GENES, FEWEST_GENES = 1000, 30
MOST_MULTIPLIED = 100  # codes, up to which a matrix product sums their rows fastest
SPANNED = 1 - 1e-8  # the squared cosine of a direction that the model already has


class Explained(NamedTuple):
    """What one more column takes from the residuals."""

    share: float  # of the residual sum of squares, averaged over genes
    df: int
    residual_df: int  # before the column
    chance_sd: float  # of `share`

    @property
    def excess(self) -> float:
        """Return the part of the residual variance that goes: for subjects, about their correlation."""
        if not 0 < self.df < self.residual_df:
            return 0
        return 1 - (1 - self.share) * self.residual_df / (self.residual_df - self.df)

    @property
    def z(self) -> float:
        """Return by how many standard deviations the share exceeds that of chance."""
        return (self.share - self.chance) / self.chance_sd if self.chance_sd > 0 else 0

    @property
    def chance(self) -> float:
        """Return the share that a column of as many degrees of freedom explains on average."""
        return self.df / self.residual_df


def sampled_logs(counts: Floats) -> Floats | None:
    """Return normalised log counts of well-counted genes, spread over their means; None if there are few."""
    # Unequal weights part genes of equal totals, so that the order of the rows does not choose.
    means = np.linspace(0.999, 1.001, len(counts)) @ counts / len(counts)
    counted = np.flatnonzero(means >= ENOUGH_READS)
    if len(counted) < FEWEST_GENES:
        return None
    chosen = counts[:, counted[np.argsort(means[counted])][:: len(counted) // MOST_GENES + 1]]
    depths = np.maximum(chosen.sum(axis=1, keepdims=True), 1)
    logs = np.log(chosen * (depths.mean() / depths) + 2)
    return logs - np.median(logs - logs.mean(axis=0), axis=1, keepdims=True)


def group_means(values: Floats, codes: Integers) -> Floats:
    """Return, for each row, the mean of the rows that share its code."""
    sums = np.zeros((codes.max() + 1, values.shape[1]))
    np.add.at(sums, codes, values)
    return sums[codes] / np.bincount(codes)[codes, None]


def shares_between(effect: Floats, codes: Integers) -> Floats:
    """Return, for independent contrasts of centred columns, the share that lies between the codes' groups.

    Only the rows that share their code count.
    """
    is_shared = np.bincount(codes)[codes] > 1
    contrasts, lengths, _ = np.linalg.svd(effect[is_shared], full_matrices=False)
    means = group_means(contrasts[:, lengths > 1e-9], codes[is_shared])
    return np.linalg.eigvalsh(means.T @ means).astype(float)


class Leftover:
    """What a model leaves of each gene, scaled so that every gene counts alike."""

    def __init__(self, logs: Floats, model: Floats) -> None:
        norms = np.linalg.norm(model, axis=0)
        basis, lengths, _ = np.linalg.svd(model[:, norms > 0] / norms[norms > 0], full_matrices=False)
        self._basis = basis[:, lengths > 1e-9]
        self.df = len(logs) - self._basis.shape[1]
        left = logs - self._basis @ (self._basis.T @ logs)
        sizes = np.linalg.norm(left, axis=0)
        self._left = left[:, sizes > 1e-8] / sizes[sizes > 1e-8] / np.sqrt(np.count_nonzero(sizes > 1e-8))
        self._rows = np.hstack([self._basis, self._left])
        self._products = self._left @ self._left.T if len(left) < left.shape[1] else self._left.T @ self._left
        self._unevenness = max(self.df * float(np.sum(self._products**2)) - 1, 0)

    def quiet_variance(self) -> float:
        """Return the mean share of the leftover along each of its axes, among the quietest quarter."""
        # Axes beyond the number of genes are empty, so in a cohort fewer of the loud ones are left out.
        louder = min(self.df, self._left.shape[1] // 2) * 3 // 4
        return float(np.linalg.eigvalsh(self._products)[::-1][louder:].sum()) / (self.df - louder)

    def by(self, column: Floats | Integers) -> Explained:
        """Return what a slope on numbers explains, or a mean for each code. Codes are 0, 1, 2 and so on."""
        rows = self._rows
        if column.dtype == float:
            centred = column - column.mean()
            return self._explained(centred[None] @ rows / np.linalg.norm(centred))
        sizes = np.bincount(column.astype(int))
        if len(sizes) <= MOST_MULTIPLIED:
            sums = (column == np.arange(len(sizes))[:, None]) @ rows
        else:
            sums = np.add.reduceat(rows[np.argsort(column, kind="stable")], np.cumsum(sizes) - sizes)
        return self._explained(sums / np.sqrt(sizes)[:, None])

    def _explained(self, projections: Floats) -> Explained:
        """From the model's basis and the residuals, projected on orthonormal columns."""
        of_model, of_genes = np.hsplit(projections, [self._basis.shape[1]])
        directions, cosines, _ = np.linalg.svd(of_model, full_matrices=False)
        is_new = cosines**2 < SPANNED
        stretch = cosines[is_new] ** 2 / (1 - cosines[is_new] ** 2)
        share = np.sum(of_genes**2) + stretch @ np.sum((directions[:, is_new].T @ of_genes) ** 2, axis=1)
        df, total = len(projections) - int(np.count_nonzero(~is_new)), self.df
        if not 0 < df < total:
            return Explained(float(share), df, total, 0)
        variance = 2 * df * (total - df) * self._unevenness / (total**2 * (total - 1) * (total + 2))
        return Explained(float(share), df, total, float(np.sqrt(variance)))

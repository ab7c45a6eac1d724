"""Find samples that are unlike all others, and samples that fit another label far better than their own.

Samples are points. A linear model of their labels leaves residuals, and a relabelling is judged by the
residual sum of squares that it saves, in units of what chance saves. Without an effect of the labels
there is little to save, and pairs and batches are in the model, so neither looks like a swap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.stats.samples.ordination import squared_distances

# `make verify` measures both limits on real experiments, with true, random and swapped labels.
OUTLIER_DISTANCE = 2.5  # times the usual distance to a sample's neighbours
CONVINCING_GAIN = 35.0
MOST_DIRECTIONS = 500
FEWEST_RESIDUAL_DF = 3
SUSPECTS = 8
NEAREST_GROUPS = 3
MOST_MOVES = 10


@dataclass(frozen=True)
class Labels:
    """What the design says of each sample: its group, and its covariates."""

    groups: Integers
    covariates: Floats  # samples × model columns

    def basis(self) -> Floats:
        """Return orthonormal columns that span the model."""
        columns = np.hstack([self.groups[:, None] == np.unique(self.groups), self.covariates])
        basis, lengths, _ = np.linalg.svd(columns, full_matrices=False)
        return basis[:, lengths > 1e-9 * lengths[0]]

    def take(self, samples: Integers) -> Self:
        """Return the labels of these samples."""
        return replace(self, groups=self.groups[samples], covariates=self.covariates[samples])

    def swapped(self, pair: tuple[int, int]) -> Self:
        """Return the labels after two samples have exchanged theirs."""
        order = np.arange(len(self.groups))
        order[list(pair)] = pair[::-1]
        return self.take(order)


class Move(NamedTuple):
    """Two samples exchange their labels, or one joins another group."""

    samples: tuple[int, ...]
    labels: Labels


class Residuals(NamedTuple):
    """What the model of the labels leaves of each sample."""

    values: Floats
    squares: Floats
    freedom: Floats  # one minus the leverage

    def noise(self, samples: Flags | slice = slice(None)) -> float:
        """Return the residual variance of these samples."""
        return float(self.squares[samples].sum() / max(self.freedom[samples].sum(), 1e-9))

    @property
    def studentized(self) -> Floats:
        """Each sample's squared residual, scaled for its leverage."""
        return np.where(self.freedom > 1e-6, self.squares / np.maximum(self.freedom, 1e-6), 0)

    @property
    def df(self) -> int:
        """The residual degrees of freedom."""
        return round(self.freedom.sum())

    def directions(self) -> float:
        """Estimate in how many independent directions the noise lies.

        That is tr(Σ)² / tr(Σ²). A hidden batch is one direction.
        """
        products = self.values @ self.values.T
        trace_of_square = (np.sum(products**2) - products.trace() ** 2 / self.df) / (
            (self.df - 1) * (self.df + 2)
        )
        return self.noise() ** 2 / max(trace_of_square, self.noise() ** 2 / MOST_DIRECTIONS, 1e-18)


def residuals_of(points: Floats, labels: Labels) -> Residuals:
    """Fit the labels to the points by least squares, and return what is left."""
    basis = labels.basis()
    left = points - basis @ (basis.T @ points)
    return Residuals(left, np.sum(left**2, axis=1), 1 - np.sum(basis**2, axis=1))


def isolation(points: Floats, labels: Labels) -> Floats:
    """Return each sample's distance to its neighbours over the usual one, or 0 if the design explains it."""
    # Failed samples resemble each other, so in large groups the very nearest proves nothing.
    rank = max(1, int(np.unique(labels.groups, return_counts=True)[1].min()) // 4)
    nearest = np.sqrt(np.sort(squared_distances(points), axis=1)[:, rank])
    usual = np.full(len(nearest), np.median(nearest))
    for group in np.flatnonzero(np.bincount(labels.groups) >= 3):  # Tumours vary more than controls.
        members = labels.groups == group
        usual[members] = np.maximum(usual[members], np.median(nearest[members]))
    misfit = residuals_of(points, labels).studentized
    return np.where(misfit > 2 * np.median(misfit), nearest / np.maximum(usual, 1e-9), 0)


def convincing_moves(points: Floats, labels: Labels) -> list[Move]:
    """Make the best relabellings one after another, as far as each of them is convincing.

    By chance a move saves about the inner product of two samples' noise: `noise` over √`directions`. The
    noise is that after the last move, since a swap that is still in place hides another.
    """
    moves: list[Move] = []
    fits, convincing = [residuals_of(points, labels)], 0
    while len(moves) < MOST_MOVES and (move := _best_move(points, labels, fits[-1], moves)):
        moves.append(move)
        labels = move.labels
        fits.append(residuals_of(points, labels))
        gains = -np.diff([fit.squares.sum() for fit in fits]) * np.sqrt(fits[-1].directions())
        if all(
            gain > CONVINCING_GAIN * _noise_around(m, fits[-1]) for m, gain in zip(moves, gains, strict=True)
        ):
            convincing = len(moves)
        elif len(moves) > convincing + 2:
            break
    return moves[:convincing]


def _noise_around(move: Move, fit: Residuals) -> float:
    """At least that of the move's own groups: to shuffle a noisy group explains nothing."""
    groups = move.labels.groups
    return max(fit.noise(), *(fit.noise(groups == groups[sample]) for sample in move.samples), 1e-9)


def _best_move(points: Floats, labels: Labels, fit: Residuals, earlier: list[Move]) -> Move | None:
    # Given enough moves, any hidden split of the samples could be made to match the labels.
    moved = {sample for move in earlier for sample in move.samples}
    allowed = max(2, len(points) // 3) - len(moved)
    suspects = [s for s in np.argsort(-fit.studentized, kind="stable").tolist() if s not in moved][:SUSPECTS]
    best, smallest = None, fit.squares.sum()
    for move in _moves(points, labels, suspects):
        if len(move.samples) <= allowed:
            trial = residuals_of(points, move.labels)
            if trial.df == fit.df and trial.squares.sum() < smallest:
                best, smallest = move, trial.squares.sum()
    return best


def _moves(points: Floats, labels: Labels, suspects: list[int]) -> Iterator[Move]:
    groups = labels.groups
    for pair in combinations(suspects, 2):
        if groups[pair[0]] != groups[pair[1]]:
            yield Move(pair, labels.swapped(pair))
    present = np.unique(groups)
    centres = np.array([points[groups == group].mean(axis=0) for group in present])
    for sample in suspects:
        # A group of one fits whatever is left in it.
        if np.count_nonzero(groups == groups[sample]) > 2:
            by_distance = present[np.argsort(np.sum((centres - points[sample]) ** 2, axis=1))]
            for group in by_distance[by_distance != groups[sample]][:NEAREST_GROUPS]:
                changed = np.where(np.arange(len(groups)) == sample, group, groups)
                yield Move((sample,), replace(labels, groups=changed))

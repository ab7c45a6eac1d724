"""Functions of the log dispersion: computed at a few nodes, and interpolated to a fine grid for integrals."""

from functools import cache
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats

LOWEST, HIGHEST = np.log(1e-7), np.log(30)
# With fewer, the interpolation moves the posterior of a gene with hundreds of samples.
NODES = np.linspace(LOWEST, HIGHEST, 20)
STENCIL = 6


class Grid(NamedTuple):
    log_dispersions: Floats
    interpolation: Floats  # points × NODES

    @property
    def step(self) -> float:
        return float(self.log_dispersions[1] - self.log_dispersions[0])


@cache
def fine_grid(most_step: float) -> Grid:
    """Evenly spaced points over the range of the nodes."""
    points = np.linspace(LOWEST, HIGHEST, int(np.ceil((HIGHEST - LOWEST) / most_step)) + 1)
    # Local, because a spline would carry the huge values at the smallest dispersions across the grid.
    first = np.clip(np.searchsorted(NODES, points) - STENCIL // 2, 0, len(NODES) - STENCIL)
    stencils = first[:, None] + np.arange(STENCIL)
    weights = np.linalg.solve(_shapes(NODES[stencils] - points[:, None]), _shapes(np.zeros((1, 1))))
    interpolation = np.zeros((len(points), len(NODES)))
    np.put_along_axis(interpolation, stencils, weights[:, :, 0], axis=1)
    return Grid(points, interpolation)


def _shapes(x: Floats) -> Floats:
    """What is interpolated without error: cubics, and the likelihood's growth with 1/α."""
    return np.stack([np.ones_like(x), x, x**2, x**3, np.exp(-x), x * np.exp(-x)], axis=1)

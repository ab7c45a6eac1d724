"""Each gene's own estimate of its dispersion, as DESeq2 reports it.

The likelihood is computed at evenly spaced nodes of log α, and read between them by polynomials.
The nodes are shared, so one pass over the counts serves both the gene-wise and the shrunken estimate.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.deseq2.trend import SMALLEST_DISPERSION
from deseq_mc.stats.glm.cox_reid import cox_reid_likelihood
from deseq_mc.stats.glm.fit import DESEQ2_MEAN_FLOOR, fit_glm, fitted_means
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.numerics.blocks import map_blocks

SPACING = 0.7
REACH = 4  # A polynomial goes through this many nodes on each side of its centre.
NEWTON_STEPS = 4

_OFFSETS = np.arange(-REACH, REACH + 1)
_TO_COEFFICIENTS = np.linalg.inv(np.vander(_OFFSETS, increasing=True))


def nodes_between(lowest: float, highest: float) -> Floats:
    """Place evenly spaced nodes, from `lowest` to one node beyond `highest`."""
    return lowest + SPACING * np.arange(np.ceil((highest - lowest) / SPACING) + 2)


@dataclass(frozen=True)
class Profile:
    """A function of log α for each gene, known at the nodes and read between them by polynomials."""

    nodes: Floats
    values: Floats  # nodes × genes

    def value_and_slope(self, points: Floats, genes: Integers | None = None) -> tuple[Floats, Floats]:
        """Return the value and the slope at one point for each gene, or for each of these genes."""
        places = (points - self.nodes[0]) / SPACING
        centres, coefficients = self._polynomials(np.rint(places).astype(np.int64), genes)
        value, slope = _horner(coefficients, places - centres)
        return value, slope / SPACING

    def peak(self, highest: float) -> Floats:
        """Find where each gene's function is largest, between the first node and `highest`."""
        best = self.values[: np.searchsorted(self.nodes, highest) + 1].argmax(axis=0)
        centres, coefficients = self._polynomials(best)
        derivative = coefficients[1:] * np.arange(1, len(coefficients))[:, None]
        start = best - centres
        offsets = start.astype(float)
        for _ in range(NEWTON_STEPS):
            slope, curvature = _horner(derivative, offsets)
            offsets = np.clip(offsets + slope / np.maximum(-curvature, 1e-12), start - 1, start + 1)
        return np.clip(self.nodes[centres] + offsets * SPACING, self.nodes[0], highest)

    def _polynomials(self, near: Integers, genes: Integers | None = None) -> tuple[Integers, Floats]:
        centres = np.minimum(np.maximum(near, REACH), len(self.nodes) - REACH - 1)
        width = self.values.shape[1]
        columns = np.arange(width) if genes is None else genes
        window = self.values.take(centres * width + columns + _OFFSETS[:, None] * width)
        # Deep genes have huge values, whose rounding would swamp the higher coefficients.
        coefficients = _TO_COEFFICIENTS @ (window - window[REACH])
        coefficients[0] = window[REACH]
        return centres, coefficients


def _horner(coefficients: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Each gene's polynomial and its derivative."""
    value, slope = coefficients[-1], np.zeros(len(x))
    for coefficient in coefficients[-2::-1]:
        value, slope = value * x + coefficient, slope * x + value
    return value, slope


class GeneWise(NamedTuple):
    """Each gene's own estimate of its dispersion, and the likelihood that it came from."""

    estimates: Floats
    likelihood: Floats  # at `log_dispersion_nodes`, nodes × genes


def largest_dispersion(samples: int) -> int:
    """Return DESeq2's upper limit for a dispersion."""
    return max(10, samples)


def log_dispersion_nodes(samples: int) -> Floats:
    """Return the log dispersions at which the likelihood is computed."""
    return nodes_between(np.log(SMALLEST_DISPERSION), np.log(largest_dispersion(samples)))


def gene_wise_dispersions(data: Observations, model: LinearModel) -> GeneWise:
    """Estimate each gene's dispersion from its own counts.

    Every gene must have a read, and the model must have residual degrees of freedom.
    """
    start, likelihood = map_blocks(
        lambda block: _likelihood(data.of_genes(block), model), data.gene_count, model.samples
    )
    nodes, largest = log_dispersion_nodes(model.samples), largest_dispersion(model.samples)
    ends = searched(Profile(nodes, likelihood), np.log(start), nodes[0], np.log(largest))
    return GeneWise(np.clip(np.exp(ends), SMALLEST_DISPERSION, largest), likelihood)


def _likelihood(data: Observations, model: LinearModel) -> tuple[Floats, Floats]:
    """The moments estimate that the search starts from, and the likelihood at the nodes."""
    normalized = data.normalized()
    linear_means = model.project(normalized)
    start = _start(normalized, linear_means, data.shot_noise(), model)
    if model.has_one_coefficient_per_cell:
        means = linear_means * data.size_factors
    else:
        means = fitted_means(fit_glm(data, model, start).parameters, data, model)
    means = np.maximum(means, DESEQ2_MEAN_FLOOR)
    return start, cox_reid_likelihood(data, means, model, log_dispersion_nodes(model.samples), np.log(start))


def _start(normalized: Floats, linear_means: Floats, shot_noise: Floats, model: LinearModel) -> Floats:
    """The smaller of two moment estimates: around the linear fit, and around the gene's mean."""
    fitted = np.maximum(linear_means, 1)
    within = np.sum(((normalized - fitted) ** 2 - fitted) / fitted**2, axis=0) / model.residual_df
    mean = normalized.mean(axis=0)
    overall = (normalized.var(axis=0, ddof=1) - shot_noise * mean) / mean**2
    return np.clip(np.minimum(within, overall), SMALLEST_DISPERSION, largest_dispersion(model.samples))


# Each step is this many times the slope: 1 at first, then a tenth more each time but halved every fifth.
STEP_SIZES = np.array([1.1 ** max(step - 5, 0) / 2 ** (step // 5) for step in range(100)])
# A step that gains less than this ends the climb.
SMALLEST_RISE = 1e-6
# The end is dropped for the start unless it gains this share of the objective.
SMALLEST_GAIN = 1e-6
# A climb that does not end is settled on a lattice: this many points, then as many around the best.
LATTICE_POINTS = 20
NEAR_FLOOR = np.log(10)


def searched(profile: Profile, start: Floats, lowest: float, highest: float) -> Floats:
    """Find the log α at which DESeq2's search ends, which is not always at the maximum.

    The true maxima would move the trend, and so every final dispersion, by about a quarter. This is a model
    of R's answers on the interpolated likelihood: a climb whose steps shrink, so it stalls on flat ground.
    """
    best = profile.peak(highest)
    at_start, slope = profile.value_and_slope(start)
    end, has_ended = _climb(profile, start, slope, best)
    gain = profile.value_and_slope(end)[0] - at_start
    end = np.where(gain < SMALLEST_GAIN * np.abs(at_start), start, end)
    return np.where(has_ended | (end <= lowest + NEAR_FLOOR), end, _on_lattice(best, lowest, highest))


def _climb(profile: Profile, start: Floats, slope: Floats, best: Floats) -> tuple[Floats, Flags]:
    """Where each gene gets to, and whether it came to rest there. One that never sets off has not."""
    end, has_ended = start.copy(), np.zeros(len(start), dtype=bool)
    genes = np.flatnonzero(slope**2 > SMALLEST_RISE)
    for size in STEP_SIZES:
        here, goal = end[genes], best[genes]
        here = np.clip(here + size * slope[genes], np.minimum(here, goal), np.maximum(here, goal))
        rise = size * slope[genes] ** 2
        end[genes], slope[genes] = here, profile.value_and_slope(here, genes)[1]
        has_ended[genes] = (rise < SMALLEST_RISE) | (here == goal)
        genes = genes[~has_ended[genes]]
        if len(genes) == 0:
            break
    return end, has_ended


def _on_lattice(best: Floats, lowest: float, highest: float) -> Floats:
    coarse = (highest - lowest) / (LATTICE_POINTS - 1)
    first = lowest + (np.rint((best - lowest) / coarse) - 1) * coarse
    fine = 2 * coarse / (LATTICE_POINTS - 1)
    return np.where((best > lowest) & (best < highest), first + np.rint((best - first) / fine) * fine, best)

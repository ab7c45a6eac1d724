"""The log counts that hidden factors are learned from, and the design that splits them."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.linear import LinearModel

PSEUDOCOUNT = 0.5


class UnitDesign(NamedTuple):
    """A design whose rows are units with one level of noise: the samples, or the subjects' means."""

    units: Integers  # by sample
    full: LinearModel
    untested: LinearModel
    tested: Floats  # the columns that `full` adds to `untested`
    groups: Integers  # by unit; each keeps its own level of noise

    def means(self, values: Floats) -> Floats:
        """Average the samples' values within each unit."""
        return (
            values
            if self.full.samples == len(values)
            else LinearModel.of_groups(self.units).group_means(values)
        )

    def tested_axes(self, deviations: Floats) -> Floats:
        """Give an orthonormal basis of the effects, for units divided by their standard deviations."""
        axes, _, _ = np.linalg.svd(standardized(self.tested, self.untested, deviations), full_matrices=False)
        return axes[:, : self.full.rank - self.untested.rank]


def unit_designs(
    full: LinearModel, is_tested: Flags, groups: Integers, subjects: Integers | None = None
) -> list[UnitDesign]:
    """Split a design into the strata that hold a tested effect.

    Effects within subjects and between them meet different noise, so each stratum has its own factors.
    """
    samples, others, tested = np.arange(full.samples), full.matrix[:, ~is_tested], full.matrix[:, is_tested]
    if subjects is None:
        # Pairs stay absorbed, which keeps a thousand of them cheap.
        absorbs = len(full.group_sizes) <= others.shape[1] and _spans(others, full.indicators.T)
        strata = [UnitDesign(samples, full, LinearModel(others, full.groups * absorbs), tested, groups)]
    else:
        people = LinearModel.of_groups(subjects)
        firsts = np.unique(subjects, return_index=True)[1]
        is_nested = np.array_equal(groups[firsts][people.groups], groups)
        means, together = people.group_means, np.zeros_like(firsts)
        within = LinearModel(full.matrix, subjects), LinearModel(others, subjects)
        between = LinearModel(means(full.matrix), together), LinearModel(means(others), together)
        strata = [
            UnitDesign(samples, *within, tested, groups),
            UnitDesign(people.groups, *between, means(tested), groups[firsts] if is_nested else together),
        ]
    return [stratum for stratum in strata if stratum.full.rank > stratum.untested.rank]


def _spans(columns: Floats, others: Floats) -> bool:
    return np.allclose(columns @ np.linalg.lstsq(columns, others, rcond=None)[0], others, atol=1e-6)


def standardized(values: Floats, model: LinearModel, deviations: Floats) -> Floats:
    """Give the residuals of weighted least squares, each over its unit's standard deviation."""
    weights = deviations[:, None] ** -2
    fitted = model.predict(model.equations(weights).solve(weights * values))
    return (values - fitted) / deviations[:, None]


class LogCounts(NamedTuple):
    """Log counts split by the design. Each array is units × genes."""

    fitted: Floats
    residuals: Floats
    shot_noise: Floats  # the Poisson variance of a log count at the gene's mean


def log_counts(data: Observations, stratum: UnitDesign, usual_variance: Floats | float) -> LogCounts:
    """Split the log counts into what the design fits and the residuals.

    A residual is damped where its group has few reads: it is then counting noise, which no gene shares.
    """
    depths = data.size_factors / data.size_factors.mean(axis=0)
    logs = stratum.means(np.log((data.counts + PSEUDOCOUNT) / depths))
    fitted = stratum.full.project(logs)
    per_read = stratum.means(1 / depths) / np.bincount(stratum.units)[:, None]
    shot_noise = per_read / (data.counts.mean(axis=0) + PSEUDOCOUNT)
    surplus = np.maximum(per_read * np.exp(-fitted) - 2 * shot_noise, 0)
    damped = (logs - fitted) / (1 + surplus / (usual_variance + shot_noise))
    return LogCounts(fitted, damped - stratum.full.project(damped), shot_noise)

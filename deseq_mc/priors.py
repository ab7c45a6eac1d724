"""What the genes share about their dispersions: values that `stats` learns and that a table stores."""

from dataclasses import dataclass

import numpy as np

from deseq_mc.arrays import Floats


@dataclass(frozen=True)
class DispersionPrior:
    """A normal law of the log dispersion, and a share of erratic genes that do not follow it.

    Its centre and variance are broken lines in the log of a gene's mean count.
    """

    log_means: list[float]
    centres: list[float]
    variances: list[float]
    erratic_odds: float

    def centre(self, log_means: Floats) -> Floats:
        """Return the usual log dispersion of genes with these log means."""
        return np.interp(log_means, self.log_means, self.centres)

    def variance(self, log_means: Floats) -> Floats:
        """Return the variance of the log dispersion among genes with these log means."""
        return np.interp(log_means, self.log_means, self.variances)


@dataclass(frozen=True)
class Multipliers:
    """How many times the usual variance each unit has. A unit is a sample, or a subject."""

    of_group: list[float]  # for each unit, that of its group; 1 in the quietest groups
    own: list[float]  # on top of that; 1 unless the unit clearly stands out

    @classmethod
    def equal(cls, units: int) -> "Multipliers":
        """Return the multipliers of units that all vary alike."""
        return cls([1.0] * units, [1.0] * units)

    def column(self) -> Floats | None:
        """Return each unit's variance over that of a usual unit as a column, or None if all are 1."""
        values = np.multiply(self.of_group, self.own) / np.mean(self.of_group)
        return values[:, None] if np.any(values != 1) else None


@dataclass(frozen=True)
class BetweenSubjects:
    """What the genes share about the variation between subjects, under `(1|subject)`."""

    prior: DispersionPrior  # for a gene whose dispersion within subjects is as usual
    slope: float  # of the log dispersion between subjects, on the excess of that within
    multipliers: Multipliers


@dataclass(frozen=True)
class SharedDispersion:
    """All that the moderated and exact tests need of the other genes."""

    prior: DispersionPrior
    multipliers: Multipliers
    between: BetweenSubjects | None = None


@dataclass(frozen=True)
class LocalCurve:
    """A global parabola, plus the local fits' departures from it, which go on straight beyond the knots."""

    parabola: list[float]
    knots: list[float]
    values: list[float]
    slopes: list[float]

    def __call__(self, x: Floats) -> Floats:
        knots, values, slopes = np.array([self.knots, self.values, self.slopes])
        inside = np.clip(x, knots[0], knots[-1])
        left = np.clip(np.searchsorted(knots, inside) - 1, 0, len(knots) - 2)
        width = knots[left + 1] - knots[left]
        t = (inside - knots[left]) / width
        level = values[left] + (values[left + 1] - values[left]) * t**2 * (3 - 2 * t)
        bend = width * t * (1 - t) * (slopes[left] * (1 - t) - slopes[left + 1] * t)
        beyond = (x - inside) * np.where(x < inside, slopes[0], slopes[-1])
        return np.polyval(self.parabola[::-1], x) + level + bend + beyond


@dataclass(frozen=True)
class Trend:
    """`intercept + slope / mean`, or for the kind `local` a curve in logs."""

    kind: str
    intercept: float = 0.0
    slope: float = 0.0
    curve: LocalCurve | None = None

    def __call__(self, means: Floats) -> Floats:
        if self.curve is None:
            return self.intercept + self.slope / means
        return np.exp(self.curve(np.log(means)))


@dataclass(frozen=True)
class Shrinkage:
    """DESeq2's prior: a normal law of the log dispersion around a trend."""

    trend: Trend
    residual_variance: float  # of the log estimates around the trend
    prior_variance: float

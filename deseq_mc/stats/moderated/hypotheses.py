"""The null hypotheses of the moderated test, in the terms of a fitter's rows."""

from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.stats.glm.linear import LinearModel
from deseq_mc.stats.moderated.fixed import FixedFitter

NEGLIGIBLE = 1e-9


class Null(NamedTuple):
    """A smaller model, or the design's own model with one sum of its rows held fixed."""

    model: LinearModel
    df: int
    tested: Floats  # the leverage that the hypothesis takes from each sample
    bartlett_scale: float  # about 1/n for groups of n replicates
    contrast: Floats | None = None  # weights on the rows
    # Where each group has a mean of its own, only the groups that the hypothesis names are fitted again.
    samples: Integers | None = None
    groups: Integers | None = None


def null_of_contrast(fitter: FixedFitter, of_samples: Floats) -> Null:
    """Return the hypothesis that this sum of the samples' log means is 0. It lies in the design's span."""
    tested = of_samples**2 / (of_samples @ of_samples)
    scale = _bartlett_scale(fitter, tested)
    model, is_named = fitter.of_rows, np.abs(of_samples) > NEGLIGIBLE * np.abs(of_samples).max()
    if model is not fitter.fixed or not model.is_group_means or is_named.all():
        return Null(model, 1, tested, scale, fitter.row_weights(of_samples))
    samples = np.flatnonzero(is_named)
    named = model.groups[samples]
    return Null(
        LinearModel.of_groups(named), 1, tested, scale, of_samples[samples], samples, np.unique(named)
    )


def null_of_model(fitter: FixedFitter, reduced: LinearModel) -> Null:
    """Return the hypothesis that these fewer fixed effects are enough."""
    df, tested = fitter.fixed.rank - reduced.rank, fitter.fixed.leverage - reduced.leverage
    return Null(fitter.model_of_rows(reduced), df, tested, _bartlett_scale(fitter, tested))


def null_of_equal_groups(model: LinearModel, samples: Integers) -> Null:
    """Return the hypothesis that the groups of these samples have one mean, without Bartlett's factor."""
    groups, tested = np.unique(model.groups[samples]), np.zeros(model.samples)
    tested[samples] = model.leverage[samples] - 1 / len(samples)
    return Null(LinearModel.of_groups(0 * samples), len(groups) - 1, tested, 0, None, samples, groups)


def _bartlett_scale(fitter: FixedFitter, tested: Floats) -> float:
    """Return the fall in the sum of squared leverages for each degree of freedom that is tested."""
    leverage = fitter.within.leverage
    return float(np.sum(leverage**2 - (leverage - tested) ** 2) / tested.sum())


def bartlett_factor(means: Floats, dispersions: Floats, scale: Floats | float) -> Floats:
    """Return the null mean of the statistic over that of χ². To first order it is exact for equal groups.

    The excess is levelled off at 1, which is its limit for a gamma variable of ever smaller shape.
    """
    excess = scale / 6 * (dispersions + 1 / (means * (1 + dispersions * means) + 1e-12))
    return 1 + excess / (1 + excess)

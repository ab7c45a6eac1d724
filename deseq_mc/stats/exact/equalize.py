"""Condition totals as if every library had the same depth.

Raw totals weight a library by its reads, although beyond some depth more reads tell nothing new. These totals
weight it by its information. With equal size factors they are the raw totals.
"""

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.observations import Observations
from deseq_mc.stats.glm.fit import fit_glm
from deseq_mc.stats.glm.linear import LinearModel

# A condition of zeros starts at its optimum, so the floor can be too low to survive rounding.
MEAN_FLOOR = 1e-10


def equalized_null(
    data: Observations, conditions: LinearModel, dispersions: Floats
) -> tuple[Floats, Floats, Floats]:
    """Totals, means and sizes (conditions × genes) of a Dirichlet-multinomial null."""
    pooled = LinearModel.of_groups(np.zeros_like(conditions.groups))
    common, own = (
        np.exp(fit_glm(data, model, dispersions, MEAN_FLOOR).parameters) for model in (pooled, conditions)
    )
    damping = 1 / (1 + data.dispersions(dispersions) * common * data.size_factors)
    information = conditions.group_sums(data.size_factors * damping)  # per unit of the common mean
    shares = information / information.sum(axis=0)
    totals = np.rint(own * information / damping.mean(axis=0))
    if data.noise is not None:
        dispersions = (
            dispersions * np.sum(data.noise * data.size_factors * damping, axis=0) / information.sum(axis=0)
        )
    return totals, shares * totals.sum(axis=0), shares * conditions.samples / dispersions

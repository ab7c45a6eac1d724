"""The parts of the prior, as densities of the log dispersion.

Most genes follow an inverse gamma that depends on their mean. A fitted share is erratic, with a dispersion
near 1 at any mean: without that part, a few spiked genes would widen the prior of all. And 0.1% is flat.
"""

import numpy as np
from scipy.special import gammaln

from deseq_mc.arrays import Floats
from deseq_mc.stats.moderated.grid import HIGHEST, LOWEST

# The parts are weighted relative to the inverse gamma's 1.
FLAT_DENSITY = 0.001 / (HIGHEST - LOWEST)
ERRATIC_MODE = 0.5


def inverse_gamma(log_dispersions: Floats, locations: Floats, shapes: Floats) -> Floats:
    """Points × genes. A location is the mode of the log dispersion."""
    constant = shapes * (np.log(shapes) + locations) - gammaln(shapes)
    terms = np.column_stack([np.ones_like(log_dispersions), -log_dispersions, -np.exp(-log_dispersions)])
    return bounded_exp(terms @ np.vstack([constant, shapes, shapes * np.exp(locations)]))


def erratic(log_dispersions: Floats) -> Floats:
    return inverse_gamma(log_dispersions, np.log([ERRATIC_MODE]), np.ones(1))[:, 0]


def bounded_exp(logs: Floats) -> Floats:
    """In place. Subnormal numbers are slow, and so are products that would give them."""
    return np.exp(np.maximum(logs, -300, out=logs), out=logs)

"""Newton's method for a smooth function of a few dozen parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats

MOST_STEPS = 100
LAST_STEP = 1e-3  # the method squares this error
LONGEST_STEP = 2.0
ROUNDING = 1e-9
LEAST_CURVATURE = 1e-3


class Expansion(NamedTuple):
    """A function's value, gradient and negative Hessian."""

    value: float
    gradient: Floats
    curvature: Floats


def maximise(expand: Callable[[Floats], Expansion], parameters: Floats) -> tuple[Floats, Floats]:
    """Return the maximum uphill of `parameters`, and the inverse of the curvature there."""
    here = expand(parameters)
    for _ in range(MOST_STEPS):
        step = _positive_inverse(here.curvature) @ here.gradient
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        while np.abs(step).max() > LAST_STEP:
            there = expand(parameters + step)
            if there.value > here.value - ROUNDING:
                break
            step /= 2
        else:
            return parameters + step, _positive_inverse(here.curvature)
        parameters, here = parameters + step, there
    return parameters, _positive_inverse(here.curvature)


def _positive_inverse(curvature: Floats) -> Floats:
    """Away from its maximum the function need not be concave."""
    values, vectors = np.linalg.eigh(curvature)
    return (vectors / np.maximum(np.abs(values), LEAST_CURVATURE)) @ vectors.T

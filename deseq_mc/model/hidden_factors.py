"""The hidden factors that `--latent` has learned. They travel with a table's fit."""

from dataclasses import dataclass

from deseq_mc.arrays import Floats
from deseq_mc.observations import FactorBin


@dataclass(frozen=True)
class LearnedFactors:
    """The factors of one kind of unit: of the samples, or of the subjects' means."""

    bins: tuple[FactorBin, ...]
    factors: Floats  # the strongest, to be shown: factors × units
    share: float  # of the variation between replicates, in all the factors
    noise_left: float  # the variance that a test meets, over that without `--latent`


@dataclass(frozen=True)
class HiddenFactors:
    """A design with a random intercept can have two strata: within subjects, and between them."""

    strata: tuple[LearnedFactors | None, ...]  # None for a stratum that is left as it is
    unchanged_because: str  # empty if any stratum has factors

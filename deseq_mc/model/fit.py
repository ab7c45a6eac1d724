"""What `dispersion` learns of a table: its dispersions, and the hidden factors of `--latent`."""

from dataclasses import dataclass

from deseq_mc.arrays import Floats
from deseq_mc.observations import FactorBin
from deseq_mc.priors import SharedDispersion, Shrinkage


@dataclass(frozen=True)
class LearnedFactors:
    """The factors of one kind of unit: of the samples, or of the subjects' means."""

    bins: tuple[FactorBin, ...]
    factors: Floats  # the strongest, to be shown: factors × units
    share: float  # of the variation between replicates, in all the factors
    noise_left: float  # the variance that a test meets, over that without `--latent`


@dataclass(frozen=True)
class HiddenFactors:
    """What `--latent` learned. A random intercept can give two strata: within subjects, and between."""

    strata: tuple[LearnedFactors | None, ...]  # None for a stratum that is left as it is
    unchanged_because: str  # empty if any stratum has factors


@dataclass(frozen=True)
class DispersionFit:
    """The dispersions of the genes, and what the genes share."""

    method: str  # deseq2, deseq or value
    columns: dict[str, Floats]  # baseMean, dispGeneEst, dispFit, dispersion; NaN where all zero
    trend: str | None = None  # parametric, local or mean: the one that was fitted
    value: float | None = None
    shrinkage: Shrinkage | None = None  # DESeq2's trend and prior, for the refit of replaced outliers
    shared: SharedDispersion | None = None  # for the exact and moderated tests, in place of the columns
    latent: HiddenFactors | None = None  # for those tests, the hidden factors of `--latent`

    @property
    def has_unequal_groups(self) -> bool:
        """Tell whether the fit gave some groups of the factor a larger dispersion than others."""
        return self.shared is not None and len(set(self.shared.multipliers.of_group)) > 1

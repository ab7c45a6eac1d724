"""What `dispersion` learns of a table."""

from dataclasses import dataclass

from deseq_mc.arrays import Floats
from deseq_mc.model.hidden_factors import HiddenFactors
from deseq_mc.priors import SharedDispersion, Shrinkage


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

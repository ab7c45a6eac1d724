"""The options of the whole analysis: those of its steps, each `--method` under a name of its own."""

from deseq_mc.steps.options.fitting import (
    DispersionOptions,
    NormalizeOptions,
    SizeFactorOptions,
    TrendOptions,
)
from deseq_mc.steps.options.results import AdjustOptions, CountFilterOptions, FamilyOptions
from deseq_mc.steps.options.testing import (
    ContrastOptions,
    EffectOptions,
    MultiOptions,
    NullOptions,
    PairwiseOptions,
    SamplingOptions,
)


class RunOptions(
    FamilyOptions,
    SamplingOptions,
    NullOptions,
    EffectOptions,
    ContrastOptions,
    TrendOptions,
    SizeFactorOptions,
    CountFilterOptions,
):
    normalize_method: str | None = NormalizeOptions.like("method")
    dispersion_method: str | None = DispersionOptions.like("method")
    pairwise_method: str | None = PairwiseOptions.like("method")
    multi_method: str | None = MultiOptions.like("method")
    adjust_method: str | None = AdjustOptions.like("method")

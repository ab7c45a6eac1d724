"""The options of the whole analysis: those of its steps, each `--method` under a name of its own."""

from typing import Any

from deseq_mc.errors import UsageError
from deseq_mc.options import option
from deseq_mc.steps.options.enrich import SetOptions
from deseq_mc.steps.options.fitting import (
    DispersionOptions,
    NormalizeOptions,
    SizeFactorOptions,
    TrendOptions,
)
from deseq_mc.steps.options.results import AdjustOptions, CountFilterOptions
from deseq_mc.steps.options.testing import (
    ContrastOptions,
    EffectOptions,
    MultiOptions,
    NullOptions,
    PairwiseOptions,
    SamplingOptions,
)
from deseq_mc.steps.options.trust import CheckOptions, ShuffleOptions

PRESETS: dict[str, dict[str, Any]] = {
    "deseq2": {"pairwise_method": "wald", "multi_method": "lrt", "alpha": 0.1},
    "paper": {
        "dispersion_method": "deseq",
        "pairwise_method": "classic",
        "multi_method": "classic",
        "ordering": "double-tail",
        "scope": "pooled",
        "independent_filtering": False,
    },
}


class RunOptions(
    ShuffleOptions,
    SetOptions,
    SamplingOptions,
    NullOptions,
    EffectOptions,
    ContrastOptions,
    TrendOptions,
    SizeFactorOptions,
    CountFilterOptions,
):
    """The options of `run`. A preset fills in those that are not given."""

    sets_either_way: bool = option(
        "Find sets whose genes change more than other genes, even if some go up and others down.",
        default=False,
    )
    gtf: Any = option("Name the genes from a GTF or GFF3.", "FILE", reader="annotation:read_gtf")
    table: Any = option(
        "Add the columns of a table about the genes, as `annotate --table` does.",
        "FILE",
        reader="annotation:read_annotation_table",
    )
    preset: str | None = option(
        "Every step as R's DESeq2, or as Evans et al. published it. Other options override it.",
        choices=tuple(PRESETS),
    )
    check: bool = option(
        "Also shuffle the labels and leave out each sample, as `check` does, and write check.tsv.",
        default=False,
    )
    seed: int | None = CheckOptions.like("seed")
    scope: str | None = AdjustOptions.like("scope")
    alpha: float | None = AdjustOptions.like("alpha")
    independent_filtering: bool | None = AdjustOptions.like("independent_filtering")
    normalize_method: str | None = NormalizeOptions.like("method")
    dispersion_method: str | None = DispersionOptions.like("method")
    pairwise_method: str | None = PairwiseOptions.like("method")
    multi_method: str | None = MultiOptions.like("method")
    adjust_method: str | None = AdjustOptions.like("method")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sets_either_way and self.sets is None:
            raise UsageError("--sets-either-way tests gene sets. Give them with --sets.")
        if self.shuffles is not None and not self.check:
            raise UsageError("--shuffles belongs to --check. Add that, or leave it out.")
        if self.check and self.scope == "staged":
            raise UsageError(
                "--check tests each contrast by itself, so it takes no --scope staged. Leave out one of them."
            )
        for name, value in PRESETS.get(self.preset or "", {}).items():
            if getattr(self, name) is None and not (name == "dispersion_method" and self.value is not None):
                object.__setattr__(self, name, value)

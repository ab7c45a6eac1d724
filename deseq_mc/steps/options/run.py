"""The options of `check`, `power` and `run`, which has those of all the steps under names of its own."""

import math
from collections.abc import Sequence
from typing import Any

from deseq_mc.errors import UsageError
from deseq_mc.options import Options, flag_of, number_list, option, require_range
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
    LevelOptions,
    MultiOptions,
    NullOptions,
    PairwiseOptions,
    SamplingOptions,
    SetOptions,
)

MOST_STUDIES = 100  # combinations of replicates and depth
MOST_FOLD_CHANGES = 20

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


class ShuffleOptions(Options):
    """How often the labels are shuffled."""

    shuffles: int | None = option(
        "Shuffles of the labels for each contrast. [default: 99; 39 or 19 in a large table]",
        "N",
        limits=(0, 10_000),
    )


class CheckOptions(ShuffleOptions, PairwiseOptions):
    """The options of `check`."""

    seed: int | None = option(
        "Seed of the shuffles, and of any draws. [default: 0]", "N", limits=(0, math.inf)
    )
    alpha: float = option("A hit has padj below this.", "P", 0.05)


class PowerOptions(LevelOptions):
    """The studies for which `power` estimates the share of changes found."""

    replicates: int | Sequence[int] = option(
        "The samples in each group of the planned study, or its pairs. [default: 3,4,6,8,12,20]",
        "N[,N...]",
        (3, 4, 6, 8, 12, 20),
        from_text=number_list("replicates", int, "3,6,12"),
    )
    fold_change: float | Sequence[float] = option(
        "Sizes of the change to find. [default: 1.5,2,3]",
        "X[,X...]",
        (1.5, 2.0, 3.0),
        from_text=number_list("fold_change", float, "1.5,2"),
    )
    depth: float | Sequence[float] = option(
        "The reads of each sample, as a multiple of the pilot's. [default: 1]",
        "X[,X...]",
        (1.0,),
        from_text=number_list("depth", float, "0.5,1,2"),
    )
    changed: float = option("Share of genes that change; half go up.", "SHARE", 0.1, limits=(0.001, 1))
    alpha: float = option("A hit has padj below this.", "P", 0.05)
    seed: int = option("Seed of the simulation.", "N", 0, limits=(0, math.inf))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limits in {
            "replicates": (2, 1000),
            "fold_change": (1.01, 1000),
            "depth": (0.001, 1000),
        }.items():
            if not (values := self.listed(name)):
                raise UsageError(f"{flag_of(name)} is empty. Give at least one number.")
            for value in values:
                require_range(flag_of(name), value, *limits)
        if any(size % 1 for size in self.listed("replicates")):
            raise UsageError("--replicates counts samples. Give whole numbers, such as 3,6,12.")
        studies = len(self.listed("replicates")) * len(self.listed("depth"))
        if studies > MOST_STUDIES or len(self.listed("fold_change")) > MOST_FOLD_CHANGES:
            raise UsageError(
                f"power takes up to {MOST_STUDIES} combinations of --replicates and --depth, and "
                f"{MOST_FOLD_CHANGES} values of --fold-change. Give fewer."
            )

    def listed(self, name: str) -> list[Any]:
        """Give the distinct values of an option that is one number or several, in rising order."""
        given = getattr(self, name)
        return sorted(set(given)) if hasattr(given, "__iter__") else [given]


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
        "Do every step as R's DESeq2 does, or as Evans et al. published it. Other options override this.",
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
        if self.shuffles is not None and not self.check:
            raise UsageError("--shuffles belongs to --check. Add that, or leave it out.")
        if self.check and self.scope == "staged":
            raise UsageError(
                "--check tests each contrast by itself, so it takes no --scope staged. Leave out one of them."
            )
        for name, value in PRESETS.get(self.preset or "", {}).items():
            if getattr(self, name) is None and not (name == "dispersion_method" and self.value is not None):
                object.__setattr__(self, name, value)

"""The options of `simulate`. The defaults are the paper's simulation."""

import math
from collections.abc import Sequence

from deseq_mc.options import Options, number_list, option


class SimulateOptions(Options):
    """The experiment that `simulate` draws."""

    genes: int = option("Number of genes.", "N", 1000, limits=(1, 5e6))
    conditions: int | None = option("Number of conditions. [default: 3]", "N", limits=(2, 1000))
    replicates: int | Sequence[int] = option(
        "For all conditions, or each.", "N[,N...]", 3, from_text=number_list("replicates", int, "3 or 3,3,2")
    )
    depth: float = option("Reads in a typical library.", "READS", 1.1e6, limits=(1, 1e12))
    depth_span: float | None = option(
        "Deepest library over shallowest. [default: log-normal depths]", "X", limits=(1, 1000)
    )
    changed: float = option("Share of genes that change; half go up.", "SHARE", 0.1, limits=(0, 1))
    fold_change: float = option("Size of a change.", "X", 2.0, limits=(1, 1000))
    effect_sd: float = option("Spread of that size among genes, in log2.", "X", 0.0, limits=(0, 3))
    pattern: str = option(
        "A gene changes in the last condition, in any one, or in even steps over all.",
        default="last",
        choices=("last", "any", "graded"),
    )
    near_zero: float = option("Share of genes with under one read a sample.", "SHARE", 0.0, limits=(0, 1))
    bcv: float = option("Biological CV of an abundant gene.", "X", 0.2, limits=(0, 10))
    bcv_trend: float = option("The CV rises by this over the root of the mean.", "X", 1.0, limits=(0, 10))
    batches: int = option("Deal each condition's replicates into batches.", "N", 1, limits=(1, 1000))
    paired: bool = option("Replicate n of every condition comes from subject n.", default=False)
    visits: int = option("Each replicate is a subject, sampled this often.", "N", 1, limits=(1, 1000))
    missing_visits: float = option("Chance that a subject misses a visit.", "SHARE", 0.0, limits=(0, 1))
    effect: str = option(
        "With --visits, a gene changes between conditions, within subjects, or in their interaction.",
        default="between",
        choices=("between", "within", "interaction"),
    )
    block_sd: float | None = option(
        "Effect of a batch or subject, in log2. [default: 0.5]", "X", limits=(0, 3)
    )
    seed: int = option("The same seed gives the same counts.", "N", 0, limits=(0, math.inf))

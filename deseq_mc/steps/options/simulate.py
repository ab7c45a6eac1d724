"""The options of `simulate`. The defaults are the paper's simulation."""

import math
from collections.abc import Sequence

from deseq_mc.options import Options, number_list, option


class SimulateOptions(Options):
    """The experiment that `simulate` draws."""

    genes: int = option("Number of genes.", "N", 1000, limits=(1, 5e6))
    conditions: int | None = option("Number of conditions. [default: 3]", "N", limits=(2, 1000))
    replicates: int | Sequence[int] = option(
        "The samples of each condition: one number for all, or a list.",
        "N[,N...]",
        3,
        from_text=number_list("replicates", int, "3 or 3,3,2"),
    )
    depth: float = option("Reads in a typical library.", "READS", 1.1e6, limits=(1, 1e12))
    depth_span: float | None = option(
        "How many times deeper the deepest library is than the shallowest. [default: log-normal depths]",
        "X",
        limits=(1, 1000),
    )
    changed: float = option("Share of genes that change; half go up.", "SHARE", 0.1, limits=(0, 1))
    fold_change: float = option("The fold change of a gene that changes.", "X", 2.0, limits=(1, 1000))
    effect_sd: float = option(
        "The standard deviation of that change among the genes, in log2.", "X", 0.0, limits=(0, 3)
    )
    pattern: str = option(
        "A gene changes in the last condition, in any one, or in even steps over all.",
        default="last",
        choices=("last", "any", "graded"),
    )
    near_zero: float = option(
        "The share of the genes that have under one read in a sample.", "SHARE", 0.0, limits=(0, 1)
    )
    bcv: float = option(
        "How much an abundant gene varies between replicates, as a coefficient of variation.",
        "X",
        0.2,
        limits=(0, 10),
    )
    bcv_trend: float = option(
        "For rarer genes, that coefficient rises by X over the square root of the mean count.",
        "X",
        1.0,
        limits=(0, 10),
    )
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
        "The standard deviation of the effect of a batch or subject, in log2. [default: 0.5]",
        "X",
        limits=(0, 3),
    )
    seed: int = option("The same seed gives the same counts.", "N", 0, limits=(0, math.inf))

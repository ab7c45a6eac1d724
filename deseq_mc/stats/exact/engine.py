"""The exact test's p-value: the share of the null's weight on splits as extreme as the observed one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import UsageError
from deseq_mc.stats.exact.adaptive import sample_adaptively
from deseq_mc.stats.exact.enumeration import enumerate_splits
from deseq_mc.stats.exact.null import Null, add_up
from deseq_mc.stats.exact.orderings import ORDERINGS
from deseq_mc.stats.exact.tail_sum import Estimate, TailSum
from deseq_mc.stats.exact.uniform import PAPER_DRAWS, sample_uniformly


@dataclass(frozen=True)
class Sampling:
    sampler: str = "auto"  # auto, enumerate or uniform
    draws: int | None = None  # per sampled gene; None lets the sampler decide
    seed: int = 0


class ExactResult(NamedTuple):
    log_pvalue: Floats  # natural log; finite; 0 when the total is 0
    mc_error: Floats  # relative standard error of the p-value; 0 when enumerated
    deviance: Floats  # of the observed split


def exact_test(
    totals: Floats, means: Floats, sizes: Floats, ordering: str, sampling: Sampling
) -> ExactResult:
    """Test each gene's split of its total (Evans et al., equation 9). The arrays are conditions x genes.

    `ordering` is `probability`, `deviance` or, for two conditions, `double-tail`.
    """
    if ordering == "double-tail" and len(totals) != 2:
        raise UsageError("--ordering double-tail compares two conditions. Use probability or deviance.")
    results = np.zeros((3, totals.shape[1]))
    counted = np.flatnonzero(totals.any(axis=0))
    if counted.size:
        null = Null(means, sizes).take(counted)
        results[:, counted] = _test(totals.take(counted, axis=1), null, ordering, sampling)
    return ExactResult(*results)


def _test(observed: Floats, null: Null, ordering: str, sampling: Sampling) -> ExactResult:
    doubled = ordering == "double-tail"
    # The means only break ties between sizes. Conditions that rounding could swap are interchangeable.
    rank = observed / null.means if doubled else np.log(null.sizes) + np.log(null.means) / (1000 * np.pi)
    order = np.argsort(rank, axis=0), np.arange(observed.shape[1])
    observed, null = observed[order], null[order]
    log_pvalue, error = _estimate(TailSum.about(observed, null, ORDERINGS[ordering]), sampling)
    if doubled:  # a split in exact proportion is on both sides, and the larger tail is at least a half
        log_pvalue = np.where(np.isclose(rank[0], rank[1], rtol=1e-13, atol=0), 0, log_pvalue + np.log(2))
    return ExactResult(np.minimum(log_pvalue, 0), error, np.maximum(add_up(null.deviance(observed)), 0))


def _estimate(tail: TailSum, sampling: Sampling) -> Estimate:
    if sampling.sampler == "enumerate":
        return enumerate_splits(tail)
    if sampling.sampler == "uniform":
        return sample_uniformly(tail, sampling.draws or PAPER_DRAWS, sampling.seed)
    return sample_adaptively(tail, sampling.draws, sampling.seed)

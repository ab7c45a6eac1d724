"""Simulate a study with a pilot's genes, and run the default test on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from deseq_mc.arrays import Flags, Floats
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import CONDITION, Experiment, SampleSheet
from deseq_mc.model.normalization import Normalization
from deseq_mc.model.results import Results
from deseq_mc.observations import ENOUGH_READS
from deseq_mc.stats.simulation import draw_counts
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.check.refit import quietly, refitted
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.testing import PairwiseOptions
from deseq_mc.steps.power.pilot import Pilot
from deseq_mc.steps.testing.pairwise import compare_pairs

PAIR = "pair"
MOST_LISTS = 10  # that one simulation's changed genes are dealt into


class Study(NamedTuple):
    """A planned study, and what is assumed of it."""

    replicates: int
    depth: float = 1.0  # times the pilot's
    changed: float = 0.1  # the share of genes
    alpha: float = 0.05
    noise: float = 1.0  # the genes' variance, times the pilot's


class Found(NamedTuple):
    """For each fold change, how many well-counted genes had it, and how many of them were hits."""

    genes: Floats
    hits: Floats

    @property
    def shares(self) -> Floats:
        """The share of the changed genes that were found, which is the power."""
        return self.hits / self.genes


def simulate_study(pilot: Pilot, study: Study, fold_changes: Sequence[float], genes: int, seed: int) -> Found:
    """Give `genes` genes each of the fold changes, test them, and count those that are found.

    Only changed genes are simulated: the p-values of the others are uniform, so they cost nothing.
    """
    chosen = np.linspace(0, len(pilot.means) - 1, genes).round().astype(int)
    means = pilot.means[chosen]
    dispersions = pilot.dispersions[chosen]
    # The noise is a factor on the whole variance, and only the biological part of that can be off.
    dispersions = dispersions * study.noise ** np.minimum(1 + 1 / (means * dispersions), 2)
    changes = np.outer(np.log2(fold_changes), (-1.0) ** np.arange(genes)).ravel()
    repeats = len(fold_changes)
    table = _simulated(pilot, study, np.tile(means, repeats), np.tile(dispersions, repeats), changes, seed)
    with quietly():
        results = compare_pairs(refitted(table, None), PairwiseOptions(contrast=[("1", "0")]))
        results = results.with_table(results.table.select(["gene", "baseMean", "pvalue", "method"]))
        counts = [
            _found(results.take(rows), means >= ENOUGH_READS, pilot.gene_count, study, seed)
            for rows in np.split(np.arange(len(changes)), repeats)
        ]
    return Found(*np.transpose(counts))


def _simulated(
    pilot: Pilot, study: Study, means: Floats, dispersions: Floats, changes: Floats, seed: int
) -> CountTable:
    groups, pairs = np.divmod(np.arange(pilot.groups * study.replicates), study.replicates)
    effects = np.zeros((pilot.groups, len(means)))
    effects[:2] = np.outer([-0.5, 0.5], changes)
    # Each group has the pilot's range of depths.
    depths = np.quantile(pilot.table.size_factors, (pairs + 0.5) / study.replicates)
    # A sample is the same individual in every study, so chance does not hide what depth or replicates add.
    counts = np.vstack(
        [
            draw_counts(
                np.random.default_rng([seed, group, pair]),
                np.array([depth]),
                means * study.depth,
                dispersions,
                [(effects, np.array([group]))],
            )
            for group, pair, depth in zip(groups, pairs, depths, strict=True)
        ]
    )
    samples = tuple(map(str, range(len(groups))))
    sheet = SampleSheet(samples, {PAIR: tuple(map(str, pairs)), CONDITION: tuple(map(str, groups))})
    formula = f"~ {PAIR} + {CONDITION}" if pilot.is_paired else f"~ {CONDITION}"
    names = pa.table({"gene": arrow_of(np.arange(len(means))).cast(pa.string())})
    experiment = Experiment(sheet, formula, is_audited=True)
    return CountTable(names, samples, counts, experiment, Normalization(depths, "given"))


def _found(
    results: Results, is_counted: Flags, gene_count: int, study: Study, seed: int
) -> tuple[float, float]:
    """Adjust the changed genes among unchanged ones, in lists as long as the pilot's."""
    rng, tested = np.random.default_rng(seed), results.table.num_rows
    changed = max(round(study.changed * gene_count), 1)
    lists = min(-(-tested // changed), MOST_LISTS)
    dealt = np.linspace(0, tested - 1, lists * changed).round().astype(int)
    genes = hits = 0.0
    for own in dealt.reshape(changed, lists).T:
        others = rng.integers(tested, size=gene_count - changed)
        pvalues = np.r_[results.numbers("pvalue")[own], (np.arange(len(others)) + 1) / max(len(others), 1)]
        whole = results.take(np.r_[own, others]).with_column("pvalue", arrow_of(pvalues))
        padj = adjust([replace(whole, records={})], AdjustOptions(alpha=study.alpha)).numbers("padj")[
            :changed
        ]
        genes += is_counted[own].sum()
        hits += is_counted[own][padj < study.alpha].sum()
    # A gene that is dealt several times is no more of a witness.
    weight = min(1, tested / len(dealt))
    return max(genes, 1) * weight, hits * weight

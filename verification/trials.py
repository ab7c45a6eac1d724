"""Experiments with a known truth. Each setting maps a seed and the context to a Trial."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from deseq_mc.model.columns import numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.stats.simulation import draw_counts
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.simulate import simulate

GENES = 2000
READS_PER_GENE = 1100  # as in the paper's simulation


class Trial(NamedTuple):
    table: CountTable
    changed: np.ndarray


def _simulation(seed, genes=GENES, reads_per_gene=READS_PER_GENE, **options):
    simulation = simulate(SimulateOptions(seed=seed, genes=genes, depth=genes * reads_per_gene, **options))
    return simulation, {name: numpy_of(simulation.truth[name]) for name in simulation.truth.column_names[1:]}


def simulated(**options):
    """The product's own `simulate`."""

    def trial(seed, context=None):
        simulation, truth = _simulation(seed, **options)
        return Trial(simulation.table, truth["changed"] == 1)

    return trial


def with_dispersions(draw, **options):
    """The same, with the dispersions `draw(rng, means)`, which need not be of the prior's family."""

    def trial(seed, context=None):
        simulation, truth = _simulation(seed, **options)
        rng = np.random.default_rng([seed, 1])
        effects = [(_effects(truth), _groups(simulation.table))]
        counts = draw_counts(rng, simulation.size_factors, truth["mean"], draw(rng, truth["mean"]), effects)
        return Trial(replace(simulation.table, counts=counts), truth["changed"] == 1)

    return trial


def with_spikes(**options):
    """One count in each of 5% of the genes is 5 to 100 times too high."""

    def trial(seed, context=None):
        table, changed = simulated(**options)(seed)
        rng, counts = np.random.default_rng([seed, 1]), table.counts.copy()
        genes = rng.choice(GENES, GENES // 20, replace=False)
        cells = rng.integers(len(counts), size=len(genes)), genes
        counts[cells] = np.rint(counts[cells] * np.exp(rng.uniform(np.log(5), np.log(100), len(genes))))
        return Trial(replace(table, counts=counts), changed)

    return trial


def thinned_yeast(**options):
    """Random clean wild types of yeast48 and random genes, with the effects added by binomial thinning."""

    def trial(seed, context):
        simulation, truth = _simulation(seed, **options)
        rng, wild_types = np.random.default_rng([seed, 1]), _wild_types(context)
        genes = rng.choice(wild_types.shape[1], GENES, replace=False)
        chosen = rng.permutation(wild_types)[: len(simulation.size_factors), genes]
        effects = _effects(truth)
        kept = np.exp2(effects - effects.max(axis=0))[_groups(simulation.table)]
        counts = rng.binomial(chosen, kept).astype(float, order="C")
        return Trial(replace(simulation.table, counts=counts), truth["changed"] == 1)

    return trial


@cache
def _wild_types(context):
    counts = pd.read_csv(context.real("sets", "yeast48", "counts.tsv.gz"), sep="\t", index_col=0)
    sheet = pd.read_csv(context.real("sets", "yeast48", "samples.tsv"), sep="\t", index_col=0)
    return counts[sheet.index[(sheet["condition"] == "WT") & (sheet["qc"] == "clean")]].to_numpy().T


def _effects(truth):
    return np.stack([values for name, values in truth.items() if name.startswith("log2Effect_")])


def _groups(table):
    return np.unique(table.experiment.sheet.values("condition"), return_inverse=True)[1]


def _log_normal(spread):
    return lambda rng, means: (0.04 + 2 / means) * rng.lognormal(0, spread, len(means))


def _heavy_tailed(rng, means):
    return np.minimum((0.03 + 1 / means) * 4 / rng.chisquare(4, len(means)), 10)


def _two_kinds(rng, means):
    return np.where(rng.random(len(means)) < 0.15, 0.4, 0.03) + 1 / means


SETTINGS = {
    "3 × 3": simulated(),
    "6 × 2": simulated(conditions=6, replicates=2),
    "3 × 2": simulated(replicates=2),
    "3 × 8": simulated(replicates=8, fold_change=1.5),
    "replicates 2, 3 and 8": simulated(replicates=(2, 3, 8), pattern="any"),
    "one unreplicated condition": simulated(replicates=(3, 3, 1), pattern="any"),
    "3 × 30": simulated(replicates=30, fold_change=1.25),
    "depths spanning 3 times": simulated(depth_span=3),
    "depths spanning 10 times": simulated(depth_span=10),
    "60% of genes near zero": simulated(near_zero=0.6),
    "100 genes": simulated(genes=100),
    "near-Poisson": simulated(bcv=0.01, bcv_trend=0, fold_change=1.25),
    "paired": simulated(replicates=4, paired=True),
    "batch": simulated(replicates=4, batches=2),
    "yeast48, thinned": thinned_yeast(fold_change=1.5),
    "2 × 2": simulated(conditions=2, replicates=2, fold_change=3),
    "1% of genes changed": simulated(changed=0.01, fold_change=2.5),
    "40% of genes changed": simulated(changed=0.4, pattern="any"),
    "shallow libraries": simulated(reads_per_gene=30, fold_change=4),
    "paired, shallow": simulated(conditions=2, replicates=6, paired=True, reads_per_gene=30, fold_change=3),
    "biological CV of 0.6": simulated(bcv=0.6, replicates=5, fold_change=4),
    "dispersions on the trend, 3 × 2": with_dispersions(_log_normal(0), replicates=2),
    "log-normal dispersions": with_dispersions(_log_normal(1.0)),
    "heavy-tailed dispersions": with_dispersions(_heavy_tailed),
    "gamma dispersions": with_dispersions(lambda rng, means: rng.gamma(1, 0.06, len(means))),
    "two kinds of dispersion": with_dispersions(_two_kinds),
    "spikes in 5% of genes": with_spikes(),
    "no gene changed": simulated(genes=500, changed=0),
}


def seeds_of(setting):
    """More repeats where one repeat's share of false hits is erratic."""
    return range(100, 300 if setting in ("100 genes", "yeast48, thinned", "no gene changed") else 140)

"""Experiments with a known truth. Each setting maps a seed and the context to a Trial."""

from functools import cache
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
import pandas as pd

from deseq_mc import api
from deseq_mc.stats.simulation import draw_counts

GENES = 2000
READS_PER_GENE = 1100  # as in the paper's simulation
FIRST_REPORTED_SEED = 1000  # the seeds below it are for tuning
DAMPING_READS = 10  # keeps most Poisson noise out of the variation that a spare sample lends
ONE_CONDITION = {"yeast48": "WT", "blood": "hiv_only", "geuvadis": "Male"}


class Trial(NamedTuple):
    counts: pd.DataFrame  # genes × samples
    samples: pd.DataFrame  # indexed by sample; the last column is `condition`: A, B, …
    effects: np.ndarray  # conditions × genes: the true log2 fold changes over A

    @property
    def changed(self):
        return self.effects.any(axis=0)

    @property
    def design(self):
        return "~ " + " + ".join(self.samples.columns)

    @property
    def groups(self):
        return pd.factorize(self.samples["condition"])[0]


def real_split(
    data,
    sizes,
    genes=GENES,
    changed=0.1,
    fold_change=2.0,
    spread=0.25,
    up=0.5,
    noisier=None,
    reads=None,
):
    """Real replicates of `data`, dealt at random into groups of `sizes`, with effects added by thinning.

    `genes` are drawn at random, or None for all. A share `changed` of them differs in the last group by
    `fold_change`, give or take `spread` of its log; a share `up` of those rises. The group at position
    `noisier` varies about three times as much. `reads` thins the table to that mean count.
    """

    def trial(seed, context):
        rng, pool = np.random.default_rng([seed, *sizes]), replicates(data, context)
        if genes is not None:
            pool = pool.iloc[np.sort(rng.choice(len(pool), genes, replace=False))]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        chosen, spare = np.split(rng.permutation(pool.to_numpy().T), [len(groups)])
        if noisier is not None:
            chosen[groups == noisier] = _with_variation_of(rng, chosen[groups == noisier], spare)

        effects = np.zeros((len(sizes), len(pool)))
        signs = np.where(rng.random(len(pool)) < up, 1, -1)
        effects[-1] = signs * np.log2(fold_change) * rng.lognormal(0, spread, len(pool))
        kept = np.exp2(effects - effects.max(axis=0))[groups]
        # The unchanged genes lose as many reads, so that a gene's mean does not give it away.
        unchanged = rng.permutation(len(pool)) >= round(changed * len(pool))
        kept[:, unchanged], effects[:, unchanged] = kept[:, unchanged].mean(axis=0), 0
        if reads is not None:
            kept *= reads / np.mean(chosen * kept)

        names = [f"{ascii_uppercase[group]}{n + 1}" for group, size in enumerate(sizes) for n in range(size)]
        samples = pd.DataFrame({"condition": [name[0] for name in names]}, pd.Index(names, name="sample"))
        return Trial(pd.DataFrame(rng.binomial(chosen, kept).T, pool.index, names), samples, effects)

    return trial


def real_changes(data, size, genes=3000):
    """Draw `size` samples from each of two real conditions. The other samples give each gene's true sign.

    Planted changes are independent of how the replicates vary, and real ones are not.
    """

    def trial(seed, context):
        rng, (counts, sheet) = np.random.default_rng([seed, size]), real_set(data, context)
        counts = counts[counts.median(axis=1) > 0]
        counts = counts.iloc[np.sort(rng.choice(len(counts), genes, replace=False))]
        logs = np.log2(counts + 0.5)
        logs -= logs.sub(logs.mean(axis=1), axis=0).median()
        first, second = (rng.permutation(names) for names in sheet.groupby("condition").groups.values())
        change = logs[second[size:]].mean(axis=1) - logs[first[size:]].mean(axis=1)
        chosen = pd.Index([*first[:size], *second[:size]], name="sample")
        samples = pd.DataFrame({"condition": np.repeat(["A", "B"], size)}, chosen)
        return Trial(counts[chosen], samples, np.outer([0, 1], change))

    return trial


def with_noisy_sample(draw, spread):
    """Multiply each count of the last sample by log-normal noise, whose log has the deviation `spread`."""

    def trial(seed, context=None):
        plain, rng = draw(seed, context), np.random.default_rng([seed, 2])
        counts = plain.counts.to_numpy(dtype=int, copy=True)
        whole, part = np.divmod(rng.lognormal(-(spread**2) / 2, spread, len(counts)), 1)
        counts[:, -1] = counts[:, -1] * whole + rng.binomial(counts[:, -1], part)
        return _with_counts(plain, counts)

    return trial


@cache
def real_set(data, context):
    """Read a real set's counts, genes × samples, and its sheet, without the samples that failed."""
    counts = pd.read_csv(context.real("sets", data, "counts.tsv.gz"), sep="\t", index_col=0)
    sheet = pd.read_csv(context.real("sets", data, "samples.tsv"), sep="\t", index_col=0)
    if "qc" in sheet:
        sheet = sheet[sheet["qc"] == "clean"]
    return counts[sheet.index], sheet


def replicates(data, context):
    """Return the counts of a real set's samples among which nothing was changed, genes × samples."""
    counts, sheet = real_set(data, context)
    return counts.loc[:, sheet["condition"] == ONE_CONDITION[data]] if data in ONE_CONDITION else counts


def _with_variation_of(rng, counts, spare):
    """Scale each sample by how a spare one departs from the mean, so genes vary together as real ones do."""
    levels = spare / spare.mean(axis=1, keepdims=True) * spare.mean() + DAMPING_READS
    factors = (levels / np.median(levels, axis=1, keepdims=True)) ** 1.5
    whole, part = np.divmod((factors / factors.mean(axis=0))[: len(counts)], 1)
    return counts * whole.astype(int) + rng.binomial(counts, part)


def _simulation(seed, genes=GENES, reads_per_gene=READS_PER_GENE, **options):
    counts, sheet, truth = api.simulate(seed=seed, genes=genes, depth=genes * reads_per_gene, **options)
    samples = sheet.set_index("sample").sort_index(axis=1, key=lambda names: names == "condition")
    effects = truth.filter(like="log2Effect_").to_numpy().T
    return Trial(counts, samples, effects - effects[0]), truth["mean"].to_numpy()


def _with_counts(trial, counts):
    return trial._replace(counts=pd.DataFrame(counts.astype(int), trial.counts.index, trial.counts.columns))


def simulated(**options):
    """The product's own `simulate`."""
    return lambda seed, context=None: _simulation(seed, **options)[0]


def with_dispersions(draw, **options):
    """The same, with the dispersions `draw(rng, means)`, which need not be of the prior's family."""

    def trial(seed, context=None):
        plain, means = _simulation(seed, **options)
        rng, depths = np.random.default_rng([seed, 1]), plain.counts.sum().to_numpy() / means.sum()
        counts = draw_counts(rng, depths, means, draw(rng, means), [(plain.effects, plain.groups)])
        return _with_counts(plain, counts.T)

    return trial


def with_spikes(**options):
    """One count in each of 5% of the genes is 5 to 100 times too high."""

    def trial(seed, context=None):
        plain = simulated(**options)(seed)
        rng, counts = np.random.default_rng([seed, 1]), plain.counts.to_numpy(dtype=float, copy=True)
        genes = rng.choice(len(counts), len(counts) // 20, replace=False)
        cells = genes, rng.integers(counts.shape[1], size=len(genes))
        counts[cells] = np.rint(counts[cells] * np.exp(rng.uniform(np.log(5), np.log(100), len(genes))))
        return _with_counts(plain, counts)

    return trial


def _log_normal(spread):
    return lambda rng, means: (0.04 + 2 / means) * rng.lognormal(0, spread, len(means))


def _heavy_tailed(rng, means):
    return np.minimum((0.03 + 1 / means) * 4 / rng.chisquare(4, len(means)), 10)


def _two_kinds(rng, means):
    return np.where(rng.random(len(means)) < 0.15, 0.4, 0.03) + 1 / means


SIMULATED = {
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
    "2 × 2": simulated(conditions=2, replicates=2, fold_change=3),
    "1% of genes changed": simulated(changed=0.01, fold_change=2.5),
    "40% of genes changed": simulated(changed=0.4, pattern="any"),
    "shallow libraries": simulated(reads_per_gene=30, fold_change=4),
    "paired, shallow": simulated(conditions=2, replicates=6, paired=True, reads_per_gene=30, fold_change=3),
    "shallow and bursty, 12 × 3": simulated(conditions=12, reads_per_gene=5, bcv=1.0, fold_change=16),
    "biological CV of 0.6": simulated(bcv=0.6, replicates=5, fold_change=4),
    "dispersions on the trend, 3 × 2": with_dispersions(_log_normal(0), replicates=2),
    "log-normal dispersions": with_dispersions(_log_normal(1.0)),
    "heavy-tailed dispersions": with_dispersions(_heavy_tailed),
    "gamma dispersions": with_dispersions(lambda rng, means: rng.gamma(1, 0.06, len(means))),
    "two kinds of dispersion": with_dispersions(_two_kinds),
    "spikes in 5% of genes": with_spikes(),
    "no gene changed": simulated(genes=500, changed=0),
}

# Each row's options, with the fold changes that give yeast and human moderate power.
SPLITS = {
    "2 against 2": ({"sizes": (2, 2)}, 2, 6),
    "3 against 3": ({"sizes": (3, 3)}, 1.7, 4),
    "8 against 8": ({"sizes": (8, 8)}, 1.35, 2.5),
    "10 against 3": ({"sizes": (10, 3)}, 1.5, 3),
    "3 against 3, 0.5% changed": ({"sizes": (3, 3), "changed": 0.005}, 2.2, 6),
    "8 against 8, 0.5% changed": ({"sizes": (8, 8), "changed": 0.005}, 1.6, 3),
    "10 against 4 noisier": ({"sizes": (10, 4), "noisier": 1}, 1.8, 4),
    "4 against 10 noisier": ({"sizes": (4, 10), "noisier": 1}, 1.8, 4),
    "30% up": ({"sizes": (4, 4), "changed": 0.3, "up": 1}, 2, 4),
    "sparse": ({"sizes": (8, 8), "reads": 5}, 4, 5),
    "3 × 3": ({"sizes": (3, 3, 3)}, 1.6, 4),
    "6 × 3": ({"sizes": (3,) * 6}, 1.6, 4),
    "4 × 3, one noisier": ({"sizes": (3,) * 4, "noisier": 1}, 1.8, 4),
}
REAL = {
    f"{species}, {name}": real_split(data, fold_change=fold_changes[column], **options)
    for column, (species, data) in enumerate([("yeast", "yeast48"), ("human", "montgomery")])
    for name, (options, *fold_changes) in SPLITS.items()
} | {
    "yeast, 20 against 20": real_split("yeast48", (20, 20), fold_change=1.2),
    "human, 25 against 25": real_split("montgomery", (25, 25), fold_change=1.6),
}
# Nothing is ever tuned on these two sets.
HELD_OUT = {
    f"{data}, {name}": real_split(data, **options)
    for data in ("blood", "geuvadis")
    for name, options in {
        "3 against 3": {"sizes": (3, 3), "fold_change": 3},
        "5 against 5": {"sizes": (5, 5), "fold_change": 2.5},
        "8 against 8": {"sizes": (8, 8), "fold_change": 2},
        "10 against 4": {"sizes": (10, 4), "fold_change": 2.5},
        "4 × 3": {"sizes": (3,) * 4, "fold_change": 3},
        "30% up": SPLITS["30% up"][0] | {"fold_change": 3},
    }.items()
}
SETTINGS = SIMULATED | REAL | HELD_OUT
REAL_CHANGES = {
    f"{data}, real changes, {size} against {size}": real_changes(data, size)
    for data, sizes in {"yeast48": (3, 8), "blood": (4, 8), "geuvadis": (8, 20)}.items()
    for size in sizes
}
NOISY_SAMPLE = {
    f"{name}, 4 × 3, one noisy sample": with_noisy_sample(draw, spread)
    for name, draw, spread in [
        ("simulated", simulated(conditions=4, fold_change=2.5), 0.6),
        ("yeast", real_split("yeast48", (3,) * 4, fold_change=1.8), 0.35),
        ("human", real_split("montgomery", (3,) * 4, fold_change=4), 0.9),
        ("blood", HELD_OUT["blood, 4 × 3"], 0.9),
        ("geuvadis", HELD_OUT["geuvadis, 4 × 3"], 0.7),
    ]
}


def seeds_of(setting, repeats=None, tuning=False):
    """By default, more repeats where one repeat's share of false hits is erratic."""
    usual = 200 if setting in ("100 genes", "no gene changed") else 40 if setting in SIMULATED else 100
    first = 0 if tuning else FIRST_REPORTED_SEED
    return range(first, first + (repeats or usual))

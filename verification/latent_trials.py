"""The experiments on which `--latent` is judged."""

from functools import cache

import numpy as np
import pandas as pd

from deseq_mc.stats.samples.size_factors import median_of_ratios
from verification.trials import GENES, Trial, real_split

SHARES_CHANGED = (0.005, 0.1, 0.3)
PAIR_SPREAD = 0.4  # of a pair's level in a gene, in natural logs


def paired_split(data, sizes, **options):
    """A real split whose samples are paired: each pair loses its own share of each gene's reads."""
    unpaired = real_split(data, sizes, **options)

    def trial(seed, context):
        plain, rng = unpaired(seed, context), np.random.default_rng([seed, 2])
        pairs = np.tile(np.arange(sizes[0]), len(sizes))
        levels = rng.lognormal(0, PAIR_SPREAD, (len(plain.counts), sizes[0]))
        kept = (levels / levels.max(axis=1, keepdims=True))[:, pairs]
        counts, samples = plain.counts.copy(), plain.samples.copy()
        counts[:] = rng.binomial(counts, kept)
        samples.insert(0, "pair", [f"p{pair}" for pair in pairs])
        return plain._replace(counts=counts, samples=samples)

    return trial


def snf2_split(size):
    """Wild types against the Snf2 mutant. The cultures that are left out stand for the truth."""

    def trial(seed, context):
        wild, mutant = _shuffled_cultures(np.random.default_rng([seed, size]), context)
        return _two_groups(np.vstack([wild[:size], mutant[:size]]), _changes(wild[size:], mutant[size:]))

    return trial


def snf2_thinned(size, share=0.6):
    """Wild types only, with the mutant's real effects thinned into a share of the genes."""

    def trial(seed, context):
        rng = np.random.default_rng([seed, size])
        wild, mutant = _shuffled_cultures(rng, context)
        changes = _changes(wild[2 * size :], mutant) * (rng.random(GENES) < share)
        logs = np.outer(np.repeat([0, 1], size), changes)
        return _two_groups(rng.binomial(wild[: 2 * size], np.exp2(logs - logs.max(axis=0))), changes)

    return trial


def _shuffled_cultures(rng, context):
    strains = _cultures(context)
    genes = rng.choice(strains[0].shape[1], GENES, replace=False)
    return (rng.permutation(cultures[:, genes]) for cultures in strains)


@cache
def _cultures(context):
    counts = pd.read_csv(context.real("sets", "yeast48", "counts.tsv.gz"), sep="\t", index_col=0)
    sheet = pd.read_csv(context.real("sets", "yeast48", "samples.tsv"), sep="\t", index_col=0)
    sheet = sheet[sheet["qc"] == "clean"]
    cultures, is_wild = counts[sheet.index].to_numpy().T, (sheet["condition"] == "WT").to_numpy()
    return cultures[is_wild], cultures[~is_wild]


def _changes(wild, mutant):
    counts = np.vstack([wild, mutant])
    normalized = counts / median_of_ratios(counts)[:, None] + 0.5
    return np.log2(normalized[len(wild) :].mean(axis=0) / normalized[: len(wild)].mean(axis=0))


def _two_groups(counts, changes):
    conditions = np.repeat(["A", "B"], len(counts) // 2)
    names = pd.Index([f"{condition}{place}" for place, condition in enumerate(conditions)], name="sample")
    table = pd.DataFrame(counts.T, [f"g{gene}" for gene in range(GENES)], names)
    return Trial(table, pd.DataFrame({"condition": conditions}, names), np.vstack([0 * changes, changes]))


# The groups' sizes, and the fold change that gives edgeR moderate power. Yeast has 42 cultures.
DESIGNS = {
    "yeast48": {
        "3 against 3": ((3, 3), 1.7),
        "5 against 5": ((5, 5), 1.5),
        "10 against 10": ((10, 10), 1.3),
        "21 against 21": ((21, 21), 1.2),
        "3 × 3": ((3,) * 3, 1.6),
        "6 × 3": ((3,) * 6, 1.6),
        "5 pairs": ((5, 5), 1.6),
    },
    "montgomery": {
        "3 against 3": ((3, 3), 4),
        "5 against 5": ((5, 5), 3),
        "10 against 10": ((10, 10), 2.2),
        "25 against 25": ((25, 25), 1.6),
        "3 × 3": ((3,) * 3, 4),
        "6 × 3": ((3,) * 6, 4),
        "5 pairs": ((5, 5), 3.5),
    },
}
SPLITS = {
    f"{data}, {name}, {share:.1%} changed": (paired_split if "pairs" in name else real_split)(
        data, sizes, changed=share, fold_change=fold_change
    )
    for data, designs in DESIGNS.items()
    for name, (sizes, fold_change) in designs.items()
    for share in SHARES_CHANGED
}

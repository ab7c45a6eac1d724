"""The experiments on which `--latent` is judged."""

import numpy as np

from verification.trials import real_split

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

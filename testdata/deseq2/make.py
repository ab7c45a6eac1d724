"""Simulate small experiments and store what DESeq2 gives for them. Needs R.

Run from the repository's root: python -m testdata.deseq2.make
"""

from pathlib import Path

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.deseq2_agreement import LOOSE, Analysis, ask_r

HERE = Path(__file__).parent
KEPT = "^gene$|dispersion|pair.baseMean|log2FoldChange|stat|pvalue|padj"
# 32 samples: 2 strains × 2 conditions × 8 replicates, in that order.
ANALYSES = {
    "three_against_three": Analysis("simulated", samples=(0, 1, 2, 8, 9, 10)),
    "two_against_two": Analysis("simulated", samples=(0, 1, 8, 9)),
    "replaced_outliers": Analysis("simulated", samples=(*range(8), *range(8, 13))),
    "paired": Analysis("simulated", "~ donor + condition", "~ donor", samples=(*range(6), *range(8, 14))),
    "interaction": Analysis(
        "simulated",
        "~ strain + condition + strain:condition",
        "~ strain + condition",
        samples=tuple(range(0, 32, 2)),
    ),
    "slope": Analysis(
        "simulated", "~ condition + age", "~ condition", numeric="age", samples=tuple(range(16))
    ),
    "local": Analysis("simulated", fit="local", samples=(*range(4), *range(8, 12))),
    "mean": Analysis("simulated", fit="mean", samples=(*range(4), *range(8, 12)), limits=LOOSE),
}


def sheet_of(analysis):
    return pd.read_csv(HERE / "samples.tsv", sep="\t", dtype=str).iloc[list(analysis.samples)]


def simulate():
    rng = np.random.default_rng(4)
    counts = api.simulate(
        genes=700, conditions=4, replicates=8, depth=2e5, changed=0.4, fold_change=3, effect_sd=0.7,
        pattern="any", near_zero=0.1, paired=True, block_sd=0.2, seed=4,
    )[0]  # fmt: skip
    spikes = rng.random(counts.shape) < 0.004
    counts.mask(spikes, counts * 30 + 50).to_csv(HERE / "counts.tsv", sep="\t")
    sheet = {
        "sample": counts.columns,
        "strain": np.repeat(["wt", "mut"], 16),
        "condition": np.tile(np.repeat(["mock", "drug"], 8), 2),
        "donor": np.tile([f"d{number}" for number in range(1, 9)], 4),
        "age": rng.integers(20, 70, 32) / 10,
    }
    pd.DataFrame(sheet).to_csv(HERE / "samples.tsv", sep="\t", index=False)


if __name__ == "__main__":
    simulate()
    for name, analysis in ANALYSES.items():
        ask_r(analysis, HERE / "counts.tsv", sheet_of(analysis), HERE / name)
        genes = (HERE / name).with_suffix(".genes.tsv")
        pd.read_csv(genes, sep="\t").filter(regex=KEPT).to_csv(
            genes, sep="\t", index=False, float_format="%.6g"
        )

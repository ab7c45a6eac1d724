"""The default pairwise test's far tail beside edgeR's, and how often its intervals hold the truth."""

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.harness import Check
from verification.trials import SETTINGS, seeds_of

# The genes at padj < 0.001 under the robust quasi-likelihood test of edgeR 4.5, which Debian lacks.
EDGER_4 = {
    "airway": ("~ cell + condition", 1022),
    "wsbim_sirna": ("~ condition", 670),
    "pasilla": ("~ type + condition", 213),
}
COVERED = (
    "2 × 2",
    "yeast, 3 against 3",
    "yeast, 8 against 8",
    "human, 3 against 3",
    "human, 8 against 8",
    "human, 25 against 25",
    "human, 10 against 4 noisier",
)
FEWEST_READS = 5  # Fainter genes have intervals too wide to miss.


def checks(context):
    for name, (design, theirs) in EDGER_4.items():
        counts = api.read(context.real("sets", name, "counts.tsv.gz"))
        sheet = pd.read_table(context.real("sets", name, "samples.tsv"), dtype=str)
        padj = api.adjust(api.test_pairwise(counts, sheet, design=design))["padj"]
        beside = f"{(padj < 0.001).sum()} and {theirs}; the least is {padj.min():.0e}"
        yield Check(f"{name}: genes at 0.001 over edgeR's", (padj < 0.001).sum() / theirs, 0.9, beside=beside)
    for setting in COVERED:
        shares = [_covered(SETTINGS[setting](seed, context)) for seed in seeds_of(setting, 60)]
        beside = f"± {np.std(shares) / np.sqrt(len(shares)):.1f}"
        yield Check(f"{setting}: intervals that cover, in %", np.mean(shares), 94, 96, beside)


def _covered(trial):
    results = api.test_pairwise(trial.counts, trial.samples, design=trial.design)
    covers = (results["lfcLow"] <= trial.effects[1]) & (trial.effects[1] <= results["lfcHigh"])
    return 100 * covers[results["baseMean"] >= FEWEST_READS].mean()

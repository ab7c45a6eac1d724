"""`normalize --method stable` on real data: it leaves `ratio` alone, except where that is known to be off."""

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.harness import Check
from verification.peer_agreement import SETS
from verification.trials import FIRST_REPORTED_SEED, real_split

SEEDS = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + 100)
DESIGNS = {"airway": "~ cell + condition", "pasilla": "~ type + condition", "fission": "~ strain * minute"}
MOST_OFFSET = 0.1  # in log2


def checks(context):
    for name in [*SETS, "montgomery"]:
        counts = api.read(context.real("sets", name, "counts.tsv.gz"))
        samples = pd.read_csv(context.real("sets", name, "samples.tsv"), sep="\t", dtype=str)
        ratio = _factors(counts, samples, method="ratio")
        both = _factors(counts, samples, design=DESIGNS.get(name)), _factors(counts, None)
        gap = max((stable - ratio).abs().max() for stable in both)
        yield Check(f"{name}: stable less ratio, with and without the sheet", gap, at_most=0)
    for data in ("yeast48", "montgomery"):
        trials = [real_split(data, (3, 3), changed=0, fold_change=1)(seed, context) for seed in SEEDS]
        corrected = sum(not _factors(*t[:2]).equals(_factors(*t[:2], method="ratio")) for t in trials)
        yield Check(f"{data}: null splits corrected, of {len(SEEDS)}", corrected, at_most=5)
        trials = [real_split(data, (4, 4), changed=0.3, fold_change=4, up=1)(seed, context) for seed in SEEDS]
        stable, ratio = (np.mean([_offset(t, method) for t in trials]) for method in ("stable", "ratio"))
        name = f"{data}, 30% fourfold up: error of the log2 fold changes"
        yield Check(name, stable, at_most=MOST_OFFSET, beside=f"ratio {ratio:.2f}")


def _factors(counts, samples, **options):
    return api.size_factors(api.normalize(counts, samples, **options))


def _offset(trial, method):
    """Against the median of ratios of the genes that truly do not change."""
    truth = _factors(trial.counts[~trial.changed], trial.samples, method="ratio")
    errors = np.log2(_factors(trial.counts, trial.samples, method=method) / truth)
    return abs(errors[trial.groups == 1].mean() - errors[trial.groups == 0].mean())

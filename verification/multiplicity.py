"""The error rates of `adjust`: its filtering when hits are few, and `--scope staged`."""

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.error_rates import LEVEL, MOST_FDR
from verification.harness import Check
from verification.trials import FIRST_REPORTED_SEED, simulated

STAGED = {
    "3 × 3": {},
    "6 × 2": {"conditions": 6, "replicates": 2, "fold_change": 3},
    "4 × 4, 30% changed": {"conditions": 4, "replicates": 4, "changed": 0.3, "effect_sd": 0.5},
    "3 × 4, paired": {"paired": True, "replicates": 4},
    "8 × 2, half changed": {"conditions": 8, "replicates": 2, "changed": 0.5, "fold_change": 4, "genes": 500},
}
STAGED_REPEATS, FILTERING_REPEATS = 30, 1000
GENES, SURE_HITS = 2000, 15


def checks(context):
    for brightest in (SURE_HITS, GENES // 2):
        ours, theirs = (_filtered_fdr(brightest, method) for method in ("moderated", "wald"))
        name = f"FDR in % with {SURE_HITS} sure hits among the {brightest} highest means"
        yield Check(name, ours, at_most=MOST_FDR, beside=f"R's filtering {theirs:.1f}")
    seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + STAGED_REPEATS)
    for name, options in STAGED.items():
        trials = map(simulated(pattern="any", **options), seeds)
        staged, holm, separate = np.mean([_gene_level_errors(trial) for trial in trials], axis=0)
        beside = f"{staged[1]:.0f} true pairs, Holm {holm[1]:.0f}; by contrast the FDR is {separate[0]:.1f}"
        yield Check(f"staged, {name}: gene-level FDR in %", staged[0], at_most=MOST_FDR, beside=beside)


def _filtered_fdr(brightest, method):
    """The worst case found for a threshold that is picked by its hits."""
    rng, shares = np.random.default_rng(FIRST_REPORTED_SEED), []
    table = pd.DataFrame({"gene": [f"g{row}" for row in range(GENES)], "method": method})
    table["baseMean"] = np.sort(rng.lognormal(3, 2.5, GENES))[::-1]
    for _ in range(FILTERING_REPEATS):
        pvalues = rng.random(GENES)
        pvalues[rng.choice(brightest, SURE_HITS, replace=False)] = 0
        shares.append(1 - SURE_HITS / np.sum(api.adjust(table.assign(pvalue=pvalues))["padj"] < LEVEL))
    return 100 * np.mean(shares)


def _gene_level_errors(trial):
    """The percentage of reported genes with any false claim, and the true pairs, for each way to adjust."""
    fit, genes = api.dispersion(trial.counts, trial.samples, design=trial.design), len(trial.counts)
    multi, pairs = api.test_multi(fit), api.test_pairwise(fit)
    effects = dict(zip(trial.samples["condition"].unique(), trial.effects, strict=True))
    sides = pairs[["numerator", "denominator"]].to_numpy()[::genes]
    differs = np.array([effects[top] != effects[bottom] for top, bottom in sides])
    true, outcomes = np.vstack([differs, trial.changed]), []
    for results in (
        api.adjust(pairs, multi, scope="staged"),
        api.adjust(pairs.drop(columns="numerator"), multi, scope="staged"),  # nameless pairs get plain Holm
        api.adjust(pairs),
    ):
        claims = results["padj"].to_numpy().reshape(-1, genes) < LEVEL
        wrong = (claims & ~true[: len(claims)]).any(axis=0)
        share = wrong.sum() / max(claims.any(axis=0).sum(), 1)
        outcomes.append((100 * share, np.sum(claims[: len(differs)] & differs)))
    return outcomes

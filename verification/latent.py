"""`--latent`: its error rate and power beside edgeR's and sva's, what harm it does, and what it recovers.

`checks` also writes its rows to latent.md in the work folder.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.error_rate_peers import edger_padj
from verification.error_rates import LEVEL, MOST_FDR, score, scores
from verification.gene_sets import MOST_WITH_A_HIT, found, go_sets, null_split, rate, with_a_hit
from verification.harness import Check
from verification.latent_trials import SPLITS, snf2_split, snf2_thinned
from verification.trials import FIRST_REPORTED_SEED, SIMULATED

SVA = Path(__file__).with_name("latent_peers.R")
REPEATS = 100
# Power varies little between repeats, and is compared on the same ones. sva takes seconds for each.
PEER_REPEATS = 10
INDEPENDENT = (
    "3 × 3",
    "3 × 8",
    "paired",
    "batch",
    "2 × 2",
    "depths spanning 10 times",
    "40% of genes changed",
)
INDEPENDENT += ("shallow libraries", "spikes in 5% of genes", "heavy-tailed dispersions")
# The misses that docs/error-rates.md states. The tests are about as liberal there without the option.
KNOWN_FDR = {
    "yeast48, 3 against 3, 0.5% changed": 8,
    "montgomery, 3 against 3, 0.5% changed": 7.5,
    "montgomery, 25 against 25, 0.5% changed": 8.5,
    "montgomery, 3 × 3, 0.5% changed": 10.6,
}


def checks(context):
    yield from independent_genes(context)
    yield from real_effects(context)
    yield from columns_left_out(context)
    yield from gene_sets(context)
    yield from real_splits(context)


def _trials(draw, repeats, context):
    return [draw(FIRST_REPORTED_SEED + repeat, context) for repeat in range(repeats)]


def _score(trials, context, latent=True):
    """By the default test: of a pair, or of all the conditions."""
    test = f"{'pairwise' if len(trials[0].effects) == 2 else 'multi'} latent={latent}"
    return scores(trials, [test], context)[test]


def real_splits(context):
    gains, rows = [], ["| Setting | --latent | edgeR | sva and edgeR |", "|---|--:|--:|--:|"]
    for setting, draw in SPLITS.items():
        trials = _trials(draw, REPEATS, context)
        ours, shared = _score(trials, context), trials[:PEER_REPEATS]
        edger = score(edger_padj(shared, context.work), shared)
        sva = score(edger_padj(shared, context.work, SVA), shared)
        true_hits = ours.found[:PEER_REPEATS].sum()
        gains.append(true_hits / edger.found.sum())
        rows.append(f"| {setting} | {ours} | {edger} | {sva} |")
        fdr = ours.false_shares.mean()
        beside = (
            f"{ours}" if fdr <= MOST_FDR else f"{ours}; without --latent {_score(trials, context, False)}"
        )
        yield Check(
            f"{setting}: FDR in %",
            fdr,
            at_most=MOST_FDR,
            beside=beside,
            known_miss_up_to=KNOWN_FDR.get(setting),
        )
        if sva.false_shares.mean() <= MOST_FDR:
            yield Check(
                f"{setting}: true hits over sva's",
                true_hits / sva.found.sum(),
                at_least=1,
                known_miss_up_to=0.91,
            )
    (context.work / "latent.md").write_text("\n".join(rows) + "\n", encoding="utf-8")
    by_share = ", ".join(f"{gain:.2f}" for gain in np.reshape(gains, (-1, 3)).mean(axis=0))
    yield Check("Mean true hits over edgeR's", np.mean(gains), at_least=1.25, beside=f"by share: {by_share}")


def independent_genes(context):
    for setting in INDEPENDENT:
        trials = _trials(SIMULATED[setting], PEER_REPEATS, context)
        plain, latent = (_score(trials, context, on).found.sum() for on in (False, True))
        yield Check(
            f"Independent genes, {setting}: share of the default's power", latent / plain, at_least=0.98
        )


def real_effects(context):
    """Real effects resemble the hidden factors, which those added by thinning at random do not."""
    for name, draw in (("WT against Snf2", snf2_split), ("Snf2's effects in 60% of genes", snf2_thinned)):
        for size in (3, 6):
            trials = _trials(draw(size), REPEATS // 2, context)
            plain, latent = (np.mean([_harm(trial, on) for trial in trials], axis=0) for on in (False, True))
            beside = f"{latent[2]:.0f} hits against {plain[2]:.0f}"
            for place, measure in enumerate(("fold changes' error", "wrong signs in %")):
                title = f"{name}, {size} a group: {measure}"
                known = 1.1 * plain[place] if place else None
                yield Check(title, latent[place], at_most=plain[place], beside=beside, known_miss_up_to=known)


def _harm(trial, latent):
    results, truth = (
        api.adjust(api.test_pairwise(trial.counts, trial.samples, latent=latent)),
        trial.effects[1],
    )
    estimates, hits = results["log2FoldChange"].to_numpy(), (results["padj"] < LEVEL).to_numpy()
    error = np.sqrt(np.mean((estimates - truth)[results["baseMean"] >= 10] ** 2))
    return error, 100 * np.sum(hits & (estimates * truth < 0)) / max(hits.sum(), 1), hits.sum()


def gene_sets(context):
    for data in ("yeast48", "montgomery"):
        splits = _trials(partial(null_split, data, (3, 3)), REPEATS, context)
        hits = [found(each.counts, each.samples, go_sets(data, context)[0], latent=True) for each in splits]
        title = f"{data}, 3 against 3, no effect: splits with a set, in %"
        yield Check(title, with_a_hit(hits), at_most=MOST_WITH_A_HIT, beside=rate(hits))


def columns_left_out(context):
    for name, column in (("pasilla", "type"), ("airway", "cell")):
        counts = pd.read_csv(context.real("sets", name, "counts.tsv.gz"), sep="\t", index_col=0)
        sheet = pd.read_csv(context.real("sets", name, "samples.tsv"), sep="\t")
        full = _hits(counts, sheet, design=f"~ {column} + condition")
        plain, latent = (_hits(counts, sheet[["sample", "condition"]], latent=on) for on in (False, True))
        yield Check(
            f"{name} without {column}: share of the full design's {full.sum()} hits",
            latent[full].mean(),
            at_least=plain[full].mean(),
            beside=f"and {latent[~full].sum()} others; without --latent {plain[~full].sum()}",
        )


def _hits(counts, sheet, **options):
    return (api.adjust(api.test_pairwise(counts, sheet, **options))["padj"] < LEVEL).to_numpy()

"""The checks of a list, on real replicates: the comparison with `--latent`, shuffles and omissions."""

import numpy as np
import pandas as pd

from deseq_mc import api
from deseq_mc.errors import DataError
from deseq_mc.model.checks import LatentComparison
from verification.harness import Check
from verification.trials import FIRST_REPORTED_SEED, REAL_CHANGES, real_split, with_noisy_sample

LEVEL, BAD_FROM = 0.05, 0.2
HELD_OUT = ("blood", "geuvadis")
# For each set, the fold change that gives moderate power, and the noise that is planted in one sample.
SETS = {"yeast48": (1.8, 0.35), "montgomery": (3, 0.9), "blood": (2.5, 0.9), "geuvadis": (2.5, 0.7)}
LISTS, NULL_SPLITS, SOUND_TRIALS, FAULTY_TRIALS, DRAWS = 120, 40, 20, 10, 12


def checks(context):
    """Yield the figures of docs/verification.md for `run`'s comparison and for `check`."""
    yield from latent_gains(context)
    yield from standing_hits(context)
    yield from shuffle_levels(context)
    yield from named_samples(context)


def _seeds(count):
    return range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + count)


def _results(trial, latent):
    return api.adjust(api.test_pairwise(api.dispersion(trial.counts, trial.samples, latent=latent)))


def latent_gains(context):
    """Count net hits without and with `--latent`: those with the true sign, less those with the other."""
    planted = {
        f"{data}, planted changes, 8 against 8": real_split(data, (8, 8), genes=3000, fold_change=fold_change)
        for data, fold_change in (("yeast48", 1.35), ("blood", 2), ("geuvadis", 2))
    }
    for setting, draw in (planted | REAL_CHANGES).items():
        nets = np.zeros(2)
        for trial in (draw(seed, context) for seed in _seeds(DRAWS)):
            for latent in (False, True):
                results = _results(trial, latent)
                signs = np.sign(results["log2FoldChange"] * trial.effects[1])
                nets[int(latent)] += signs[results["padj"] < LEVEL].sum() / DRAWS
        yield Check(f"{setting}: net hits with --latent", nets[1], beside=f"without it {nets[0]:.0f}")


def standing_hits(context):
    """Plant changes in 5% of the genes, at 4 and 7 a group, and compare the lists."""
    rows = []
    for data in HELD_OUT:
        for size in (4, 7):
            draw = real_split(data, (size, size), genes=3000, changed=0.05, fold_change=SETS[data][0])
            for trial in (draw(seed, context) for seed in _seeds(LISTS)):
                plain, latent = (_results(trial, on)["padj"].to_numpy() < LEVEL for on in (False, True))
                lists = plain, plain & trial.changed, plain & latent, plain & latent & trial.changed
                rows.append([genes.sum() for genes in lists])
    hits, true, standing, true_standing = np.transpose(rows)
    false_shares = 100 * (hits - true) / np.maximum(hits, 1)
    yield Check(
        "FDR of the hits that stand, in %",
        100 * np.mean((standing - true_standing) / np.maximum(standing, 1)),
        at_most=3.5,
        beside=f"of all hits {false_shares.mean():.1f}",
    )
    yield Check("True genes that stand, in %", 100 * true_standing.sum() / true.sum(), at_least=95)
    is_bad = false_shares > 100 * BAD_FROM
    flagged = np.array([LatentComparison(False, row[0], standing=row[2]).is_flagged for row in rows])
    beside = f"{is_bad.sum()} of {len(rows)} lists are bad"
    yield Check("Bad lists that are flagged, in %", 100 * flagged[is_bad].mean(), at_least=75, beside=beside)
    yield Check("Other lists that are flagged, in %", 100 * flagged[~is_bad].mean(), at_most=5)


def _null_design(kind, seed, context):
    """Draw real replicates in which nothing follows the labels. Blocks get effects of their own."""
    data = HELD_OUT[seed % 2]
    trial, rng = real_split(data, (6, 6), genes=500, changed=0)(seed, context), np.random.default_rng(seed)
    counts, sheet = trial.counts, trial.samples
    if kind == "plain":
        return counts, sheet, "~ condition"
    if kind == "(1|donor)":  # Each person is sampled twice.
        first = rng.binomial(counts, rng.beta(20, 20, counts.shape))
        counts = pd.concat([counts - first, pd.DataFrame(first, counts.index, counts.columns + "b")], axis=1)
        sheet = pd.concat([sheet, sheet.rename(index="{}b".format)]).assign(donor=[*sheet.index] * 2)
        return counts, sheet, "~ condition + (1|donor)"
    blocks = np.arange(12) % (6 if kind == "paired" else 2)
    counts[:] = rng.binomial(counts, rng.uniform(0.3, 1, (len(counts), 6))[:, blocks])
    return counts, sheet.assign(block=[f"b{block}" for block in blocks]), "~ block + condition"


def shuffle_levels(context):
    """Count the null splits whose list is significant. At a level of 20% they test the p-value harder."""
    for kind in ("plain", "paired", "blocked", "(1|donor)"):
        pvalues = []
        for seed in _seeds(NULL_SPLITS):
            counts, sheet, design = _null_design(kind, seed, context)
            # A lax limit gives most splits some hits. With none, the p-value is 1 whatever the shuffles give.
            summary = _summary(counts, sheet, design=design, shuffles=19, seed=seed, alpha=0.5)
            pvalues += [summary["shuffle_pvalue"]] if summary else []
        for level in (0.05, 0.2):
            margin = 2 * np.sqrt(level * (1 - level) / len(pvalues))
            name = f"{kind}: null splits with p <= {level:g}, in %"
            yield Check(name, 100 * np.mean(np.array(pvalues) <= level), at_most=100 * (level + margin))


def _summary(counts, sheet, **options):
    try:
        return api.check(counts, sheet, reference="A", **options).attrs["checks"]["B_vs_A"]
    except DataError:  # The audit stops a few splits.
        return None


def named_samples(context, sets=SETS, seeds=_seeds):
    """Plant a noisy or a mislabelled sample among 5 against 5, or nothing, and see who is named."""
    rates = {"sound": [], "noisy": [], "mislabelled": []}
    for data, (fold_change, noise) in sets.items():
        sound = real_split(data, (5, 5), fold_change=fold_change)
        trials = {
            "sound": sound,
            "noisy": with_noisy_sample(sound, noise),
            "mislabelled": real_split(data, (6, 4), fold_change=fold_change),
        }
        for kind, draw in trials.items():
            planted = {"sound": set(), "noisy": {"B5"}, "mislabelled": {"A6"}}[kind]
            for seed in seeds(SOUND_TRIALS if kind == "sound" else FAULTY_TRIALS):
                counts, sheet, _ = draw(seed, context)
                if summary := _summary(counts, sheet.assign(condition=list("AAAAABBBBB")), shuffles=0):
                    named = set(summary["influential"])
                    rates[kind].append((data, bool(planted & named), bool(named - planted)))
    for kind, rows in rates.items():
        found = pd.DataFrame(rows, columns=["data", "planted", "sound"]).set_index("data") * 100
        column = "sound" if kind == "sound" else "planted"
        beside = ", ".join(
            f"{data} {rate:.0f}" for data, rate in found[column].groupby("data").mean().items()
        )
        if kind == "sound":
            yield Check("Sound trials with a named sample, in %", found["sound"].mean(), None, 5, beside)
        else:
            beside += f"; a sound one too in {found['sound'].mean():.0f}"
            yield Check(f"A {kind} sample is named, in %", found["planted"].mean(), 80, None, beside)

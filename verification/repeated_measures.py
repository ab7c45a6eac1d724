"""The false discovery rate and the power of `(1|subject)`, beside simpler analyses and R's mixed models.

`checks` also writes every figure to repeated_measures.md in the work folder.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from deseq_mc import api
from verification.error_rate_peers import edger_padj
from verification.error_rates import MOST_FDR, score
from verification.harness import Check
from verification.trials import FIRST_REPORTED_SEED, GENES, READS_PER_GENE, Trial, replicates

EFFECTS = ("between", "within", "interaction")
PEER_REPEATS, LMER_GENES = 4, 250
# Misses that the docs explain.
FDR_MISSES, POWER_MISS = {"yeast, 3 × 2, between": 11}, 0.92


class Setting(NamedTuple):
    subjects: int | tuple[int, int]  # in each of two conditions
    visits: int
    fold_changes: tuple[float, float, float]  # for EFFECTS
    repeats: int
    missing: float = 0
    real: str | None = None  # the set whose replicates make the samples
    noisier: bool = False  # the second condition
    with_peers: bool = False


SETTINGS = {
    "3 × 2": Setting(3, 2, (4, 2, 3), 20, with_peers=True),
    "3 × 6": Setting(3, 6, (4, 2, 3), 20),
    "6 × 3": Setting(6, 3, (2.5, 1.6, 2), 20, with_peers=True),
    "6 × 3, 30% missing": Setting(6, 3, (2.5, 1.6, 2), 20, missing=0.3),
    "30 × 2": Setting(30, 2, (1.4, 1.2, 1.3), 10),
    "30 × 6, 40% missing": Setting(30, 6, (1.4, 1.25, 1.4), 10, missing=0.4),
    "10 and 4 noisier × 2": Setting((10, 4), 2, (4, 2, 3), 20, noisier=True),
    "human, 3 × 2": Setting(3, 2, (3, 2, 3), 50, real="montgomery"),
    "human, 6 × 3, 30% missing": Setting(6, 3, (2, 2, 2), 50, missing=0.3, real="montgomery"),
    "yeast, 3 × 2": Setting(3, 2, (1.5, 1.5, 2), 50, real="yeast48"),
    "yeast, 6 × 2, 30% missing": Setting(6, 2, (1.5, 1.5, 1.5), 50, missing=0.3, real="yeast48"),
}


def checks(context):
    lines = [
        "| Subjects × visits | Effect | `(1\\|subject)` | Simpler | `duplicateCorrelation` | `lmerTest` |"
    ]
    lines.append("|---|---|--:|--:|--:|--:|")
    for name, setting in SETTINGS.items():
        for effect in EFFECTS:
            seeds = range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + setting.repeats)
            trials = [draw(setting, effect, seed, context) for seed in seeds]
            ours, simpler = (score([test(trial) for trial in trials], trials) for test in (_mixed, _simpler))
            peers = _peers(trials[:PEER_REPEATS], context) if setting.with_peers else ["", ""]
            cells = [_cell(ours, trials), _cell(simpler, trials), *peers]
            lines.append(f"| {name} | {effect} | {' | '.join(cells)} |")
            yield from _checks_of(f"{name}, {effect}", ours, simpler)
    (context.work / "repeated_measures.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def draw(setting, effect, seed, context):
    """The sheet's columns are the subject and the fixed effects, with the tested one last."""
    layout = {"replicates": setting.subjects, "visits": setting.visits, "missing_visits": setting.missing}
    change = {"effect": effect, "fold_change": setting.fold_changes[EFFECTS.index(effect)]}
    options = {"genes": GENES, "depth": GENES * READS_PER_GENE, "conditions": 2, **layout, **change}
    counts, sheet, truth = api.simulate(seed=seed, **options)
    sheet = sheet.set_index("sample")
    effects = truth[[f"log2Effect_{row.condition}_{row.visit}" for row in sheet.itertuples()]].to_numpy().T
    rng = np.random.default_rng([seed, 1])
    if setting.noisier:
        counts[:] = _noisier(rng, counts.to_numpy().T, sheet, truth).T
    if setting.real:
        kept = np.exp2(effects - effects.max(axis=0))
        # The unchanged genes lose as many reads, so that a gene's mean does not give it away.
        kept[:, ~effects.any(axis=0)] = kept[:, effects.any(axis=0)].mean()
        counts[:] = rng.binomial(_from_replicates(rng, replicates(setting.real, context), sheet), kept).T
    sheet["interaction"] = sheet["visit"].where(sheet["condition"] == "B", "visit1")
    fixed = {"between": ["visit", "condition"], "within": ["condition", "visit"]}
    return Trial(counts, sheet[["subject", *fixed.get(effect, ["condition", "visit", effect])]], effects)


def _from_replicates(rng, pool, sheet):
    """Half of a sample's reads come from its subject's replicate, and half from a replicate of its own."""
    pool = rng.permutation(pool.to_numpy()[rng.choice(len(pool), GENES, replace=False)].T)
    own, shared = pool[: len(sheet)], pool[len(sheet) + pd.factorize(sheet["subject"])[0]]
    depths = np.stack([own.sum(axis=1), shared.sum(axis=1)])[:, :, None]
    return rng.binomial([own, shared], depths.min(axis=0) / depths / 2).sum(axis=0)


def _noisier(rng, counts, sheet, truth):
    """Both variances of condition B become about three times as large."""
    subjects = pd.factorize(sheet["subject"])[0]
    levels = rng.normal(0, np.log(2) * truth["subjectSd"], (subjects.max() + 1, GENES))[subjects]
    shapes = 1 / (2 * np.minimum(truth["dispersion"].to_numpy(), 0.2))
    factors = np.exp(np.sqrt(2) * levels) * rng.gamma(shapes, 1 / shapes, counts.shape)
    whole, part = np.divmod(np.where((sheet["condition"] == "B").to_numpy()[:, None], factors, 1), 1)
    return counts * whole.astype(int) + rng.binomial(counts.astype(int), part)


def _mixed(trial):
    return _padj(trial.counts, trial.samples, [*trial.samples.columns[1:], "(1|subject)"])


def _simpler(trial):
    """Each subject's samples summed for an effect between subjects, and otherwise fixed subject effects."""
    if trial.samples.columns[-1] != "condition":
        return _padj(trial.counts, trial.samples, trial.samples.columns.drop("condition"))
    sums = trial.counts.T.groupby(trial.samples["subject"], sort=False).sum().T
    return _padj(sums, trial.samples.groupby("subject", sort=False)[["condition"]].first(), ["condition"])


def _padj(counts, samples, terms):
    results = api.test_multi(counts, samples, design="~ " + " + ".join(terms), method="moderated")
    return api.adjust(results)["padj"].to_numpy()


def _peers(trials, context):
    limma, lmer = np.transpose(edger_padj(trials, context.work, Path(__file__).with_suffix(".R")), (2, 0, 1))
    few = [trial._replace(effects=trial.effects[:, :LMER_GENES]) for trial in trials]
    return [_cell(score(limma, trials), trials), _cell(score(lmer[:, :LMER_GENES], few), few)]


def _cell(found, trials):
    """The percentage of the changed genes that is found, and the FDR."""
    power = 100 * found.found.sum() / sum(trial.changed.sum() for trial in trials)
    return f"{power:.0f} ({found.false_shares.mean():.1f})"


def _checks_of(name, ours, simpler):
    error = ours.false_shares.std(ddof=1) / np.sqrt(len(ours.found))
    beside = f"± {error:.1f}; simpler {simpler.false_shares.mean():.1f}"
    yield Check(
        f"{name}: FDR in %",
        ours.false_shares.mean(),
        at_most=MOST_FDR,
        beside=beside,
        known_miss_up_to=FDR_MISSES.get(name),
    )
    # Hits bought with too many false ones are no standard.
    if simpler.false_shares.mean() <= MOST_FDR:
        ratio = ours.found.mean() / simpler.found.mean()
        yield Check(
            f"{name}: true hits over the simpler's",
            ratio,
            at_least=1,
            beside=f"{ours}; {simpler}",
            known_miss_up_to=POWER_MISS,
        )

"""The default test's power on real changes beside edgeR's, and beside one noisy sample."""

import json

import numpy as np

from deseq_mc import api
from verification.error_rate_peers import edger_padj
from verification.error_rates import LEVEL, score
from verification.harness import Check
from verification.trials import NOISY_SAMPLE, REAL_CHANGES, seeds_of


def checks(context):
    for setting, draw in REAL_CHANGES.items():
        trials = [draw(seed, context) for seed in seeds_of(setting, 40)]
        ours = _net_hits([_padj(api.test_pairwise, *trial[:2]) for trial in trials], trials)
        theirs = _net_hits(edger_padj(trials, context.work), trials)
        error = np.std(ours - theirs, ddof=1) / np.sqrt(len(trials)) / theirs.mean()
        beside = f"± {error:.3f}; {ours.mean():.1f} and {theirs.mean():.1f}"
        yield Check(f"{setting}: net hits over edgeR's", ours.mean() / theirs.mean(), 0.97, beside=beside)
    for setting, draw in NOISY_SAMPLE.items():
        trials = [draw(seed, context) for seed in seeds_of(setting, 40)]
        ours = score([_padj(api.test_multi, *trial[:2]) for trial in trials], trials)
        without = score(
            [_padj(api.test_multi, t.counts.iloc[:, :-1], t.samples[:-1]) for t in trials], trials
        )
        ratio, beside = ours.found.mean() / without.found.mean(), f"{ours}; without it {without}"
        yield Check(f"{setting}: true hits over leaving it out", ratio, 0.9, beside=beside)
        yield Check(f"{setting}: named, in %", 100 * np.mean([_is_named(trial) for trial in trials]), 80)


def _padj(test, counts, samples):
    return api.adjust(test(counts, samples))["padj"].to_numpy()


def _net_hits(padj, trials):
    """For each trial, the hits whose sign the other samples confirm, less those that they contradict."""
    net = []
    for values, trial in zip(padj, trials, strict=True):
        means = api.normalize(trial.counts, method="ratio").T.groupby(trial.groups).mean().to_numpy()
        net.append(np.sign((means[1] - means[0]) * trial.effects[1])[values < LEVEL].sum())
    return np.array(net)


def _is_named(trial):
    fit = json.loads(api.dispersion(trial.counts, trial.samples).attrs["deseq-mc"])["fit"]
    return fit["shared"]["multipliers"]["own"][-1] > 1

"""The false discovery rate and the power of `test-pairwise` and `test-multi`, beside edgeR's.

`checks` also writes all the figures to error_rates.md in the work folder.
For some of the settings, or other options, see `python -m verification.error_rates --help`.
"""

import logging
from ast import literal_eval
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from deseq_mc import api
from verification.error_rate_peers import edger_padj
from verification.harness import Check, Context, MissingPrerequisiteError
from verification.trials import HELD_OUT, SETTINGS, seeds_of

LEVEL = 0.05
MOST_FDR = 6.0
# The misses that docs/error-rates.md lists, and how far each may go before the run fails.
FDR_MISSES = {
    "yeast, 2 against 2": 10.0,
    "yeast, 3 against 3, 0.5% changed": 7.5,
    "yeast, 6 × 3": 10.6,
    "human, 2 against 2": 6.6,
    "human, 3 against 3, 0.5% changed": 7.0,
    "human, 10 against 4 noisier": 7.8,
    "human, 6 × 3": 6.4,
}
POWER_MISS, LARGER_POWER_MISSES = 0.96, {"6 × 2": 0.91, "3 × 2": 0.95}
STEPS = {"pairwise": api.test_pairwise, "multi": api.test_multi}
PEER = "edgeR"


class Score(NamedTuple):
    """A value for each repeat."""

    false_shares: np.ndarray  # of the discoveries, in percent
    found: np.ndarray  # the number of true discoveries

    def __str__(self):
        return f"{self.found.mean():.1f} ({self.false_shares.mean():.1f} ± {_error(self.false_shares):.1f}%)"


def checks(context):
    table, missing = {}, None
    for setting, draw in SETTINGS.items():
        try:
            trials = [draw(seed, context) for seed in seeds_of(setting)]
        except MissingPrerequisiteError as error:
            missing = error
            continue
        table[setting] = scores(trials, [*STEPS, PEER], context)
        for test in filter(table[setting].get, STEPS):
            yield from _checks_of(setting, test, table[setting][test], table[setting][PEER])
    lines = [*_heading([*STEPS, PEER]), *(_row(name, row, [*STEPS, PEER]) for name, row in table.items())]
    (context.work / "error_rates.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    if missing:
        raise missing


def scores(trials, tests, context):
    """By test: `edgeR`, or a step and its options, as in `multi method='lrt'`. Pairs need two conditions."""
    found = {}
    for test in tests:
        if test == PEER:
            found[test] = score(edger_padj(trials, context.work), trials)
        elif len(trials[0].effects) == 2 or not test.startswith("pairwise"):
            found[test] = score([_padj(trial, *test.split()) for trial in trials], trials)
    return found


def score(padj, trials):
    hits, changed = np.array(padj) < LEVEL, np.array([trial.changed for trial in trials])
    false_shares = 100 * (hits & ~changed).sum(axis=1) / np.maximum(hits.sum(axis=1), 1)
    return Score(false_shares, (hits & changed).sum(axis=1))


def _padj(trial, step, *settings):
    options = {name: literal_eval(value) for name, value in (setting.split("=") for setting in settings)}
    results = STEPS[step](trial.counts, trial.samples, design=trial.design, **options)
    return api.adjust(results)["padj"].to_numpy()


def _error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


def _checks_of(setting, test, ours, edger):
    name, known = f"{setting}, test-{test}", FDR_MISSES.get(setting)
    beside = f"± {_error(ours.false_shares):.1f}; edgeR {edger.false_shares.mean():.1f}"
    if setting in HELD_OUT:
        limit = max(MOST_FDR, edger.false_shares.mean())
        yield Check(f"{name}: FDR in %", ours.false_shares.mean(), at_most=limit, beside=beside)
        yield Check(f"{name}: true hits over edgeR's", ours.found.mean() / edger.found.mean(), at_least=0.97)
        return
    yield Check(
        f"{name}: FDR in %", ours.false_shares.mean(), at_most=MOST_FDR, beside=beside, known_miss_up_to=known
    )
    if (theirs := edger.found.mean()) and edger.false_shares.mean() <= MOST_FDR:
        beside = (
            f"± {_error(ours.found - edger.found) / theirs:.3f}; {ours.found.mean():.1f} and {theirs:.1f}"
        )
        yield Check(
            f"{name}: true hits over edgeR's",
            ours.found.mean() / theirs,
            at_least=1,
            beside=beside,
            known_miss_up_to=LARGER_POWER_MISSES.get(setting, POWER_MISS),
        )


def _heading(tests):
    return [f"| Setting | {' | '.join(tests)} |", "|---|" + "--:|" * len(tests)]


def _row(setting, found, tests):
    return f"| {setting} | {' | '.join(str(found.get(test, '')) for test in tests)} |"


@click.command()
@click.argument("words", nargs=-1)
@click.option("--test", "-t", "tests", multiple=True, default=[*STEPS, PEER], help=scores.__doc__)
@click.option("--repeats", "-n", type=int, help="[default: 40 to 200, by setting]")
@click.option("--tuning", is_flag=True, help="Use the seeds that are never reported.")
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="Folder of the real data.")
@click.option("--work", type=click.Path(path_type=Path), default="build/verify", help="Scratch folder.")
def main(words, tests, repeats, tuning, data, work):
    """True discoveries (FDR ± its standard error) in the settings whose names hold one of the WORDS."""
    logging.disable(logging.WARNING)
    context = Context(data, work)
    click.echo("\n".join(_heading(tests)))
    for setting, draw in SETTINGS.items():
        if not words or any(word in setting for word in words):
            trials = [draw(seed, context) for seed in seeds_of(setting, repeats, tuning)]
            click.echo(_row(setting, scores(trials, tests, context), tests))


if __name__ == "__main__":
    main()

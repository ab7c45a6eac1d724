"""The false discovery rate and the power of `test-multi`, beside edgeR's and DESeq2's.

Writes the table of docs/choosing-a-test.md to error_rates.md in the work folder.
"""

from typing import NamedTuple

import numpy as np

from deseq_mc.model.design.resolved import design_of
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.options.fitting import DispersionOptions
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.testing import MultiOptions
from deseq_mc.steps.testing.multi import compare_conditions
from verification.error_rate_peers import PEERS, peer_padj
from verification.harness import Check, MissingPrerequisiteError
from verification.trials import SETTINGS, seeds_of

LEVEL = 0.05
METHODS = ("exact", "moderated", "classic", "lrt", *PEERS)
MOST_FDR = 6.0
MOST_ABOVE_EDGER = 1.5
LEAST_POWER = {"depths spanning 10 times": 0.8}
# With no true gene a repeat scores 0 or 100, so 200 repeats leave a standard error of 1.5 points.
MOST_FDR_UNDER_NULL = 8.0


class Score(NamedTuple):
    fdr: float  # the mean share of false discoveries, in percent
    fdr_error: float  # its standard error
    found: float  # the mean number of true discoveries


def checks(context):
    scores, missing = {}, None
    for setting, draw in SETTINGS.items():
        try:
            trials = [draw(seed, context) for seed in seeds_of(setting)]
        except MissingPrerequisiteError as error:
            missing = error
            continue
        scores[setting] = _scores(trials, context)
        yield from _checks_of(setting, scores[setting])
    (context.work / "error_rates.md").write_text(_table(scores), encoding="utf-8")
    if missing:
        raise missing


def _scores(trials, context):
    peers = peer_padj([trial.table for trial in trials], context.work)
    answers = [_padj(trial.table) | of_peers for trial, of_peers in zip(trials, peers, strict=True)]
    changed = np.array([trial.changed for trial in trials])
    return {method: _score(np.array([padj[method] for padj in answers]), changed) for method in answers[0]}


def _padj(table):
    """By method. `classic` gets the dispersion estimator that the paper used."""
    fitted = estimate_dispersion(table, DispersionOptions())
    fits = {"moderated": fitted, "lrt": fitted}
    if design_of(table).is_one_factor:
        fits |= {"exact": fitted, "classic": estimate_dispersion(table, DispersionOptions(method="deseq"))}
    results = {method: compare_conditions(fit, MultiOptions(method=method)) for method, fit in fits.items()}
    return {method: adjust([result], AdjustOptions()).numbers("padj") for method, result in results.items()}


def _score(padj, changed):
    hits = padj < LEVEL
    false_shares = 100 * (hits & ~changed).sum(axis=1) / np.maximum(hits.sum(axis=1), 1)
    error = false_shares.std(ddof=1) / np.sqrt(len(hits))
    return Score(false_shares.mean(), error, (hits & changed).sum(axis=1).mean())


def _checks_of(setting, scores):
    ours, edger, deseq2 = scores.get("exact", scores["moderated"]), scores["edgeR"], scores["DESeq2"]
    most = max(MOST_FDR if edger.found else MOST_FDR_UNDER_NULL, edger.fdr + MOST_ABOVE_EDGER)
    beside = f"±{ours.fdr_error:.1f}; edgeR {edger.fdr:.1f}, DESeq2 {deseq2.fdr:.1f}"
    yield Check(f"{setting}: FDR in %", ours.fdr, at_most=most, beside=beside)
    if edger.found and edger.fdr <= MOST_FDR:
        beside = f"{ours.found:.1f}; edgeR {edger.found:.1f}, DESeq2 {deseq2.found:.1f}"
        least = LEAST_POWER.get(setting, 0.95)
        yield Check(f"{setting}: true hits over edgeR's", ours.found / edger.found, least, beside=beside)


def _table(scores):
    def row(*cells):
        return "| " + " | ".join(cells) + " |\n"

    def cell(score):
        return "" if score is None else f"{score.found:.0f} ({score.fdr:.1f}%)"

    rows = [row(setting, *(cell(found.get(m)) for m in METHODS)) for setting, found in scores.items()]
    return row("Setting", *METHODS) + row("---", *["--:"] * len(METHODS)) + "".join(rows)

"""The `check` step: the hits without the shared variation, with shuffled labels and without each sample."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from deseq_mc.errors import DataError
from deseq_mc.methods import METHODS
from deseq_mc.model.checks import (
    FEWEST_SHUFFLES,
    ContrastChecks,
    Shuffles,
    by_level_and_contrast,
    hits_in_words,
)
from deseq_mc.model.columns import arrow_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import Design, design_of, tested_design
from deseq_mc.model.hits import HitRule
from deseq_mc.model.results import Results, rows_by_contrast
from deseq_mc.progress import report_progress
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.by_level import by_level, stack_levels
from deseq_mc.steps.check.omitting import LeaveOneOut, answers_in, units_of
from deseq_mc.steps.check.refit import Question, changed, quietly
from deseq_mc.steps.check.shared import BothWays, compare_with_latent, level_of
from deseq_mc.steps.check.shuffling import scheme_of, shuffled_hits
from deseq_mc.steps.dispersion import ensure_fitted
from deseq_mc.steps.normalize import ensure_normalized_for
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.run import CheckOptions
from deseq_mc.steps.options.testing import PairwiseOptions
from deseq_mc.steps.testing.pairwise import compare_pairs
from deseq_mc.steps.testing.questions import contrasts_of

log = logging.getLogger(__name__)

BUDGET = 14e6  # counts, over all refits: about seven seconds of one core
COVARIATE_COST, SUBJECT_COST = 2, 4  # of a count in such a design, over one in a design of groups
USUAL_SHUFFLES = (99, 39, FEWEST_SHUFFLES)  # Each makes 0.05 a possible p-value.
FEWEST_OMISSIONS = 20


class Checked(NamedTuple):
    """Adjusted results with the columns of `check`, and the checks of each of their contrasts."""

    results: Results
    checks: dict[str, ContrastChecks]


def check(table: CountTable, options: CheckOptions) -> Checked:
    """Test the contrasts, adjust their p-values, and check each list of hits."""
    if options.by is not None:
        levels = by_level(check, table, options)[0]
        results = stack_levels(options.by, {level: each.results for level, each in levels.items()})
        return Checked(results, by_level_and_contrast({level: each.checks for level, each in levels.items()}))
    design, method = tested_design(table), options.method or "moderated"
    if design.matrix.rank >= len(table.samples):
        raise DataError(
            f"The design '{design.formula}' leaves no replicates among {len(table.samples)} samples, so no "
            "label can be shuffled and no sample left out. Check the sample sheet, or simplify --design."
        )
    testing = PairwiseOptions.taken_from(
        options, seed=options.seed if "seed" in METHODS[method].accepts else None
    )
    question = Question(testing, AdjustOptions(alpha=options.alpha), HitRule(options.alpha))
    table = ensure_fitted(ensure_normalized_for(table, method), [METHODS[method].needs])
    results = adjust([compare_pairs(table, testing)], question.adjusting)
    both = compare_with_latent(table, results, question)
    return check_results(table, results, question, both, options.shuffles, options.seed or 0)


def check_results(
    table: CountTable, results: Results, question: Question, both: BothWays, shuffles: int | None, seed: int
) -> Checked:
    """Add shuffles and omissions to the comparison with `--latent`, and say what they found."""
    assert table.experiment is not None
    sheet = table.experiment.sheet
    # Neither a shuffle nor an omission may turn a contrast round.
    orders = {name: sheet.levels(name) for name in design_of(table).terms.columns}
    table = changed(table, sheet=replace(sheet, level_orders=sheet.level_orders | orders))
    design, hits = design_of(table), question.hits_in(results)
    with quietly():
        contrasts = contrasts_of(design, question.options, table.genes.num_rows)
    is_two_sided = question.options.alternative not in ("greater", "less")
    schemes = [scheme_of(design, contrast, is_two_sided) for contrast in contrasts]
    possible = [scheme.possible for scheme in schemes if not isinstance(scheme, str)]
    omitted, shuffles = _within_budget(table, design, possible, shuffles)

    total, done = omitted + sum(min(shuffles, each) for each in possible), count(1)
    log.info(
        f"Refitting {total:,} times: {omitted:,} with samples left out, and the rest with shuffled labels."
    )

    def count_fit() -> None:
        report_progress(next(done), total)

    # A stored fit may rest on genes that were filtered out since. The refits are held against their like.
    full = answers_in(question.answer(table), question)
    left_out = LeaveOneOut(table, question, full, omitted)
    left_out.fit(count_fit)
    checks, shares = {}, np.empty(results.table.num_rows)
    for contrast, scheme in zip(contrasts, schemes, strict=True):
        name, observed = contrast.name, int(full[contrast.name].hits.sum())
        if isinstance(scheme, str):
            shuffled = Shuffles(observed, obstacle=scheme)
        else:
            shuffled = shuffled_hits(table, question, contrast, scheme, observed, shuffles, seed, count_fit)
        omissions = left_out.omissions(contrast, hits[name])
        checks[name] = ContrastChecks(int(hits[name].sum()), both.comparisons[name], shuffled, omissions)
        shares[rows_by_contrast(results)[name]] = left_out.shares(name)
    _say(checks)
    shares[np.isnan(results.numbers("pvalue"))] = np.nan
    results = results.with_column("padjLatent", arrow_of(both.latent_padj))
    results = results.with_column("leaveOneOut", arrow_of(shares))
    return Checked(results.after("check", shuffles=shuffles, left_out=omitted, seed=seed), checks)


def _within_budget(
    table: CountTable, design: Design, possible: list[int], asked: int | None
) -> tuple[int, int]:
    """Choose how many units to leave out, and how many shuffles a contrast gets."""
    has_covariates = len(design.variables) > len(design.tested_variables) or design.is_numeric(design.factor)
    cost = SUBJECT_COST if design.subject else COVARIATE_COST if has_covariates else 1
    fits = int(BUDGET / (cost * np.count_nonzero(table.expressed()) * len(table.samples)))
    omitted = min(int(units_of(design).max()) + 1, max(fits // 2, FEWEST_OMISSIONS))
    affordable = (
        most for most in USUAL_SHUFFLES if omitted + sum(min(most, each) for each in possible) <= fits
    )
    return omitted, next(affordable, FEWEST_SHUFFLES) if asked is None else asked


def _say(checks: Mapping[str, ContrastChecks]) -> None:
    for name, each in checks.items():
        log.log(
            level_of(each.latent), "\n  ".join([f"{name} has {hits_in_words(each.hits)}.", *each.sentences])
        )

"""Compare the hits without and with `--latent`: the counts cannot tell which answer is right."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from deseq_mc.arrays import Floats
from deseq_mc.errors import DeseqMcError, listing
from deseq_mc.methods import COLUMN, METHODS
from deseq_mc.model.checks import LatentComparison
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.fit import HiddenFactors
from deseq_mc.model.hits import DEFAULT_PADJ, HitRule
from deseq_mc.model.results import Results, rows_by_contrast
from deseq_mc.steps.adjust.padj import adjust
from deseq_mc.steps.by_level import at_each_level
from deseq_mc.steps.check.refit import Question, changed, quietly
from deseq_mc.steps.latent import adjusted_coefficients, is_latent, obstacle_to_learning
from deseq_mc.steps.normalize import ensure_normalized
from deseq_mc.steps.options.results import AdjustOptions
from deseq_mc.steps.options.testing import PairwiseOptions

log = logging.getLogger(__name__)

MOST_SAID = 6  # contrasts; more are added up


class BothWays(NamedTuple):
    """The outcome of testing without and with `--latent`."""

    comparisons: dict[str, LatentComparison]  # by contrast
    latent_padj: Floats  # for each row of the results


def compare_with_latent(
    table: CountTable, results: Results, question: Question, hidden: HiddenFactors | None = None
) -> BothWays:
    """Test a normalised table the other way than its adjusted `results` did, and compare the hits.

    If the `hidden` factors are given and there are none, both ways are the same and nothing is fitted.
    """
    asks_latent, rows = is_latent(table), rows_by_contrast(results)
    if obstacle := _obstacle(table, results, question.options.method):
        return _unknown(results, asks_latent, obstacle)
    is_same = hidden is not None and hidden.unchanged_because
    try:
        other = results if is_same else question.answer(changed(table, latent=not asks_latent), hidden)
    except DeseqMcError as error:  # The user's own results stand, whatever becomes of this one.
        return _unknown(results, asks_latent, str(error).rstrip("."))
    plain, latent = (other, results) if asks_latent else (results, other)
    plain_hits, latent_hits, padj = question.hits_in(plain), question.hits_in(latent), latent.numbers("padj")
    comparisons = {}
    for name, own in rows.items():
        stands = plain_hits[name] & (padj[own] < (question.rule.padj or DEFAULT_PADJ))
        comparisons[name] = LatentComparison(
            asks_latent, int(plain_hits[name].sum()), int(latent_hits[name].sum()), int(stands.sum()), stands
        )
    return BothWays(comparisons, padj)


def _unknown(results: Results, asks_latent: bool, obstacle: str) -> BothWays:
    unknown = LatentComparison(asks_latent, obstacle=obstacle)
    return BothWays(
        dict.fromkeys(rows_by_contrast(results), unknown), np.full(results.table.num_rows, np.nan)
    )


def _obstacle(table: CountTable, results: Results, method: str | None) -> str:
    design = design_of(table)
    if is_latent(table):
        return obstacle_to_learning(table, design)
    if METHODS[method or "moderated"].needs == COLUMN:
        return f"the {method} test is given as it was published, with no hidden factors"
    if table.fit and table.fit.method != "deseq2":
        return "that needs the default estimate of the dispersions"
    tested = {
        name
        for each in results.records.values()
        for name, weight in each.hypothesis.weights.items()
        if abs(weight) > 1e-9
    }
    if tested - adjusted_coefficients(design):
        return f"that is done only for the effects of '{design.factor}', the factor under test"
    return obstacle_to_learning(table, design)


def say_comparisons(comparisons: Mapping[str, LatentComparison]) -> None:
    """Give one sentence a contrast, or one for many. It warns where `--latent` has cost many hits."""
    if len(comparisons) > MOST_SAID:
        comparisons = _pooled(comparisons)
    for name, each in comparisons.items():
        log.log(level_of(each), f"{name}: {each.sentence} {each.advice}".strip())


def level_of(comparison: LatentComparison) -> int:
    """Give the level of the message that states a comparison."""
    return logging.WARNING if comparison.is_latent and comparison.is_flagged else logging.INFO


def _pooled(comparisons: Mapping[str, LatentComparison]) -> dict[str, LatentComparison]:
    """Add up the flagged contrasts, and the others."""
    pooled = {}
    for is_flagged in (True, False):
        if own := {name: each for name, each in comparisons.items() if each.is_flagged == is_flagged}:
            counts = np.sum(
                [(each.plain_hits, each.latent_hits, each.standing) for each in own.values()], axis=0
            )
            plain, latent, standing = counts.tolist()
            first = next(iter(own.values()))
            name = f"{listing(own, most=3)}{' together' * (len(own) > 1)}"
            pooled[name] = replace(first, plain_hits=plain, latent_hits=latent, standing=standing)
    return pooled


def saying_both_ways(test: Callable[[CountTable, Any], Results]) -> Callable[[CountTable, Any], Results]:
    """Let a test of a table with `--latent` also say how many hits there are without it."""

    @at_each_level
    def tested(table: CountTable, options: Any) -> Results:
        table = ensure_normalized(table)
        results, adjusting = test(table, options), AdjustOptions()
        question = Question(
            PairwiseOptions(), adjusting, HitRule(), lambda plain: adjust([test(plain, options)], adjusting)
        )
        with quietly():
            found = compare_with_latent(table, adjust([results], adjusting), question).comparisons
        say_comparisons({name: each for name, each in found.items() if each.stands is not None})
        return results

    return lambda table, options: (tested if is_latent(table) else test)(table, options)

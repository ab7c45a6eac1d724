"""Split result tables into their contrasts, for figures, the report and exports."""

import logging
import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import MULTI_SUFFIX, HitRule, Outcome
from deseq_mc.model.names import made_unique, short_names
from deseq_mc.model.results import MEAN_PREFIX, Results, numbers_or_missing, rows_by_contrast, seems_selected
from deseq_mc.steps.filter import DEFAULT_PADJ, Criteria

log = logging.getLogger(__name__)

# A table that `adjust` stacked from both kinds of test has every column in every row.
PAIRWISE_COLUMNS = (
    "numerator",
    "denominator",
    "log2FoldChange",
    "lfcSE",
    "log2FoldChangeShrunk",
    "lfcSEShrunk",
)
MULTI_COLUMNS = ("highest", "lowest", "maxLog2FoldChange")
EXACT_COLUMNS = ("log10Pvalue", "mcError")
ROWS_TO_RECHECK = 100


def hit_rule(
    alpha: float | None = None,
    fold_change: float | None = None,
    lfc: float | None = None,
    min_mean: float | None = None,
) -> HitRule:
    if alpha is not None and not 0 < alpha <= 1:
        raise UsageError(
            f"--alpha or --padj cannot be {alpha:g}. Give a level between 0 and 1, such as 0.05."
        )
    smallest_lfc = Criteria(fold_change=fold_change, lfc=lfc, min_mean=min_mean).smallest_lfc
    return HitRule(alpha or DEFAULT_PADJ, smallest_lfc, min_mean)


def outcomes_of(tables: Mapping[str, Results], rule: HitRule) -> list[Outcome]:
    """`tables` are by file name, which names a contrast that has no name or shares it with another file's."""
    found = [
        (os.path.splitext(source)[0], outcome)
        for source, results in zip(short_names([*tables]), tables.values(), strict=True)
        for outcome in _split(results, rule)
    ]
    uses = Counter((outcome.name, outcome.is_multi) for _, outcome in found)
    names = made_unique(_distinct_name(source, outcome, uses) for source, outcome in found)
    return [replace(outcome, name=name) for name, (_, outcome) in zip(names, found, strict=True)]


def choose(outcomes: Sequence[Outcome], names: Sequence[str]) -> list[Outcome]:
    """Those that `--contrast` names, or all."""
    by_name = {outcome.name: outcome for outcome in outcomes}
    if unknown := [name for name in names if name not in by_name]:
        raise DataError(
            f"The results have no contrast {listing(unknown)}. They have {listing(by_name, most=70)}."
        )
    return [by_name[name] for name in dict.fromkeys(names or by_name)]


def require_columns(outcomes: Sequence[Outcome], *columns: str) -> None:
    for outcome in outcomes:
        for column in columns:
            if column == "padj" and not outcome.results.has(column):
                raise DataError(
                    f"The results of '{outcome.name}' have no padj. Run `deseq-mc adjust` on them first."
                )
            outcome.results.column(column)


def warn_if_filtered(outcomes: Sequence[Outcome], product: str) -> None:
    if filtered := [
        outcome.name for outcome in outcomes if outcome.seems_filtered or outcome.results.was_filtered
    ]:
        log.warning(
            f"The results of {listing(filtered)} seem to have lost rows, as after `filter`. "
            f"{product} needs every tested gene: give the whole table that `adjust` wrote."
        )


def _distinct_name(source: str, outcome: Outcome, uses: Counter[tuple[str, bool]]) -> str:
    if not outcome.name:
        return source
    if uses[outcome.name, outcome.is_multi] > 1:
        return f"{source}:{outcome.name}"
    # Both tests of a numeric factor bear its name.
    return outcome.name + MULTI_SUFFIX if outcome.is_multi and uses[outcome.name, False] else outcome.name


def _split(results: Results, rule: HitRule) -> list[Outcome]:
    has_history = last_settings(results.history, "adjust") is not None
    seems_filtered = not has_history and seems_selected(results)
    return [
        _with_settings(Outcome(name, _part(results, rows), rule, seems_filtered))
        for name, rows in (rows_by_contrast(results) or {"": np.arange(0)}).items()
    ]


def _part(results: Results, rows: Integers) -> Results:
    is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    part = replace(results, table=results.table.slice(rows[0], len(rows))) if is_run else results.take(rows)
    if not (part.has("maxLog2FoldChange") and part.has("log2FoldChange")):
        return part
    names = part.table.column_names
    empty = [name for name in names if name.startswith(MEAN_PREFIX) or name in EXACT_COLUMNS]
    empty = [
        name for name in empty if part.column(name).type == "double" and np.isnan(part.numbers(name)).all()
    ]
    is_multi = np.isnan(numbers_or_missing(part, "log2FoldChange")).all()
    foreign = (*empty, *(PAIRWISE_COLUMNS if is_multi else MULTI_COLUMNS))
    return replace(part, table=part.table.select([name for name in names if name not in foreign]))


def _with_settings(outcome: Outcome) -> Outcome:
    history, own_name = outcome.results.history, outcome.label("contrast")
    step_name = "test-multi" if outcome.is_multi else "test-pairwise"
    tests = [step.settings for step in history if step.name == step_name]
    tests = [test for test in tests if outcome.is_multi or own_name in test.get("contrasts", ())]
    # Of several in a stacked table, it is not known which made these rows.
    test = dict(tests[0]) if len(tests) == 1 else _evident_test(outcome)
    if "contrasts" in test:
        test["meaning"] = test.pop("contrasts")[own_name]
    return replace(outcome, test=test, adjustment=last_settings(history, "adjust") or {})


def _evident_test(outcome: Outcome) -> dict[str, Any]:
    """What the numbers show of a test that left no history."""
    method = outcome.label("method")
    test: dict[str, Any] = {} if method is None else {"method": method}
    if method != "wald":
        return test
    if np.any((outcome.numbers("stat") > 0) & (outcome.changes < 0)):
        return test | {"alternative": "less-abs"}
    pvalues, ratios = outcome.numbers("pvalue"), outcome.changes / outcome.numbers("lfcSE")
    rows = np.flatnonzero(~np.isnan(pvalues + ratios))[:ROWS_TO_RECHECK]
    two_sided = [math.erfc(abs(ratio) / math.sqrt(2)) for ratio in ratios[rows]]
    is_plain = np.allclose(pvalues[rows], two_sided, rtol=1e-3)
    return test | {"alternative": "greater-abs", "lfc_threshold": 0.0} if is_plain else test

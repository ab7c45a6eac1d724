"""Split result tables into their contrasts, for figures, the report and exports."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from deseq_mc.arrays import Integers
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import DEFAULT_PADJ, MULTI_SUFFIX, ContrastResults, HitRule
from deseq_mc.model.names import made_unique, short_names
from deseq_mc.model.results import (
    MEAN_PREFIX,
    Loss,
    Results,
)
from deseq_mc.steps.adjust.completeness import lost_rows
from deseq_mc.steps.options.results import HitOptions

log = logging.getLogger(__name__)

# A table that `adjust` stacked from both kinds of test has every column in every row.
PAIRWISE_COLUMNS = (
    "numerator",
    "denominator",
    "log2FoldChange",
    "lfcSE",
    "lfcLow",
    "lfcHigh",
    "log2FoldChangeShrunk",
    "lfcSEShrunk",
)
MULTI_COLUMNS = ("highest", "lowest", "maxLog2FoldChange")
EXACT_COLUMNS = ("log10Pvalue", "mcError")


def hit_rule(options: HitOptions) -> HitRule:
    """Make the rule for a hit from the options, with the default padj where none is given."""
    if options.padj == 0:
        raise UsageError("--alpha or --padj cannot be 0. Give a level between 0 and 1, such as 0.05.")
    return HitRule.of(options.padj or DEFAULT_PADJ, options.fold_change, options.lfc, options.min_mean)


def split_by_contrast(tables: Mapping[str, Results], rule: HitRule) -> list[ContrastResults]:
    """Split tables, given by file name, into contrasts. One with no name of its own takes its file's."""
    found = [
        (os.path.splitext(source)[0], contrast)
        for source, results in zip(short_names([*tables]), tables.values(), strict=True)
        for contrast in _split(results, rule)
    ]
    uses = Counter((contrast.name, contrast.is_multi) for _, contrast in found)
    names = made_unique(_distinct_name(source, contrast, uses) for source, contrast in found)
    return [replace(contrast, name=name) for name, (_, contrast) in zip(names, found, strict=True)]


def genes_and_sets(
    tables: Mapping[str, Results], rule: HitRule
) -> tuple[list[ContrastResults], list[ContrastResults]]:
    """Returns the contrasts of genes, and those of gene sets, for which only padj makes a hit."""
    genes, sets = (
        {name: each for name, each in tables.items() if each.is_of_sets == kind} for kind in (False, True)
    )
    return split_by_contrast(genes, rule), split_by_contrast(sets, HitRule(rule.padj))


def choose(contrasts: Sequence[ContrastResults], names: Sequence[str]) -> list[ContrastResults]:
    """Return the contrasts that `--contrast` names, or all of them."""
    by_name = {contrast.name: contrast for contrast in contrasts}
    if unknown := [name for name in names if name not in by_name]:
        raise DataError(
            f"The results have no contrast {listing(unknown)}. They have {listing(by_name, most=70)}."
        )
    return [by_name[name] for name in dict.fromkeys(names or by_name)]


def require_columns(contrasts: Sequence[ContrastResults], *columns: str) -> None:
    """Refuse contrasts that lack one of these columns."""
    for contrast in contrasts:
        for column in columns:
            if column == "padj" and not contrast.results.has(column):
                raise DataError(
                    f"The results of '{contrast.name}' have no padj. Run `deseq-mc adjust` on them first."
                )
            contrast.results.column(column)


def warn_if_filtered(contrasts: Sequence[ContrastResults], product: str) -> None:
    """Warn that `product` will mislead if the contrasts seem to hold only some of their genes."""
    if filtered := [contrast.name for contrast in contrasts if contrast.loss >= Loss.LIKELY]:
        log.warning(
            f"The results of {listing(filtered)} seem to have lost rows, as after `filter`. "
            f"{product} needs every tested gene: give the whole table that `adjust` wrote."
        )


def _distinct_name(source: str, contrast: ContrastResults, uses: Counter[tuple[str, bool]]) -> str:
    if not contrast.name:
        return source
    if uses[contrast.name, contrast.is_multi] > 1:
        return f"{source}:{contrast.name}"
    # Both tests of a numeric factor bear its name.
    return contrast.name + MULTI_SUFFIX if contrast.is_multi and uses[contrast.name, False] else contrast.name


def _split(results: Results, rule: HitRule) -> list[ContrastResults]:
    loss, adjustment = lost_rows(results), last_settings(results.history, "adjust") or {}
    return [
        ContrastResults(
            name,
            _part(results, rows, record.hypothesis),
            record.hypothesis,
            rule,
            loss,
            record.settings,
            adjustment,
            record.fit_digest,
        )
        for name, (rows, record) in results.contrasts.items()
    ]


def _part(results: Results, rows: Integers, hypothesis: Hypothesis) -> Results:
    """Return one contrast's rows, without the columns that only the other kind of test fills."""
    is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    part = replace(results, table=results.table.slice(rows[0], len(rows))) if is_run else results.take(rows)
    if not (part.has("maxLog2FoldChange") and part.has("log2FoldChange")):
        return part
    names = part.table.column_names
    empty = [name for name in names if name.startswith(MEAN_PREFIX) or name in EXACT_COLUMNS]
    empty = [
        name for name in empty if part.column(name).type == "double" and np.isnan(part.numbers(name)).all()
    ]
    foreign = (*empty, *(PAIRWISE_COLUMNS if hypothesis.kind == Kind.JOINT else MULTI_COLUMNS))
    return replace(part, table=part.table.select([name for name in names if name not in foreign]))

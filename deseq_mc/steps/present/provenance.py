"""Check that results came from a count table, and find out what a table without a history can tell."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import numpy as np
import pyarrow.compute as pc

from deseq_mc.arrays import Flags, Floats, Integers
from deseq_mc.errors import DataError, DeseqMcError
from deseq_mc.model.columns import numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import (
    Contrast,
    coefficient_contrast,
    interaction_contrast,
    level_contrast,
)
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.history import last_settings
from deseq_mc.model.hits import Outcome
from deseq_mc.model.results import MEAN_PREFIX, gene_at
from deseq_mc.stats.multiplicity.procedures import adjusted
from deseq_mc.steps.adjust.padj import PROCEDURES
from deseq_mc.steps.present.groupings import variables_with_levels
from deseq_mc.steps.testing.deseq2 import fit_model

# Loose enough for a table that a spreadsheet has rounded.
RELATIVE, ABSOLUTE = 1e-4, 0.006
REFIT_GENES, REFIT_TOLERANCE = 200, 1e-3
# Without a status column, genes whose outliers were replaced cannot be told from the rest.
UNMARKED_SHARE = 0.1
REMEDY = (
    "Give the table that the test read, from `dispersion` with the same sheet and options; or test again."
)


def gene_rows(table: CountTable, outcome: Outcome) -> Integers:
    """Each row's place in the normalised table. Results of other counts or other labels are refused."""
    rows = _places(table, outcome)
    sound = _sound(outcome)
    if outcome.results.has("baseMean"):
        theirs, ours = outcome.numbers("baseMean"), table.base_mean()[rows]
        found = _differing(theirs, ours) & sound
        if found.sum() > (0 if outcome.results.has("status") else UNMARKED_SHARE * len(rows)):
            row = int(np.argmax(found))
            raise _foreign(
                outcome,
                f"gene '{gene_at(outcome.results, row)}' has a baseMean of {theirs[row]:.6g} there and "
                f"{ours[row]:.6g} here, so the counts, samples or size factors differ",
            )
    if outcome.is_multi and outcome.levels and table.experiment:
        _check_level_means(table, outcome, rows[sound], sound)
    return rows


def with_confirmed_fit(table: CountTable, outcome: Outcome, rows: Integers) -> Outcome:
    """Refuse results of another design or fit. Those that confirm the table's get its `design` as known."""
    design = design_of(table)
    if "design" in outcome.test:
        if outcome.test["design"] != design.formula:
            raise _foreign(
                outcome, f"their design is '{outcome.test['design']}' and the table's is '{design.formula}'"
            )
        theirs, ours = (last_settings(each.history, "dispersion") for each in (outcome.results, table))
        if theirs not in (None, ours):
            raise _foreign(outcome, "their dispersions were estimated with other options")
    if outcome.is_multi:
        return _with_tested_variable(design, outcome)
    contrast = None if outcome.label("numerator") is None else _contrast_of(design, outcome)
    if contrast is None:
        return outcome
    _check_fold_changes(table, outcome, rows, design, contrast)
    return replace(outcome, test={"design": design.formula, "meaning": contrast.meaning} | outcome.test)


def with_evident_adjustments(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Where the history is lost, the method is the one that gives the same `padj` again."""
    lost = [outcome for outcome in outcomes if not outcome.adjustment]
    known = {outcome.name: _evident([outcome], "contrast") for outcome in lost}
    for family in (lost, [outcome for outcome in lost if not outcome.is_multi]):
        if len(family) > 1 and not any(known[outcome.name] for outcome in family):
            known |= dict.fromkeys((outcome.name for outcome in family), _evident(family, "pooled"))
    return [
        replace(outcome, adjustment=known[outcome.name]) if outcome.name in known else outcome
        for outcome in outcomes
    ]


def _evident(family: Sequence[Outcome], scope: str) -> dict[str, object]:
    pvalues, padj = (
        np.concatenate([outcome.numbers(name) for outcome in family]) for name in ("pvalue", "padj")
    )
    kept = ~np.isnan(padj)
    for method, procedure in PROCEDURES.items():
        if kept.any() and np.allclose(adjusted(pvalues[kept], procedure), padj[kept], rtol=1e-6, atol=0):
            # Filtering that removed nothing leaves no trace.
            filtered = {"independent_filtering": True} if np.any(~kept & ~np.isnan(pvalues)) else {}
            return {"method": method, "scope": scope, **filtered}
    return {}


def _places(table: CountTable, outcome: Outcome) -> Integers:
    genes, known = outcome.results.column("gene"), table.genes.column("gene")
    if genes.equals(known):
        return np.arange(len(known))
    rows = numpy_of(pc.index_in(genes, value_set=known.combine_chunks()))
    for row in np.flatnonzero(np.isnan(rows))[:1]:
        raise _foreign(outcome, f"the count table has no gene '{gene_at(outcome.results, row)}'")
    rows = rows.astype(np.int64)
    for row in np.flatnonzero(np.bincount(rows)[rows] > 1)[:1]:
        raise DataError(
            f"Gene '{gene_at(outcome.results, row)}' has several rows in '{outcome.name}'. "
            "Give each analysis as a file of its own."
        )
    return rows


def _sound(outcome: Outcome) -> Flags:
    """The rows whose counts were used as they are. The other two statuses may hide a replaced outlier."""
    return ~outcome.has_status("outlier", "low_count", "both_zero")


def _differing(theirs: Floats, ours: Floats) -> Flags:
    return ~np.isclose(theirs, ours, rtol=RELATIVE, atol=ABSOLUTE)


def _check_level_means(table: CountTable, outcome: Outcome, rows: Integers, sound: Flags) -> None:
    assert table.experiment is not None
    for labels in table.experiment.sheet.columns.values():
        if set(outcome.levels) <= set(labels) and not any(
            _differing(
                outcome.numbers(MEAN_PREFIX + level)[sound],
                table.base_mean([sample for sample, label in enumerate(labels) if label == level])[rows],
            ).any()
            for level in outcome.levels
        ):
            return
    raise _foreign(outcome, "the means of their conditions differ, so the samples were labelled otherwise")


def _with_tested_variable(design: Design, outcome: Outcome) -> Outcome:
    holders = variables_with_levels(design, outcome.levels)
    if not holders:
        raise _foreign(outcome, f"the design '{design.formula}' has no such conditions")
    return replace(outcome, test=outcome.test | {"is_slope": all(map(design.is_numeric, holders))})


def _contrast_of(design: Design, outcome: Outcome) -> Contrast | None:
    """None if it is not known at which levels of the other variables the outcome holds."""
    candidates, name = list(_candidates(design, outcome)), outcome.label("contrast")
    if named := [contrast for contrast in candidates if contrast.name == name]:
        return named[0]
    if any(len(term) > 1 for term in design.terms.terms):
        return None
    if not candidates:
        raise _foreign(outcome, f"the design '{design.formula}' has no such conditions")
    return candidates[0]  # It was renamed, as `adjust` does when two tables share a name.


def _candidates(design: Design, outcome: Outcome) -> Iterator[Contrast]:
    """The contrasts that the design allows between the outcome's two sides, whichever variable is tested."""
    name, numerator, denominator = (
        outcome.label(column) or "" for column in ("contrast", "numerator", "denominator")
    )
    for factor in dict.fromkeys([design.factor, *design.variables]):
        tested = replace(design, factor=factor)
        levels = design.variables[factor].levels
        pairs = [(numerator, denominator) if numerator != f"{factor} + 1" else None]
        pairs += [
            pair for pair in permutations(levels, 2) if numerator.startswith("{}_vs_{}_in_".format(*pair))
        ]
        for pair in pairs:
            yield from _variants(tested, pair, name)
    if name in design.matrix.names[1:]:
        yield coefficient_contrast(design, name)


def _variants(design: Design, pair: tuple[str, str] | None, name: str) -> Iterator[Contrast]:
    with suppress(DeseqMcError):
        yield level_contrast(design, pair, {})
    for column, variable in design.variables.items():
        named = [level for level in variable.levels if f"_{level}" in name]
        with suppress(DeseqMcError):
            yield from (level_contrast(design, pair, {column: level}) for level in named)
            yield from (
                interaction_contrast(design, pair, {}, (column, *two)) for two in permutations(named, 2)
            )


def _check_fold_changes(
    table: CountTable, outcome: Outcome, rows: Integers, design: Design, contrast: Contrast
) -> None:
    """Fit a few abundant genes again. A corrected label leaves baseMean as it was, but not these."""
    means = np.where(_sound(outcome) & (outcome.changes != 0), outcome.numbers("baseMean"), 0)
    chosen = np.argsort(-means)[: min(REFIT_GENES, np.count_nonzero(means > 0))]
    if not len(chosen):
        return
    ours = fit_model(table.take(rows[chosen]), design.matrix).log2_fold_changes(contrast.weights[None])
    for column, (values,) in zip(("log2FoldChange", "lfcSE"), ours, strict=True):
        if np.median(np.abs(outcome.numbers(column)[chosen] - values)) > REFIT_TOLERANCE:
            raise _foreign(
                outcome,
                f"the table's fit gives another {column}, so the labels, design or dispersions differ",
            )


def _foreign(outcome: Outcome, evidence: str) -> DataError:
    return DataError(
        f"The results of '{outcome.name}' do not belong to this count table: {evidence}. {REMEDY}"
    )

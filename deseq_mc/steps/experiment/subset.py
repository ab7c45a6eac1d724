"""`--where`: keep some of the samples, and the part of the design that still varies among them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import where_clause
from deseq_mc.model.design.sheet import Experiment, SampleSheet, factor_of, formula_of
from deseq_mc.model.headings import names_samples
from deseq_mc.model.numbers import is_number
from deseq_mc.steps.options.experiment import LevelChoice

log = logging.getLogger(__name__)


def named_samples(sheet: SampleSheet, given: Sequence[LevelChoice]) -> tuple[SampleSheet, list[LevelChoice]]:
    """Return the sheet with only the samples that are chosen by name, and the other choices."""
    columns = set(map(str.casefold, sheet.columns))
    by_name = [each for each in given if names_samples(each.column) and each.column.casefold() not in columns]
    if by_name:
        kept = _chosen_levels(list(dict.fromkeys(sheet.samples)), by_name)
        sheet = sheet.take([row for row, name in enumerate(sheet.samples) if name in kept])
    return sheet, [each for each in given if each not in by_name]


def levels_by_column(sheet: SampleSheet, given: Sequence[LevelChoice]) -> dict[str, list[str]]:
    """Return the levels that `--where` allows in each column that it names."""
    choices: dict[str, list[LevelChoice]] = {}
    for each in given:
        choices.setdefault(sheet.column_name(each.column), []).append(each)
    return {column: _chosen_levels(sheet.levels(column), own) for column, own in choices.items()}


def _chosen_levels(levels: Sequence[str], choices: Sequence[LevelChoice]) -> list[str]:
    for column, level, _ in choices:
        if level not in levels:
            raise DataError(
                f"--where: '{column}' has no level '{level}'. Its levels are {listing(levels, most=50)}."
            )
    wanted = [each.level for each in choices if each.is_wanted] or levels
    unwanted = {each.level for each in choices if not each.is_wanted}
    if not (kept := [level for level in wanted if level not in unwanted]):
        raise DataError(
            f"--where leaves no level of '{choices[0].column}', and so no sample. Leave out fewer."
        )
    return kept


def of_chosen_samples(experiment: Experiment) -> Experiment:
    """Keep the samples that `where` chooses, and what the whole sheet settled about the others."""
    sheet, where = experiment.sheet, experiment.where
    rows: Sequence[int] = range(len(sheet.samples))
    for column, levels in where.items():
        values = sheet.values(column)
        rows = [row for row in rows if values[row] in levels]
    if not rows:
        clause = where_clause({column: "' or '".join(levels) for column, levels in where.items()})
        raise DataError(f"There is no sample {clause}. Give fewer columns to --where.")
    if len(rows) == len(sheet.samples):
        return experiment
    chosen = sheet.take(rows)
    orders, dropped, means = dict(sheet.level_orders), {}, {}
    for name in sheet.columns:
        # Levels that the user left out by name are no loss.
        whole = [level for level in experiment.whole_levels(name) if level in where.get(name, [level])]
        if len(whole) < len(sheet.samples) and tuple(whole) != chosen.levels(name):
            orders[name] = tuple(whole)
            dropped[name] = [level for level in whole if level not in chosen.levels(name)]
        if name not in where and (mean := _mean(sheet, name)) is not None:
            means[name] = experiment.whole_means.get(name, mean)
    return replace(
        experiment,
        sheet=replace(chosen, level_orders=orders),
        dropped_levels={name: levels for name, levels in dropped.items() if levels},
        whole_means=means,
    )


def at_level(table: CountTable, column: str, level: str) -> CountTable:
    """Keep the samples at one level of a column, to be normalised and fitted by themselves."""
    assert table.experiment is not None
    where = table.experiment.where | {column: [level]}
    experiment = of_chosen_samples(replace(table.experiment, where=where, is_audited=False))
    rows = np.flatnonzero(np.equal(table.experiment.sheet.values(column), level))
    return replace(table.of_samples(rows), experiment=without_constants(experiment), normalization=None)


def _mean(sheet: SampleSheet, name: str) -> float | None:
    """Average a column of numbers. Samples that are left out may well lack a value."""
    known = [row for row, text in enumerate(sheet.values(name)) if is_number(text)]
    try:
        return (
            math.fsum(sheet.take(known).numbers(name)) / len(known)
            if known and not sheet.holds_words(name)
            else None
        )
    except DataError:
        return None


def without_constants(experiment: Experiment) -> Experiment:
    """Drop the terms that no longer vary.

    In one strain `~ strain * time` is `~ time`, and at one visit no donor is repeated.
    """
    sheet, formula = experiment.sheet, formula_of(experiment)
    if formula is None or not experiment.where:
        return experiment
    constant = {name for name in formula.variables if len(sheet.levels(name)) == 1}
    factor = factor_of(formula, experiment)
    if factor in constant and (experiment.factor or factor not in experiment.where):
        return experiment  # The design's own error says that there is nothing to compare.
    kept = formula.with_terms(tuple(name for name in term if name not in constant) for term in formula.terms)
    if sheet.codes(formula.subject).max() in (0, len(sheet.samples) - 1):
        kept = replace(kept, subject=())
    if kept == formula or not kept.terms:
        return experiment
    log.info(f"Among these samples the design '{formula}' comes down to '{kept}'.")
    numeric = tuple(name for name in experiment.numeric if name not in constant)
    is_same_factor = factor in constant or factor == factor_of(kept, experiment)
    reduced = replace(
        experiment, formula=str(kept), numeric=numeric, factor=experiment.factor if is_same_factor else factor
    )
    partners = {name for term in formula.terms if factor_of(kept, reduced) in term for name in term}
    return replace(reduced, held=(*experiment.held, *sorted(partners & constant)))

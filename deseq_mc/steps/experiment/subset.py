"""`--where`: keep some of the samples, and the part of the design that still varies among them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from deseq_mc.errors import DataError, listing
from deseq_mc.model.design.hypothesis import where_clause
from deseq_mc.model.design.sheet import Experiment, SampleSheet, factor_of, formula_of

log = logging.getLogger(__name__)


def levels_by_column(sheet: SampleSheet, given: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for column, level in given:
        if level not in (levels := sheet.levels(column)):
            raise DataError(
                f"--where: '{column}' has no level '{level}'. Its levels are {listing(levels, most=50)}."
            )
        where.setdefault(sheet.column_name(column), []).append(level)
    return where


def chosen_rows(experiment: Experiment) -> SampleSheet:
    sheet, where = experiment.sheet, experiment.where
    rows: Sequence[int] = range(len(sheet.samples))
    for column, levels in where.items():
        values = sheet.values(column)
        rows = [row for row in rows if values[row] in levels]
    if not rows:
        clause = where_clause({column: "' or '".join(levels) for column, levels in where.items()})
        raise DataError(f"There is no sample {clause}. Give fewer columns to --where.")
    return sheet.take(rows)


def without_constants(experiment: Experiment) -> Experiment:
    """In one strain `~ strain * time` is `~ time`, and at one visit no donor is repeated."""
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
    return replace(
        experiment, formula=str(kept), numeric=numeric, factor=experiment.factor if is_same_factor else factor
    )

"""Give a count table its experiment: the samples that are analysed, and the design."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from deseq_mc.errors import UsageError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.sheet import CONDITION, Experiment, SampleSheet, formula_of
from deseq_mc.steps.experiment.joining import collapsed_sheet, collapsed_table, join_sheet, named_sheet
from deseq_mc.steps.experiment.lengths import scaled_for_length
from deseq_mc.steps.experiment.screening import screen_levels, screen_replicates, screen_samples
from deseq_mc.steps.options.experiment import ExperimentOptions

log = logging.getLogger(__name__)


def set_experiment(table: CountTable, sheet: SampleSheet | None, options: ExperimentOptions) -> CountTable:
    """What is not given stays as it is. What a change makes stale is dropped, to be fitted again."""
    design, factor, collapse = options.design, options.factor, options.collapse
    numeric = tuple(options.numeric)
    if options.lengths is not None:
        table = scaled_for_length(table, options.lengths)
    sheet = _chosen_sheet(table, sheet and named_sheet(sheet, table.samples, collapse), options.conditions)
    if sheet is None:
        if design or factor or numeric or collapse:
            raise UsageError(
                "--design, --factor, --numeric and --collapse name columns of a sample sheet. Add -s FILE."
            )
        if table.normalization is None:
            screen_samples(table)
        return table
    experiment = _merged(table.experiment, Experiment(sheet, design, factor, numeric))
    changed = _with_experiment(table, experiment, collapse)
    if design or factor or numeric:
        design_of(changed)  # A faulty design stops the step that it was given to.
    _screen(table, changed, experiment)
    if changed.experiment == table.experiment:
        return table
    if collapse and changed.samples != table.samples:
        changed = changed.after("collapse", column=collapse)
    return _without_stale(table, changed)


def _chosen_sheet(
    table: CountTable, sheet: SampleSheet | None, conditions: Sequence[str] | str | None
) -> SampleSheet | None:
    if conditions is None:
        return sheet or (table.experiment.sheet if table.experiment else None)
    if sheet is not None:
        raise UsageError("Give a sample sheet (-s) or --conditions, not both.")
    labels = [
        str(label).strip() for label in (conditions.split(",") if isinstance(conditions, str) else conditions)
    ]
    if len(labels) != len(table.samples) or "" in labels:
        is_transposed = len(labels) == table.genes.num_rows
        raise UsageError(
            f"--conditions has {sum(map(bool, labels))} labels, and the table has {len(table.samples)} "
            f"sample columns: {listing(table.samples)}. Give one label for each, in that order."
            + (" If the samples are in rows, add --transpose." if is_transposed else "")
        )
    return SampleSheet(table.samples, {CONDITION: tuple(labels)})


def _merged(earlier: Experiment | None, given: Experiment) -> Experiment:
    """The options given now, and those of the earlier ones that still apply."""
    if earlier is None:
        return given
    if not given.formula and earlier.formula:
        if _has_columns(given.sheet, _variables(earlier)):
            given = replace(given, formula=earlier.formula)
        else:
            log.warning(
                f"The new sample sheet lacks variables of the design '{earlier.formula}', which is dropped."
            )
    # Without a formula, a factor is the design.
    usable = {name.casefold() for name in (_variables(given) if given.formula else given.sheet.columns)}
    if not given.factor and earlier.factor and earlier.factor.casefold() in usable:
        given = replace(given, factor=earlier.factor)
    variables = {name.casefold() for name in _variables(given)}
    return replace(
        given, numeric=given.numeric or tuple(n for n in earlier.numeric if n.casefold() in variables)
    )


def _has_columns(sheet: SampleSheet, names: Sequence[str]) -> bool:
    return {name.casefold() for name in names} <= {name.casefold() for name in sheet.columns}


def _variables(experiment: Experiment) -> tuple[str, ...]:
    """The sheet's columns that the design reads; none while the design is still open."""
    formula = formula_of(experiment)
    return formula.columns if formula else ()


def _with_experiment(table: CountTable, experiment: Experiment, collapse: str | None) -> CountTable:
    sheet, positions = join_sheet(experiment.sheet, table.samples, _variables(experiment))
    if left_out := [table.samples[i] for i in sorted(set(range(len(table.samples))) - set(positions))]:
        log.info(f"Left out the count columns that the sample sheet does not list: {listing(left_out)}.")
    counts = table.counts if sheet.samples == table.samples else table.counts[positions]
    table = replace(table, samples=sheet.samples, counts=counts)
    if collapse and sheet.values(collapse) != sheet.samples:
        lanes, sheet = sheet.values(collapse), collapsed_sheet(sheet, collapse, _variables(experiment))
        table = collapsed_table(table, lanes)
        log.info(f"Summed {len(lanes)} count columns into {len(sheet.samples)} samples by '{collapse}'.")
    return replace(table, experiment=replace(experiment, sheet=sheet))


def _screen(earlier: CountTable, table: CountTable, experiment: Experiment) -> None:
    """Only what no earlier step of the pipe has seen."""
    is_fresh = earlier.experiment is None and earlier.normalization is None
    if is_fresh or not set(table.samples) <= set(earlier.samples):
        screen_samples(table)
    seen = _variables(earlier.experiment) if earlier.experiment else ()
    for variable in _variables(experiment):
        if variable not in seen:
            screen_levels(variable, experiment.sheet.levels(variable))
    if not seen and (cells := _cells(table)):
        screen_replicates(table, cells)


def _cells(table: CountTable) -> list[tuple[str, ...]]:
    """Each sample's values of the design's variables."""
    if table.experiment is None:
        return []
    return list(zip(*map(table.experiment.sheet.values, _variables(table.experiment)), strict=True))


def _without_stale(earlier: CountTable, table: CountTable) -> CountTable:
    normalization = earlier.normalization
    if normalization and _factor_inputs(earlier) != _factor_inputs(table):
        log.info("Dropped the size factors and any fit, which were estimated for other samples.")
        return replace(table, normalization=None, fit=None)
    if normalization:
        positions = {sample: position for position, sample in enumerate(earlier.samples)}
        size_factors = normalization.size_factors[[positions[sample] for sample in table.samples]]
        table = replace(table, normalization=replace(normalization, size_factors=size_factors))
    if earlier.fit and _fit_inputs(earlier) != _fit_inputs(table):
        log.info("Dropped the dispersions, which were estimated for another design.")
        return replace(table, fit=None)
    return table


def _factor_inputs(table: CountTable) -> dict[str, str | None]:
    """The samples, each with its size factor if the sheet gives those."""
    column = table.normalization and table.normalization.sheet_column
    if column and table.experiment and _has_columns(table.experiment.sheet, [column]):
        return dict(zip(table.samples, table.experiment.sheet.values(column), strict=True))
    return dict.fromkeys(table.samples)


def _fit_inputs(table: CountTable) -> object:
    experiment = table.experiment
    return experiment and (table.samples, _cells(table), formula_of(experiment), experiment.numeric)

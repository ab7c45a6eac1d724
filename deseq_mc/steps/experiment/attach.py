"""Give a count table its experiment: the samples that are analysed, and the design."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from deseq_mc.errors import UsageError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.column_kinds import with_slopes
from deseq_mc.model.design.confounding import refuse_confounding
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.design.sheet import CONDITION, Experiment, SampleSheet, factor_of, formula_of
from deseq_mc.options import flag_of
from deseq_mc.steps.experiment.given_factors import scaled_for_length, unbundled
from deseq_mc.steps.experiment.joining import collapsed_sheet, collapsed_table, join_sheet, named_sheet
from deseq_mc.steps.experiment.screening import screen_levels, screen_replicates, screen_samples
from deseq_mc.steps.experiment.subset import (
    levels_by_column,
    named_samples,
    of_chosen_samples,
    without_constants,
)
from deseq_mc.steps.options.experiment import ExperimentOptions

log = logging.getLogger(__name__)

SHEET_OPTIONS = ("design", "factor", "numeric", "categorical", "ignore", "where", "latent", "collapse")


def set_experiment(table: CountTable, sheet: SampleSheet | None, options: ExperimentOptions) -> CountTable:
    """Join the sheet to the counts, and give the table its design.

    What is not given stays as it is. What a change makes stale is dropped, to be fitted again.
    """
    collapse = options.collapse
    table, earlier = unbundled(table, options)
    if options.lengths is not None:
        table = scaled_for_length(table, options.lengths)
    sheet = _chosen_sheet(table, sheet and named_sheet(sheet, table.samples, collapse), options.conditions)
    sheet = sheet or (earlier.sheet if earlier else None)
    if sheet is None:
        if needy := [name for name in SHEET_OPTIONS if getattr(options, name)]:
            raise UsageError(f"{flag_of(needy[0])} needs the columns of a sample sheet. Add -s FILE.")
        if table.normalization is None:
            screen_samples(table)
        return table
    experiment = _merged(earlier, _given(sheet, options))
    changed = _with_experiment(table, experiment, collapse)
    assert changed.experiment is not None
    is_new_model = _model_of(experiment) != _model_of(table.experiment)
    experiment = _completed(changed.experiment, earlier, is_new_model, None if collapse else sheet)
    changed = replace(changed, experiment=experiment)
    if options.design or options.factor or options.numeric:
        refuse_confounding(design_of(changed))  # A faulty design stops the step that it was given to.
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
        return sheet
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


def _given(sheet: SampleSheet, options: ExperimentOptions) -> Experiment:
    numeric, categorical, ignore = (
        tuple(sorted(set(map(sheet.column_name, names))))
        for names in (options.numeric, options.categorical, options.ignore)
    )
    sheet, choices = named_samples(sheet, options.where_levels)
    where = levels_by_column(sheet, choices)
    given = Experiment(
        sheet, options.design, options.factor, numeric, categorical, ignore, where, options.latent
    )
    curves = formula.splines if options.design and (formula := formula_of(given)) else ()
    if both := [name for name in categorical if name in (*numeric, *curves)]:
        raise UsageError(f"'{both[0]}' is given as a number and as --categorical. Leave out one of them.")
    return given


def _merged(earlier: Experiment | None, given: Experiment) -> Experiment:
    """The options given now, and those of the earlier ones that still apply."""
    if earlier is None:
        return given
    if given.sheet == earlier.sheet:
        given = replace(given, dropped_levels=earlier.dropped_levels, whole_means=earlier.whole_means)
    if not given.formula and earlier.formula:
        if _has_columns(given.sheet, _variables(earlier)):
            given = replace(given, formula=earlier.formula, held=earlier.held)
        else:
            log.warning(
                f"The new sample sheet lacks variables of the design '{earlier.formula}', which is dropped."
            )
    # Without a formula, a factor is the design.
    usable = {name.casefold() for name in (_variables(given) if given.formula else given.sheet.columns)}
    if not given.factor and earlier.factor and earlier.factor.casefold() in usable:
        given = replace(given, factor=earlier.factor)
    formula = formula_of(given)
    variables = {
        name.casefold() for name in (formula.variables if formula else ()) if name not in given.categorical
    }
    return replace(
        given,
        numeric=given.numeric or tuple(name for name in earlier.numeric if name.casefold() in variables),
        categorical=tuple(sorted({*earlier.categorical, *given.categorical} - {*given.numeric})),
        ignore=tuple(sorted({*earlier.ignore, *given.ignore})),
        where={name: levels for name, levels in earlier.where.items() if name in given.sheet.columns}
        | given.where,
        latent=given.latent or earlier.latent,
    )


def _model_of(experiment: Experiment | None) -> object:
    return experiment and (experiment.sheet.columns, formula_of(experiment), experiment.numeric)


def _completed(
    experiment: Experiment, earlier: Experiment | None, is_new_model: bool, whole: SampleSheet | None
) -> Experiment:
    """Measurements become slopes only when a model is given, so that a table keeps the one it came with.

    They are known by the `whole` sheet, since among a few chosen samples doses may look like measurements.
    """
    ignore = tuple(name for name in experiment.ignore if name in experiment.sheet.columns)
    experiment = without_constants(replace(experiment, ignore=ignore))
    if not is_new_model:
        return experiment
    known = {*experiment.numeric, *(earlier.numeric if earlier else ())}
    judged = with_slopes(replace(experiment, sheet=whole or experiment.sheet))
    experiment = replace(experiment, numeric=judged.numeric)
    for name in experiment.numeric:
        if name not in known:
            log.info(
                f"'{name}' looks like a measurement, so it has a slope. "
                f"If it holds labels, give --categorical '{name}'."
            )
    return experiment


def _has_columns(sheet: SampleSheet, names: Sequence[str]) -> bool:
    return {name.casefold() for name in names} <= {name.casefold() for name in sheet.columns}


def _variables(experiment: Experiment) -> tuple[str, ...]:
    """The sheet's columns that the design reads; none while the design is still open."""
    formula = formula_of(experiment)
    return formula.columns if formula else ()


def _with_experiment(table: CountTable, experiment: Experiment, collapse: str | None) -> CountTable:
    experiment = of_chosen_samples(experiment)
    sheet, positions = join_sheet(experiment.sheet, table.samples, _variables(experiment))
    if left_out := [table.samples[i] for i in sorted(set(range(len(table.samples))) - set(positions))]:
        cause = "--where does not choose" if experiment.where else "the sample sheet does not list"
        log.info(f"Left out the count columns that {cause}: {listing(left_out)}.")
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
        rows = [positions[sample] for sample in table.samples]
        table = replace(table, normalization=normalization.of_samples(rows))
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
    if experiment is None:
        return None
    formula = formula_of(experiment)
    factor = formula and factor_of(formula, experiment)  # Its groups may each have their own noise.
    levels = [experiment.sheet.levels(name) for name in _variables(experiment)]
    cells = _cells(table)
    return table.samples, cells, levels, formula, sorted(experiment.numeric), factor, experiment.latent

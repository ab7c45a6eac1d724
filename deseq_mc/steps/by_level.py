"""`--by`: a separate analysis at each level of a column, and their results as one table."""

import functools
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from deseq_mc.errors import DataError, DeseqMcError, UsageError, listing
from deseq_mc.model.columns import labels_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.resolved import design_of, tested_design
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import OWN_COLUMNS, Results, TestRecord, contrast_key
from deseq_mc.steps.adjust.stacking import concatenated
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.options.experiment import ExperimentOptions
from deseq_mc.steps.options.testing import ContrastOptions, LevelOptions

log = logging.getLogger(__name__)

Asked = TypeVar("Asked", bound=LevelOptions)
Found = TypeVar("Found")


def at_each_level(step: Callable[[Any, Asked], Results]) -> Callable[[Any, Asked], Results]:
    """Let a test take `--by`."""

    @functools.wraps(step)
    def stacked(table: Any, options: Asked) -> Results:
        return (
            step(table, options)
            if options.by is None
            else stack_levels(options.by, by_level(step, table, options)[0])
        )

    return stacked


def by_level(
    step: Callable[[CountTable, Asked], Found], table: CountTable | Results, options: Asked
) -> tuple[dict[str, Found], dict[str, str]]:
    """What the step gives at each level, and why the other levels were skipped."""
    if not isinstance(table, CountTable):
        raise UsageError("--by divides the samples of a count table, and these are results. Leave it out.")
    found, skipped = {}, {}
    for level, part in _parts(table, options.by or ""):
        if reason := part if isinstance(part, str) else _shortage(part, options):
            skipped[level] = reason
            log.info(f"Skipped {options.by} '{level}': {reason}")
        elif isinstance(part, CountTable):
            log.info(f"Analysing {options.by} '{level}', with {len(part.samples)} samples.")
            try:
                found[level] = step(part, replace(options, by=None))
            except DeseqMcError as error:
                raise type(error)(f"At {options.by} '{level}': {error}") from error
    if not found:
        level, reason = next(iter(skipped.items()))
        raise DataError(f"No level of '{options.by}' can be analysed. For example '{level}': {reason}")
    return found, skipped


def stack_levels(column: str, parts: Mapping[str, Results]) -> Results:
    """Join the levels' results into one table, with each row's level right after `contrast`."""
    taken = [name for part in parts.values() for name in part.table.column_names]
    (name,) = made_unique([column], taken=(*OWN_COLUMNS, *taken))
    labelled = []
    records: dict[str, TestRecord] = {}
    for level, part in parts.items():
        levels = labels_of(np.zeros(part.table.num_rows, dtype=np.int8), [level])
        labelled.append(
            part.with_table(
                part.table.add_column(part.table.column_names.index("contrast") + 1, name, levels)
            )
        )
        records |= {contrast_key(level, name): record for name, record in part.records.items()}
    return replace(concatenated(labelled), records=records, by=name)


def _parts(table: CountTable, column: str) -> Iterator[tuple[str, CountTable | str]]:
    """Each level's table, or why it has none."""
    design = tested_design(table)
    sheet, column = design.sheet, design.sheet.column_name(column)
    if column == design.factor:
        raise UsageError(
            f"--by {column} leaves nothing to compare: it is the variable under test. "
            "Choose another with --factor."
        )
    # In this order every level has the same reference, and so the same direction of its fold changes.
    order = np.argsort(design.groups, kind="stable")
    for level in sheet.levels(column):
        rows = [row for row in order if sheet.values(column)[row] == level]
        if len(set(design.groups[rows])) < 2:
            yield level, f"all its samples have the same '{design.factor}'."
            continue
        own = sheet.take(rows)
        try:
            yield (
                level,
                set_experiment(_of_samples(table, rows), own, ExperimentOptions(where={column: level})),
            )
        except DataError as error:
            yield level, str(error)


def _shortage(table: CountTable, options: LevelOptions) -> str | None:
    try:
        design = design_of(table)
    except DataError as error:
        return str(error)
    if design.matrix.rank >= len(table.samples):
        return f"its {len(table.samples)} samples leave no replicates under '{design.formula}'."
    if design.is_numeric(design.factor):
        return None
    if np.count_nonzero(np.bincount(design.groups) > 1) < 2:
        return f"fewer than two levels of '{design.factor}' have replicates."
    asked = ContrastOptions.taken_from(options)
    named = {asked.reference, *(side for pair in asked.contrast for side in pair)} - {None}
    absent = sorted(map(str, named - set(design.levels)))
    return f"it has no samples of {listing(absent)}." if absent else None


def _of_samples(table: CountTable, rows: list[int]) -> CountTable:
    """Size factors and a fit are those of all samples, so each level gets its own."""
    samples = tuple(table.samples[row] for row in rows)
    return replace(table, samples=samples, counts=table.counts[rows], normalization=None, fit=None)

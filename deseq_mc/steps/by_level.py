"""`--by`: a separate analysis at each level of a column, and their results as one table."""

import functools
import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from deseq_mc.errors import DataError, DeseqMcError, UnanswerableError, UsageError, listing
from deseq_mc.model.columns import labels_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.confounding import refuse_confounding
from deseq_mc.model.design.resolved import design_of, tested_design
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import OWN_COLUMNS, Results, TestRecord, contrast_key
from deseq_mc.parallel import side_by_side
from deseq_mc.steps.adjust.stacking import concatenated
from deseq_mc.steps.ambient import Captures, with_ambient_status
from deseq_mc.steps.experiment.subset import at_level
from deseq_mc.steps.options.testing import LevelOptions

log = logging.getLogger(__name__)

Asked = TypeVar("Asked", bound=LevelOptions)
Found = TypeVar("Found")


def at_each_level(step: Callable[[Any, Asked], Results]) -> Callable[[Any, Asked], Results]:
    """Let a test take `--by`."""

    @functools.wraps(step)
    def stacked(table: Any, options: Asked) -> Results:
        if options.by is not None:
            return stack_levels(options.by, by_level(stacked, table, options)[0])
        results = step(table, options)
        return results if options.ambient is None else with_ambient_status(results, table, options.ambient)

    return stacked


def by_level(
    step: Callable[[CountTable, Asked], Found], table: CountTable | Results, options: Asked
) -> tuple[dict[str, Found], dict[str, str]]:
    """Run the step at each level. Return what it gave, and why any other levels were skipped."""
    if not isinstance(table, CountTable):
        raise UsageError("--by divides the samples of a count table, and these are results. Leave it out.")
    column = _checked_column(table, options.by or "")
    found, skipped, captures = {}, {}, Captures(table, column)
    levels = tested_design(table).sheet.levels(column)

    def analysed(level: str) -> Found:
        part = _of_level(table, column, level)
        log.info(f"Analysing {column} '{level}', with {len(part.samples)} samples.")
        outcome = step(part, replace(options, by=None, ambient=captures.ambient_in(level)))
        _warn_of_lacking_levels(part, options, f"{column} '{level}'")
        return outcome

    with closing(side_by_side(analysed, levels)) as outcomes:
        for level, outcome in zip(levels, outcomes, strict=True):
            try:
                found[level] = outcome()
            except UnanswerableError as error:
                skipped[level] = str(error)
                log.warning(f"Skipped {column} '{level}'. {error}")
            except DeseqMcError as error:
                raise type(error)(f"At {column} '{level}': {error}") from error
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


def _checked_column(table: CountTable, name: str) -> str:
    design = tested_design(table)
    if (column := design.sheet.column_name(name)) == design.factor:
        raise UsageError(
            f"--by {column} leaves nothing to compare: it is the variable under test. "
            "Choose another with --factor."
        )
    return column


def _of_level(table: CountTable, column: str, level: str) -> CountTable:
    """Choose the level's samples as `--where` does, if they can be analysed at all."""
    whole = tested_design(table)
    if len(set(whole.groups[np.equal(whole.sheet.values(column), level)])) < 2:
        raise UnanswerableError(f"All its samples have the same '{whole.factor}'.")
    try:
        part = at_level(table, column, level)
        refuse_confounding(design := design_of(part))
    except DataError as error:
        raise UnanswerableError(str(error)) from error
    if design.matrix.rank >= len(part.samples):
        raise UnanswerableError(
            f"Its {len(part.samples)} samples leave no replicates under '{design.formula}'."
        )
    if not design.is_numeric(design.factor) and np.count_nonzero(np.bincount(design.groups) > 1) < 2:
        raise UnanswerableError(f"Fewer than two levels of '{design.factor}' have replicates.")
    return part


def _warn_of_lacking_levels(table: CountTable, options: LevelOptions, place: str) -> None:
    """A question that names its levels has had a warning of its own, if it needed one."""
    design = design_of(table)
    lacked = design.experiment.dropped_levels.get(design.factor)
    is_named = {"contrast", "compare", "coef", "level"} & set(options.given())
    if lacked and not is_named and not design.is_numeric(design.factor):
        log.warning(
            f"The {place} has no samples of {listing(lacked)}, so only its other levels are compared."
        )

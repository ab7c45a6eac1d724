"""The steps of the command line, on pandas frames.

Keyword options are those of the command of the same name, with underscores for hyphens. A frame of
counts has genes in rows. A frame that a step returns carries its experiment and fit in `attrs`.
Whatever a command reads from a file may also be given by its path.
"""

import functools
import inspect
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, ParamSpec, Protocol, TypeVar, cast

import pandas as pd

from deseq_mc.errors import UsageError, listing
from deseq_mc.io.frames import (
    cells_in_memory,
    content_of,
    counts_from_frame,
    frame_of,
    indexed_grid,
    plain_from_frame,
    results_from_frame,
    sheet_from_frame,
)
from deseq_mc.io.inputs.cells.read import open_cell_table, open_cells, with_cell_table
from deseq_mc.io.options import ObjectOptions, ReadingOptions, ReadOptions
from deseq_mc.io.outputs.lists import write_json
from deseq_mc.io.read import read_counts, read_table, with_sheet
from deseq_mc.io.stored import METADATA_KEY
from deseq_mc.io.streams import FilePath
from deseq_mc.io.tabular.grid import Grid
from deseq_mc.io.write import write_table
from deseq_mc.model.checks import by_level_and_contrast, summary_of
from deseq_mc.model.counts import CountTable, plain_table
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.results import Results
from deseq_mc.options import Options
from deseq_mc.steps import normalize as normalizing
from deseq_mc.steps import pseudobulk as summing
from deseq_mc.steps import simulate as simulating
from deseq_mc.steps import transform as transforming
from deseq_mc.steps.adjust import padj as adjusting
from deseq_mc.steps.by_level import by_level
from deseq_mc.steps.check import trust
from deseq_mc.steps.check.shared import saying_both_ways
from deseq_mc.steps.dispersion import estimate_dispersion
from deseq_mc.steps.enrich import dispatch as enriching
from deseq_mc.steps.experiment.attach import set_experiment
from deseq_mc.steps.filter import filter_table
from deseq_mc.steps.options.experiment import ExperimentOptions, PseudobulkOptions
from deseq_mc.steps.options.fitting import DispersionOptions, NormalizeOptions, TransformOptions
from deseq_mc.steps.options.results import AdjustOptions, FilterOptions
from deseq_mc.steps.options.run import CheckOptions, PowerOptions, RunOptions
from deseq_mc.steps.options.simulate import SimulateOptions
from deseq_mc.steps.options.testing import EnrichOptions, MultiOptions, PairwiseOptions
from deseq_mc.steps.power.planning import estimate_power
from deseq_mc.steps.run import analyze, stacked_results
from deseq_mc.steps.testing.multi import compare_conditions
from deseq_mc.steps.testing.pairwise import compare_pairs

Frame = pd.DataFrame
Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned", covariant=True)


class _Step(Protocol[Keywords, Returned]):
    def __call__(
        self, counts: Any = ..., samples: Any = ..., *_: Keywords.args, **options: Keywords.kwargs
    ) -> Returned: ...


def _with_keywords(
    definition: Callable[Keywords, Options],
) -> Callable[[Callable[..., Returned]], _Step[Keywords, Returned]]:
    """Spell out a function's `options` as named, typed keywords, for `help`, editors and type checkers."""

    def decorate(function: Callable[..., Returned]) -> Any:
        signature = inspect.signature(function)
        public = {each.name: details for each, details in cast(Any, definition).definitions()}
        parameters = inspect.signature(definition).parameters
        keywords = {name: parameters[name] for name in public}
        frames = [parameter for name, parameter in signature.parameters.items() if name != "options"]

        @functools.wraps(function)
        def call(*arguments: Any, **given: Any) -> Returned:
            named = {each.name: given.pop(each.name) for each in frames if each.name in given}
            if unknown := [name for name in given if name not in keywords]:
                raise UsageError(f"There is no option {listing(unknown)}. They are {listing(keywords, 99)}.")
            chosen = {name: value for name, value in given.items() if value is not None}
            for name, value in chosen.items():
                if reader := public[name].reader:
                    chosen[name] = content_of(name, reader, value)
            return function(*arguments, **named, options=cast(Any, definition)(**chosen))

        vars(call)["__signature__"] = signature.replace(parameters=[*frames, *keywords.values()])
        return call

    return decorate


class _Input(ExperimentOptions, ReadingOptions): ...


class _Pseudobulk(ObjectOptions, PseudobulkOptions): ...


class _Normalize(_Input, NormalizeOptions): ...


class _Dispersion(_Input, DispersionOptions): ...


class _Pairwise(_Input, PairwiseOptions): ...


class _Multi(_Input, MultiOptions): ...


class _Enrich(_Input, EnrichOptions): ...


class _Filter(_Input, FilterOptions): ...


class _Run(_Input, RunOptions): ...


class _Check(_Input, CheckOptions): ...


class _Power(_Input, PowerOptions): ...


class _Transform(_Input, TransformOptions): ...


@_with_keywords(ReadingOptions)
def read(path: FilePath, *, options: ReadingOptions) -> Frame:
    """Read raw counts in any form that the commands take, or a table that a step wrote."""
    table = read_table(path, ReadOptions.taken_from(options))
    if isinstance(table, CountTable) and table.bundled:
        table = set_experiment(table, None, ExperimentOptions())
    if isinstance(table, CountTable) and table.experiment is None and table.normalization is None:
        return _raw_frame(table)
    return frame_of(table)


def write(frame: Frame, path: FilePath, file_format: str | None = None) -> None:
    """Write any table as the commands do, so that they can go on from it."""
    is_ours = METADATA_KEY in frame.attrs or _has_pvalues(frame)
    write_table(_either(frame, None, _Input()) if is_ours else plain_from_frame(frame), path, file_format)


@_with_keywords(_Pseudobulk)
def pseudobulk(data: Any, cells: Frame | FilePath | None = None, *, options: _Pseudobulk) -> Frame:
    """Sum the cells of an AnnData or a path into samples. `cells` has a row for each barcode."""
    is_path = isinstance(data, str | os.PathLike)
    with ExitStack() as stack:
        grid: Grid | None = indexed_grid(cells) if isinstance(cells, Frame) else None
        objects = options.object
        if isinstance(cells, str | os.PathLike):
            grid, objects = stack.enter_context(open_cell_table(cells, data if is_path else None, objects))
        if objects and not is_path:
            raise UsageError("`object` chooses within a file of R. Give its path, or leave it out.")
        opened = stack.enter_context(open_cells(data, objects)) if is_path else cells_in_memory(data)
        return frame_of(summing.pseudobulk(with_cell_table(opened, grid) if grid else opened, options))


@_with_keywords(_Normalize)
def normalize(counts: Frame, samples: Frame | None = None, *, options: _Normalize) -> Frame:
    """Estimate the size factors, and return the normalised counts."""
    return frame_of(normalizing.normalize(_counts(counts, samples, options), options))


@_with_keywords(_Dispersion)
def dispersion(counts: Frame, samples: Frame | None = None, *, options: _Dispersion) -> Frame:
    """Estimate each gene's dispersion, and return it beside the normalised counts."""
    return frame_of(estimate_dispersion(_counts(counts, samples, options), options))


@_with_keywords(_Pairwise)
def test_pairwise(counts: Frame, samples: Frame | None = None, *, options: _Pairwise) -> Frame:
    """Test pairs, as in contrast=("B", "A"), within={"strain": "mut"}. Gives a row per gene and contrast."""
    return frame_of(saying_both_ways(compare_pairs)(_counts(counts, samples, options), options))


@_with_keywords(_Multi)
def test_multi(counts: Frame, samples: Frame | None = None, *, options: _Multi) -> Frame:
    """Test whether any of the conditions differ. Gives a row per gene."""
    return frame_of(saying_both_ways(compare_conditions)(_counts(counts, samples, options), options))


@_with_keywords(_Enrich)
def enrich(frame: Frame, samples: Frame | None = None, *, options: _Enrich) -> Frame:
    """Test gene sets in each contrast. `sets` is a path, a frame of genes and terms, or {name: genes}."""
    return frame_of(enriching.enrich(_either(frame, samples, options), options))


@_with_keywords(AdjustOptions)
def adjust(*results: Frame, options: AdjustOptions) -> Frame:
    """Return all rows of the tables, with padj."""
    return frame_of(
        adjusting.adjust([results_from_frame(each, [options.column]) for each in results], options)
    )


@_with_keywords(_Filter)
def filter(frame: Frame, samples: Frame | None = None, *, options: _Filter) -> Frame:
    """Keep the rows of results or of a count table that meet every criterion. `genes` is a list or a path."""
    return frame_of(filter_table(_either(frame, samples, options), FilterOptions.taken_from(options)))


@_with_keywords(_Run)
def run(counts: Frame, samples: Frame | None = None, *, options: _Run) -> dict[str, Frame]:
    """Do the whole analysis, and return normalized, fitted, the adjusted multi and pairwise, and any sets.

    With `by`, only the results, stacked. The `attrs["checks"]` of pairwise are those of run.json.
    """
    table = _counts(counts, samples, options)
    tables: dict[str, Any]
    if options.by:
        levels = by_level(analyze, table, options)[0]
        tables = stacked_results(options.by, levels)
        checks = by_level_and_contrast({level: each.checks for level, each in levels.items()})
    else:
        analysis = analyze(table, options)
        tables = {"normalized": analysis.normalized, "fitted": analysis.fitted} | analysis.results()
        checks = analysis.checks
    frames = {name: frame_of(each) for name, each in tables.items()}
    frames["pairwise"].attrs["checks"] = summary_of(checks)
    return frames


@_with_keywords(_Check)
def check(
    counts: Frame, samples: Frame | None = None, *, summary: FilePath | None = None, options: _Check
) -> Frame:
    """Test and check the contrasts. The summary is in `attrs["checks"]`, and goes to any `summary` file."""
    results, checks = trust.check(_counts(counts, samples, options), CheckOptions.taken_from(options))
    frame = frame_of(results)
    frame.attrs["checks"] = summary_of(checks)
    if summary is not None:
        write_json(frame.attrs["checks"], summary)
    return frame


@_with_keywords(_Power)
def power(counts: Frame, samples: Frame | None = None, *, options: _Power) -> Frame:
    """Estimate from a pilot the power for each combination of `replicates`, `fold_change` and `depth`."""
    return frame_of(estimate_power(_counts(counts, samples, options), PowerOptions.taken_from(options)))


@_with_keywords(_Transform)
def transform(counts: Frame, samples: Frame | None = None, *, options: _Transform) -> Frame:
    """Return the counts on a log-like scale, with a row for each gene."""
    return frame_of(transforming.transform(_counts(counts, samples, options), options))


@_with_keywords(SimulateOptions)
def simulate(*, options: SimulateOptions) -> tuple[Frame, Frame, Frame]:
    """Simulate an experiment, and return its raw counts, its sample sheet and the truth."""
    simulation = simulating.simulate(options)
    return _raw_frame(simulation.table), frame_of(simulation.sheet), frame_of(simulation.truth)


def size_factors(counts: Frame | FilePath) -> pd.Series:
    """Return the size factors that a table carries, or estimate them from its counts and any sheet in it."""
    table = normalizing.ensure_normalized(_counts(counts, None, _Input()))
    return pd.Series(table.size_factors, index=list(table.samples), name="size_factor")


@_with_keywords(_Input)
def coefficients(counts: Frame, samples: Frame | None = None, *, options: _Input) -> list[str]:
    """List the names that `coef` takes: DESeq2's `resultsNames`, without the intercept."""
    return design_of(_counts(counts, samples, options)).matrix.names[1:]


def _counts(counts: Frame | FilePath, samples: Frame | FilePath | None, options: _Input) -> CountTable:
    reading = ReadOptions.taken_from(options, keeps_fractions=options.lengths is not None)
    if isinstance(samples, Frame):
        reading = replace(reading, sheet=sheet_from_frame(samples))
    elif samples is not None:
        reading = with_sheet(reading, samples, [] if isinstance(counts, Frame) else [counts])
    if isinstance(counts, Frame) and (reading.object or reading.layer):
        raise UsageError("`object` and `layer` choose within a file of R. Give its path, or leave them out.")
    table = counts_from_frame(counts, reading) if isinstance(counts, Frame) else read_counts(counts, reading)
    return set_experiment(table, reading.sheet, options)


def _either(frame: Frame, samples: Frame | None, options: _Input) -> CountTable | Results:
    if samples is None and isinstance(frame, Frame) and _has_pvalues(frame):
        return results_from_frame(frame)
    return _counts(frame, samples, options)


def _has_pvalues(frame: Frame) -> bool:
    return "pvalue" in frame.columns or "padj" in frame.columns


def _raw_frame(table: CountTable) -> Frame:
    return frame_of(plain_table(table, table.counts.astype(int)))

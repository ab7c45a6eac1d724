"""Read a count table or results from a file, or from standard input for `-`."""

from collections.abc import Sequence
from dataclasses import replace

from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.inputs.results import read_result_table
from deseq_mc.io.inputs.sample_sheet import named_header, sheet_of
from deseq_mc.io.inputs.stored_counts import read_stored_counts
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.stored import COUNTS, RESULTS
from deseq_mc.io.streams import FilePath, Source
from deseq_mc.io.tabular.dialect import header_above_numbers
from deseq_mc.io.tabular.formats import grid_of, is_r_file, open_grid, open_table_source
from deseq_mc.io.tabular.grid import Grid, ObjectChoice
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.sheet import names_among
from deseq_mc.model.headings import FIT_NAMES
from deseq_mc.model.results import Results

DEFAULT_OPTIONS = ReadOptions()
P_VALUE_NAMES = {
    "pvalue",
    "pval",
    "p.value",
    "p_value",
    "p-value",
    "p_val",
    "padj",
    "adj.p.val",
    "fdr",
    "qvalue",
}


def read_table(source: FilePath, options: ReadOptions = DEFAULT_OPTIONS) -> CountTable | Results:
    """Read counts or results, whichever the file holds."""
    with open_table_source(source) as opened:
        if isinstance(grid := _content(opened, options), CountTable):
            return grid
        if not _holds_results(grid, options):
            return counts_of(grid, options)
        _refuse_raw_options(replace(options, decimal=None, object=()), f"{grid.name} holds test results")
        return results_of(grid)


def read_counts(source: FilePath, options: ReadOptions = DEFAULT_OPTIONS) -> CountTable:
    """Read raw counts, or a count table that a step wrote."""
    with open_table_source(source) as opened:
        return counts_in(opened, options)


def counts_in(source: Source, options: ReadOptions) -> CountTable:
    """Read the counts of a file that is open."""
    content = _content(source, options)
    return content if isinstance(content, CountTable) else counts_of(content, options)


def _content(source: Source, options: ReadOptions) -> Grid | CountTable:
    """Return the file's grid. An object of R that is more than a table is read whole."""
    if is_r_file(source):
        from deseq_mc.io.inputs.r_counts import read_r_counts

        return read_r_counts(source, options)
    if options.object or options.layer:
        flag = f"--object {options.object[0]}" if options.object else "--layer"
        raise UsageError(f"{flag} chooses within a file of R, and {source.name} is none. Leave it out.")
    return grid_of(source, header_above_numbers, options.decimal)


def with_sheet(options: ReadOptions, path: FilePath, count_paths: Sequence[FilePath]) -> ReadOptions:
    """Read the sample sheet into the options. If --object named it, that name is used up."""
    with open_grid(path, named_header, choice=ObjectChoice(options.object, path in count_paths)) as grid:
        names = [name for name in options.object if name != grid.object_name]
        return replace(options, sheet=sheet_of(grid), object=names)


def read_results(source: FilePath, number_columns: Sequence[str] = ()) -> Results:
    """Read test results. Columns other than ours and `number_columns` stay text, as typed."""
    with open_grid(source) as grid:
        return results_of(grid, number_columns)


def counts_of(grid: Grid, options: ReadOptions, whole: bool = True) -> CountTable:
    """Read a grid as raw counts or as a table that a step wrote, and refuse one of results."""
    if _holds_results(grid, options):
        raise DataError(
            f"This step needs a count table, and {grid.name} holds test results. Give it the raw counts, "
            "or the output of `normalize` or `dispersion`."
        )
    if grid.metadata:
        _refuse_raw_options(options, f"{grid.name} is a table that deseq-mc wrote")
        return read_stored_counts(grid, grid.metadata, whole)
    if set(grid.header) - set(names_among(options.sheet, grid.header)) >= FIT_NAMES:
        raise DataError(
            f"The table in {grid.name} holds normalised counts and dispersions, but it has lost its `#` "
            "lines or metadata, which lead back to the raw counts. "
            "Use the table as it was written, or the raw counts."
        )
    from deseq_mc.io.inputs.counts import read_raw_counts  # Only the first step of a pipe pays for it.

    return read_raw_counts(grid, options)


def results_of(grid: Grid, number_columns: Sequence[str] = ()) -> Results:
    """Read a grid as test results, and refuse a count table."""
    if grid.metadata and grid.metadata["table"] == COUNTS:
        raise DataError(
            f"This step needs test results, and {grid.name} holds a count table. "
            "Run `test-multi` or `test-pairwise` first."
        )
    return read_result_table(grid, number_columns)


def _holds_results(grid: Grid, options: ReadOptions) -> bool:
    if grid.metadata:
        return grid.metadata["table"] == RESULTS
    names = [name.strip() for name in grid.header]
    samples = names_among(options.sheet, names)
    columns = [c for c, name in enumerate(names) if name.lower() in P_VALUE_NAMES and name not in samples]
    # A sample may bear such a name too, but its counts go above 1.
    cells = (row[column] for row in grid.preview for column in columns) if columns else ()
    return bool(columns) and not any(cell.isdecimal() and int(cell) > 1 for cell in cells)


def _refuse_raw_options(options: ReadOptions, reason: str) -> None:
    if options.given():
        raise UsageError(
            "--transpose, --long, --sum-duplicates, --assume-counts and --decimal are for raw counts, and "
            f"{reason}. Give them to the first step only."
        )

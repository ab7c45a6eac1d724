"""What travels beside a table's columns: in `#` lines, Parquet metadata or a frame's `attrs`.

docs/formats.md describes it. FORMAT_VERSION rises when an older reader would misread a new table.
"""

import json
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deseq_mc import __version__
from deseq_mc.errors import DataError
from deseq_mc.io.stored_fit import (
    describe_factors,
    describe_fit,
    factor_column_names,
    factor_columns,
    restore_factors,
    restore_fit,
)
from deseq_mc.model.columns import Column, arrow_of, numpy_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.design.sheet import Experiment, SampleSheet
from deseq_mc.model.history import History, Step
from deseq_mc.model.names import made_unique
from deseq_mc.model.results import Results, TestRecord

Metadata = dict[str, Any]

FORMAT_VERSION = 3
METADATA_KEY = "deseq-mc"
COUNTS, RESULTS = "counts", "results"
COMMENT = re.compile(r"# deseq-mc (\w+): (.*)")
# Also matches a line that a spreadsheet has quoted, so that such a table is not taken for raw counts.
OWN_COMMENT = re.compile(rb'"?# deseq-mc \w+:')


def describe_counts(table: CountTable) -> Metadata:
    """Return all that a count table holds beside its columns, as JSON values with a checksum."""
    unassigned = {sample: table.unassigned[sample] for sample in table.samples if sample in table.unassigned}
    return _sealed(
        COUNTS,
        genes=table.genes.num_rows,
        text_columns=table.genes.column_names,
        samples=table.samples,
        totals=[int(total) for total in table.counts.sum(axis=1)],
        digest=digest_of(table),
        experiment=table.experiment and asdict(table.experiment),
        **describe_factors(table),
        fit=table.fit and describe_fit(table.fit),
        history=[asdict(step) for step in table.history],
        **({"unassigned": unassigned} if unassigned else {}),
    )


def digest_of(table: CountTable) -> str:
    """Return a checksum of the columns that the samples' totals do not vouch for: text, fit, factors."""
    digest = 0
    for column in table.genes.columns:
        digest = zlib.crc32("\n".join(column.to_pylist()).encode(), digest)
    for values in _trailing_columns(table):
        digest = zlib.crc32(np.where(np.isnan(values), -1, values).astype("<f8").tobytes(), digest)
    return f"{digest:08x}"


def _trailing_columns(table: CountTable) -> list[NDArray[np.float64]]:
    """Return the numbers that follow the samples' columns."""
    return [*(table.fit.columns.values() if table.fit else ()), *factor_columns(table)]


def describe_results(results: Results) -> Metadata:
    """Return the history and the tests' records of results, as JSON values with a checksum."""
    records = {name: asdict(record) for name, record in results.records.items()}
    return _sealed(
        RESULTS, history=[asdict(step) for step in results.history], records=records, by=results.by
    )


def restore_results(metadata: Metadata | None, table: pa.Table) -> Results:
    """Give a table of results its stored history and records, if it has any."""
    stored = metadata.get("records", {}) if metadata else {}
    records = {name: _test_record(**record) for name, record in stored.items()}
    by = metadata.get("by") if metadata else None
    return Results(table, history_of(metadata), records, by if by in table.column_names else None)


def _test_record(hypothesis: Metadata, **rest: Any) -> TestRecord:
    asked = _with_tuples(hypothesis)
    return TestRecord(Hypothesis(kind=Kind(asked.pop("kind")), **asked), **rest)


def column_names(metadata: Metadata) -> list[str]:
    """Return a count table's header. A sample named like another column gets a suffix, only here."""
    texts = metadata["text_columns"]
    trailing = [*fit_columns(metadata), *made_unique(factor_column_names(metadata), taken=texts)]
    return [*texts, *made_unique(metadata["samples"], taken=[*texts, *trailing]), *trailing]


def fit_columns(metadata: Metadata) -> list[str]:
    """Name the columns of the stored fit, if there is one."""
    return metadata["fit"]["columns"] if metadata["fit"] else []


def factors_of(metadata: Metadata, trailing: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return what the counts of some rows were divided by, given the numbers that follow them."""
    normalization, _ = restore_factors(metadata, list(trailing[len(fit_columns(metadata)) :]))
    return normalization.factors if normalization else np.ones((len(metadata["samples"]), 1))


def history_of(metadata: Metadata | None) -> History:
    """Return the stored steps that made a table."""
    return tuple(Step(**step) for step in metadata["history"]) if metadata else ()


def restore_counts(
    metadata: Metadata, genes: pa.Table, counts: NDArray[np.float64], trailing: Sequence[NDArray[np.float64]]
) -> CountTable:
    """Rebuild a count table from its description, its raw counts and the columns that follow them."""
    experiment = fit = None
    fitted = trailing[: len(fit_columns(metadata))]
    normalization, given = restore_factors(metadata, trailing[len(fitted) :])
    if stored := metadata["experiment"]:
        columns, orders = (_with_tuples(stored["sheet"].get(key, {})) for key in ("columns", "level_orders"))
        sheet = SampleSheet(tuple(stored["sheet"]["samples"]), columns, level_orders=orders)
        experiment = Experiment(**{**_with_tuples(stored), "sheet": sheet})
    if stored := metadata["fit"]:
        fit = restore_fit(stored, fitted, len(metadata["samples"]))
    samples, unassigned = tuple(metadata["samples"]), metadata.get("unassigned", {})
    return CountTable(
        genes,
        samples,
        counts,
        experiment,
        normalization,
        fit,
        history_of(metadata),
        unassigned,
        given_factors=given,
    )


def comment_lines(metadata: Metadata | None) -> str:
    """Write a count table's description as `#` lines. Results get none, and so stay plain."""
    if not metadata or metadata["table"] != COUNTS:
        return ""
    return "".join(f"# deseq-mc {key}: {json.dumps(value)}\n" for key, value in metadata.items())


def from_comments(lines: Sequence[str], source_name: str) -> Metadata:
    """Read a table's description from its `#` lines."""
    entries = (f'"{match[1]}": {match[2]}' for line in lines if (match := COMMENT.match(line)))
    return from_json("{" + ", ".join(entries) + "}", source_name)


def from_json(text: str | bytes, source_name: str) -> Metadata:
    """Read a table's description, and refuse one that was edited or is of a later format."""
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError):
        metadata = {}
    version = metadata.get("format") if isinstance(metadata, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise DataError(
            f"The table in {source_name} has format version {version}, and deseq-mc {__version__} reads "
            f"up to version {FORMAT_VERSION}. Upgrade deseq-mc."
        )
    if version is None or metadata.get("checksum") != _checksum(metadata):
        raise DataError(
            f"The description that deseq-mc stored in {source_name} (its `#` lines or metadata) was cut "
            "short or edited. Make the table again from the raw counts; "
            "-s and --design change the experiment."
        )
    return metadata


def _sealed(kind: str, **content: Any) -> Metadata:
    described = {"format": FORMAT_VERSION, "table": kind, "version": __version__, **content}
    metadata = json.loads(json.dumps(described, default=_json_value))
    return {**metadata, "checksum": _checksum(metadata)}


def _checksum(metadata: Metadata) -> str:
    content = {key: value for key, value in metadata.items() if key != "checksum"}
    return f"{zlib.crc32(json.dumps(content).encode()):08x}"


def _json_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else os.fspath(value)


def _with_tuples(stored: Metadata) -> Metadata:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {key: frozen(value) for key, value in stored.items()}


@dataclass(frozen=True)
class Layout:
    """A table as it is written: its header, its columns and its description."""

    names: list[str]
    rows: int
    columns: Callable[[slice], list[Column]]  # of some rows, so that no second matrix is ever held
    metadata: dict[str, Any] | None = None

    def slices(self, cells: int) -> Iterator[slice]:
        """Cut the rows into blocks of about this many cells, but tall enough to be worth a call a column."""
        step = max(cells // len(self.names), 1000)
        return (slice(start, start + step) for start in range(0, self.rows, step))


def layout_of(table: CountTable | Results | pa.Table) -> Layout:
    """Lay out any kind of table for writing."""
    if isinstance(table, CountTable):
        return _count_layout(table)
    plain = table.table if isinstance(table, Results) else table
    metadata = describe_results(table) if isinstance(table, Results) else None
    return Layout(plain.column_names, plain.num_rows, lambda rows: plain[rows].columns, metadata)


def _count_layout(table: CountTable) -> Layout:
    def columns(rows: slice) -> list[Column]:
        values = table.normalized(rows) if table.normalization else table.counts[:, rows].astype(np.int64)
        return [*table.genes[rows].columns, *map(arrow_of, [*values, *(each[rows] for each in trailing)])]

    trailing = _trailing_columns(table)
    metadata = describe_counts(table)
    return Layout(column_names(metadata), table.genes.num_rows, columns, metadata)


def with_nulls(column: Column) -> Column:
    """Turn NaN into null, which is what a file's other readers take for a missing number."""
    if not pa.types.is_floating(column.type):
        return column
    values = numpy_of(column)
    missing = np.isnan(values)
    if not missing.any():
        return column
    buffers = [arrow_of(~missing).buffers()[1], pa.py_buffer(values)]
    return pa.Array.from_buffers(column.type, len(values), buffers)

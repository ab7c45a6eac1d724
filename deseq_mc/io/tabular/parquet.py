"""Parquet files, with a table's description in the file's metadata."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from deseq_mc.errors import DataError
from deseq_mc.io.stored import METADATA_KEY, Layout, from_json, with_nulls
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular.grid import TypedGrid

ROW_GROUP_CELLS = 16_000_000


def write_parquet(layout: Layout, file: BinaryIO) -> None:
    """Write a table as Parquet, with its description in the file's metadata."""

    def table(rows: slice) -> pa.Table:
        return pa.Table.from_arrays([with_nulls(column) for column in layout.columns(rows)], layout.names)

    schema = table(slice(0, 0)).schema
    if layout.metadata:
        schema = schema.with_metadata({METADATA_KEY: json.dumps(layout.metadata)})
    # Dictionaries pay for labels. For numbers they cost more time than they save space.
    labels = [field.name for field in schema if field.type == pa.string()]
    with pq.ParquetWriter(file, schema, use_dictionary=labels, write_page_checksum=True) as writer:
        for rows in layout.slices(ROW_GROUP_CELLS):
            writer.write_table(table(rows))


def parquet_grid(source: Source) -> TypedGrid:
    """Open a Parquet file as a grid. Damage is refused when it is read."""
    with _refusing_damage(source.name):
        file = pq.ParquetFile(source.random_access(), page_checksum_verification=True, pre_buffer=False)
        schema, rows = file.schema_arrow, file.metadata.num_rows
        # pandas stores its index, which holds the gene ids, after the columns.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(schema)), key=lambda column: schema.field(column).name not in index)
        stored = (schema.metadata or {}).get(METADATA_KEY.encode())
        fields = [schema.field(column) for column in order]
        schema = pa.schema([f.with_name("") if f.name == "__index_level_0__" else f for f in fields])

    def read(batch_size: int) -> Iterator[pa.RecordBatch]:
        found = 0
        with _refusing_damage(source.name):
            for batch in file.iter_batches(batch_size, use_threads=False):
                batch.validate(full=True)
                found += batch.num_rows
                yield batch.select(order)
            if found != rows:
                raise pa.ArrowInvalid(f"{found:,} of {rows:,} rows")

    return TypedGrid(source.name, schema, rows, read, from_json(stored, source.name) if stored else None)


@contextmanager
def _refusing_damage(source_name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        detail = str(error).splitlines()[0][:100] if str(error) else "no detail"
        raise DataError(
            f"The Parquet file {source_name} is cut short or damaged ({detail}). Copy or make it again."
        ) from error

"""Write tables as the sheets of an .xlsx workbook."""

import io
import math
import re
from collections.abc import Mapping
from datetime import datetime

import pyarrow as pa
from xlsxwriter import Workbook

from deseq_mc.errors import DataError
from deseq_mc.io.outputs.lists import distinct_names, write_binary
from deseq_mc.io.streams import FilePath

MOST_ROWS, MOST_COLUMNS, LONGEST_NAME = 1_048_575, 16_384, 31
# An empty cell would count as 0, and so as significant. Excel takes text for larger than any number.
NOT_FINITE = {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}
BLOCK_ROWS = 10_000


def write_workbook(tables: Mapping[str, pa.Table], path: FilePath) -> None:
    for name, table in tables.items():
        if table.num_rows > MOST_ROWS or table.num_columns > MOST_COLUMNS:
            raise DataError(
                f"'{name}' has {table.num_rows:,} rows and {table.num_columns:,} columns, and a sheet holds "
                f"{MOST_ROWS:,} and {MOST_COLUMNS:,}. Use `deseq-mc filter` first."
            )
    # In memory, because XlsxWriter leaves its scratch files behind when the disk is full.
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "use_zip64": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # The same tables give the same bytes.
        for name, table in zip(sheet_names([*tables]), tables.values(), strict=True):
            _add_sheet(workbook, name, table)
    write_binary(content.getvalue(), path, "FILE.xlsx")


def sheet_names(names: list[str]) -> list[str]:
    """Excel forbids some signs, an apostrophe at either end, and the name History."""
    allowed = (re.sub(r"[][:*?/\\'\x00-\x1f]", "_", name) or "results" for name in names)
    # The middle goes, since the ends tell contrasts apart. Excel counts an emoji as two characters.
    narrow = (re.sub(r"[^\x00-\ufffd]", "_", name) for name in allowed)
    cut = (name if len(name) <= LONGEST_NAME else f"{name[:15]}…{name[-15:]}" for name in narrow)
    return distinct_names(cut, LONGEST_NAME, reserved=["history"])


def _add_sheet(workbook: Workbook, name: str, table: pa.Table) -> None:
    sheet = workbook.add_worksheet(name)
    bold, text = workbook.add_format({"bold": True}), workbook.add_format({"num_format": "@"})
    is_number = [pa.types.is_floating(column.type) for column in table.columns]
    for column, title in enumerate(table.column_names):
        samples = [] if is_number[column] else table.column(column)[:100].to_pylist()
        width = min(40, max(11, len(title) + 4, *(len(sample) + 3 for sample in samples)))
        sheet.set_column(column, column, width, None if is_number[column] else text)
        sheet.write_string(0, column, title, bold)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, table.num_rows, table.num_columns - 1)
    for start in range(0, table.num_rows, BLOCK_ROWS):
        columns = (column.to_pylist() for column in table.slice(start, BLOCK_ROWS).columns)
        for row, values in enumerate(zip(*columns, strict=True), start + 1):
            for column, value in enumerate(values):
                if not is_number[column]:
                    sheet.write_string(row, column, value, text)
                elif value is not None and math.isfinite(value):
                    sheet.write_number(row, column, value)
                else:
                    sheet.write_string(row, column, NOT_FINITE.get(str(value), "NA"))

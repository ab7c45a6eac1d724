"""Write tables as the sheets of an .xlsx workbook.

XlsxWriter makes the workbook and each sheet's header. It would take a Python call for every cell, so the
rows are written here, a column at a time.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from datetime import datetime
from html import escape

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range

from deseq_mc.errors import DataError
from deseq_mc.io.outputs.lists import distinct_names, write_binary
from deseq_mc.io.streams import FilePath

MOST_ROWS, MOST_COLUMNS, LONGEST_NAME, LONGEST_TEXT = 1_048_575, 16_384, 31, 32_767
BLOCK_CELLS = 500_000
# Excel spells what XML cannot hold as _xHHHH_, so an underscore that starts the like is spelled so too.
UNSPELLABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


def write_workbook(tables: Mapping[str, pa.Table], path: FilePath) -> None:
    """Write each table as a sheet of an Excel workbook."""
    for name, table in tables.items():
        if table.num_rows > MOST_ROWS or table.num_columns > MOST_COLUMNS:
            raise DataError(
                f"'{name}' has {table.num_rows:,} rows and {table.num_columns:,} columns, and a sheet holds "
                f"{MOST_ROWS:,} and {MOST_COLUMNS:,}. Use `deseq-mc filter` first."
            )
    empty, text_style = _without_rows(tables)
    sheets = {f"xl/worksheets/sheet{number}.xml": table for number, table in enumerate(tables.values(), 1)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
        for name in empty.namelist():
            table = sheets.get(name)
            # Not every program reads ZIP64, so it is kept for a sheet that might need it.
            huge = table is not None and 20 * table.nbytes > zipfile.ZIP64_LIMIT
            with workbook.open(name, "w", force_zip64=huge) as part:
                xml = empty.read(name)
                part.writelines([xml] if table is None else _with_rows(xml, table, text_style))
    write_binary(content.getvalue(), path, "FILE.xlsx")


def sheet_names(names: list[str]) -> list[str]:
    """Turn names into distinct ones that Excel allows for its sheets.

    It forbids some signs, an apostrophe at either end, and the name History.
    """
    allowed = (re.sub(r"[][:*?/\\'\x00-\x1f]", "_", name) or "results" for name in names)
    # The middle goes, since the ends tell contrasts apart. Excel counts an emoji as two characters.
    narrow = (re.sub(r"[^\x00-\ufffd]", "_", name) for name in allowed)
    cut = (name if len(name) <= LONGEST_NAME else f"{name[:15]}…{name[-15:]}" for name in narrow)
    return distinct_names(cut, LONGEST_NAME, reserved=["history"])


def _without_rows(tables: Mapping[str, pa.Table]) -> tuple[zipfile.ZipFile, int]:
    """The workbook, and the number of its style for text."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # The same tables give the same bytes.
        bold, text = workbook.add_format({"bold": True}), workbook.add_format({"num_format": "@"})
        for name, table in zip(sheet_names([*tables]), tables.values(), strict=True):
            sheet = workbook.add_worksheet(name)
            for place, (title, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
                is_number = pa.types.is_floating(column.type)
                samples = [] if is_number else column[:100].to_pylist()
                width = min(40, max(11, len(title) + 4, *(len(sample) + 3 for sample in samples)))
                sheet.set_column(place, place, width, None if is_number else text)
                sheet.write_string(0, place, title, bold)
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, table.num_rows, table.num_columns - 1)
    return zipfile.ZipFile(content), text.xf_index


def _with_rows(sheet: bytes, table: pa.Table, text_style: int) -> Iterator[bytes]:
    head, end, foot = sheet.partition(b"</sheetData>")
    extent = xl_range(0, 0, table.num_rows, table.num_columns - 1)
    yield re.sub(rb'(?<=<dimension ref=")[^"]*', extent.encode(), head)
    first = 2
    for block in table.to_batches(max(BLOCK_CELLS // table.num_columns, 1)):
        rows = pa.array(range(first, first + len(block)), pa.int64()).cast(pa.string())
        pieces = ['<row r="', rows, '">']
        for place, column in enumerate(block.columns):
            cells = (
                _number_cells(column)
                if pa.types.is_floating(column.type)
                else _text_cells(column, text_style)
            )
            pieces += [f'<c r="{xl_col_to_name(place)}', rows, cells]
        yield "".join(pc.binary_join_element_wise(*pieces, "</row>", "").to_pylist()).encode()
        first += len(block)
    yield end + foot


def _number_cells(column: pa.Array) -> pa.Array:
    """An empty cell would count as 0, and so as significant. Excel takes text for larger than any number."""
    cells = pc.binary_join_element_wise('"><v>', column.cast(pa.string()), "</v></c>", "")
    infinite = pc.if_else(pc.greater(column, 0), _text_cell("Inf"), _text_cell("-Inf"))
    cells = pc.if_else(pc.is_inf(column), infinite, cells)
    return pc.if_else(pc.is_null(column, nan_is_null=True), _text_cell("NA"), cells)


def _text_cells(column: pa.Array, style: int) -> pa.Array:
    coded = column.dictionary_encode()
    return pa.array([_text_cell(text, style) for text in coded.dictionary.to_pylist()], pa.string()).take(
        coded.indices
    )


def _text_cell(text: str, style: int = 0) -> str:
    """A cell from the end of its address on."""
    spelled = UNSPELLABLE.sub(lambda sign: f"_x{ord(sign[0]):04X}_", escape(text[:LONGEST_TEXT]))
    return f'" s="{style}" t="inlineStr"><is><t xml:space="preserve">{spelled}</t></is></c>'

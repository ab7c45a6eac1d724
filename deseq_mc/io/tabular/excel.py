"""A spreadsheet's first sheet that holds a table, as tab-separated text for the one reader of text tables."""

import csv
import datetime
import io
import logging
import zipfile
from collections.abc import Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from deseq_mc.errors import DataError, listing
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular.delimited import DelimitedGrid
from deseq_mc.io.tabular.dialect import HeaderFinder, Row, header_above_numbers
from deseq_mc.io.tabular.grid import PREVIEW_ROWS
from deseq_mc.io.tabular.limits import LARGEST_WORKBOOK, check_limit
from deseq_mc.model.numbers import is_marked

log = logging.getLogger(__name__)


def workbook_grid(source: Source, find_header: HeaderFinder, decimal: str | None) -> DelimitedGrid:
    """Read the first sheet of a workbook that holds a table."""
    try:
        rows = _first_table(source, needs_numbers=find_header is header_above_numbers)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"Cannot read {source.name} as a workbook ({error}). If it is an archive, unpack it; "
            "otherwise save it again."
        ) from error
    # A spreadsheet leaves `1.085` as text where that is not how its own locale spells a number.
    has_spelled = any(isinstance(cell, str) and is_marked(cell) for row in rows for cell in row)
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows([_cell_text(cell, decimal) for cell in row] for row in rows)
    lines = Source(source.name, io.BytesIO(text.getvalue().encode()))
    return DelimitedGrid(lines, find_header, decimal or (None if has_spelled else "."), mixes_styles=True)


def _first_table(source: Source, needs_numbers: bool) -> list[list]:
    """Sheets of notes are passed over, unless there is nothing else."""
    file = source.random_access()
    if source.head.startswith(b"PK"):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        check_limit(source.name, unpacked, LARGEST_WORKBOOK, "bytes in a workbook", "Save it as TSV.")
        file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    filled: dict[str, list[list]] = {}
    for name in names:
        sheet = _sheet(workbook, name)
        if sheet.height > 1 and sheet.width > 0:
            above = sheet.start[0] if sheet.start else 0  # kept, so that lines are the sheet's row numbers
            filled[name] = [[]] * above + sheet.to_python()
            if _is_table(filled[name][above : above + PREVIEW_ROWS], needs_numbers):
                break
    else:
        name = next(iter(filled), "")
    if filled and len(names) > 1:
        log.info(f"Read sheet '{name}' of {source.name}, whose sheets are {listing(names)}.")
    return filled.get(name, [])


def _sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)
    except TypeError:  # Before version 0.12 there is no such option, and from then on omitting it warns.
        return workbook.get_sheet_by_name(name)


def _is_table(cells: Sequence[list], needs_numbers: bool) -> bool:
    rows = [Row(0, [_cell_text(cell) for cell in row]) for row in cells]
    records = [row for row in rows if row.filled > 1 and (row.has_numbers or not needs_numbers)]
    return len(records) > 1 and 2 * len(records) > sum(row.filled > 0 for row in rows)


def _cell_text(value: object, decimal: str | None = None) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value).upper() if isinstance(value, bool) else str(value)

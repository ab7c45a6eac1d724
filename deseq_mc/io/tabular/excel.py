"""A spreadsheet's first filled sheet, as tab-separated text for the one reader of text tables."""

import csv
import datetime
import io
import logging
import zipfile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from deseq_mc.errors import DataError, listing
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular.limits import LARGEST_WORKBOOK, check_limit

log = logging.getLogger(__name__)


def workbook_as_text(source: Source) -> Source:
    try:
        rows = _first_filled_sheet(source)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(
            f"Cannot read {source.name} as a workbook ({error}). If it is an archive, unpack it; "
            "otherwise save it again."
        ) from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(map(_cell_text, row) for row in rows)
    return Source(source.name, io.BytesIO(text.getvalue().encode()))


def _first_filled_sheet(source: Source) -> list[list]:
    file = source.random_access()
    if source.head.startswith(b"PK"):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        check_limit(source.name, unpacked, LARGEST_WORKBOOK, "bytes in a workbook", "Save it as TSV.")
        file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    for name in names:
        sheet = workbook.get_sheet_by_name(name)
        if sheet.height > 1 and sheet.width > 0:
            if len(names) > 1:
                log.info(f"Read sheet '{name}' of {source.name}, whose sheets are {listing(names)}.")
            above = sheet.start[0] if sheet.start else 0  # kept, so that lines are the sheet's row numbers
            return [[]] * above + sheet.to_python()
    return []


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value).upper() if isinstance(value, bool) else str(value)

"""Numbers as people's programs spell them: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234."""

import math
import re
from collections.abc import Sequence

# As R, Excel, pandas and databases write a missing value.
MISSING = ("NA", "", "NaN", "nan", "N/A", "#N/A", "null", "NULL")
GROUPING_SPACE = re.compile(r"(?<=\d)[ '’\u00a0\u202f\u2009](?=\d{3}(?!\d))")
OTHER_MARK = {".": ",", ",": "."}
THREE_DIGITS = re.compile(r"\d+[.,]\d{3}")
SURE_SHARE = 0.8
FEW_MARKED = 6


def _spelling(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), re.escape(OTHER_MARK[decimal])
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+)"
    return re.compile(
        rf"[+-]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.A
    )


SPELLINGS = {decimal: _spelling(decimal) for decimal in OTHER_MARK}


def parse_number(cell: str, decimal: str) -> float | None:
    """Read a cell with this decimal mark. A missing number gives NaN, and other text gives None."""
    if cell.isdecimal():
        return float(cell)
    cell = _plain(cell)
    if cell in MISSING:
        return float("nan")
    if not SPELLINGS[decimal].fullmatch(cell):
        return None
    return float(cell.replace(OTHER_MARK[decimal], "").replace(decimal, "."))


def plain_number(cell: str) -> float | None:
    """Read a lone cell as a number, or give None. Its last point or comma is the decimal mark."""
    return parse_number(cell, "," if cell.rfind(",") > cell.rfind(".") else ".")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number in any of the usual spellings."""
    return cell.isdecimal() or any(spelling.fullmatch(_plain(cell)) for spelling in SPELLINGS.values())


def decimal_mark(
    rows: Sequence[Sequence[str]], usual: str, mixes_styles: bool = False
) -> tuple[str | None, str]:
    """Find the decimal mark of rows of counts, or None if it is open, and a cell that depends on it."""
    rows = [[_plain(cell) for cell in row] for row in rows]
    marked = [cell for row in rows for cell in row if is_marked(cell)]
    fitting = {mark: sum(1 for cell in marked if SPELLINGS[mark].fullmatch(cell)) for mark in OTHER_MARK}
    if not marked or fitting["."] != fitting[","]:
        return max(fitting, key=fitting.__getitem__), "".join(marked[:1])
    # Every marked number is now like 1.234: three decimals, or thousands.
    seen = "." if "." in marked[0] else ","
    whole = [cell for row in rows for cell in row if cell.isdecimal()]
    if not mixes_styles and any(len(cell) > 3 for cell in whole):
        return seen, marked[0]
    votes = [vote for row in rows for vote in _thousands_votes(row)]
    if votes and not SURE_SHARE > sum(votes) / len(votes) > 1 - SURE_SHARE:
        return OTHER_MARK[seen] if 2 * sum(votes) > len(votes) else seen, marked[0]
    is_plain = seen == usual and (not whole or len(marked) < FEW_MARKED)
    return seen if is_plain else None, marked[0]


def is_marked(cell: str) -> bool:
    """Tell whether a cell is a number with a point or a comma in it."""
    return ("." in cell or "," in cell) and is_number(cell)


def _thousands_votes(row: Sequence[str]) -> list[bool]:
    """A gene's counts are alike: beside 870, 1.234 is a thousand and more; beside 2, it is not."""
    largest = max((int(cell) for cell in row if cell.isdecimal()), default=None)
    if largest is None:
        return []
    smallest = min(
        (abs(int(re.sub("[.,]", "", cell))) for cell in row if THREE_DIGITS.fullmatch(cell)), default=0
    )
    return [largest > smallest / math.sqrt(1000)] if smallest else []


def _plain(cell: str) -> str:
    return GROUPING_SPACE.sub("", cell.strip()).replace("−", "-")

"""What the first lines of a text table say about the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from deseq_mc.errors import DataError
from deseq_mc.io.stored import OWN_COMMENT, Metadata, from_comments
from deseq_mc.io.tabular import limits
from deseq_mc.io.tabular.dialect import HeaderFinder, Row, find_delimiter, most_common, split_rows
from deseq_mc.io.tabular.grid import PREVIEW_ROWS
from deseq_mc.model.headings import names_ids
from deseq_mc.model.numbers import is_number

LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
OWN_RESULTS = re.compile(r"(?:gene|set)([\t,])(?:.*\1)?pvalue(?:\1|\r?$)")
GCT_VERSIONS = ("#1.2", "#1.3")
MOST_PREAMBLE_LINES = 10_000
PREVIEW_BYTES = 100_000


@dataclass(frozen=True)
class Opening:
    """A text table's delimiter and header, and all else that its first lines show."""

    delimiter: str
    header: list[str]
    body_line: int
    rows: list[Row]  # the first of the body
    is_own: bool = False  # written by deseq-mc, so every character of a text is meant
    metadata: Metadata | None = None
    declared_rows: int | None = None
    declared_texts: int = 1
    preamble: Sequence[str] = ()

    @property
    def fields(self) -> int:
        """The number of fields in a row of the body, with any empty ones after trailing separators."""
        return max(most_common(len(row.cells) for row in self.rows) if self.rows else 0, len(self.header))


def read_opening(block: bytes, find_header: HeaderFinder, source_name: str) -> Opening:
    """Find the delimiter, the header and any stored description in a table's first block."""
    lines = _leading_lines(block)
    for sign in (b"\t", b",", b";"):
        widest = max((line.count(sign) for line in lines if not line.startswith(b"#")), default=0)
        limits.check_limit(source_name, widest, limits.MOST_COLUMNS, "columns")
    if any(map(OWN_COMMENT.match, takewhile(lambda line: not line[:1].isalnum(), lines))):
        return _own_counts(block, lines, source_name)
    text = b"".join(lines).decode()
    own = OWN_RESULTS.match(lines[0].decode()) if lines else None
    delimiter = own[1] if own else find_delimiter(text)
    rows = [row for row in split_rows(text, delimiter, exact=bool(own)) if row.filled]
    if not rows:
        raise DataError(f"The input is empty: {source_name} holds no table. Check that it is the right file.")
    if rows[0].cells[0].strip() in GCT_VERSIONS and len(rows) > 2:
        return _gct(rows, delimiter)
    position = 0 if own else find_header(rows)
    body = [row for row in rows[0 if position is None else position + 1 :] if not row.is_remark]
    if position is None:
        return Opening(delimiter, [""] * most_common(row.width for row in body or rows), 1, body)
    header = rows[position]
    above = [row.cells[0] for row in rows[:position]]
    return Opening(
        delimiter, _names(header, body), header.line + header.lines, body, is_own=bool(own), preamble=above
    )


def offset_of_line(block: bytes, line: int) -> int:
    """Return the byte at which a line starts. Lines count from 1."""
    return sum(len(match[0]) for match in islice(LINE.finditer(block), line - 1))


def _leading_lines(block: bytes) -> list[bytes]:
    """Any comments and blank lines, and then enough lines to tell the form of the table."""
    lines: list[bytes] = []
    rows = size = 0
    for match in islice(LINE.finditer(block), MOST_PREAMBLE_LINES):
        lines.append(match[0])
        if not match[0].isspace() and (rows or not match[0].startswith((b"#", b"!"))):
            rows, size = rows + 1, size + len(match[0])
        if rows > PREVIEW_ROWS or (size > PREVIEW_BYTES and rows > 10):
            break
    return lines


def _own_counts(block: bytes, lines: list[bytes], source_name: str) -> Opening:
    comments = [line.decode().rstrip() for line in takewhile(lambda line: line.startswith(b"#"), lines)]
    metadata = from_comments(comments, source_name)
    first = b"".join(lines[len(comments) :][:1])
    # Only a quoted name can make the header longer than a line.
    text = block[offset_of_line(block, len(comments) + 1) :] if b'"' in first else first
    delimiter = "," if first.startswith(b"gene,") else "\t"
    header = next(split_rows(text.decode(), delimiter, len(comments) + 1, exact=True), Row(len(comments), []))
    return Opening(delimiter, header.cells, header.line + header.lines, [], is_own=True, metadata=metadata)


def _gct(rows: list[Row], delimiter: str) -> Opening:
    """The second line gives the genes and samples, and from version 1.3 their numbers of annotations."""
    sizes = [int(size) for size in re.findall(r"\d+", " ".join(rows[1].cells))]
    genes, _, texts, sample_annotations = (*sizes, 1, 0, 0, 0)[:4]
    header, body_line = rows[2].cells[: rows[2].width], rows[2].line + 1 + sample_annotations
    body = rows[3 + sample_annotations :]
    return Opening(delimiter, header, body_line, body, declared_rows=genes, declared_texts=1 + texts)


def _names(header: Row, body: Sequence[Row]) -> list[str]:
    """R leaves out the name of the first column. A slip of the hand leaves out another."""
    names = header.cells[: header.width]
    if not body or most_common(row.width for row in body) != len(names) + 1 or not names[0].strip():
        return names
    first = next(row.cells for row in body if row.width > len(names))
    heads_first_column = (
        names_ids(names[0]) and len(names[0]) > 1 and is_number(first[1]) and not is_number(first[0])
    )
    return [*names, ""] if heads_first_column or len(header.cells) == len(first) else ["", *names]

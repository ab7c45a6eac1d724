"""A source's text as UTF-8, in blocks of whole lines."""

import codecs
from collections.abc import Iterator

from deseq_mc.errors import DataError
from deseq_mc.io.streams import Source
from deseq_mc.io.tabular.limits import LONGEST_LINE, check_limit

WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be"]
# A block holds at least this many lines, or the work per column would outweigh the work per cell.
FEWEST_LINES = 500
LARGE_BLOCK = 16 << 20


def line_blocks(source: Source) -> Iterator[bytes]:
    """Yield a source's text as UTF-8, in blocks of whole lines. Only the last can lack a line end."""
    chunks: list[bytes] = []
    size = lines = quotes = 0
    for chunk in _narrow_chunks(source):
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        size += len(chunk)
        lines += lines < FEWEST_LINES and count_lines(chunk[: 1 << 16]) * max(len(chunk) >> 16, 1)
        quotes += chunk.count(b'"') if b'"' in chunk else 0
        inside_quotes = (quotes - chunk.count(b'"', end)) % 2
        if end and (size > LARGE_BLOCK or (lines >= FEWEST_LINES and not inside_quotes)):
            yield _as_utf8(b"".join([*chunks, memoryview(chunk)[:end]]), source.name)
            chunks, size, lines, quotes = [chunk[end:]], 0, 0, chunk.count(b'"', end)
        else:
            check_limit(source.name, size, LONGEST_LINE, "bytes in a line", "Check that this is a table.")
            chunks.append(chunk)
    if any(chunks):
        yield _as_utf8(b"".join(chunks), source.name)


def count_lines(text: bytes) -> int:
    """Count the line ends, whether they are LF, CRLF or CR."""
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def _narrow_chunks(source: Source) -> Iterator[bytes]:
    """Chunks in which a line end is one byte, without a byte-order mark."""
    chunks = source.chunks()
    head = source.head[:4096]
    if head.count(b"\0") > len(head) / 4 or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        texts = codecs.iterdecode(chunks, _encoding(source.head, WIDE_ENCODINGS, source.name))
        chunks = (text.encode() for text in texts)
    try:
        yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        yield from chunks
    except UnicodeError as error:
        raise _not_text(source.name) from error


def _as_utf8(text: bytes, source_name: str) -> bytes:
    if text.isascii():
        return text
    try:
        text.decode()
    except UnicodeDecodeError:
        return text.decode(_encoding(text, ["cp1252"], source_name)).encode()
    return text


def _encoding(text: bytes, choices: list[str], source_name: str) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(text, cp_isolation=choices, threshold=1.0).best()
    if best is None:
        raise _not_text(source_name)
    return best.encoding


def _not_text(source_name: str) -> DataError:
    return DataError(
        f"Cannot read {source_name}: it is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook or "
        "Parquet. Check that this is the right file, and that it is whole."
    )

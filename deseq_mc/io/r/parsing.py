"""Parse R's serialisation with `rdata`, from a stream and within the limits on size.

`rdata.parser.parse_data` unpacks a whole file and then copies it twice, and it stops at a few types that
saved workspaces hold. So its parser is extended here.
"""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from rdata.parser import CharFlags, RObject, RObjectInfo, RObjectType
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser, parse_r_object_info

from deseq_mc.io.streams import CHUNK_BYTES, Source
from deseq_mc.io.tabular import limits

# R's codes for the types that `rdata` does not name.
PERSISTENT, PACKAGE, BASE_NAMESPACE, UNBOUND = 247, 248, 250, 252
TYPE_BITS, ATTRIBUTES_BIT, TAG_BIT, CHARACTER_SHIFT = 0xFF, 1 << 9, 1 << 10, 12
# Inside byte code, these codes stand in place of an item's flags.
CODE_TYPES = {kind.value for kind in (RObjectType.BCODE, RObjectType.LANG, RObjectType.LIST)}
CODE_WITH_ATTRIBUTES = {RObjectType.ATTRLANG.value, RObjectType.ATTRLIST.value}
# Old files may mark these as having a tag, which they never have.
VECTOR_TYPES = {RObjectType[name].value for name in ("LGL", "INT", "REAL", "CPLX", "VEC", "EXPR")}
NOTHING = RObject(parse_r_object_info(RObjectType.NILVALUE.value), None, None)
LATIN1, UTF8_OR_ASCII = CharFlags.LATIN1.value, CharFlags.UTF8.value | CharFlags.ASCII.value
INTEGER = struct.Struct(">i")
TOO_LARGE = "Save only the counts and their sheet from R."


def parse(source: Source) -> tuple[RObject, bool]:
    """Return the file's content, and whether that is a workspace: a list of objects with their names."""
    file = io.BufferedReader(_Chunks(source.chunks()), CHUNK_BYTES)
    mark = file.readline()
    if is_workspace := mark.startswith(b"RD"):
        mark = file.readline()
    parser = _Binary(file, source.name) if mark == b"X\n" else _Text(file, source.name)
    parser.encoding = parser.parse_extra_info(parser.parse_versions()).encoding or "utf-8"
    content = parser.parse_R_object([])
    file.read(1)  # A compressed file has its checksum at the end.
    return content, is_workspace


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


class _Bounded(Parser):
    """What both encodings share. A vector of texts holds `str` and None, and NA stays R's own number."""

    def __init__(self, file: Any, source_name: str) -> None:
        # Compact vectors, such as 1:1e9, are expanded only if they are used.
        Parser.__init__(self, expand_altrep=False)
        self.file, self.source_name, self.encoding = file, source_name, "utf-8"
        self._flags_ahead: int | None = None
        self._bytes = self._items = 0

    def next_int(self) -> int:
        return super().parse_int()

    def parse_int(self) -> int:
        ahead, self._flags_ahead = self._flags_ahead, None
        return self.next_int() if ahead is None else ahead

    def parse_nullable_int_array(self, **_: Any) -> Any:
        return self._parse_array(np.int32)

    parse_nullable_bool_array = parse_nullable_int_array

    def _parse_array(self, dtype: Any) -> np.ndarray:
        return self._parse_array_values(dtype, self._length(limits.MOST_CELLS, np.dtype(dtype).itemsize))

    def _parse_vector_value(self, reference_list: Any, bytecode_rep_list: Any = None) -> list[RObject]:
        return [self.parse_R_object(reference_list) for _ in range(self._length(limits.MOST_R_ITEMS, 8))]

    def _parse_bytecode(self, reference_list: Any, bytecode_rep_list: Any = None) -> Any:
        """Pass over a function's byte code. Its table of repeats is not built, since nothing reads it."""
        if bytecode_rep_list is None:
            self.parse_int()
        return super()._parse_bytecode(reference_list, [])

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        self._items += 1
        limits.check_limit(self.source_name, self._items, limits.MOST_R_ITEMS, "parts of objects", TOO_LARGE)
        if info_int == RObjectType.BCREPREF.value:
            self.parse_int()
            return NOTHING
        if info_int == RObjectType.BCREPDEF.value:
            _, info_int = self.parse_int(), self.parse_int()
        if info_int in CODE_WITH_ATTRIBUTES:
            info_int = RObjectType.ATTRLANG.value
        elif info_int not in CODE_TYPES:
            return self._item(self.parse_int(), reference_list)
        return super().parse_R_object(reference_list, [], info_int)

    def _item(self, flags: int, references: list[RObject]) -> RObject:
        kind = flags & TYPE_BITS
        if kind == RObjectType.LIST.value:
            return self._pairlist(flags, references)
        if kind in (BASE_NAMESPACE, UNBOUND):
            return NOTHING
        if kind in (PACKAGE, PERSISTENT):  # They are written as a namespace is.
            flags = RObjectType.NAMESPACE.value
        value: Any = None
        if kind == RObjectType.STR.value:
            value = [self._text(self.next_int()) for _ in range(self._length(limits.MOST_R_TEXTS, 64))]
        elif kind == RObjectType.CHAR.value:
            value = self._text(flags)
        elif kind == RObjectType.RAW.value:
            self.skip_bytes(self._length(limits.MOST_CELLS, 1))
        elif kind == RObjectType.WEAKREF.value:
            references.append(NOTHING)
        else:
            self._flags_ahead = flags & ~TAG_BIT if kind in VECTOR_TYPES else flags
            return super().parse_R_object(references)
        has_attributes = flags & ATTRIBUTES_BIT
        return RObject(_info(kind), value, self.parse_R_object(references) if has_attributes else None)

    def _pairlist(self, flags: int, references: list[RObject]) -> RObject:
        """Read it as a list of (tag, item), in a loop: recursion would fail on a thousand objects."""
        pairs: list[tuple[RObject | None, RObject]] = []
        while flags & TYPE_BITS == RObjectType.LIST.value:
            if flags & ATTRIBUTES_BIT:
                self.parse_R_object(references)
            tag = self.parse_R_object(references) if flags & TAG_BIT else None
            pairs.append((tag, self.parse_R_object(references)))
            flags = self.parse_int()
        self._item(flags, references)
        return RObject(_info(RObjectType.LIST.value), pairs, None)

    def _text(self, flags: int) -> str | None:
        if (length := self.next_int()) == -1:
            return None
        self._claim(length)
        marks = flags >> CHARACTER_SHIFT
        encoding = "cp1252" if marks & LATIN1 else "utf-8" if marks & UTF8_OR_ASCII else self.encoding
        return self.parse_string(length).decode(encoding, errors="replace")

    def _length(self, most: int, item_bytes: int) -> int:
        """Read a vector's length, and refuse it before any of the vector is held."""
        length = self.parse_int()
        found = 2**31 if length == -1 else length  # -1 announces a length beyond 31 bits.
        limits.check_limit(self.source_name, found, most, "values in one vector", TOO_LARGE)
        self._claim(length * item_bytes)
        return length

    def _claim(self, size: int) -> None:
        if size < 0:
            raise ValueError("a length is negative")
        self._bytes += size
        limits.check_limit(self.source_name, self._bytes, limits.LARGEST_R_FILE, "bytes unpacked", TOO_LARGE)

    def skip_bytes(self, length: int) -> None:
        self.parse_string(length)


class _Binary(_Bounded):
    """R's default encoding, XDR."""

    def next_int(self) -> int:
        return int(INTEGER.unpack(self.file.read(4))[0])

    def parse_string(self, length: int) -> bytes:
        if len(text := self.file.read(length)) < length:
            raise EOFError("it ends too soon")
        return bytes(text)

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        values = np.empty(length, np.dtype(dtype).newbyteorder(">"))
        if self.file.readinto(values.view(np.uint8)) < values.nbytes:
            raise EOFError("it ends too soon")
        return values if values.dtype.isnative else values.byteswap(inplace=True).view(dtype)


class _Text(_Bounded, ParserASCII):
    """What `ascii = TRUE` writes."""

    def __init__(self, file: Any, source_name: str) -> None:
        super().__init__(io.TextIOWrapper(file, "ascii"), source_name)

    def skip_bytes(self, length: int) -> None:
        for _ in range(length):
            int(self.file.readline(), 16)


def _info(kind: int) -> RObjectInfo:
    return RObjectInfo(RObjectType(kind), object=False, attributes=False, tag=False, gp=0, reference=0)

"""Bytes in and out: files, pipes, compression, and output that appears whole or not at all."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import BinaryIO

from deseq_mc.errors import DataError

FilePath = str | os.PathLike[str]

STANDARD_STREAM, STANDARD_INPUT, STANDARD_OUTPUT = "-", "standard input", "standard output"
CHUNK_BYTES = 1 << 20
# How each module's files start. bzip2 states its level, from 1 to 9, before the mark of its first block.
COMPRESSIONS = {b"\x1f\x8b": "isal.igzip", b"\xfd7zXZ": "lzma", b"\x28\xb5\x2f\xfd": "pyarrow"}  # zstd
COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
PACKED_ENDING = r"(?:\.(?:gz|bz2|xz|zst))?"  # a pattern for what those add to a name, if anything
STANDARD_OUTPUT_PATHS = (STANDARD_STREAM, "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


class Source:
    """An open input, decompressed if its content says so."""

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name = name
        self._start = file.tell() if file.seekable() else 0
        self._read_ahead = file.read(8)
        self._compression = next((m for s, m in COMPRESSIONS.items() if self._read_ahead.startswith(s)), None)
        if self._compression and not file.seekable():
            file = io.BytesIO(self._read_ahead + file.read())
        self._file = file
        self._chunks = self._read_chunks()
        self.head = next(self._chunks, b"")

    def chunks(self) -> Iterator[bytes]:
        """Yield the content from its start. It can be read once."""
        yield self.head
        yield from self._chunks

    def random_access(self) -> BinaryIO:
        """Return the content as a file that can seek, for formats that keep their index at the end."""
        if self._file.seekable() and not self._compression and not self._start:
            self._file.seek(0)
            return self._file
        held = io.BytesIO()
        held.writelines(self.chunks())
        held.seek(0)
        return held

    def line_counts(self) -> Iterator[int]:
        """Count the lines in each chunk, without disturbing the reading. A plain pipe gives nothing."""
        if self._file.seekable():
            position = self._file.tell()
            yield from (chunk.count(b"\n") for chunk in self._read_chunks())
            self._file.seek(position)

    def _read_chunks(self) -> Iterator[bytes]:
        if not self._file.seekable():
            yield self._read_ahead + self._file.read(CHUNK_BYTES)
        else:
            self._file.seek(self._start)
        if not self._compression:
            yield from iter(lambda: self._file.read(CHUNK_BYTES), b"")
            return
        module = import_module(self._compression)
        is_zstd = self._compression == "pyarrow"  # It would close the file, so it gets the packed bytes.
        stream = (
            module.input_stream(module.py_buffer(self._file.read()), "zstd")
            if is_zstd
            else module.open(self._file)
        )
        try:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
        except MemoryError:
            raise
        except Exception as error:  # Each module has errors of its own.
            raise DataError(
                f"{self.name} is cut short or damaged ({error}). Copy or make the file again."
            ) from error


@contextmanager
def open_source(path: FilePath) -> Iterator[Source]:
    """Open a file, or standard input for `-`, and refuse one that is empty."""
    if path == STANDARD_STREAM:
        yield _not_empty(Source(STANDARD_INPUT, sys.stdin.buffer))
    else:
        with open(path, "rb") as file:
            yield _not_empty(Source(f"'{os.fspath(path)}'", file))


def _not_empty(source: Source) -> Source:
    if not source.head:
        raise DataError(
            f"The input is empty: {source.name} holds nothing. If an earlier step failed, see its message."
        )
    return source


@contextmanager
def atomic_output(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file whose content replaces `path` only if the block ends well.

    Devices and pipes are written directly.
    """
    try:
        if os.fspath(path) in STANDARD_OUTPUT_PATHS:
            path = STANDARD_OUTPUT
            yield from _standard_output()
        else:
            with open(path, "ab") if _is_stream(path) else _replacing(os.path.realpath(path)) as file:
                yield file
    except OSError as error:
        if error.filename is None or str(error.filename).endswith(".partial"):
            error.filename = os.fspath(path)
        raise


def _standard_output() -> Iterator[BinaryIO]:
    if sys.stdout is None:
        raise DataError("Standard output is closed, so the result has nowhere to go. Name a file with -o.")
    # Under PYTHONUNBUFFERED the stream is raw, and a raw write may take only part of what it is given.
    is_raw = isinstance(sys.stdout.buffer, io.RawIOBase)
    with open(sys.stdout.fileno(), "wb", closefd=False) if is_raw else nullcontext(sys.stdout.buffer) as file:
        yield file
        file.flush()


def _is_stream(path: FilePath) -> bool:
    is_descriptor = os.fspath(path).startswith(("/dev/fd/", "/dev/stderr", "/proc/self/fd/"))
    is_folder = os.fspath(path).endswith(os.sep)  # Opening it gives the right message.
    return is_descriptor or is_folder or (os.path.exists(path) and not os.path.isfile(path))


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    folder, name = os.path.split(target)
    partial = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(partial, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only now.
        os.replace(partial, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)

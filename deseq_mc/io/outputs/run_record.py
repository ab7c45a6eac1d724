"""`run.json`: what a run read and found, and whether the folder holds all of its outputs."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from deseq_mc.io.streams import STANDARD_STREAM, atomic_output
from deseq_mc.model.counts import CountTable


def checksum(path: str) -> str | None:
    """None for a pipe, which can be read only once."""
    if path == STANDARD_STREAM or not os.path.isfile(path) or path.startswith(("/dev/stdin", "/dev/fd/")):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_checksum(table: CountTable) -> str:
    """Of the genes, counts and sheet as they were read, whatever their files were."""
    sheet = table.experiment.sheet.columns if table.experiment else None
    digest = hashlib.sha256(
        json.dumps([table.genes.column("gene").to_pylist(), table.samples, sheet]).encode()
    )
    for counts in table.counts:
        digest.update(counts.astype("<f8").tobytes())
    return digest.hexdigest()


@contextmanager
def recording(path: Path, record: dict[str, Any]) -> Iterator[None]:
    """The status is `incomplete` while the block writes the outputs, so that even a kill leaves no `ok`."""
    _write(path, {"status": "incomplete"} | record)
    try:
        yield
    except BaseException as error:
        with suppress(OSError):  # On a full disk, `incomplete` stands.
            _write(path, {"status": "failed", "error": str(error) or type(error).__name__} | record)
        raise
    _write(path, {"status": "ok"} | record)


def _write(path: Path, record: dict[str, Any]) -> None:
    with atomic_output(path) as file:
        file.write(f"{json.dumps(record, indent=2)}\n".encode())

"""`run.json`: what a run read and found, and whether the folder holds all of its outputs."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from deseq_mc.errors import DataError
from deseq_mc.io.stored import from_json, restore_results
from deseq_mc.io.streams import STANDARD_STREAM, atomic_output
from deseq_mc.model.counts import CountTable
from deseq_mc.model.results import Results

RECORD, LOCK = "run.json", ".run.lock"
LOCK_SECONDS = 5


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
def recording(
    folder: Path, record: dict[str, Any], outputs: Sequence[str], spared: Sequence[str]
) -> Iterator[None]:
    """Hold the folder while the block writes the outputs. Even a kill leaves no `ok` beside a mixture."""
    with _locked(folder):
        earlier, record = _read(folder).get("checksums", {}), record | {"outputs": list(outputs)}
        _write(folder, {"status": "incomplete"} | record)
        try:
            for name in earlier.keys() - set(outputs):  # An old output must not stand beside the new ones.
                path = (folder / name).resolve()
                is_ours = path.is_relative_to(folder.resolve()) and checksum(str(path)) == earlier[name]
                if is_ours and earlier[name] and path not in (Path(each).resolve() for each in spared):
                    path.unlink()
            yield
        except BaseException as error:
            with suppress(OSError):  # On a full disk, `incomplete` stands.
                _write(folder, {"status": "failed", "error": str(error) or type(error).__name__} | record)
            raise
        checksums = {name: checksum(str(folder / name)) for name in outputs}
        _write(folder, {"status": "ok"} | record | {"checksums": checksums})


def with_recorded_history(results: Results, path: str) -> Results:
    """A TSV has no history. If `run` wrote this very file, the record beside it has."""
    file = Path(path).absolute()
    for folder in file.parents[:2]:  # The second is that of `--by`.
        record, name = _read(folder), file.relative_to(folder).as_posix()
        description = record.get("descriptions", {}).get(name)
        if description and record.get("checksums", {}).get(name, "") == checksum(path):
            return restore_results(from_json(json.dumps(description), f"'{RECORD}'"), results.table)
    return results


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / LOCK, timeout=LOCK_SECONDS):
            try:
                yield
            finally:
                with suppress(OSError):  # While it is held, so that a waiting run locks a new one.
                    (folder / LOCK).unlink()
    except Timeout:
        raise DataError(
            f"Another run is writing into '{folder}'. Wait for it to end, or choose another -o."
        ) from None


def _read(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def _write(folder: Path, record: dict[str, Any]) -> None:
    with atomic_output(folder / RECORD) as file:
        file.write(f"{json.dumps(record, indent=2)}\n".encode())

"""Folders of outputs: a record of which files are ours, and a lock that keeps two runs apart."""

import errno
import hashlib
import json
import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from deseq_mc.errors import DataError, listing
from deseq_mc.io.outputs.lists import write_json
from deseq_mc.io.stored import from_json, restore_results
from deseq_mc.io.streams import STANDARD_STREAM
from deseq_mc.io.write import write_table
from deseq_mc.model.counts import CountTable
from deseq_mc.model.results import Results

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger(__name__)

RECORD, SIMULATED = "run.json", ".simulated.json"

LOCK, LEASE = ".run.lock", ".run.lease"
WAIT_SECONDS = 5
LEASE_SECONDS = 15  # after which a lease that nobody renews is a dead job's
# What NFS, Lustre and other shared file systems answer when they are mounted without locks.
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)


def checksum(path: str) -> str | None:
    """Return a file's SHA-256, or None for a pipe, which can be read only once."""
    if path == STANDARD_STREAM or not os.path.isfile(path) or path.startswith(("/dev/stdin", "/dev/fd/")):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_checksum(table: CountTable) -> str:
    """Return the SHA-256 of the genes, counts and sheet as they were read, whatever their files were."""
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
) -> Iterator[Callable[[str], None]]:
    """Hold the folder while the block writes the outputs. Even a kill leaves no `ok` beside a mixture.

    The block calls what it is given with the name of each output that it has written. The record thus always
    knows which files are a run's own, and the next run can clear them away however this one ends.
    """
    with locked(folder):
        earlier, record = _read(folder), record | {"outputs": list(outputs)}
        own = earlier.get("checksums") or earlier.get("written") or {}
        brief = {key: value for key, value in record.items() if key not in ("descriptions", "levels")}

        noting = threading.Lock()  # The levels of `--by` are written side by side.

        def unfinished(**state: str) -> None:
            write_json(state | brief | {"written": own}, folder / RECORD)

        def note(name: str) -> None:
            written = checksum(str(folder / name))
            with noting:
                own[name] = written
                unfinished(status="incomplete")

        unfinished(status="incomplete")
        try:
            # An old output must not stand beside the new ones.
            for name in sorted(own.keys() - set(outputs)):
                _remove_stale(folder, name, own[name], spared)
                del own[name]
            yield note
        except BaseException as error:
            with suppress(OSError):  # On a full disk, `incomplete` stands.
                unfinished(status="failed", error=str(error) or type(error).__name__)
            raise
        checksums = {name: own[name] for name in outputs}
        write_json({"status": "ok"} | record | {"checksums": checksums}, folder / RECORD)


def write_simulation(tables: Mapping[str, pa.Table], folder: Path) -> None:
    """Write simulated tables by their file names. Real data often bear the same, and are never replaced."""
    own = _read(folder, SIMULATED)
    present = [name for name in tables if os.path.lexists(folder / name)]
    if foreign := [name for name in present if own.get(name, "") != checksum(str(folder / name))]:
        raise DataError(
            f"'{folder}' already holds {listing(foreign)}, which `simulate` did not write or which has been "
            "edited since. Choose another folder with -o, or move those files away."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(own.keys() - tables.keys()):
        _remove_stale(folder, name, own.pop(name), spared=())
    for name, table in tables.items():
        write_table(table, folder / name)
        own[name] = checksum(str(folder / name))
        write_json(own, folder / SIMULATED)


def _remove_stale(folder: Path, name: str, written: str | None, spared: Sequence[str]) -> None:
    """Delete an earlier run's output, and its folder once that is empty. One that was edited is not ours."""
    path = (folder / name).resolve()
    if not (path.is_relative_to(folder.resolve()) and path.is_file()):
        return
    if path in (Path(each).resolve() for each in spared):
        return
    if checksum(str(path)) != written:
        log.warning(
            f"'{folder / name}' is from an earlier run. It has been edited since, so it is not deleted."
        )
        return
    path.unlink()
    with suppress(OSError):
        path.parent.rmdir()


def with_recorded_history(results: Results, path: str) -> Results:
    """Give a TSV its history, if `run` wrote this very file and the record is still beside it."""
    file = Path(path).absolute()
    for folder in file.parents[:2]:  # The second is that of `--by`.
        record, name = _read(folder), file.relative_to(folder).as_posix()
        description = record.get("descriptions", {}).get(name)
        if description and record.get("checksums", {}).get(name, "") == checksum(path):
            return restore_results(from_json(json.dumps(description), f"'{RECORD}'"), results.table)
    return results


def _read(folder: Path, name: str = RECORD) -> dict[str, Any]:
    try:
        record = json.loads((folder / name).read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for the block, or raise if another run holds it."""
    from filelock import Timeout  # Every command that reads results loads this module.

    try:
        lock = _acquired(folder)
    except Timeout as error:
        raise DataError(
            f"Another run is writing into '{folder}', and holds '{error.lock_file}'. "
            "Wait for it to end, or choose another -o."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # While it is held, so that a waiting run locks a new one.
            (folder / LOCK).unlink()
        lock.release()


def _acquired(folder: Path) -> "BaseFileLock":
    """The system's lock, which ends with its process; or else a file that the run keeps renewing."""
    from filelock import FileLock, SoftFileLease

    lock: BaseFileLock = FileLock(folder / LOCK, fallback_to_soft=False)
    try:
        lock.acquire(WAIT_SECONDS)
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        lock = SoftFileLease(folder / LEASE, lease_duration=LEASE_SECONDS)
        lock.acquire(LEASE_SECONDS + WAIT_SECONDS)
    return lock

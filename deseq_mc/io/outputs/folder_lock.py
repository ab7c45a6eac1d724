"""Keep two runs from writing into one folder at the same time."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from deseq_mc.errors import DataError

LOCK, LEASE = ".run.lock", ".run.lease"
WAIT_SECONDS = 5
LEASE_SECONDS = 15  # after which a lease that nobody renews is a dead job's
# What NFS, Lustre and other shared file systems answer when they are mounted without locks.
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder for the block, or raise if another run holds it."""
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


def _acquired(folder: Path) -> BaseFileLock:
    """The system's lock, which ends with its process; or else a file that the run keeps renewing."""
    lock: BaseFileLock = FileLock(folder / LOCK, fallback_to_soft=False)
    try:
        lock.acquire(WAIT_SECONDS)
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        lock = SoftFileLease(folder / LEASE, lease_duration=LEASE_SECONDS)
        lock.acquire(LEASE_SECONDS + WAIT_SECONDS)
    return lock

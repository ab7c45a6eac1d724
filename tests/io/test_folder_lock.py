"""The lock of run's folder, on file systems with and without `flock`."""

import errno
import fcntl
import os
import socket

import pytest

from deseq_mc.errors import DataError
from deseq_mc.io.outputs import run_record
from deseq_mc.io.outputs.run_record import LEASE, locked

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS], ids=errno.errorcode.get)
def no_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(run_record, "WAIT_SECONDS", 0.2)
    monkeypatch.setattr(run_record, "LEASE_SECONDS", 1)


@pytest.mark.usefixtures("no_flock")
def test_two_runs_are_kept_apart_and_nothing_is_left(tmp_path):
    with locked(tmp_path), pytest.raises(DataError, match=f"Another run.*{LEASE}"), locked(tmp_path):
        pass
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("no_flock")
def test_the_lease_of_a_dead_job_on_another_machine_is_taken_over(tmp_path):
    with locked(tmp_path):
        claim = (tmp_path / LEASE).read_text()
    (tmp_path / LEASE).write_text(claim.replace(socket.gethostname(), "another-node"))
    assert "another-node" in (tmp_path / LEASE).read_text()
    with locked(tmp_path):
        assert "another-node" not in (tmp_path / LEASE).read_text()

import logging

import pytest

from deseq_mc.io.options import ReadOptions
from deseq_mc.io.read import read_counts
from deseq_mc.model.design.sheet import SampleSheet


@pytest.fixture(autouse=True)
def notes(caplog):
    caplog.set_level(logging.INFO, "deseq_mc")


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name that tells nothing about the format."""

    def save(content, name="table"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    def read(content, samples=(), **options):
        sheet = SampleSheet(samples, {}) if samples else None
        return read_counts(saved(content), ReadOptions(sheet=sheet, **options))

    return read

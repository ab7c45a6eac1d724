"""Read the average transcript lengths that go with a merged table of estimates."""

from deseq_mc.io.options import ReadOptions
from deseq_mc.io.read import read_counts
from deseq_mc.io.streams import FilePath
from deseq_mc.model.counts import CountTable

AS_THEY_ARE = ReadOptions(assume_counts=True, keeps_fractions=True)


def read_lengths(path: FilePath) -> CountTable:
    """They have the form of a table of counts, and stand in one."""
    return read_counts(path, AS_THEY_ARE)

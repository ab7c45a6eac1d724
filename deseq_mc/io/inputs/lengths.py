"""Read numbers for each gene and sample that are no counts: transcript lengths, or normalisation factors."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from deseq_mc.errors import DataError, UsageError
from deseq_mc.io.options import ReadOptions
from deseq_mc.io.read import read_counts
from deseq_mc.io.streams import FilePath
from deseq_mc.model.counts import CountTable

AS_THEY_ARE = ReadOptions(assume_counts=True, keeps_fractions=True)


def read_lengths(path: FilePath) -> CountTable:
    """Read the lengths, which have the form of a table of counts and stand in one."""
    return read_counts(path, AS_THEY_ARE)


def read_factors(source: Any, read: Callable[[Any, ReadOptions], CountTable] = read_counts) -> CountTable:
    """Read normalisation factors likewise. `read` is for a source that is no file."""
    try:
        return read(source, replace(AS_THEY_ARE, holds_factors=True))
    except DataError as error:
        raise DataError(f"--normalization-factors: {error}") from error
    except UsageError as error:  # Only raw tables take these options.
        raise DataError(
            "--normalization-factors needs a plain table of genes by samples. A table that deseq-mc wrote "
            "brings its own factors: give that as the input."
        ) from error

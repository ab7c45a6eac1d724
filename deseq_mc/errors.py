"""Errors that users can act on. Each message gives the cause, the place and the remedy."""

from collections.abc import Iterable


class DeseqMcError(Exception):
    """Base of every error that deseq-mc raises on purpose."""


class DataError(DeseqMcError):
    """The input cannot be analysed as it is (exit status 1)."""


class UsageError(DeseqMcError):
    """The options contradict each other or cannot apply (exit status 2)."""


class UnanswerableError(DataError):
    """The chosen samples cannot answer a question that other samples of the sheet may."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting the list short when there are many."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest

"""The largest input that is read. A larger one is refused before it fills the memory."""

from deseq_mc.errors import DataError

MOST_GENES = 5_000_000
MOST_SAMPLES = 50_000
MOST_CELLS = 10**9
MOST_COLUMNS = 500_000  # the genes of a transposed table
LONGEST_LINE = 64 << 20
LARGEST_WORKBOOK = 1 << 30  # unpacked
LARGEST_R_FILE = 32 << 30  # unpacked
MOST_R_TEXTS = 50_000_000  # in one vector
MOST_R_ITEMS = 5_000_000  # vectors, lists and other parts of objects, in the whole file


def check_limit(source_name: str, found: int, most: int, what: str, remedy: str = "") -> None:
    """Refuse an input that has more of something than the limit allows."""
    if found > most:
        remedy = remedy or "Check that this is the right file, or split it."
        raise DataError(f"The limit is {most:,} {what}, and {source_name} has more. {remedy}")

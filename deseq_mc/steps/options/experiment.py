"""The options that describe the experiment. They travel with the table."""

from collections.abc import Sequence
from typing import Any

from deseq_mc.options import Options, option


class ExperimentOptions(Options):
    conditions: Sequence[str] | str | None = option(
        "In place of a sheet: one label per sample column.", "A,A,B,B"
    )
    design: str | None = option("Sums and interactions. [default: ~ condition]", "FORMULA")
    numeric: Sequence[str] = option("This variable is a number. Repeatable.", "COLUMN", (), repeatable=True)
    factor: str | None = option("Variable under test. [default: the last main effect]", "COLUMN")
    collapse: str | None = option("Sum technical replicates that share this value.", "COLUMN")
    lengths: Any = option(
        "Average transcript lengths, genes by samples, to scale a merged table of estimates.",
        "FILE",
        reader="lengths:read_lengths",
    )

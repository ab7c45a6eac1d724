"""The options that describe the experiment. They travel with the table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from deseq_mc.errors import UsageError
from deseq_mc.options import Options, option


class ExperimentOptions(Options):
    conditions: Sequence[str] | str | None = option(
        "In place of a sheet: one label per sample column.", "A,A,B,B"
    )
    design: str | None = option(
        "Sums, interactions, (1|donor) and spline(time, 3). [default: ~ condition]", "FORMULA"
    )
    numeric: Sequence[str] = option("This variable is a number. Repeatable.", "COLUMN", (), repeatable=True)
    categorical: Sequence[str] = option(
        "This column holds labels, not numbers. Repeatable.", "COLUMN", (), repeatable=True
    )
    ignore: Sequence[str] = option(
        "Go on without this column, although it matters. Repeatable.", "COLUMN", (), repeatable=True
    )
    where: Mapping[str, str | Sequence[str]] | Sequence[str] | None = option(
        "Only these samples. Repeatable: any level of one column, and all the columns.",
        "COLUMN=LEVEL",
        repeatable=True,
    )
    latent: bool = option(
        "Allow for variation that the samples share and the sheet does not record.", default=False
    )
    factor: str | None = option("Variable under test. [default: the last main effect]", "COLUMN")
    collapse: str | None = option("Sum technical replicates that share this value.", "COLUMN")
    lengths: Any = option(
        "Average transcript lengths, genes by samples, to scale a merged table of estimates.",
        "FILE",
        reader="lengths:read_lengths",
    )

    @property
    def where_levels(self) -> list[tuple[str, str]]:
        if isinstance(self.where, Mapping):
            return [
                (column, str(level))
                for column, levels in self.where.items()
                for level in (
                    levels if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
                )
            ]
        parts = [text.partition("=") for text in self.where or ()]
        if not all(sign for _, sign, _ in parts):
            raise UsageError("Write --where COLUMN=LEVEL.")
        return [(column.strip(), level.strip()) for column, _, level in parts]

"""The options that make the samples and describe the experiment. They travel with the table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from deseq_mc.errors import UsageError
from deseq_mc.options import Options, option


class LevelChoice(NamedTuple):
    """A level of a column, whose samples are to be used or left out."""

    column: str
    level: str
    is_wanted: bool


def _level_choice(column: str, level: str) -> LevelChoice:
    return LevelChoice(column.removesuffix("!").rstrip(), level, not column.endswith("!"))


class ExperimentOptions(Options):
    """Which samples are analysed, and under what design."""

    conditions: Sequence[str] | str | None = option(
        "In place of a sample sheet, give the condition of each column of counts.", "A,A,B,B"
    )
    design: str | None = option(
        "The columns of the sheet that the model allows for, with the tested one last: '~ batch + "
        "condition', '~ genotype * time' or '~ condition + (1|donor)'. [default: ~ condition]",
        "FORMULA",
    )
    numeric: Sequence[str] = option(
        "This column holds measurements, so fit a slope to it. Repeatable.", "COLUMN", (), repeatable=True
    )
    categorical: Sequence[str] = option(
        "This column holds labels, not numbers. Repeatable.", "COLUMN", (), repeatable=True
    )
    ignore: Sequence[str] = option(
        "Go on without this column, although a stop or warning says that the design needs it. Repeatable.",
        "COLUMN",
        (),
        repeatable=True,
    )
    where: Mapping[str, str | Sequence[str]] | Sequence[str] | None = option(
        "Use only the samples with this level, or with 'COLUMN!=LEVEL' all the others. The column `sample` "
        "holds their names. Repeat it to allow several levels, or to choose by several columns.",
        "COLUMN=LEVEL",
        repeatable=True,
    )
    latent: bool = option(
        "Allow for variation that the samples share and the sheet does not record.", default=False
    )
    factor: str | None = option(
        "The column to test. [default: the last one that the design names outside an interaction]", "COLUMN"
    )
    collapse: str | None = option(
        "Add up the samples that share a value of this column, such as the lanes of one library.", "COLUMN"
    )
    lengths: Any = option(
        "Scale estimated counts by this table of transcript lengths, genes by samples, such as nf-core's "
        "gene_lengths.tsv.",
        "FILE",
        reader="lengths:read_lengths",
    )

    @property
    def where_levels(self) -> list[LevelChoice]:
        """What each `--where` says."""
        if isinstance(self.where, Mapping):
            return [
                _level_choice(column, str(level))
                for column, levels in self.where.items()
                for level in (
                    levels if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
                )
            ]
        parts = [text.partition("=") for text in self.where or ()]
        if not all(sign for _, sign, _ in parts):
            raise UsageError("Write --where COLUMN=LEVEL, or --where 'COLUMN!=LEVEL'.")
        return [_level_choice(column.strip(), level.strip()) for column, _, level in parts]


class PseudobulkOptions(Options):
    """How cells are summed into the samples of an experiment."""

    group: Sequence[str] = option(
        "Sum the cells that share a value of this column. Repeatable.", "COLUMN", (), repeatable=True
    )
    layer: str | None = option(
        "The layer or assay that holds the counts. [default: X, or the only one with counts]",
        "NAME",
    )
    min_cells: int = option("Leave out a sample of fewer cells.", "N", 10, limits=(1, math.inf))
    assume_counts: bool = option("Accept fractional values, as estimated counts.", default=False)

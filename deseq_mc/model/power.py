"""What a study could find: the table of `power`, and the reach of an experiment that found little."""

from dataclasses import dataclass

from deseq_mc.arrays import Floats

POWER_COLUMNS = ("replicates", "fold_change", "depth", "power", "low", "high")
WANTED_POWER = 0.8  # the convention of grant applications
FEW_HITS = 20  # With fewer, a report says what change could have been found.


@dataclass(frozen=True)
class PowerCurve:
    """The power for one fold change at one depth, by rising replicates."""

    level: str  # of `--by`, with its column; or empty
    depth: float
    fold_change: float
    replicates: Floats
    power: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Reach:
    """The change that an experiment could have found."""

    fold_change: float | None  # found with the wanted power; None if none that was tried is
    largest_tried: float
    replicates: int  # a group
    command: str  # of `power`, to run in the folder of the results

    @property
    def sentence(self) -> str:
        """The size of change that would not have been missed."""
        size, genes = f"With {self.replicates:,} replicates a group", "the well-counted genes that had it"
        if self.fold_change is None:
            return (
                f"{size}, this experiment would have found even a {self.largest_tried:g}-fold change "
                f"in under {WANTED_POWER:.0%} of {genes}."
            )
        return (
            f"{size}, this experiment could have found a {self.fold_change:g}-fold change "
            f"in {WANTED_POWER:.0%} of {genes}, and smaller changes less often."
        )

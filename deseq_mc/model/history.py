"""The steps that made a table, and what they leave a later step free to do."""

import math
from dataclasses import dataclass
from typing import Any

from deseq_mc.errors import DataError

# With a quarter gone from one side, a median over the genes moves by only an eighth of their ranks.
SMALLEST_STANDING_SHARE = 3 / 4


@dataclass(frozen=True)
class Step:
    """A command's name and the settings that it used, defaults included, as JSON values."""

    name: str
    settings: dict[str, Any]


History = tuple[Step, ...]


def last_settings(history: History, step_name: str) -> dict[str, Any] | None:
    """Return the settings of the step's latest run, or None if it has not run."""
    return next((step.settings for step in reversed(history) if step.name == step_name), None)


def is_chosen_list(history: History) -> bool:
    """Tell whether lists of genes have left too little of a count table to stand for the whole of it."""
    shares = (step.settings.get("listed_share", 1) for step in history if step.name == "filter")
    return math.prod(shares) < SMALLEST_STANDING_SHARE


def refuse_chosen_list(history: History, estimate: str) -> None:
    """Refuse to learn what all genes share, such as the size factors, from a chosen list of them."""
    if is_chosen_list(history):
        raise DataError(
            f"`filter` has left only a chosen list of genes, and {estimate} must come from all of them. "
            "Run this step on the whole table, and choose the genes afterwards, as in "
            "`deseq-mc test-pairwise ... | deseq-mc filter --genes FILE | deseq-mc adjust`. "
            "`run` and `plot` keep that order if you give the list to them, as --genes."
        )

"""The numbers of hits, as a table on the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from deseq_mc.model.hits import Outcome
from deseq_mc.report import wording

MOST_ROWS = 12


def print_summary(outcomes: Sequence[Outcome]) -> None:
    rest = f"and {len(outcomes) - MOST_ROWS} more contrasts" if len(outcomes) > MOST_ROWS else None
    table = Table("Test", Column("Hits", justify="right"), "", box=box.SIMPLE_HEAD, caption=rest)
    for outcome in outcomes[:MOST_ROWS]:
        tally, words = outcome.tally(), ""
        if outcome.is_directed:
            up, down = wording.brief_directions(outcome)
            words = f"{tally['up']:,} {up}, {tally['down']:,} {down}"
        table.add_row(wording.title(outcome), f"{tally['hits']:,}", words)
    Console(stderr=True, markup=False, emoji=False).print(table)

"""The numbers of hits, as a table on the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from deseq_mc.cli.options import parsed
from deseq_mc.model.design.hypothesis import Kind
from deseq_mc.model.hits import ContrastResults
from deseq_mc.report import wording
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.testing.plan import names_contrasts

MOST_ROWS = 12


def print_summary(contrasts: Sequence[ContrastResults]) -> None:
    """Print the hits of each test, and for a contrast their directions."""
    if names_contrasts(parsed(RunOptions)):
        contrasts = sorted(contrasts, key=lambda each: each.hypothesis.kind == Kind.JOINT)
    rest = f"and {len(contrasts) - MOST_ROWS} more contrasts" if len(contrasts) > MOST_ROWS else None
    table = Table("Test", Column("Hits", justify="right"), "", box=box.SIMPLE_HEAD, caption=rest)
    for contrast in contrasts[:MOST_ROWS]:
        tally, words = contrast.tally(), ""
        if contrast.is_directed:
            up, down = wording.brief_directions(contrast)
            words = f"{tally['up']:,} {up}, {tally['down']:,} {down}"
        table.add_row(wording.title(contrast), f"{tally['hits']:,}", words)
    Console(stderr=True, markup=False, emoji=False).print(table)

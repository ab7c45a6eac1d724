"""`deseq-mc report`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.several_tables import (
    LoadTables,
    contrast_option,
    hit_options,
    refuse_overwriting,
    tables_input,
    title_option,
)
from deseq_mc.cli.terminal import WarningList, listening
from deseq_mc.errors import UsageError


@click.command("report")
@click.option("-o", "--output", metavar="PATH", default="-", help="Write here, not to standard output.")
@contrast_option
@hit_options
@title_option
@tables_input
@handled
def command(
    load: LoadTables, output: str, contrast: tuple[str, ...], title: str | None, **limits: Any
) -> None:
    """Write one HTML page from a fitted count table and its adjusted results.

    The page needs no network. Give whole result tables, not the output of `filter`.

    \b
    Examples:
      deseq-mc report fit.parquet multi.parquet pairwise.parquet -o report.html
      deseq-mc report fit.tsv il6.tsv --fold-change 2 --title 'IL-6, 4 hours' -o il6.html
    """
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.report.page import page
    from deseq_mc.steps.present.contrasts import choose, hit_rule, outcomes_of
    from deseq_mc.steps.present.overview import overview_of

    rule = hit_rule(**limits)
    refuse_overwriting([output])
    with listening(warnings := WarningList()):
        counts, results = load()
        if counts is None or not results:
            raise UsageError(
                "A report needs the count table and at least one table of results, "
                "as in `deseq-mc report fit.parquet results.tsv`. `deseq-mc run` makes all of them."
            )
        overview = overview_of(counts, choose(outcomes_of(results, rule), contrast))
    write_binary(page(overview, title, warnings.messages), output, "report.html")

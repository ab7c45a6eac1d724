"""`deseq-mc report`."""

from typing import Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import (
    contrast_option,
    options_of,
    output_option,
    parsed,
    tables_input,
    title_option,
)
from deseq_mc.cli.terminal import WarningList, listening
from deseq_mc.errors import UsageError
from deseq_mc.steps.options.results import HitOptions


@click.command("report")
@output_option
@contrast_option
@options_of(HitOptions)
@title_option
@tables_input
@handled
def command(output: str, chosen_names: tuple[str, ...], title: str | None, **_: Any) -> None:
    """Write one HTML page from a fitted count table and its adjusted results.

    The page needs no network. Give whole result tables, not the output of `filter`. An adjusted table of
    `enrich` adds the gene sets.

    \b
    Examples:
      deseq-mc report fit.parquet multi.parquet pairwise.parquet -o report.html
      deseq-mc report fit.tsv il6.tsv --fold-change 2 --title 'IL-6, 4 hours' -o il6.html
    """
    from deseq_mc.cli.loading import load_tables
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.report.page import page
    from deseq_mc.steps.present.contrasts import choose, genes_and_sets, hit_rule
    from deseq_mc.steps.present.overview import overview_of

    rule = hit_rule(parsed(HitOptions))
    with listening(warnings := WarningList()):
        counts, results = load_tables()
        contrasts, sets = genes_and_sets(results, rule)
        if counts is None or not contrasts:
            raise UsageError(
                "A report needs the count table and at least one table of results for genes, "
                "as in `deseq-mc report fit.parquet results.tsv`. `deseq-mc run` makes all of them."
            )
        sets = [each for each in sets if each.name in chosen_names or not chosen_names]
        overview = overview_of(counts, choose(contrasts, chosen_names), sets)
    write_binary(page(overview, title, warnings.messages), output, "report.html")

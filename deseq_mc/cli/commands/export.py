"""`deseq-mc export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deseq_mc.cli.handler import handled
from deseq_mc.cli.several_tables import (
    HIT_OPTIONS,
    contrast_option,
    hit_options,
    load_tables,
    refuse_inapplicable,
    refuse_overwriting,
    sources_argument,
)
from deseq_mc.errors import DataError, UsageError, listing

if TYPE_CHECKING:
    from deseq_mc.model.counts import CountTable
    from deseq_mc.model.hits import Outcome

APPLICABLE = {"rnk": ("rank_by", "id_column"), "xlsx": (), "genes": ("list", "id_column", *HIT_OPTIONS)}


@click.command("export")
@sources_argument
@click.option(
    "--as",
    "kind",
    type=click.Choice(list(APPLICABLE)),
    required=True,
    help="A ranking for GSEA, a workbook with a sheet per contrast, or gene lists with their background.",
)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    default="-",
    help="A file; or for rnk and genes a folder, which gets every contrast and list.",
)
@contrast_option
@click.option(
    "--id-column", metavar="NAME", help="Name the genes by this column, such as gene_name. [default: gene]"
)
@click.option(
    "--rank-by",
    type=click.Choice(["stat", "pvalue", "lfc", "shrunk"]),
    help="The score: fold change over its error, signed -log10 p, or the plain or shrunken fold change. "
    "[default: stat for the Wald test, else pvalue]",
)
@click.option(
    "--list",
    type=click.Choice(["hits", "up", "down", "background"]),
    help="Only this gene list. [default: all into a folder, else hits]",
)
@hit_options
@handled
def command(sources: list[str], kind: str, output: str, contrast: tuple[str, ...], **options: Any) -> None:
    """Write results for GSEA, a spreadsheet, or an enrichment tool.

    \b
    Examples:
      deseq-mc export pairwise.tsv --as rnk --contrast KD_vs_mock --id-column gene_name -o kd.rnk
      deseq-mc export multi.tsv pairwise.tsv normalized.tsv --as xlsx -o results.xlsx
      deseq-mc export pairwise.tsv --as genes --fold-change 2 -o lists/
    """
    from deseq_mc.steps.present.contrasts import choose, hit_rule, outcomes_of

    refuse_inapplicable(f"--as {kind}", options, APPLICABLE[kind])
    rule = hit_rule(**{name: options[name] for name in HIT_OPTIONS})
    counts, results = load_tables(sources, {}, {})
    outcomes = choose(outcomes_of(results, rule), contrast)
    if kind == "xlsx":
        _write_workbook(outcomes, counts, output)
    elif counts is not None:
        raise DataError(
            f"--as {kind} needs test results, not a count table. Run test-pairwise and adjust first."
        )
    else:
        _write_lists(kind, outcomes, output, options)


def _write_workbook(outcomes: Sequence["Outcome"], counts: "CountTable | None", output: str) -> None:
    from deseq_mc.io.outputs.excel import write_workbook
    from deseq_mc.steps.export import sheets

    refuse_overwriting([output])
    write_workbook(sheets(outcomes, counts), output)


def _write_lists(kind: str, outcomes: Sequence["Outcome"], output: str, options: dict[str, Any]) -> None:
    """Everything is computed first, so that a refusal leaves no folder behind."""
    from deseq_mc.io.outputs.lists import file_stems, is_folder, ranking_lines, write_lines
    from deseq_mc.steps.export import gene_lists, ranking

    folder = is_folder(output)
    if len(outcomes) > 1 and not folder:
        raise UsageError(
            f"The results hold {len(outcomes)} contrasts: {listing(outcome.name for outcome in outcomes)}. "
            "Choose one with --contrast, or give a folder, as in -o lists/, to get them all."
        )
    files = {}
    for outcome, stem in zip(outcomes, file_stems([outcome.name for outcome in outcomes]), strict=True):
        if kind == "rnk":
            files[f"{stem}.rnk"] = ranking_lines(*ranking(outcome, options["rank_by"], options["id_column"]))
        else:
            lists = gene_lists(outcome, options["id_column"], options["list"] or (None if folder else "hits"))
            files |= {f"{stem}.{name}.txt": genes for name, genes in lists.items()}
    paths = [str(Path(output, name)) for name in files] if folder else [output]
    refuse_overwriting(paths)
    if folder:
        Path(output).mkdir(parents=True, exist_ok=True)
    for path, lines in zip(paths, files.values(), strict=True):
        write_lines(lines, path)

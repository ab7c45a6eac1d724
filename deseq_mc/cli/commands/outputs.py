"""The commands that present results: `plot`, `report` and `export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deseq_mc.cli.handler import handled, refuse_overwriting
from deseq_mc.cli.options import (
    contrast_option,
    options_of,
    output_option,
    parsed,
    refuse_inapplicable,
    sources_argument,
    tables_input,
    title_option,
)
from deseq_mc.cli.terminal import WarningList, listening
from deseq_mc.errors import DataError, UsageError, listing
from deseq_mc.steps.options.plot import KINDS, KINDS_BY_INPUT, FigureOptions, PictureOptions
from deseq_mc.steps.options.results import HitOptions

LISTED_KINDS = "\n".join(
    line
    for source, kinds in KINDS_BY_INPUT.items()
    for line in (f"{source}:", *(f"  {name:<15}{kind.shows}" for name, kind in kinds.items()))
)
PLOT_HELP = f"""Draw one figure, as PNG, SVG or PDF. KIND is one of these.

\b
{LISTED_KINDS}

\b
Examples:
  deseq-mc plot volcano pairwise.tsv --contrast KD_vs_mock --gene TP53 -o volcano.pdf
  deseq-mc plot pca counts.tsv -s samples.tsv --shape-by batch -o pca.png
  deseq-mc plot heatmap normalized.tsv multi.tsv --top 30 -o heatmap.svg
"""

if TYPE_CHECKING:
    from deseq_mc.model.counts import CountTable
    from deseq_mc.model.hits import ContrastResults

HIT_OPTIONS = tuple(HitOptions.__dataclass_fields__)
APPLICABLE = {"rnk": ("rank_by", "id_column"), "xlsx": (), "genes": ("list", "id_column", *HIT_OPTIONS)}


@click.command("plot", help=PLOT_HELP)
@click.argument("kind", metavar="KIND", type=click.Choice(list(KINDS)))
@output_option
@options_of(PictureOptions)
@options_of(FigureOptions)
@tables_input
@handled
def plot_command(kind: str, output: str, **_: Any) -> None:
    """Draw one figure. Its help, which lists the kinds, is `PLOT_HELP`."""
    from deseq_mc.cli import figures
    from deseq_mc.cli.loading import load_power_curves, load_tables
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.report.plots.canvas import picture_format, render

    picture, options = parsed(PictureOptions), parsed(FigureOptions)
    refuse_inapplicable(f"plot {kind}", options.given(), KINDS[kind].options)
    file_format = picture_format(output, picture.format)
    if kind == "power":
        drawing = figures.power(load_power_curves())
    else:
        drawing = getattr(figures, kind.replace("-", "_"))(figures.Request(kind, load_tables(), options))
    write_binary(render(drawing, file_format, picture.dpi, picture.size), output, f"{kind}.{file_format}")


@click.command("report")
@output_option
@contrast_option
@options_of(HitOptions)
@title_option
@tables_input
@handled
def report_command(output: str, chosen_names: tuple[str, ...], title: str | None, **_: Any) -> None:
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
    help="The score: the signed test statistic, signed -log10 p, or the plain or shrunken fold change. "
    "[default: stat; pvalue for the exact tests]",
)
@click.option(
    "--list",
    type=click.Choice(["hits", "up", "down", "background"]),
    help="Only this gene list. [default: all into a folder, else hits]",
)
@options_of(HitOptions)
@handled
def export_command(
    sources: list[str], kind: str, output: str, chosen_names: tuple[str, ...], **options: Any
) -> None:
    """Write results for GSEA, a spreadsheet, or an enrichment tool.

    \b
    Examples:
      deseq-mc export pairwise.tsv --as rnk --contrast KD_vs_mock --id-column gene_name -o kd.rnk
      deseq-mc export multi.tsv pairwise.tsv normalized.tsv --as xlsx -o results.xlsx
      deseq-mc export pairwise.tsv --as genes --fold-change 2 -o lists/
    """
    from deseq_mc.cli.loading import load_tables
    from deseq_mc.steps.present.contrasts import choose, hit_rule, split_by_contrast

    refuse_inapplicable(f"--as {kind}", options, APPLICABLE[kind])
    rule = hit_rule(parsed(HitOptions))
    counts, results = load_tables()
    contrasts = choose(split_by_contrast(results, rule), chosen_names)
    if kind == "xlsx":
        _write_workbook(contrasts, counts, output)
    elif counts is not None:
        raise DataError(
            f"--as {kind} needs test results, not a count table. Run test-pairwise and adjust first."
        )
    else:
        _write_lists(kind, contrasts, output, options)


def _write_workbook(contrasts: Sequence["ContrastResults"], counts: "CountTable | None", output: str) -> None:
    from deseq_mc.io.outputs.excel import write_workbook
    from deseq_mc.steps.export import sheets

    write_workbook(sheets(contrasts, counts), output)


def _write_lists(
    kind: str, contrasts: Sequence["ContrastResults"], output: str, options: dict[str, Any]
) -> None:
    """Everything is computed first, so that a refusal leaves no folder behind."""
    from deseq_mc.io.outputs.lists import file_stems, is_folder, ranking_lines, warn_of_stale, write_lines
    from deseq_mc.steps.export import LISTS, gene_lists, ranking

    folder = is_folder(output)
    if len(contrasts) > 1 and not folder:
        raise UsageError(
            f"The results hold {len(contrasts)} contrasts: {listing(each.name for each in contrasts)}. "
            "Choose one with --contrast, or give a folder, as in -o lists/, to get them all."
        )
    files = {}
    for contrast, stem in zip(contrasts, file_stems([contrast.name for contrast in contrasts]), strict=True):
        if kind == "rnk":
            files[f"{stem}.rnk"] = ranking_lines(*ranking(contrast, options["rank_by"], options["id_column"]))
        else:
            lists = gene_lists(
                contrast, options["id_column"], options["list"] or (None if folder else "hits")
            )
            files |= {f"{stem}.{name}.txt": genes for name, genes in lists.items()}
    paths = [str(Path(output, name)) for name in files] if folder else [output]
    refuse_overwriting(paths)
    if folder:
        warn_of_stale(Path(output), files, ("rnk",) if kind == "rnk" else [f"{name}.txt" for name in LISTS])
        Path(output).mkdir(parents=True, exist_ok=True)
    for path, lines in zip(paths, files.values(), strict=True):
        write_lines(lines, path)

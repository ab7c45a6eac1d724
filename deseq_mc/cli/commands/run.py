"""`deseq-mc run`."""

import copy
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from deseq_mc import __version__
from deseq_mc.cli.commands import adjust, dispersion, multi, normalize, pairwise
from deseq_mc.cli.commands import filter as filtering
from deseq_mc.cli.handler import handled
from deseq_mc.cli.options import LoadCounts, count_input
from deseq_mc.cli.several_tables import (
    input_files,
    refuse_overwriting,
    size_options,
    title_option,
)
from deseq_mc.cli.terminal import WarningList, listening
from deseq_mc.errors import UsageError

if TYPE_CHECKING:
    from deseq_mc.model.diagnostics import Overview
    from deseq_mc.steps.run import Analysis

log = logging.getLogger(__name__)

TABLES = ("multi.tsv", "pairwise.tsv", "normalized.tsv")
PAGE, RECORD = "report.html", "run.json"
GENE_LISTS = ("control_genes", "genes", "exclude_genes")
UNRECORDED = ("source", "output", "quiet", "threads", "debug")


@click.command("run")
@click.option(
    "-o", "--output", metavar="DIR", required=True, help="The folder to write into. It is made if need be."
)
@count_input
@click.option("--padj", type=float, metavar="P", help="A hit has padj below this. [default: --alpha]")
@size_options
@title_option
@handled
def command(load: LoadCounts, output: str, title: str | None, padj: float | None, **options: Any) -> None:
    """Do the whole analysis, and write tables and a report.

    The folder gets multi.tsv and pairwise.tsv (every gene, adjusted), normalized.tsv, report.html and
    run.json. The options are those of the single steps, each step's --method under its own name.

    \b
    Examples:
      deseq-mc run counts.tsv -s samples.tsv -o results/
      deseq-mc run counts.tsv -s samples.tsv --design '~ donor + treatment' --reference control \\
        --shrink --fold-change 2 -o results/
    """
    from deseq_mc.io.inputs.gene_lists import read_gene_list
    from deseq_mc.io.outputs.run_record import checksum, data_checksum
    from deseq_mc.steps.present.contrasts import hit_rule, outcomes_of
    from deseq_mc.steps.present.overview import overview_of
    from deseq_mc.steps.run import analyze

    folder = _usable_folder(output)
    sizes = {name: options.pop(name) for name in ("fold_change", "lfc", "min_mean")}
    rule = hit_rule(options["alpha"] if padj is None else padj, **sizes)
    inputs = {
        name.replace("source", "counts"): {"path": path, "sha256": checksum(path)}
        for name, path in input_files().items()
    }
    with listening(warnings := WarningList()):
        options |= {name: read_gene_list(options[name]) for name in GENE_LISTS if options[name]}
        table = load()
        analysis = analyze(table, **options)
        outcomes = outcomes_of({"multi": analysis.multi, "pairwise": analysis.pairwise}, rule)
        overview = overview_of(analysis.fitted, outcomes)
    record = {
        "version": __version__,
        "inputs": inputs,
        "data_sha256": data_checksum(table),
        "warnings": warnings.messages,
    }
    _write(folder, analysis, overview, title, record | _findings(analysis, overview))
    if sys.stderr.isatty() and not click.get_current_context().params["quiet"]:
        from deseq_mc.cli.summary import print_summary

        print_summary(overview.outcomes)
    log.info(f"Wrote the tables. Open '{folder / PAGE}' for the report.")


def _usable_folder(output: str) -> Path:
    folder = Path(output)
    if output in ("-", ""):
        raise UsageError("run writes several files. Give a folder for them with -o.")
    if not (nearest := next(path for path in (folder, *folder.parents) if path.exists())).is_dir():
        raise UsageError(f"run writes several files, and '{nearest}' is no folder. Give one with -o.")
    refuse_overwriting(folder / name for name in (*TABLES, PAGE, RECORD))
    return folder


def _findings(analysis: "Analysis", overview: "Overview") -> dict[str, Any]:
    context = click.get_current_context()
    given = [name for name in context.params if context.get_parameter_source(name) != ParameterSource.DEFAULT]
    history = (*analysis.multi.history, *analysis.pairwise.history)
    steps = [
        {"step": step.name, **step.settings}
        for place, step in enumerate(history)
        if step not in history[:place]
    ]
    return {
        "suspect_samples": [{"kind": f.kind, "samples": f.samples} for f in overview.check.findings],
        "samples": len(overview.table.samples),
        "genes": overview.table.genes.num_rows,
        "hit_rule": vars(overview.outcomes[0].rule),
        "hits": {
            kind: {
                o.label("contrast"): o.tally() for o in overview.outcomes if o.is_multi == (kind == "multi")
            }
            for kind in ("multi", "pairwise")
        },
        "options": {name: context.params[name] for name in sorted(given) if name not in UNRECORDED},
        "steps": steps,
        "outputs": [*TABLES, PAGE],
    }


def _write(
    folder: Path, analysis: "Analysis", overview: "Overview", title: str | None, record: dict[str, Any]
) -> None:
    """Nothing is touched before this, so bad input leaves an earlier run as it was."""
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.io.outputs.run_record import recording
    from deseq_mc.io.write import write_table

    folder.mkdir(parents=True, exist_ok=True)
    with recording(folder / RECORD, record):
        if (folder / PAGE).is_file():  # An old page must not stand beside new tables.
            os.unlink(os.path.realpath(folder / PAGE))
        for name, table in zip(TABLES, (analysis.multi, analysis.pairwise, analysis.normalized), strict=True):
            write_table(table, folder / name)
        from deseq_mc.report.page import page

        write_binary(page(overview, title, record["warnings"]), folder / PAGE, PAGE)


def _borrow_options(step: click.Command, *names: str) -> None:
    """Give `run` the step's options of these names, or else all that it does not have yet."""
    known = [parameter.name for parameter in command.params]
    wanted = names or {parameter.name for parameter in step.params} - {"file_format", *known}
    options = [copy.copy(parameter) for parameter in step.params if parameter.name in wanted]
    for option in options:
        if option.name == "method":
            short_name = (step.name or "").removeprefix("test-")
            option.name, option.opts = f"{short_name}_method", [f"--{short_name}-method"]
    place = known.index("quiet")
    command.params[place:place] = options


_borrow_options(filtering.command, "min_count", "min_samples", "genes", "exclude_genes")
_borrow_options(normalize.command)
_borrow_options(dispersion.command)
_borrow_options(pairwise.command)
_borrow_options(multi.command)
_borrow_options(adjust.command, "method", "scope", "alpha", "independent_filtering")

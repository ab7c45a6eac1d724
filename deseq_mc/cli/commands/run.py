"""`deseq-mc run`."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from deseq_mc import __version__
from deseq_mc.cli.handler import handled, input_files, refuse_overwriting
from deseq_mc.cli.options import (
    options_of,
    parsed,
    table_input,
    title_option,
)
from deseq_mc.cli.terminal import WarningList, is_watched, listening
from deseq_mc.errors import UsageError
from deseq_mc.steps.options.results import HitOptions, SizeOptions
from deseq_mc.steps.options.run import RunOptions

if TYPE_CHECKING:
    from deseq_mc.model.diagnostics import Overview
    from deseq_mc.steps.run import Analysis

log = logging.getLogger(__name__)

TABLES = {
    "multi.tsv": "multi",
    "pairwise.tsv": "pairwise",
    "normalized.tsv": "normalized",
    "fit.parquet": "fitted",
}
PAGE = "report.html"
UNRECORDED = ("source", "output", "quiet", "threads", "debug")


@click.command("run")
@click.option(
    "-o", "--output", metavar="DIR", required=True, help="The folder to write into. It is made if need be."
)
@table_input
@options_of(RunOptions)
@click.option("--padj", type=float, metavar="P", help="A hit has padj below this. [default: --alpha]")
@options_of(SizeOptions)
@title_option
@handled
def command(output: str, title: str | None, padj: float | None, **_: Any) -> None:
    """Do the whole analysis, and write tables and a report.

    The folder gets multi.tsv and pairwise.tsv (every gene, adjusted), normalized.tsv, fit.parquet,
    report.html and run.json. The options are the single steps', each --method under its own name.

    \b
    Examples:
      deseq-mc run counts.tsv -s samples.tsv -o results/
      deseq-mc run counts.tsv -s samples.tsv --design '~ donor + treatment' --reference control \\
        --shrink --fold-change 2 -o results/
    """
    from deseq_mc.cli.loading import load_counts
    from deseq_mc.io.outputs.run_record import checksum, data_checksum
    from deseq_mc.steps.present.contrasts import hit_rule, split_by_contrast
    from deseq_mc.steps.present.overview import overview_of
    from deseq_mc.steps.run import analyze

    folder = _usable_folder(output)
    options = parsed(RunOptions)
    rule = hit_rule(HitOptions.taken_from(parsed(SizeOptions), padj=options.alpha if padj is None else padj))
    inputs = {
        name.replace("source", "counts"): {"path": path, "sha256": checksum(path)}
        for name, path in input_files().items()
    }
    with listening(warnings := WarningList()):
        table = load_counts()
        analysis = analyze(table, options)
        contrasts = split_by_contrast({"multi": analysis.multi, "pairwise": analysis.pairwise}, rule)
        overview = overview_of(analysis.fitted, contrasts)
    record = {
        "version": __version__,
        "inputs": inputs,
        "data_sha256": data_checksum(table),
        "warnings": warnings.messages,
    }
    _write(folder, analysis, overview, title, record | _findings(analysis, overview))
    if is_watched():
        from deseq_mc.cli.summary import print_summary

        print_summary(overview.contrasts)
    log.info(f"Wrote the tables. Open '{folder / PAGE}' for the report.")


def _usable_folder(output: str) -> Path:
    folder = Path(output)
    if output in ("-", ""):
        raise UsageError("run writes several files. Give a folder for them with -o.")
    if not (nearest := next(path for path in (folder, *folder.parents) if path.exists())).is_dir():
        raise UsageError(f"run writes several files, and '{nearest}' is no folder. Give one with -o.")
    refuse_overwriting(folder / name for name in (*TABLES, PAGE, "run.json"))
    return folder


def _findings(analysis: "Analysis", overview: "Overview") -> dict[str, Any]:
    from deseq_mc.io.stored import describe_results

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
        "hit_rule": vars(overview.contrasts[0].rule),
        "hits": {
            kind: {
                o.hypothesis.name: o.tally() for o in overview.contrasts if o.is_multi == (kind == "multi")
            }
            for kind in ("multi", "pairwise")
        },
        "options": {name: context.params[name] for name in sorted(given) if name not in UNRECORDED},
        "steps": steps,
        "descriptions": {
            "multi.tsv": describe_results(analysis.multi),
            "pairwise.tsv": describe_results(analysis.pairwise),
        },
    }


def _write(
    folder: Path, analysis: "Analysis", overview: "Overview", title: str | None, record: dict[str, Any]
) -> None:
    """Nothing is touched before this, so bad input leaves an earlier run as it was."""
    from deseq_mc.io.outputs.lists import write_binary
    from deseq_mc.io.outputs.run_record import recording
    from deseq_mc.io.write import write_table

    folder.mkdir(parents=True, exist_ok=True)
    with recording(folder, record, [*TABLES, PAGE]):
        if (folder / PAGE).is_file():  # An old page must not stand beside new tables.
            os.unlink(os.path.realpath(folder / PAGE))
        for name, part in TABLES.items():
            write_table(getattr(analysis, part), folder / name)
        from deseq_mc.report.page import page

        write_binary(page(overview, title, record["warnings"]), folder / PAGE, PAGE)

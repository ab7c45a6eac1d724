"""What `run` puts in its folder: the tables, the page and the record."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import click
from click.core import ParameterSource

from deseq_mc import __version__
from deseq_mc.cli.handler import input_files, refuse_overwriting
from deseq_mc.cli.loading import load_counts
from deseq_mc.cli.options import parsed
from deseq_mc.cli.terminal import WarningList, is_watched, listening
from deseq_mc.errors import UsageError
from deseq_mc.io.outputs.lists import file_stems, write_binary
from deseq_mc.io.outputs.run_record import RECORD, checksum, data_checksum, recording
from deseq_mc.io.stored import describe_results
from deseq_mc.io.write import write_table
from deseq_mc.model.checks import by_level_and_contrast, summary_of
from deseq_mc.model.counts import CountTable
from deseq_mc.model.diagnostics import Overview
from deseq_mc.model.hits import HitRule
from deseq_mc.model.results import Results
from deseq_mc.parallel import meanwhile, side_by_side
from deseq_mc.progress import holding_messages, release_messages
from deseq_mc.report import page as pages
from deseq_mc.steps.by_level import by_level
from deseq_mc.steps.options.results import HitOptions, SizeOptions
from deseq_mc.steps.options.run import RunOptions
from deseq_mc.steps.present.contrasts import genes_and_sets, hit_rule, split_by_contrast
from deseq_mc.steps.present.overview import overview_of
from deseq_mc.steps.run import Analysis, analyze, stacked_results

log = logging.getLogger(__name__)

PAGE = "report.html"
FILES = ("multi.tsv", "pairwise.tsv", "sets.tsv", "check.tsv", "normalized.tsv", "fit.parquet", PAGE, RECORD)
UNRECORDED = ("source", "output", "quiet", "threads", "debug")

Content = CountTable | Results | Callable[[], bytes]  # a table, or what draws a page
Files = dict[str, Content]  # by their paths within the folder


class Finished(NamedTuple):
    """One analysis, with the numbers of its report and the warnings that it gave."""

    analysis: Analysis
    overview: Overview
    warnings: list[str]


def run_into(output: str, title: str | None, padj: float | None) -> None:
    """Do the current command's analysis, and only then write its folder."""
    folder, options = _usable_folder(output), parsed(RunOptions)
    rule = hit_rule(HitOptions.taken_from(parsed(SizeOptions), padj=options.alpha if padj is None else padj))
    record = _request(rule)
    with listening(warnings := WarningList()):
        table = load_counts()
        if options.by:
            levels, skipped = by_level(partial(_finish_level, rule=rule), table, options)
        else:
            finished = _finish(table, options, rule)
    record |= {"data_sha256": data_checksum(table), "warnings": warnings.messages}

    if options.by:
        files, findings = _of_levels(options.by, levels, skipped, title, rule)
    else:
        files, findings = _of_one(finished._replace(warnings=warnings.messages), title, rule)
    _write(folder, files, record | findings)
    if is_watched() and not options.by:
        from deseq_mc.cli.summary import print_summary

        print_summary(finished.overview.contrasts)
    log.info(f"Wrote the tables. Open '{folder / PAGE}' for the report.")


def _usable_folder(output: str) -> Path:
    folder = Path(output)
    if output in ("-", ""):
        raise UsageError("run writes several files. Give a folder for them with -o.")
    if not (nearest := next(path for path in (folder, *folder.parents) if path.exists())).is_dir():
        raise UsageError(f"run writes several files, and '{nearest}' is no folder. Give one with -o.")
    refuse_overwriting(folder / name for name in FILES)
    return folder


def _request(rule: HitRule) -> dict[str, Any]:
    context = click.get_current_context()
    given = [name for name in context.params if context.get_parameter_source(name) != ParameterSource.DEFAULT]
    return {
        "version": __version__,
        "inputs": {
            name.replace("source", "counts"): {"path": path, "sha256": checksum(path)}
            for name, path in input_files().items()
        },
        "options": {name: context.params[name] for name in sorted(given) if name not in UNRECORDED},
        "hit_rule": vars(rule),
    }


def _finish(table: CountTable, options: RunOptions, rule: HitRule) -> Finished:
    analysis = analyze(table, options, rule)
    shown = ({} if analysis.is_one_question else {"multi": analysis.multi}) | {"pairwise": analysis.pairwise}
    shown |= {"sets": analysis.sets} if analysis.sets else {}
    contrasts, sets = genes_and_sets(shown, rule)
    overview = overview_of(analysis.fitted, contrasts, sets, analysis.shared, analysis.whole)
    return Finished(analysis, replace(overview, checks=analysis.checks), [])


def _finish_level(table: CountTable, options: RunOptions, rule: HitRule) -> Finished:
    """Analyse one level, and keep its warnings apart from those of the levels that run beside it."""
    try:
        with holding_messages() as messages:
            finished = _finish(table, options, rule)
    finally:
        release_messages(messages)
    warnings = [each.getMessage() for each in messages if each.levelno >= logging.WARNING]
    return finished._replace(warnings=warnings)


def _of_one(
    finished: Finished, title: str | None, rule: HitRule, siblings: pages.Siblings | None = None
) -> tuple[Files, dict[str, Any]]:
    analysis, overview, warnings = finished
    files, findings = _of_results(analysis.results(), rule)
    files |= {"fit.parquet": analysis.fitted, "normalized.tsv": analysis.normalized}
    files[PAGE] = partial(pages.page, overview, title, warnings, siblings)
    history = [step for results in analysis.results().values() for step in results.history]
    return files, findings | {
        "checks": summary_of(analysis.checks),
        "suspect_samples": [{"kind": each.kind, "samples": each.samples} for each in overview.check.findings],
        "samples": len(overview.table.samples),
        "genes": overview.table.genes.num_rows,
        "steps": [
            {"step": step.name, **step.settings}
            for place, step in enumerate(history)
            if step not in history[:place]
        ],
    }


def _of_results(tables: Mapping[str, Results], rule: HitRule) -> tuple[Files, dict[str, Any]]:
    def tallies(kind: str) -> dict[str, Any]:
        own_rule = replace(rule, lfc=None, min_mean=None) if tables[kind].is_of_sets else rule
        return {each.name: each.tally() for each in split_by_contrast({kind: tables[kind]}, own_rule)}

    return {f"{kind}.tsv": results for kind, results in tables.items()}, {
        "hits": {kind: tallies(kind) for kind in tables},
        "descriptions": {f"{kind}.tsv": describe_results(results) for kind, results in tables.items()},
    }


def _of_levels(
    column: str, levels: Mapping[str, Finished], skipped: Mapping[str, str], title: str | None, rule: HitRule
) -> tuple[Files, dict[str, Any]]:
    from deseq_mc.report.levels import Level, summary_page

    files, findings = _of_results(
        stacked_results(column, {level: each.analysis for level, each in levels.items()}), rule
    )
    checks = by_level_and_contrast({level: each.analysis.checks for level, each in levels.items()})
    findings |= {"checks": summary_of(checks), "levels": {}, "skipped": dict(skipped)}
    folders = dict(zip(levels, file_stems([*FILES, *levels])[len(FILES) :], strict=True))
    links = {level: f"../{folder}/{PAGE}" for level, folder in folders.items()}
    for level, finished in levels.items():
        siblings = pages.Siblings(column, level, f"../{PAGE}", links)
        own_files, own = _of_one(finished, f"{title}: {level}" if title else level, rule, siblings)
        files |= {f"{folders[level]}/{name}": content for name, content in own_files.items()}
        findings["descriptions"] |= {
            f"{folders[level]}/{name}": each for name, each in own.pop("descriptions").items()
        }
        findings["levels"][level] = {"folder": folders[level], "warnings": finished.warnings} | own
    rows = {
        level: Level(f"{folders[level]}/{PAGE}", each.overview, each.warnings)
        for level, each in levels.items()
    }
    files[PAGE] = partial(summary_page, column, rows, skipped, title)
    return files, findings


def _write(folder: Path, files: Files, record: dict[str, Any]) -> None:
    """Nothing is touched before this, so bad input leaves an earlier run as it was."""
    paths = [folder / name for name in files]
    refuse_overwriting(paths)
    folder.mkdir(parents=True, exist_ok=True)
    with recording(folder, record, list(files), spared=list(input_files().values())) as note_written:
        for path in paths:
            path.parent.mkdir(exist_ok=True)
            if path.name == PAGE and path.is_file():  # An old page must not stand beside new tables.
                os.unlink(os.path.realpath(path))

        def write(name: str, content: Content) -> None:
            if callable(content):
                write_binary(content(), folder / name, PAGE)
            else:
                write_table(content, folder / name)
            note_written(name)

        def write_all(names: Iterable[str]) -> None:
            for name in names:
                write(name, files[name])

        folders: dict[str, list[str]] = {}
        for name in files:
            folders.setdefault(os.path.dirname(name), []).append(name)
        # A page comes after its tables, since a Makefile may wait for it.
        with meanwhile(cast(Callable[[], bytes], files[PAGE])) as drawn:
            write_all(name for name in folders.pop("") if name != PAGE)
            page = drawn()
        with closing(side_by_side(write_all, list(folders.values()))) as levels:
            for finish in levels:
                finish()
        write(PAGE, lambda: page)

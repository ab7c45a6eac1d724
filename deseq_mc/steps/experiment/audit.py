"""Audit the design against the sheet and the counts, before anything is fitted to it."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.confounding import refuse_confounding
from deseq_mc.model.design.hypothesis import Hypothesis
from deseq_mc.model.design.nesting import design_option, named_by
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.diagnostics import Finding
from deseq_mc.stats.samples.likeness import sampled_logs
from deseq_mc.steps.experiment.suspects import Suspect, suspects_of

log = logging.getLogger(__name__)

STOP, IGNORED, OMITTED = "subjects", "ignored", "omitted"


@dataclass(frozen=True)
class ColumnFinding(Finding):
    """About a column of the sheet that the design leaves out."""

    column: str
    excess: float | None = None  # the part of the replicates' variance that it explains


def audited(table: CountTable) -> CountTable:
    """Stop or warn. The table remembers it, until its experiment changes."""
    if table.experiment is None or table.experiment.is_audited:
        return table
    design = design_of(table)
    refuse_confounding(design)
    for finding in _unless_stopped(table, design):
        log.log(logging.INFO if finding.kind == IGNORED else logging.WARNING, finding.message)
    return replace(table, experiment=replace(table.experiment, is_audited=True))


def audit_covariates(table: CountTable, design: Design, hypotheses: Iterable[Hypothesis]) -> None:
    """`--coef` and `--reduced` can test a variable that the audit took for a covariate."""
    for name in sorted({each.factor for each in hypotheses} - {*design.tested_variables}):
        _unless_stopped(table, replace(design, factor=name))


def _unless_stopped(table: CountTable, design: Design) -> list[ColumnFinding]:
    findings = column_findings(table, design)
    for finding in findings:
        if finding.kind == STOP:
            raise DataError(finding.message)
    return findings


def column_findings(table: CountTable, design: Design) -> list[ColumnFinding]:
    sheet, findings = design.sheet, list(_confounded_batches(design))
    if not design.subject and len(sheet.columns) == len(design.variables):
        return findings
    logs = sampled_logs(table.counts)
    settled = list(design.experiment.ignore)
    for suspect in suspects_of(design, logs) if logs is not None else ():
        cells = suspect.subjects or (suspect.column,)
        if suspect.column in design.experiment.ignore:
            findings.append(_ignored(suspect))
        elif not any(_accounts_for(design, name, cells) for name in settled):
            findings += _finding(design, suspect)
            settled.append(suspect.column)
    return findings


def _accounts_for(design: Design, name: str, cells: tuple[str, ...]) -> bool:
    """Samples that share a donor also share the donor's age, which is then no news."""
    sheet = design.sheet
    return len(sheet.levels(name)) < len(sheet.samples) and sheet.determines([name, *cells[:-1]], cells)


def _confounded_batches(design: Design) -> Iterator[ColumnFinding]:
    """The counts cannot show these, and only the heading tells one from another name for the groups."""
    sheet, known = design.sheet, (*design.terms.columns, *design.experiment.ignore)
    for name in sheet.columns:
        is_batch = "batch" in name.casefold() and name not in known and len(sheet.levels(name)) > 1
        if is_batch and design.factor and sheet.determines([design.factor], [name]):
            message = (
                f"The sheet's column '{name}' is confounded with '{design.factor}', so differences between "
                f"batches will count as effects. To go on without this warning, give --ignore '{name}'."
            )
            yield ColumnFinding(OMITTED, (), message, name)


def _ignored(suspect: Suspect) -> ColumnFinding:
    message = f"{_cause(suspect)}. It is left out, as --ignore asks"
    message += ", so p-values may be far too small." if suspect.is_clear else "."
    return ColumnFinding(IGNORED, (), message, suspect.column, suspect.explained.excess)


def _cause(suspect: Suspect) -> str:
    share = f"{suspect.explained.excess:.0%} of the variation between replicates"
    if not suspect.subjects:
        return f"The sheet's column '{suspect.column}' explains {share}"
    return (
        f"Samples with the same {' and '.join(map(repr, suspect.subjects))} are alike: that explains {share}"
    )


def _finding(design: Design, suspect: Suspect) -> Iterator[ColumnFinding]:
    terms, column = design.terms, suspect.column
    if suspect.subjects:
        formula = replace(terms, subject=named_by(design.sheet, suspect.subjects))
        effect = f"The design '{terms}' counts them as independent, which makes p-values too small."
    else:
        formula = terms.with_terms([(column,), *terms.terms])
        effect = f"The design '{terms}' leaves it out, which can hide changes or make false ones."
    is_blank = np.isin(design.sheet.values(column), list(design.sheet.missing_marks(column)))
    if is_blank.any():
        blank = listing(np.compress(is_blank, design.sheet.samples), most=4)
        remedy = f"Fill it in for {blank} and give --design '{formula}'"
    elif option := design_option(design, formula, design.factor):
        remedy = f"Give {option}"
    else:
        return
    message = f"{_cause(suspect)}. {effect} {remedy}; or --ignore '{column}' to go on without it."
    yield ColumnFinding(STOP if suspect.is_clear else OMITTED, (), message, column, suspect.explained.excess)

"""Audit the design against the sheet and the counts, before anything is fitted to it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deseq_mc.errors import DataError, listing
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.column_kinds import is_measurement, named_by
from deseq_mc.model.design.confounding import (
    first_sound,
    formulas_for_column,
    formulas_for_unit,
    options_for,
    refuse_confounding,
)
from deseq_mc.model.design.formula import Formula
from deseq_mc.model.design.hypothesis import Hypothesis
from deseq_mc.model.design.resolved import Design, design_of
from deseq_mc.model.findings import Finding
from deseq_mc.model.numbers import is_number
from deseq_mc.stats.samples.likeness import sampled_logs
from deseq_mc.steps.experiment.evidence import (
    MOST_OMITTED,
    Evidence,
    Suspect,
    corrected_columns,
    omitted_columns,
)
from deseq_mc.steps.experiment.units import UnitSearch

log = logging.getLogger(__name__)

SUBJECTS, CORRECTED, IGNORED, OMITTED = "subjects", "corrected", "ignored", "omitted"
STOPS = (SUBJECTS, CORRECTED)
MOST_ROUNDS = 4


@dataclass(frozen=True)
class ColumnFinding(Finding):
    """About a column of the sheet that the design leaves out."""

    column: str
    excess: float | None = None  # the part of the replicates' variance that it explains


def audited(table: CountTable) -> CountTable:
    """Stop or warn if the design does not fit the samples. A table is audited once for each design."""
    if table.experiment is None or table.experiment.is_audited:
        return table
    design = design_of(table)
    refuse_confounding(design)
    for finding in _unless_stopped(table, design):
        log.log(logging.INFO if finding.kind == IGNORED else logging.WARNING, finding.message)
    return replace(table, experiment=replace(table.experiment, is_audited=True))


def audit_covariates(table: CountTable, design: Design, hypotheses: Iterable[Hypothesis]) -> None:
    """Audit again for each covariate that `--coef` or `--reduced` puts under test."""
    for name in sorted({each.factor for each in hypotheses} - {*design.tested_variables}):
        _unless_stopped(table, replace(design, factor=name))


def _unless_stopped(table: CountTable, design: Design) -> list[ColumnFinding]:
    findings = column_findings(table, design)
    for finding in findings:
        if finding.kind in STOPS:
            raise DataError(finding.message)
    return findings


def column_findings(table: CountTable, design: Design) -> list[ColumnFinding]:
    """Return what the counts say against the design. All findings advise one design, which mends them all."""
    findings = list(_confounded_batches(design))
    if len(design.sheet.columns) < 2 or (logs := sampled_logs(table.counts)) is None:
        return findings
    evidence = Evidence(design, logs)
    findings += [_corrected(design, each) for each in corrected_columns(evidence)]
    review = _Review(evidence)
    findings += map(_ignored, review.ignored.values())
    if clear := [each for each in review.faults if each.is_clear]:
        findings.append(_finding(design, clear, review))
    return findings + [_finding(design, [each], review) for each in review.faults if not each.is_clear]


class _Review:
    """Mend the design and audit the mended one in turn, so that the advice would itself pass."""

    def __init__(self, evidence: Evidence) -> None:
        self.advised = evidence.design
        self.faults: list[Suspect] = []
        self.ignored: dict[str, Suspect] = {}
        self.unmended: list[Suspect] = []  # what no design can allow for
        for _ in range(MOST_ROUNDS):
            found = self._news(evidence)
            for suspect in found:
                self.faults.append(suspect)
                if (mended := _mended(self.advised, suspect, evidence)) is None:
                    self.unmended.append(suspect)
                self.advised = mended or self.advised
            if not found:
                return
            evidence = Evidence(self.advised, evidence.logs)

    def _news(self, evidence: Evidence) -> list[Suspect]:
        """The likeliest unit, which changes all the rest, or else the columns to add."""
        design, search = evidence.design, UnitSearch(evidence)
        omitted = omitted_columns(evidence, search.nested)
        units = search.units([each.column for each in omitted if each.column in evidence.categories])
        has_enough = sum(not each.unit for each in self.faults) >= MOST_OMITTED
        ignore, found = design.experiment.ignore, []
        ignored = [each for each in (*units, *omitted) if each.column in ignore]
        settled = [*ignore, *(each.column for each in self.unmended)]
        for suspect in units if has_enough else (*units, *omitted):
            if suspect.column in ignore:
                self.ignored.setdefault(suspect.column, suspect)
            elif not any(_accounts_for(design, name, suspect) for name in settled):
                if not suspect.unit:
                    found.append(suspect)
                elif not ignored or search.is_alike_beyond(suspect, ignored):
                    return [suspect]
        return found


def _accounts_for(design: Design, name: str, suspect: Suspect) -> bool:
    """Samples that share a donor also share the donor's age, which is then no news."""
    sheet, partners = design.sheet, [other for other in suspect.unit if other != suspect.column]
    is_repeated = len(sheet.levels(name)) < len(sheet.samples)
    return name == suspect.column or (is_repeated and sheet.determines([name, *partners], [suspect.column]))


def _mended(design: Design, suspect: Suspect, evidence: Evidence) -> Design | None:
    is_slope = suspect.column not in evidence.categories
    labels = () if is_slope or _blanks(design, suspect) else (*design.terms.subject, suspect.column)
    return first_sound(design, _formulas(design, suspect, is_slope), labels)


def _formulas(design: Design, suspect: Suspect, is_slope: bool = False) -> Iterator[Formula]:
    if suspect.unit:
        return formulas_for_unit(design, named_by(design.sheet, suspect.unit))
    return formulas_for_column(design, suspect.column, is_slope)


def _blanks(design: Design, suspect: Suspect) -> list[str]:
    """The samples that have no usable value in a suspect's columns."""
    sheet = design.sheet
    is_blank = np.zeros(len(sheet.samples), dtype=bool)
    for name in {suspect.column, *suspect.unit} - {*design.terms.columns}:
        values = sheet.values(name)
        is_blank |= np.isin(values, list(sheet.missing_marks(name)))
        if not suspect.unit and name not in design.experiment.categorical and is_measurement(sheet, name):
            is_blank |= [not is_number(value) for value in values]
    return np.compress(is_blank, sheet.samples).tolist()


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


def _corrected(design: Design, suspect: Suspect) -> ColumnFinding:
    column, explained = suspect.column, suspect.explained
    cause = (
        f"The counts seem to have been corrected for '{column}' already, as by ComBat-seq: it explains "
        f"{explained.share:.1%} of the variation between replicates, where chance alone gives "
        f"{explained.chance:.0%}. Corrected counts hide how uncertain the correction was, which makes "
        "p-values too small."
    )
    if column in design.experiment.ignore:
        return ColumnFinding(IGNORED, (), f"{cause} They are used all the same, as --ignore asks.", column)
    adjusted = first_sound(design, formulas_for_column(design, column, is_measurement=False), (column,))
    option = adjusted and column not in design.terms.columns and options_for(design, adjusted)
    remedy = f"Give the raw counts, with {option or f'{column!r} in the design'}"
    return ColumnFinding(
        CORRECTED, (), f"{cause} {remedy}; or --ignore '{column}' to go on with these.", column
    )


def _ignored(suspect: Suspect) -> ColumnFinding:
    message = f"{_cause(suspect)} The design does not allow for it, as --ignore asks"
    message += ", so p-values may be far too small." if suspect.is_clear else "."
    return ColumnFinding(IGNORED, (), message, suspect.column, suspect.explained.excess)


def _cause(suspect: Suspect) -> str:
    share = f"{suspect.explained.excess:.0%} of the variation between replicates"
    if not suspect.unit:
        return f"The sheet's column '{suspect.column}' explains {share}."
    return f"Samples with the same {' and '.join(map(repr, suspect.unit))} are alike: that explains {share}."


def _finding(design: Design, suspects: Sequence[Suspect], review: _Review) -> ColumnFinding:
    first = suspects[0]
    if first.unit:
        effect = f"The design '{design.terms}' counts them as independent, which makes p-values too small."
    else:
        effect = f"The design '{design.terms}' leaves it out, which can hide changes or make false ones."
    ignoring = " ".join(dict.fromkeys(f"--ignore '{each.column}'" for each in suspects))
    remedy = _remedy(design, review.advised, [each for each in suspects if each in review.unmended])
    message = f"{' '.join(map(_cause, suspects))} {effect} {remedy}; or {ignoring} to go on without it."
    kind = SUBJECTS if first.is_clear else OMITTED
    return ColumnFinding(kind, (), message, first.column, first.explained.excess)


def _remedy(design: Design, advised: Design, unmended: Sequence[Suspect]) -> str:
    if not unmended:
        is_covered = not set(design.terms.subject) <= set(advised.terms.columns)
        covering = f", in which each '{advised.subject}' carries the variation of its '{design.subject}' too"
        return f"Give {options_for(design, advised)}{covering * is_covered}"
    suspect = unmended[0]
    if blanks := _blanks(design, suspect):
        formula = next(_formulas(advised, suspect))
        return f"Fill it in for {listing(blanks, most=4)} and give --design '{formula}'"
    if not suspect.unit:
        return (
            f"No design can tell '{suspect.column}' from '{design.factor}' in all these samples, so choose "
            "with --where the samples in which it can"
        )
    return (
        "No design can allow for that beside its other terms, since it holds one random term. Give each "
        f"'{':'.join(suspect.unit)}' one sample, by summing its samples with --collapse or by choosing "
        "among them with --where"
    )

"""Find the sheet's columns that the design leaves out, although the counts follow them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Floats, Integers
from deseq_mc.model.design.column_kinds import is_measurement, labels_subjects
from deseq_mc.model.design.confounding import main_effect
from deseq_mc.model.design.formula import Term
from deseq_mc.model.design.matrix import indicators
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.model.headings import BATCH_WORDS, is_headed
from deseq_mc.model.numbers import plain_number
from deseq_mc.stats.samples.likeness import Explained, Leftover

# Pairs of a z and an excess, either of which will do. `make verify` measures how often chance passes.
CLEARLY_ALIKE = ((3.3, 0.05), (2.6, 0.35))
MUCH = ((2.5, 0.15), (1.3, 0.5))
# Less is enough for a column that is uneven across the groups, since its effects pass for theirs.
SOME = ((2.5, 0.05),)
LEAST_INFLATION = 1.15  # of the variance of a group's mean
NESTED_SHARE, UNEVEN_SHARE = 2 / 3, 0.1
MOST_OMITTED, SEVERAL_SUBJECTS = 3, 6


class Suspect(NamedTuple):
    column: str
    explained: Explained
    subjects: Term = ()  # what labels them, if they lie inside the tested groups
    is_clear: bool = False  # subjects so alike that the p-values would be wrong


class _Stratum(NamedTuple):
    """Samples; or, under a random term, the samples within subjects or the subjects' means."""

    logs: Floats
    model: Floats
    rows: Integers  # the sample that stands for each
    columns: Sequence[str]


def suspects_of(design: Design, logs: Floats) -> list[Suspect]:
    sheet, model, everyone = design.sheet, design.matrix.values, np.arange(len(logs))
    unused = [name for name in sheet.columns if name not in design.terms.columns]
    unused = [name for name in unused if len(set(sheet.values(name)) - sheet.missing_marks(name)) > 1]
    plain = _Stratum(logs, model, everyone, unused)
    if design.subjects is None:
        return _suspects(design, plain)
    members = indicators(design.subjects)
    averaging = (members / members.sum(axis=0)).T
    constant = [name for name in unused if sheet.determines(design.terms.subject, [name])]
    between = _Stratum(averaging @ logs, averaging @ model, members.argmax(axis=0), constant)
    within = _Stratum(logs, np.hstack([members, model]), everyone, [n for n in unused if n not in constant])
    renumbered = (
        _renumbered(design, plain, Leftover(logs, model), design.subject)
        if design.subject in sheet.columns
        else ()
    )
    return [*renumbered, *_suspects(design, between), *_omitted(design, within, _columns(design, within))]


def _suspects(design: Design, stratum: _Stratum) -> list[Suspect]:
    """The likeliest subjects first, if there are any, and then the columns to add to the design."""
    columns = _columns(design, stratum)
    if not columns:
        return []
    left = Leftover(stratum.logs, stratum.model)
    categories = [name for name, values in columns.items() if values.dtype != float]
    nested = {name: group for name in categories if (group := _group_around(design, stratum, columns[name]))}
    renumbered = [
        each for name in categories if name not in nested for each in _renumbered(design, stratum, left, name)
    ]
    taken = {*nested, *(each.column for each in renumbered)}
    omitted = list(_omitted(design, stratum, {n: values for n, values in columns.items() if n not in taken}))
    # A column that only joins others, as `wt_30` joins a strain and a time, names no subjects.
    joined = [n for n in design.variables if n in design.tested_variables or not design.is_numeric(n)]
    joined += [each.column for each in omitted if each.column in categories]
    subjects = [
        _subjects(design, name, group, columns[name], left.by(columns[name]))
        for name, group in nested.items()
        if labels_subjects(design.sheet, name) or not design.sheet.determines(joined, [name])
    ]
    alike = [each for each in (*subjects, *renumbered) if each.is_clear or _passes(each.explained, MUCH)]
    alike.sort(
        key=lambda s: (
            not s.is_clear,
            -round(s.explained.excess, 2),
            not labels_subjects(design.sheet, s.column),
        )
    )
    return [*alike, *omitted]


def _columns(design: Design, stratum: _Stratum) -> dict[str, np.ndarray]:
    """Measurements as numbers, and the other columns as codes, if any of their values repeats."""
    columns: dict[str, np.ndarray] = {}
    sheet = design.sheet.take(stratum.rows.tolist())
    for name in stratum.columns:
        if name not in design.experiment.categorical and is_measurement(sheet, name):
            numbers = np.array([plain_number(v) for v in sheet.values(name)], float)
            columns[name] = np.nan_to_num(numbers - np.nanmean(numbers))
        elif (codes := _codes(sheet, name)).max() < len(codes) - 1:
            columns[name] = codes
    return columns


def _codes(sheet: SampleSheet, name: str) -> Integers:
    """Samples without a value share nothing."""
    codes, is_missing = sheet.codes([name]), np.isin(sheet.values(name), list(sheet.missing_marks(name)))
    return np.unique(np.where(is_missing, -1 - np.arange(len(codes)), codes), return_inverse=True)[1]


def _group_around(design: Design, stratum: _Stratum, codes: Integers) -> str:
    """A tested variable in which most of the samples that share a code agree."""
    is_shared = np.bincount(codes)[codes] > 1
    # A few batches, of which one holds both groups, are better fitted as they are.
    least = NESTED_SHARE if codes.max() + 1 >= SEVERAL_SUBJECTS else 1
    for group in _groups(design):
        cells = np.unique(np.column_stack([codes, design.sheet.codes([group])[stratum.rows]]), axis=0)
        if np.mean(np.bincount(cells[:, 0])[codes[is_shared]] == 1) >= least:
            return group
    return ""


def _groups(design: Design) -> list[str]:
    return sorted(design.tested_variables, key=lambda name: name != design.factor)


def _subjects(design: Design, name: str, group: str, codes: Integers, explained: Explained) -> Suspect:
    # Subtypes of tumour lie inside the groups too, but leave the controls in one piece.
    pieces = np.bincount(
        [code for code, _ in set(zip(design.sheet.codes([group]), design.sheet.values(name), strict=True))]
    )
    could_be = labels_subjects(design.sheet, name) or design.is_numeric(group) or pieces.min() > 1
    return Suspect(name, explained, (name,), could_be and _is_clear(explained, codes))


def _renumbered(design: Design, stratum: _Stratum, left: Leftover, name: str) -> Iterator[Suspect]:
    """Subjects numbered anew in each group: those with one number are no more alike than any two."""
    sheet = design.sheet.take(stratum.rows.tolist())
    if not labels_subjects(sheet, name) and len(sheet.levels(name)) < 3:
        return
    for group in filterfalse(design.is_numeric, _groups(design)):
        cells, numbers = sheet.codes([group, name]), sheet.codes([name])
        whole, shared = left.by(cells), left.by(numbers)
        if not (_is_clear(whole, cells) and 0 < shared.df < whole.df):
            continue
        if shared.share / shared.df < 1.5 * (whole.share - shared.share) / (whole.df - shared.df):
            beyond = Leftover(stratum.logs, np.hstack([stratum.model, indicators(numbers)])).by(cells)
            if _is_clear(beyond, cells):
                yield Suspect(name, whole, (group, name), is_clear=True)


def _omitted(design: Design, stratum: _Stratum, columns: Mapping[str, np.ndarray]) -> Iterator[Suspect]:
    """One after another, so that a donor's sex is not named beside the donor."""
    model, columns = stratum.model, dict(columns)
    for _ in range(min(MOST_OMITTED, len(columns))):
        left = Leftover(stratum.logs, model)
        found = [Suspect(name, left.by(values)) for name, values in columns.items()]
        found = [
            each
            for each in found
            if _passes(each.explained, MUCH)
            or (
                _passes(each.explained, SOME)
                and (is_headed(each.column, BATCH_WORDS) or _is_uneven(design, stratum, columns[each.column]))
            )
        ]
        if not found:
            return
        yield (best := max(found, key=lambda each: each.explained.excess))
        values = columns.pop(best.column)
        model = np.column_stack([model, values if values.dtype == float else indicators(values)])


def _is_uneven(design: Design, stratum: _Stratum, values: np.ndarray) -> bool:
    if not design.factor:
        return False
    groups = Leftover(main_effect(design, design.factor)[stratum.rows], np.ones((len(values), 1)))
    return groups.by(values).share > UNEVEN_SHARE


def _is_clear(explained: Explained, codes: Integers) -> bool:
    companions = np.mean(np.bincount(codes)[codes]) - 1
    return _passes(explained, CLEARLY_ALIKE) and bool(1 + companions * explained.excess >= LEAST_INFLATION)


def _passes(explained: Explained, limits: Sequence[tuple[float, float]]) -> bool:
    return any(explained.z > z and explained.excess > excess for z, excess in limits)

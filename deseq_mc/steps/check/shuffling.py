"""Shuffle a contrast's labels as the design allows, and count the hits that chance then gives."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deseq_mc.arrays import Flags, Integers
from deseq_mc.model.checks import Shuffles
from deseq_mc.model.counts import CountTable
from deseq_mc.model.design.contrasts import Contrast
from deseq_mc.model.design.hypothesis import Kind
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.sheet import SampleSheet
from deseq_mc.stats.shuffles import count_shuffles, draw_shuffles, without_mirror_images
from deseq_mc.steps.check.refit import Question, changed


class Scheme(NamedTuple):
    """Which labels may change places. A unit is a sample, or a subject whose samples keep one label."""

    column: str
    units: Integers  # by sample; -1 for one that keeps its label
    labels: Integers  # by unit
    blocks: Integers  # by unit
    words: str

    @property
    def possible(self) -> int:
        """The number of other labellings."""
        return count_shuffles(self.labels, self.blocks)


def scheme_of(design: Design, contrast: Contrast, options_are_two_sided: bool) -> Scheme | str:
    """Find the shuffles that change nothing if the contrast has no effect, or say why there are none.

    Only the samples that the contrast compares take part, since the other groups may truly differ.
    """
    hypothesis, sheet = contrast.hypothesis, design.sheet
    column, involved = hypothesis.factor, np.any(contrast.groups, axis=0)
    if hypothesis.kind == Kind.COEFFICIENT:
        return "no shuffle removes this coefficient and leaves the other effects in place"
    if hypothesis.kind == Kind.INTERACTION:
        # Whole subjects take their own responses with them, and their overall levels are modelled.
        between = [name for name in (column, hypothesis.between[0]) if _is_between(design, name, involved)]
        if len(between) != 1:
            return "no shuffle removes this interaction and leaves the main effects in place"
        column = between[0]

    units, whole = np.arange(len(involved)), ""
    blocking: list[tuple[str, ...]] = [
        (name,) for name in design.variables if name != column and not design.is_numeric(name)
    ]
    if design.subjects is not None and _is_between(design, column, involved):
        units, whole = (
            sheet.codes([*design.terms.subject, column]),
            f"among whole subjects ({design.subject})",
        )
        involved = np.isin(units, units[involved])
        blocking = [names for names in blocking if _is_between(design, names[0], involved)]
    elif design.subjects is not None:
        blocking.insert(0, design.terms.subject)

    _, firsts, codes = np.unique(units[involved], return_index=True, return_inverse=True)
    firsts, units = np.flatnonzero(involved)[firsts], np.full(len(units), -1)
    units[involved] = codes
    labels = sheet.codes([column])[firsts]
    # In a crossover, a subject and a period together fix the label. The shuffle is then within subjects.
    finest = max(blocking, key=lambda names: sheet.codes(names).max(), default=())
    if design.subjects is not None and not whole:
        finest = design.terms.subject
    for names in (list(dict.fromkeys(name for each in blocking for name in each)), list(finest)):
        blocks = sheet.codes(names)[firsts]
        varying = [name for name in names if len(set(sheet.codes([name])[firsts])) > 1]
        within = f"within each {' and '.join(varying)}" if varying else ""
        if options_are_two_sided and not hypothesis.level_weights:
            blocks = without_mirror_images(labels, blocks)
        words = " ".join(filter(None, (whole, within))) or "among the samples"
        if (scheme := Scheme(column, units, labels, blocks, words)).possible:
            return scheme
    return "this design allows too few shuffles, since it has no other way to label these samples"


def _is_between(design: Design, column: str, involved: Flags) -> bool:
    """Say whether each subject has one value of the column among these samples."""
    if design.subjects is None:
        return False
    subjects, values = design.subjects[involved], design.sheet.codes([column])[involved]
    return len(set(zip(subjects, values, strict=True))) == len(set(subjects))


def shuffled_hits(
    table: CountTable,
    question: Question,
    contrast: Contrast,
    scheme: Scheme,
    observed: int,
    most: int,
    seed: int,
    count_fit: Callable[[], None],
) -> Shuffles:
    """Fit and test the table under up to `most` other labellings."""
    assert table.experiment is not None
    sheet, question = table.experiment.sheet, _narrowed(question, contrast, table.experiment.sheet)
    levels, true_labels, moves = sheet.levels(scheme.column), sheet.codes([scheme.column]), scheme.units >= 0

    def shuffled(labels: Integers) -> CountTable:
        values = tuple(levels[code] for code in np.where(moves, labels[scheme.units], true_labels))
        return changed(table, sheet=replace(sheet, columns=sheet.columns | {scheme.column: values}))

    counts, drawn = [], draw_shuffles(scheme.labels, scheme.blocks, most, np.random.default_rng(seed))
    for answer in question.answers(table, shuffled, drawn):
        if answer:  # A shuffle can coincide with a covariate, and then has no test.
            hits = question.hits_in(answer)
            counts += [int(genes.sum()) for name, genes in hits.items() if name == contrast.name]
        count_fit()
    obstacle = "" if counts else "no other labelling can be tested" if most else "--shuffles is 0"
    return Shuffles(observed, tuple(counts), scheme.possible <= most, scheme.words, obstacle)


def _narrowed(question: Question, contrast: Contrast, sheet: SampleSheet) -> Question:
    """Ask for one pair of levels alone, where the other contrasts do not bear on its hits."""
    options, hypothesis = question.options, contrast.hypothesis
    is_pair = not (options.compare or options.each_vs_rest or options.coef) and hypothesis.kind == Kind.LEVELS
    if not is_pair or contrast.is_renamed or question.adjusting.scope != "contrast":
        return question
    within = {
        name: hypothesis.where[sheet.column_name(name)] if level is None else level
        for name, level in options.within_levels.items()
    }
    alone = replace(options, reference=None, contrast=[hypothesis.sides], within=within or None)
    return replace(question, options=alone)

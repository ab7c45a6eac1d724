"""What the report says first: whether the response differs, or why no gene is a hit."""

import math
from dataclasses import dataclass

import numpy as np

from deseq_mc.model.design.hypothesis import Kind
from deseq_mc.model.design.resolved import design_of
from deseq_mc.model.diagnostics import Overview
from deseq_mc.model.hits import DEFAULT_PADJ, ContrastResults
from deseq_mc.report import wording
from deseq_mc.report.charts.pvalues import BINS, bin_counts

MOST_NAMED_LEVELS = 4
# The first bar of a histogram of p-values is high or low if it is off by this ratio, and by more than chance.
CLEAR_RATIO, CLEAR_DEVIATIONS = 1.5, 3


@dataclass(frozen=True)
class Answer:
    """The test of whether one variable's effect depends on another, in the experiment's own words."""

    place: int  # among the report's contrasts
    course: int | None  # the place of the course along which its genes are drawn
    question: str
    response: str  # follows "12 genes respond"


def answer_of(overview: Overview) -> Answer | None:
    """Returns the question that a design of crossed factors asks, if one test of the report answers it."""
    asking = [each for each in overview.contrasts if each.hypothesis.is_difference_of_changes]
    asking = [each for each in asking if each.is_multi] or asking
    if len(asking) != 1 or not (asking[0].is_multi or asking[0].is_directed):
        return None
    hypothesis, design = asking[0].hypothesis, design_of(overview.table)
    partners = hypothesis.partners or hypothesis.between[:1]
    if not {hypothesis.factor, *partners} <= design.variables.keys():
        return None
    courses = {course.name: place for place, course in enumerate(overview.courses)}
    cause, pair = hypothesis.factor, ""
    # A time or a dose is what genes respond to, wherever it stands in the formula.
    tested = [course.name for course in overview.courses if course.is_tested]
    if asking[0].is_multi and not hypothesis.between and len(partners) == 1 and tested == [*partners]:
        cause, partners = partners[0], (cause,)
    if hypothesis.kind == Kind.INTERACTION and hypothesis.sides[1] != cause:
        pair = f" ({' against '.join(hypothesis.sides)})"
    levels = hypothesis.between[1:] or design.sheet.levels(partners[0])[::-1]
    if len(partners) > 1 or design.is_numeric(partners[0]) or len(levels) > MOST_NAMED_LEVELS:
        how = f"in a way that depends on {' or '.join(partners)}"
    elif len(levels) == 2:
        how = f"differently {' than '.join(wording.setting(partners[0], level) for level in levels)}"
    else:
        how = f"differently among {partners[0]} {wording.joined(levels[::-1])}"
    return Answer(
        next(place for place, each in enumerate(overview.contrasts) if each is asking[0]),
        courses.get(cause, next(iter(courses.values()), None)),
        f"Does the response to {cause} depend on {' or '.join(partners)}?",
        f"to {cause}{pair} {how}{wording.context(hypothesis)}",
    )


def usual_padj(contrast: ContrastResults) -> float:
    """Returns the limit by which to judge if the experiment found anything, however strict the report."""
    return max(contrast.rule.padj or 0, DEFAULT_PADJ)


def significant_count(contrast: ContrastResults) -> int:
    """Counts the genes that pass the usual limit, whatever the size of their change."""
    is_below = contrast.numbers("padj") < usual_padj(contrast)
    return int(np.count_nonzero(is_below & contrast.tested & ~contrast.is_ambient))


def opening_place(overview: Overview, answer: Answer | None) -> int:
    """Returns the contrast that the page opens on: the design's question or a pair, and one that has hits."""
    contrasts = overview.contrasts

    def merit(place: int) -> tuple[bool, ...]:
        contrast = contrasts[place]
        is_answer = answer is not None and place == answer.place
        return contrast.tally()["hits"] > 0, significant_count(contrast) > 0, is_answer, not contrast.is_multi

    return max(range(len(contrasts)), key=merit)


def why_no_hits(contrast: ContrastResults) -> list[str]:
    """Says from a contrast's own numbers how near it came to a hit."""
    padj = contrast.numbers("padj")
    if np.isnan(padj).all():
        return ["No gene had enough reads to be tested."]
    is_below = padj < usual_padj(contrast)
    if is_below.any() and contrast.is_ambient[is_below].all():
        return ["Ambient RNA explains the change of every gene whose adjusted p-value is small enough."]
    if hidden := np.count_nonzero(is_below & ~contrast.is_ambient):
        return [
            f"The limit on the mean count leaves out all {hidden:,} that have an adjusted p-value below "
            f"{usual_padj(contrast):g}. Make the report again with a lower --min-mean."
        ]
    smallest = np.nanmin(padj)
    digits = 2 if smallest > 1.1 * usual_padj(contrast) else 4
    return [f"The smallest adjusted p-value is {smallest:.{digits}g}.", _histogram_words(contrast)]


def _histogram_words(contrast: ContrastResults) -> str:
    counts = bin_counts(contrast)[0]
    found, expected = int(counts[0]), counts.sum() / BINS
    said = f"Of {wording.plural(int(counts.sum()), 'gene')}, {found:,} had a raw p-value below {1 / BINS:g}"
    if contrast.test.get("lfc_threshold") or contrast.test.get("alternative", "greater-abs") != "greater-abs":
        return f"{said}. A test of one side, or against a threshold, need not give a flat histogram."
    said += f", where chance alone gives about {expected:,.0f}."
    is_clear = abs(found - expected) > CLEAR_DEVIATIONS * math.sqrt(expected)
    if is_clear and found > CLEAR_RATIO * expected:
        return (
            f"{said} That peak in the histogram suggests that some genes do change, but too weakly to tell "
            "which. Genes that vary together can also make such a peak by chance."
        )
    if is_clear and found > expected:
        return f"{said} So slight an excess may come from weak changes, or from genes that vary together."
    if is_clear and found < expected / CLEAR_RATIO:
        return (
            f"{said} So few mean that the replicates differ among themselves more than the groups do, as "
            "when a batch or a pairing is missing from the design, or one sample is unlike the rest."
        )
    return f"{said} So the histogram has no clear peak: nothing changed, or too little to be seen here."

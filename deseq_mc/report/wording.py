"""Results in words."""

import math
from collections.abc import Iterable

import numpy as np

from deseq_mc.model.ambient import AMBIENT
from deseq_mc.model.design.hypothesis import Hypothesis, Kind
from deseq_mc.model.design.resolved import Design
from deseq_mc.model.design.sheet import CONDITION
from deseq_mc.model.diagnostics import Grouping, Pattern
from deseq_mc.model.hits import MULTI_SUFFIX, ContrastResults, HitRule
from deseq_mc.model.numbers import plain_number
from deseq_mc.model.power import Reach

STATUS_WORDS = {
    "all_zero": "no reads in any sample",
    "low_count": "too few reads to be tested",
    "outlier": "a sample has an extreme count",
    "zero_group": "no reads in one condition, so the change is a bound",
    "both_zero": "no reads in the conditions compared",
    "not_converged": "the fit did not converge",
}
ANSWERS = ("yes", "no", "true", "false", "none", "low", "high")


def status_words(status: str) -> str:
    """Explains a status; or returns nothing, for `ok` and for one of another tool."""
    if status.startswith(AMBIENT):
        return f"ambient RNA from {status.removeprefix(AMBIENT)} explains the change"
    return STATUS_WORDS.get(status, "")


def plural(count: int, noun: str) -> str:
    """Returns "1 gene" or "1,200 genes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Returns a count or a mean to three digits, or in whole numbers from 100 to a million."""
    if 100 <= value < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def joined(words: Iterable[str]) -> str:
    """Returns "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def title(contrast: ContrastResults) -> str:
    """Returns what the contrast means, in full: "minute 15 against 0, in wt"."""
    hypothesis = contrast.hypothesis
    words = _question(hypothesis)
    if not words:
        return contrast.name
    words += context(hypothesis)
    is_renamed = contrast.name not in (hypothesis.name, hypothesis.name + MULTI_SUFFIX)
    return f"{words} ({contrast.name})" if is_renamed else words


def context(hypothesis: Hypothesis) -> str:
    """Returns the levels of other variables at which a contrast holds, as in ", in wt"."""
    return "".join(
        f", at the mean {name} of {level}" if name in hypothesis.at_mean else f", {setting(name, level)}"
        for name, level in hypothesis.where.items()
    )


def _question(hypothesis: Hypothesis) -> str:
    """Empty where the results do not record enough."""
    if hypothesis.kind == Kind.JOINT and hypothesis.partners:
        return f"Interaction of {hypothesis.factor} with {' or '.join(hypothesis.partners)}"
    if hypothesis.kind == Kind.JOINT:
        is_of_sums = hypothesis.meaning and not (hypothesis.null_design or hypothesis.compares_sides)
        start = "Joint test of" if is_of_sums else "Any effect of"
        return f"{start} {hypothesis.name}" if hypothesis.sides and hypothesis.name else ""
    if not hypothesis.factor:
        return " against ".join(hypothesis.sides) if hypothesis.name == "_vs_".join(hypothesis.sides) else ""
    if hypothesis.kind == Kind.COEFFICIENT:
        return ""
    high, low = hypothesis.sides
    is_evident = hypothesis.factor == CONDITION or all(
        side.startswith(hypothesis.factor) for side in (high, low)
    )
    factor = "" if is_evident else f"{hypothesis.factor} "
    words = f"Change per unit of {low}" if low == hypothesis.factor else f"{factor}{high} against {low}"
    if hypothesis.kind == Kind.INTERACTION:
        name, first, second = hypothesis.between
        words += f", {setting(name, first)} minus that {setting(name, second)}"
    return words


def setting(variable: str, level: str) -> str:
    """Returns "in wt". A number, or a word such as "no", says nothing without its variable, and gets it."""
    if plain_number(level) is not None:
        return f"at {variable} {level}"
    return f"with {variable} {level}" if level.casefold() in ANSWERS else f"in {level}"


def side_words(hypothesis: Hypothesis, place: int) -> str:
    """Returns "in treated" for the numerator, at place 0, or the like for the denominator."""
    side = hypothesis.sides[place]
    return setting(hypothesis.factor, side) if hypothesis.factor else f"in {side}"


def brief_directions(contrast: ContrastResults) -> tuple[str, str]:
    """Returns a few words for a positive fold change, and for a negative one."""
    hypothesis = contrast.hypothesis
    if hypothesis.kind == Kind.SLOPE:
        return f"rising with {hypothesis.factor}", f"falling with {hypothesis.factor}"
    if hypothesis.kind == Kind.LEVELS:
        side = side_words(hypothesis, 0)
        return f"higher {side}", f"lower {side}"
    return "positive", "negative"


def directions(contrast: ContrastResults) -> tuple[str, str]:
    """Returns what completes "12 genes are ..." for a positive fold change, and for a negative one."""
    hypothesis = contrast.hypothesis
    up, down = brief_directions(contrast)
    if hypothesis.kind == Kind.LEVELS:
        up, down = (f"{words} than {side_words(hypothesis, 1)}" for words in (up, down))
    elif hypothesis.kind == Kind.INTERACTION:
        _, first, second = hypothesis.between
        between = f"for {' against '.join(hypothesis.sides)} in {first} than in {second}"
        up, down = f"more up, or less down, {between}", f"more down, or less up, {between}"
    elif hypothesis.kind == Kind.COEFFICIENT:
        up, down = "above zero in log2 fold change", "below zero in log2 fold change"
    return up + context(hypothesis), down + context(hypothesis)


def undirected(contrast: ContrastResults) -> str:
    """Completes "12 genes are ..." for hits that have no direction."""
    if not contrast.is_multi:
        threshold = contrast.test.get("lfc_threshold")
        return f"changed by less than {f'{2**threshold:.3g}-fold' if threshold else 'the threshold'}"
    if partners := contrast.hypothesis.partners:
        return f"changed by {contrast.hypothesis.factor} in a way that depends on {' or '.join(partners)}"
    if not contrast.hypothesis.compares_sides:
        return f"significant for {contrast.hypothesis.name or contrast.name}"
    among = joined(contrast.levels) if len(contrast.levels) <= 4 else f"the {len(contrast.levels)} conditions"
    return f"different {'between' if len(contrast.levels) == 2 else 'among'} {among}"


def change_words(contrast: ContrastResults, shrunk: bool = False) -> str:
    """Returns the name of a contrast's effect, for an axis or a column."""
    hypothesis = contrast.hypothesis
    if hypothesis.is_difference_of_changes:
        words = "difference of log2 changes"
    else:
        words = "log2 effect" if contrast.is_multi else "log2 fold change"
    if contrast.is_multi:
        return "log2 of highest mean over lowest" if hypothesis.compares_sides else f"Largest {words}"
    return f"Shrunken {words}" if shrunk else words.replace("difference", "Difference")


def change_meaning(contrast: ContrastResults) -> str:
    """Explains the effect, where it is no plain fold change."""
    hypothesis = contrast.hypothesis
    if not hypothesis.is_difference_of_changes:
        return ""
    other = " or ".join(hypothesis.partners or hypothesis.between[:1])
    return (
        f"The effect is a difference of changes: 1 means that a fold change with {hypothesis.factor} is "
        f"twice as large at one {other} as at another."
    )


def reach_words(contrast: ContrastResults, reach: Reach) -> str:
    """Says what change could have been found. The estimate is of two groups, whatever the contrast asks."""
    if contrast.hypothesis.is_difference_of_changes:
        return f"{reach.sentence} That is between two groups; a difference of changes must be larger."
    return reach.sentence + " That is between two groups." * contrast.is_multi


def size_limit(lfc: float) -> str:
    """Words the limit as a fold change if that is a round number, and otherwise as it was given, in log2."""
    fold = float(f"{2 ** min(lfc, 1000):.6g}")
    is_round = math.isclose(math.log2(fold), lfc, rel_tol=1e-12)
    return f"fold change of at least {fold:g}" if is_round else f"log2 fold change of at least {lfc:.12g}"


def rule_words(rule: HitRule) -> str:
    """Returns what completes "A hit is a gene with ..."."""
    limits = [f"an adjusted p-value below {rule.padj:g}"]
    limits += [f"a {size_limit(rule.lfc)} in either direction"] if rule.lfc else []
    limits += [f"a mean normalised count of at least {rule.min_mean:g}"] if rule.min_mean else []
    return joined(limits)


def pattern_words(pattern: Pattern) -> str:
    """Names a pattern by its high groups, or by its low ones if those are fewer."""
    if not pattern.high:
        return "Other patterns"
    if len(pattern.low) < len(pattern.high):
        return f"Low in {joined(pattern.low)}"
    return f"High in {joined(pattern.high)}"


def replication(conditions: Grouping, design: Design) -> str:
    """Says how the samples are spread over the conditions, or over the range of a numeric factor."""
    levels, sizes = conditions.levels, np.bincount(conditions.codes).tolist()
    if design.factor and design.is_numeric(design.factor):
        values = design.variables[design.factor].values
        return f"{len(set(values))} values of {design.factor} between {values.min():g} and {values.max():g}"
    if len(levels) <= 6 or (len(levels) <= 12 and len(set(sizes)) > 1):
        return joined(f"{level} (n = {size})" for level, size in zip(levels, sizes, strict=True))
    each = plural(sizes[0], "sample") if len(set(sizes)) == 1 else f"{min(sizes)} to {max(sizes)} samples"
    named = "" if conditions.name == CONDITION else f" ({conditions.name})"
    return f"{len(levels)} conditions{named} with {each} each"

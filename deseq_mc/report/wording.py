"""Results in words."""

from collections.abc import Iterable, Sequence

from deseq_mc.model.design.hypothesis import Hypothesis, Kind, where_clause
from deseq_mc.model.design.sheet import CONDITION
from deseq_mc.model.diagnostics import Pattern
from deseq_mc.model.hits import MULTI_SUFFIX, ContrastResults, HitRule
from deseq_mc.model.numbers import plain_number

STATUS_WORDS = {
    "all_zero": "no reads in any sample",
    "low_count": "too few reads to be a hit, so left out of the adjustment",
    "outlier": "a sample has an extreme count",
    "zero_group": "no reads in one condition, so the fold change is only a bound",
    "both_zero": "no reads in the conditions compared",
    "not_converged": "the fit did not converge",
}
ANSWERS = ("yes", "no", "true", "false", "none", "low", "high")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Returns a count or a mean to three digits, or in whole numbers from 100 to a million."""
    if 100 <= value < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def joined(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def title(contrast: ContrastResults) -> str:
    """What the contrast means, in full: "minute 15 against 0, in wt"."""
    hypothesis = contrast.hypothesis
    words = _question(hypothesis)
    if not words:
        return contrast.name
    words += "".join(f", {_setting(name, level)}" for name, level in hypothesis.where.items())
    is_renamed = contrast.name not in (hypothesis.name, hypothesis.name + MULTI_SUFFIX)
    return f"{words} ({contrast.name})" if is_renamed else words


def _question(hypothesis: Hypothesis) -> str:
    """Empty where the results do not record enough."""
    if hypothesis.kind == Kind.JOINT:
        is_of_sums = hypothesis.meaning and not (hypothesis.null_design or hypothesis.compares_sides)
        start = "Joint test of" if is_of_sums else "Any effect of"
        return f"{start} {hypothesis.name}" if hypothesis.sides and hypothesis.name else ""
    if not hypothesis.factor:
        return " against ".join(hypothesis.sides) if hypothesis.name == "_vs_".join(hypothesis.sides) else ""
    if hypothesis.kind == Kind.COEFFICIENT:
        return ""
    high, low = hypothesis.sides
    factor = "" if hypothesis.factor == CONDITION else f"{hypothesis.factor} "
    words = f"Change per unit of {low}" if low == hypothesis.factor else f"{factor}{high} against {low}"
    if hypothesis.kind == Kind.INTERACTION:
        name, first, second = hypothesis.between
        words += f", {_setting(name, first)} minus that {_setting(name, second)}"
    return words


def _setting(variable: str, level: str) -> str:
    """A number, or a word such as "no", says nothing without its variable."""
    if plain_number(level) is not None:
        return f"at {variable} {level}"
    return f"with {variable} {level}" if level.casefold() in ANSWERS else f"in {level}"


def _side(hypothesis: Hypothesis, place: int) -> str:
    side = hypothesis.sides[place]
    return _setting(hypothesis.factor, side) if hypothesis.factor else f"in {side}"


def brief_directions(contrast: ContrastResults) -> tuple[str, str]:
    """For a positive and a negative fold change."""
    hypothesis = contrast.hypothesis
    if hypothesis.kind == Kind.SLOPE:
        return f"rising with {hypothesis.factor}", f"falling with {hypothesis.factor}"
    if hypothesis.kind == Kind.LEVELS:
        side = _side(hypothesis, 0)
        return f"higher {side}", f"lower {side}"
    return "positive", "negative"


def directions(contrast: ContrastResults) -> tuple[str, str]:
    """Each completes "12 genes are ..."."""
    hypothesis = contrast.hypothesis
    up, down = brief_directions(contrast)
    if hypothesis.kind == Kind.LEVELS:
        up, down = (f"{words} than {_side(hypothesis, 1)}" for words in (up, down))
    elif hypothesis.kind == Kind.INTERACTION:
        _, first, second = hypothesis.between
        between = f"for {' against '.join(hypothesis.sides)} in {first} than in {second}"
        up, down = f"more up, or less down, {between}", f"more down, or less up, {between}"
    elif hypothesis.kind == Kind.COEFFICIENT:
        up, down = "above zero in log2 fold change", "below zero in log2 fold change"
    context = f", {where_clause(hypothesis.where)}" if hypothesis.where else ""
    return up + context, down + context


def undirected(contrast: ContrastResults) -> str:
    """Completes "12 genes are ..." for hits that have no direction."""
    if not contrast.is_multi:
        threshold = contrast.test.get("lfc_threshold")
        return f"changed by less than {f'{2**threshold:.3g}-fold' if threshold else 'the threshold'}"
    if not contrast.hypothesis.compares_sides:
        return f"significant for {contrast.hypothesis.name or contrast.name}"
    among = joined(contrast.levels) if len(contrast.levels) <= 4 else f"the {len(contrast.levels)} conditions"
    return f"different {'between' if len(contrast.levels) == 2 else 'among'} {among}"


def change_words(contrast: ContrastResults, shrunk: bool = False) -> str:
    if contrast.is_multi:
        return "log2 of highest mean over lowest"
    return "Shrunken log2 fold change" if shrunk else "log2 fold change"


def rule_words(rule: HitRule) -> str:
    limits = [f"an adjusted p-value below {rule.padj:g}"]
    limits += [f"a fold change of at least {2**rule.lfc:.3g} in either direction"] if rule.lfc else []
    limits += [f"a mean normalised count of at least {rule.min_mean:g}"] if rule.min_mean else []
    return joined(limits)


def pattern_words(pattern: Pattern) -> str:
    if not pattern.high:
        return "Other patterns"
    if len(pattern.low) < len(pattern.high):
        return f"Low in {joined(pattern.low)}"
    return f"High in {joined(pattern.high)}"


def replication(levels: Sequence[str], sizes: Sequence[int]) -> str:
    if len(set(sizes)) == 1 and len(levels) > 6:
        return f"{len(levels)} conditions with {plural(sizes[0], 'sample')} each"
    if len(levels) > 12:
        return f"{len(levels)} conditions with {min(sizes)} to {max(sizes)} samples each"
    return joined(f"{level} (n = {size})" for level, size in zip(levels, sizes, strict=True))

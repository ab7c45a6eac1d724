"""Results in words."""

from collections.abc import Iterable, Sequence

from deseq_mc.model.design.hypothesis import Kind, where_clause
from deseq_mc.model.diagnostics import Pattern
from deseq_mc.model.hits import MULTI_SUFFIX, ContrastResults, HitRule

STATUS_WORDS = {
    "all_zero": "no reads in any sample",
    "low_count": "too few reads to be a hit, so left out of the adjustment",
    "outlier": "one sample has an extreme count",
    "zero_group": "no reads in one condition, so the fold change is only a bound",
    "both_zero": "no reads in the conditions compared",
    "not_converged": "the fit did not converge",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def title(contrast: ContrastResults) -> str:
    if contrast.is_multi and contrast.levels:
        own_name = contrast.name == contrast.hypothesis.name + MULTI_SUFFIX
        return f"Any effect of {contrast.hypothesis.name if own_name else contrast.name}"
    sides = contrast.hypothesis.sides
    return " vs ".join(sides) if sides and contrast.name == "_vs_".join(sides) else contrast.name


def brief_directions(contrast: ContrastResults) -> tuple[str, str]:
    """For a positive and a negative fold change."""
    hypothesis = contrast.hypothesis
    if hypothesis.kind == Kind.SLOPE:
        return f"rising with {hypothesis.factor}", f"falling with {hypothesis.factor}"
    if hypothesis.kind == Kind.LEVELS:
        return f"higher in {hypothesis.sides[0]}", f"lower in {hypothesis.sides[0]}"
    return "positive", "negative"


def directions(contrast: ContrastResults) -> tuple[str, str]:
    """Each completes "12 genes are ..."."""
    hypothesis = contrast.hypothesis
    up, down = brief_directions(contrast)
    if hypothesis.kind == Kind.LEVELS:
        up, down = (f"{words} than in {hypothesis.sides[1]}" for words in (up, down))
    elif hypothesis.kind == Kind.INTERACTION:
        _, first, second = hypothesis.between
        between = f"for {' vs '.join(hypothesis.sides)} in {first} than in {second}"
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
